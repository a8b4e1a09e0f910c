package icechunk_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/testing/icetest"
	"github.com/gozarr/gozarr/rechunk"
)

func commitWith(t *testing.T, repo *icechunk.Repository, write func(*blobstore.Store) error) {
	t.Helper()
	s := begin(t, repo)
	expect.NoError(t, write(s.Store()))
	finish(t, s)
}

func storeAt(t *testing.T, repo *icechunk.Repository, v icechunk.Version) *blobstore.Store {
	t.Helper()
	st, err := repo.Store(t.Context(), v)
	expect.NoError(t, err)
	return st
}

type labelled struct {
	Label int32 `zarr:"label"`
}

// commitRows adds rows to the dataset "rows", which it creates if need be.
func commitRows(t *testing.T, repo *icechunk.Repository, create bool, rows ...labelled) {
	commitWith(t, repo, func(st *blobstore.Store) (err error) {
		var w *dataset.Writer
		if create {
			w, err = dataset.Create(t.Context(), st, "rows", dataset.Spec{Columns: []dataset.Column{{Name: "label", Type: dtype.Int32}}})
		} else {
			w, err = dataset.OpenWriter(t.Context(), st, "rows")
		}
		expect.NoError(t, err)
		_, err = dataset.Append(t.Context(), w, "train", rows)
		return errors.Join(err, w.Close(t.Context()))
	})
}

// commitWeather gives the group "weather" the values 1, 5 and 3 of t2m, in three commits.
func commitWeather(t *testing.T, repo *icechunk.Repository) {
	ctx := t.Context()
	commitWith(t, repo, func(st *blobstore.Store) error {
		_, err := cf.Create(ctx, st, "weather", cf.Spec{Variables: []cf.VariableSpec{
			{Name: "time", Dimensions: []string{"time"}, Data: cf.DataOf([]int32{0, 1})},
			{Name: "t2m", Dimensions: []string{"time"}, Data: cf.DataOf([]float64{1, 2})},
		}})
		return err
	})
	commitWith(t, repo, func(st *blobstore.Store) error {
		g, err := group.Open(ctx, st, "weather")
		expect.NoError(t, err)
		v, err := cf.OpenVariable(ctx, g, "t2m")
		expect.NoError(t, err)
		return cf.Write(ctx, v, []float64{1, 5})
	})
	commitWith(t, repo, func(st *blobstore.Store) error {
		_, err := cf.AppendData(ctx, st, "weather", "time", map[string]cf.Data{"time": cf.DataOf([]int32{2}), "t2m": cf.DataOf([]float64{3})})
		return err
	})
}

func TestALoaderResumesOnItsTag(t *testing.T) {
	ctx, repo := t.Context(), createIn(t, blobstore.NewMemory())
	commitRows(t, repo, true, labelled{1}, labelled{2}, labelled{3})
	expect.NoError(t, repo.CreateTag(ctx, "run", icechunk.Branch("main")))
	type batch struct {
		Label []int32 `zarr:"label"`
	}
	newLoader := func(v icechunk.Version) *dataset.Loader[batch] {
		ds, err := dataset.Open(ctx, storeAt(t, repo, v), "rows")
		expect.NoError(t, err)
		view, err := ds.Select("train")
		expect.NoError(t, err)
		loader, err := dataset.NewLoader[batch](view, dataset.LoaderSpec{BatchSize: 1})
		expect.NoError(t, err)
		return loader
	}
	loader := newLoader(icechunk.Branch("main"))
	for _, err := range loader.Batches(ctx) {
		expect.NoError(t, err)
		break
	}
	saved, err := json.Marshal(loader.State())
	expect.NoError(t, err)
	commitRows(t, repo, false, labelled{4})

	var state dataset.State
	loader = newLoader(icechunk.Tag("run"))
	expect.NoError(t, errors.Join(json.Unmarshal(saved, &state), loader.Restore(state)))
	var rest []int32
	for b, err := range loader.Batches(ctx) {
		expect.NoError(t, err)
		rest = append(rest, b.Label...)
	}
	if !slices.Equal(rest, []int32{2, 3}) {
		t.Errorf("the loader went on with %v", rest)
	}
}

func TestStaleConsolidatedMetadataHidesNoValue(t *testing.T) {
	ctx, repo := t.Context(), createIn(t, blobstore.NewMemory())
	commitWeather(t, repo)
	for key, text := range textsAt(t, repo, icechunk.Branch("main")) {
		if strings.Contains(text, "consolidated_metadata") {
			t.Errorf("%s is consolidated", key)
		}
	}
	commitWith(t, repo, func(st *blobstore.Store) error {
		g, err := group.Open(ctx, st, "")
		expect.NoError(t, err)
		expect.NoError(t, g.Consolidate(ctx))
		a, err := array.Open(ctx, st, "weather/t2m")
		expect.NoError(t, err)
		return a.Resize(ctx, []int{9})
	})
	g, err := group.Open(ctx, storeAt(t, repo, icechunk.Branch("main")), "")
	expect.NoError(t, err)
	a, err := g.Array(ctx, "weather/t2m")
	if expect.NoError(t, err); a.Shape()[0] != 9 {
		t.Errorf("the shape is %v", a.Shape())
	}
}

func TestTheBindingReadsLabelledDataAndDatasets(t *testing.T) {
	ctx, binding, dir := t.Context(), icetest.Start(t), t.TempDir()
	files, err := blobstore.Open(ctx, dir, blobstore.WithoutSync())
	expect.NoError(t, err)
	defer files.Close()
	repo := createIn(t, files)
	commitWeather(t, repo)
	commitRows(t, repo, true, labelled{1})
	commitRows(t, repo, false, labelled{2})
	commitWith(t, repo, func(st *blobstore.Store) error {
		return rechunk.Copy(ctx, storeAt(t, repo, icechunk.Branch("main")).Sub("rows"), st.Sub("copied"), rechunk.Spec{})
	})

	dump := blobstore.NewMemory()
	for key, data := range binding.Open(icetest.Place{Dir: dir}).Dump(icetest.Main) {
		expect.NoError(t, dump.Put(ctx, key, data))
	}
	a, err := array.Open(ctx, dump, "weather/t2m")
	expect.NoError(t, err)
	if t2m, err := array.Read[float64](ctx, a); err != nil || !slices.Equal(t2m.Data, []float64{1, 5, 3}) {
		t.Errorf("t2m is %v, %v", t2m.Data, err)
	}
	for _, path := range []string{"rows", "copied"} {
		ds, err := dataset.Open(ctx, dump, path)
		expect.NoError(t, err)
		view, err := ds.Select("train")
		expect.NoError(t, err)
		reader, err := dataset.NewReader[labelled](view)
		expect.NoError(t, err)
		if rows, err := reader.Rows(ctx, []int{0, 1}); err != nil || !slices.Equal(rows, []labelled{{1}, {2}}) {
			t.Errorf("%s has %v, %v", path, rows, err)
		}
	}
	if got, err := inspect.Diff(ctx, dump, storeAt(t, repo, icechunk.Branch("main")), inspect.WithAttributes()); err != nil || !got.Equal {
		t.Errorf("the binding and gozarr read %+v, %v", got, err)
	}
}
