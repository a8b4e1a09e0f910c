package dataset_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
)

type sample struct {
	Image   [2][3]uint8  `zarr:"image"`
	Label   int64        `zarr:"label"`
	Caption string       `zarr:"caption"`
	Boxes   [][4]float32 `zarr:"boxes"`
}

// sampleOf is the model: sample n is a function of n, which testdata/peer.py repeats.
func sampleOf(n int) sample {
	s := sample{Label: int64(n), Caption: strings.Repeat("é", n%3) + fmt.Sprint(n), Boxes: [][4]float32{}}
	for i := range 6 {
		s.Image[i/3][i%3] = uint8(n * i)
	}
	for i := range n % 4 {
		s.Boxes = append(s.Boxes, [4]float32{float32(n), float32(i), 0.5, -1})
	}
	return s
}

func samples(from, to int) []sample {
	var list []sample
	for n := from; n < to; n++ {
		list = append(list, sampleOf(n))
	}
	return list
}

// smallSpec has chunks and shards that a few rows overflow.
func smallSpec() dataset.Spec {
	return dataset.Spec{
		Columns: []dataset.Column{
			{Name: "image", Type: dtype.Uint8, Shape: []int{2, 3}},
			{Name: "label", Type: dtype.Int64},
			{Name: "caption", Type: dtype.String},
			{Name: "boxes", Type: dtype.Float32, Shape: []int{dataset.Ragged, 4}},
			{Name: "_id", Transform: dataset.TransformID},
			{Name: "_count", Transform: dataset.TransformLength, Follows: "boxes"},
		},
		Splits:    []string{"train", "test"},
		ShardRows: 10,
		Layouts: map[string]dataset.Layout{
			"image": {Chunk: 2, Shard: 8}, "label": {Chunk: 4, Shard: 8}, "caption": {Chunk: 4, Shard: 16}, "boxes": {Chunk: 10, Shard: 40},
		},
	}
}

// build stores samples 0 to train in "train", and 1000 to 1000+test in "test".
func build(t testing.TB, st *blobstore.Store, train, test int) *dataset.Writer {
	t.Helper()
	w := must(dataset.Create(t.Context(), st, "", smallSpec()))
	must(dataset.Append(t.Context(), w, "train", samples(0, train/2)))
	must(dataset.Append(t.Context(), w, "test", samples(1000, 1000+test)))
	must(dataset.Append(t.Context(), w, "train", samples(train/2, train)))
	return w
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func open(t testing.TB, st *blobstore.Store, opts ...dataset.Option) *dataset.Dataset {
	t.Helper()
	d := must(dataset.Open(t.Context(), st, "", opts...))
	t.Cleanup(func() { check(d.Close()) })
	return d
}

func count(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

func readAll[R any](t testing.TB, d *dataset.Dataset, spec string) []R {
	t.Helper()
	v := must(d.Select(spec))
	return must(must(dataset.NewReader[R](v)).Rows(t.Context(), count(v.Len())))
}

// same does not tell an empty slice from nil.
func same[T any](a, b T) bool { return reflect.DeepEqual(a, b) || fmt.Sprint(a) == fmt.Sprint(b) }

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !same(got, want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func wantError(t testing.TB, err, kind error, texts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got error %v, want %v", err, kind)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Fatalf("the error %q does not mention %q", err, text)
		}
	}
}

func errOf[T any](_ T, err error) error { return err }

func problemKinds(t testing.TB, st *blobstore.Store) []dataset.ProblemKind {
	t.Helper()
	var kinds []dataset.ProblemKind
	for _, p := range must(dataset.Check(t.Context(), st, "")) {
		kinds = append(kinds, p.Kind)
	}
	return kinds
}

func objects(t testing.TB, st *blobstore.Store) map[string]string {
	t.Helper()
	all := map[string]string{}
	for entry, err := range st.List(t.Context(), "") {
		check(err)
		all[entry.Key] = string(must(st.Get(t.Context(), entry.Key, 1<<30)))
	}
	return all
}

func restore(t testing.TB, st *blobstore.Store, all map[string]string) *blobstore.Store {
	t.Helper()
	for key, data := range all {
		check(st.Put(t.Context(), key, []byte(data)))
	}
	return st
}
