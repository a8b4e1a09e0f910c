package dataset_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"strings"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
)

type Review struct {
	Text   string  `zarr:"text"`
	Stars  int8    `zarr:"stars"`
	Tokens []int32 `zarr:"tokens"`
}

// writeReviews stores the dataset that the examples read.
func writeReviews(ctx context.Context, st *blobstore.Store) error {
	w, err := dataset.Create(ctx, st, "reviews", dataset.Spec{
		Columns: []dataset.Column{
			{Name: "text", Type: dtype.String},
			{Name: "stars", Type: dtype.Int8},
			{Name: "tokens", Type: dtype.Int32, Shape: []int{dataset.Ragged}},
			{Name: "_length", Transform: dataset.TransformLength, Follows: "tokens"},
		},
		Splits: []string{"train", "test"},
	})
	if err != nil {
		return err
	}
	_, err = dataset.Append(ctx, w, "train", []Review{
		{"Fine", 3, []int32{7}},
		{"Very good indeed", 5, []int32{2, 9, 4}},
		{"Not good", 1, []int32{1, 9}},
	})
	if err != nil {
		return err
	}
	return w.Close(ctx)
}

func openReviews(ctx context.Context) *dataset.Dataset {
	st := blobstore.NewMemory()
	check(writeReviews(ctx, st))
	return must(dataset.Open(ctx, st, "reviews"))
}

