package icechunk_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
)

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// appendDay adds a step to all the variables, or to none.
func appendDay(ctx context.Context, repo *icechunk.Repository, day map[string]cf.Data) (icechunk.SnapshotID, error) {
	session, err := repo.Session(ctx, "main")
	if err != nil {
		return icechunk.SnapshotID{}, err
	}
	defer func() { _ = session.Discard() }() // It does nothing after a commit.
	if _, err := cf.AppendData(ctx, session.Store(), "", "time", day); err != nil {
		return icechunk.SnapshotID{}, err
	}
	return session.Commit(ctx, "Add a day")
}

func ExampleSession() {
	ctx := context.Background()
	repo, err := icechunk.Create(ctx, blobstore.NewMemory())
	exitOn(err)
	session, err := repo.Session(ctx, "main")
	exitOn(err)
	_, err = cf.Create(ctx, session.Store(), "", cf.Spec{
		Dimensions: []cf.Dimension{{Name: "time", Len: 0}, {Name: "lat", Len: 2}},
		Variables: []cf.VariableSpec{
			{Name: "time", Dimensions: []string{"time"}, Units: "hours since 2024-01-01"},
			{Name: "t2m", Dimensions: []string{"time", "lat"}, Units: "K"},
		},
	})
	exitOn(err)
	_, err = session.Commit(ctx, "Lay out the forecast")
	exitOn(err)

	_, err = appendDay(ctx, repo, map[string]cf.Data{
		"time": cf.DataOf([]time.Time{time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)}),
		"t2m":  cf.DataOf([]float64{281.5, 279}),
	})
	exitOn(err)

	for commit, err := range repo.Log(ctx, icechunk.Branch("main")) {
		exitOn(err)
		fmt.Println(commit.Message)
	}
	// Output:
	// Add a day
	// Lay out the forecast
	// Repository initialized
}

// openRun gives a training run the rows as they are now, also when it is repeated next year.
func openRun(ctx context.Context, repo *icechunk.Repository, run string) (*dataset.Dataset, error) {
	err := repo.CreateTag(ctx, run, icechunk.Branch("main"))
	if err != nil && !errors.Is(err, gozarr.ErrExists) {
		return nil, err
	}
	store, err := repo.Store(ctx, icechunk.Tag(run))
	if err != nil {
		return nil, err
	}
	return dataset.Open(ctx, store, "")
}

func ExampleRepository_CreateTag() {
	type Sample struct {
		Label int8 `zarr:"label"`
	}
	ctx := context.Background()
	repo, err := icechunk.Create(ctx, blobstore.NewMemory())
	exitOn(err)

	session, err := repo.Session(ctx, "main")
	exitOn(err)
	w, err := dataset.Create(ctx, session.Store(), "", dataset.Spec{Columns: []dataset.Column{{Name: "label", Type: dtype.Int8}}})
	exitOn(err)
	_, err = dataset.Append(ctx, w, "train", []Sample{{3}})
	exitOn(errors.Join(err, w.Close(ctx)))
	_, err = session.Commit(ctx, "Label the samples")
	exitOn(err)

	train := func(run string) {
		ds, err := openRun(ctx, repo, run)
		exitOn(err)
		view, err := ds.Select("train")
		exitOn(err)
		samples, err := dataset.NewReader[Sample](view)
		exitOn(err)
		first, err := samples.Row(ctx, 0)
		fmt.Println(run, first.Label, err)
	}
	train("run-1")

	session, err = repo.Session(ctx, "main")
	exitOn(err)
	w, err = dataset.OpenWriter(ctx, session.Store(), "")
	exitOn(err)
	exitOn(errors.Join(dataset.Update(ctx, w, "train", []int{0}, []Sample{{8}}), w.Close(ctx)))
	_, err = session.Commit(ctx, "Correct a label", icechunk.WithMetadata(map[string]any{"rows": []int{0}}))
	exitOn(err)

	train("run-1")
	train("run-2")
	// Output:
	// run-1 3 <nil>
	// run-1 3 <nil>
	// run-2 8 <nil>
}