func Example() {
	ctx, st := context.Background(), blobstore.NewMemory()
	w, err := dataset.Create(ctx, st, "", dataset.Spec{
		Columns: []dataset.Column{{Name: "text", Type: dtype.String}, {Name: "stars", Type: dtype.Int8}},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close(ctx)
	type Rating struct {
		Text  string `zarr:"text"`
		Stars int8   `zarr:"stars"`
	}
	if _, err := dataset.Append(ctx, w, "train", []Rating{{"Fine", 3}, {"Very good", 5}}); err != nil {
		log.Fatal(err)
	}

	ds, err := dataset.Open(ctx, st, "")
	if err != nil {
		log.Fatal(err)
	}
	defer ds.Close()
	view, err := ds.Select("train[50%:]")
	if err != nil {
		log.Fatal(err)
	}
	row, err := view.Row(ctx, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dataset.As[string](row["text"]))
	// Output: Very good <nil>
}

func ExampleNewReader() {
	ctx := context.Background()
	ds := openReviews(ctx)
	defer ds.Close()

	view, err := ds.Select("train")
	if err != nil {
		log.Fatal(err)
	}
	lower := func(r *Review, _ *rand.Rand) error {
		r.Text = strings.ToLower(r.Text)
		return nil
	}
	reader, err := dataset.NewReader(view, lower)
	if err != nil {
		log.Fatal(err)
	}
	rows, err := reader.Rows(ctx, []int{2, 0, 2})
	fmt.Println(rows, err)
	// Output: [{not good 1 [1 9]} {fine 3 [7]} {not good 1 [1 9]}] <nil>
}

func ExampleCollate() {
	type Batch struct {
		Stars  []int8                `zarr:"stars"`
		Tokens dataset.Padded[int32] `zarr:"tokens"`
	}
	batch, err := dataset.Collate[Batch]([]Review{{"Fine", 3, []int32{7}}, {"Not good", 1, []int32{1, 9}}})
	fmt.Println(batch.Stars, batch.Tokens.Data, batch.Tokens.Shape, batch.Tokens.Lengths, err)
	// Output: [3 1] [7 0 1 9] [2 2] [1 2] <nil>
}

func ExampleLoader_Restore() {
	ctx := context.Background()
	ds := openReviews(ctx)
	defer ds.Close()
	view := must(ds.Select("train"))

	type Batch struct {
		Text []string `zarr:"text"`
	}
	loader := must(dataset.NewLoader[Batch](view, dataset.LoaderSpec{BatchSize: 1}))
	var checkpoint []byte
	for batch, err := range loader.Batches(ctx) {
		fmt.Println(batch.Text, err)
		checkpoint = must(json.Marshal(loader.State()))
		break
	}

	// The job starts again, as two ranks.
	var state dataset.State
	check(json.Unmarshal(checkpoint, &state))
	for rank := range 2 {
		loader := must(dataset.NewLoader[Batch](view, dataset.LoaderSpec{BatchSize: 1, Rank: rank, Ranks: 2}))
		check(loader.Restore(state))
		for batch, err := range loader.Batches(ctx) {
			fmt.Println(rank, batch.Text, err)
		}
	}
	// Output:
	// [Fine] <nil>
	// 0 [Very good indeed] <nil>
	// 1 [Not good] <nil>
}

func ExampleUpdate() {
	ctx, st := context.Background(), blobstore.NewMemory()
	check(writeReviews(ctx, st))
	w := must(dataset.OpenWriter(ctx, st, "reviews"))
	defer w.Close(ctx)

	type Tokens struct {
		Tokens []int32 `zarr:"tokens"`
	}
	err := dataset.Update(ctx, w, "train", []int{0}, []Tokens{{[]int32{7, 7, 7, 7}}})
	if err != nil {
		log.Fatal(err)
	}

	ds := must(dataset.Open(ctx, st, "reviews"))
	defer ds.Close()
	row := must(must(ds.Select("train", "_length")).Row(ctx, 0))
	fmt.Println(dataset.As[int64](row["_length"]))
	// Output: 4 <nil>
}

func ExampleRegistry() {
	registry := new(dataset.Registry)
	err := registry.Register("words", dataset.Transform{
		Describe: func(dataset.Column) (dtype.Type, []int, error) { return dtype.Int64, nil, nil },
		Apply: func(c dataset.Change) (dtype.Buffer, bool, error) {
			text, err := dataset.As[string](c.Sample)
			if err != nil {
				return dtype.Buffer{}, false, err
			}
			words, err := dataset.SampleOf(len(strings.Fields(text)))
			return words, true, err
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	ctx, st := context.Background(), blobstore.NewMemory()
	w := must(dataset.Create(ctx, st, "", dataset.Spec{Columns: []dataset.Column{
		{Name: "text", Type: dtype.String},
		{Name: "_words", Transform: "words", Follows: "text"},
	}}, dataset.WithRegistry(registry)))
	defer w.Close(ctx)
	must(dataset.Append(ctx, w, "train", []dataset.Row{{"text": must(dataset.SampleOf("very good indeed"))}}))

	ds := must(dataset.Open(ctx, st, ""))
	defer ds.Close()
	row := must(must(ds.Select("train", "_words")).Row(ctx, 0))
	fmt.Println(dataset.As[int](row["_words"]))
	// Output: 3 <nil>
}

func ExampleWithLocations() {
	ctx, st, archive := context.Background(), blobstore.NewMemory(), blobstore.NewMemory()
	check(archive.Put(ctx, "cat.txt", []byte("meow")))
	w := must(dataset.Create(ctx, st, "", dataset.Spec{Columns: []dataset.Column{{Name: "sound", Link: true}}}))
	defer w.Close(ctx)
	type Linked struct {
		Sound dataset.Link `zarr:"sound"`
	}
	must(dataset.Append(ctx, w, "train", []Linked{
		{dataset.Link{URL: "s3://sounds/2024/cat.txt", Credential: "archive"}},
		{dataset.Link{URL: "s3://elsewhere/dog.txt"}},
	}))

	ds, err := dataset.Open(ctx, st, "", dataset.WithLocations(
		dataset.Location{URL: "local/sounds"},
		dataset.Location{URL: "s3://sounds/2024", Credential: "archive", Store: archive},
	))
	if err != nil {
		log.Fatal(err)
	}
	defer ds.Close()
	type Resolved struct {
		Sound []byte `zarr:"sound"`
	}
	reader := must(dataset.NewReader[Resolved](must(ds.Select("train"))))
	fmt.Printf("%s\n", must(reader.Row(ctx, 0)).Sound)
	_, err = reader.Row(ctx, 1)
	fmt.Println(err)
	// Output:
	// meow
	// read dataset: column "sound": link "s3://elsewhere/dog.txt": permission denied: it is not beneath an allowed location
}
