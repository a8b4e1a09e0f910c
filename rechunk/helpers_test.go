package rechunk_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/rechunk"
)

// must stops the test binary on an error in setting a test up.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, kind error, texts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one of the kind %q", err, kind)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q does not mention %q", err, text)
		}
	}
}

func at(lengths ...int) rechunk.Lengths { return rechunk.Lengths{ByPosition: lengths} }

// counting returns 1, 2, 3 and so on, for every element of a shape.
func counting(shape []int) []int32 {
	n := 1
	for _, length := range shape {
		n *= length
	}
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(i + 1)
	}
	return values
}

// createCounting stores an array of the values that counting gives.
func createCounting(t testing.TB, st *blobstore.Store, path string, spec array.Spec) *array.Array {
	t.Helper()
	spec.Type = dtype.Int32
	a, err := array.Create(t.Context(), st, path, spec)
	check(t, err)
	check(t, array.Write(t.Context(), a, counting(spec.Shape)))
	return a
}

func wantValues[T comparable](t testing.TB, st *blobstore.Store, path string, want []T) *array.Array {
	t.Helper()
	a, err := array.Open(t.Context(), st, path)
	check(t, err)
	got, err := array.Read[T](t.Context(), a)
	check(t, err)
	if !slices.Equal(got.Data, want) {
		t.Fatalf("the values of %q differ from the source's", path)
	}
	return a
}

// contents returns every object of a store.
func contents(t testing.TB, st *blobstore.Store) map[string]string {
	t.Helper()
	objects := map[string]string{}
	for entry, err := range st.List(t.Context(), "") {
		check(t, err)
		objects[entry.Key] = string(must(st.Get(t.Context(), entry.Key, 1<<30)))
	}
	return objects
}

func keys(t testing.TB, st *blobstore.Store) []string {
	t.Helper()
	return slices.Sorted(maps.Keys(contents(t, st)))
}

func wantContents(t testing.TB, st *blobstore.Store, want map[string]string) {
	t.Helper()
	got := contents(t, st)
	for key, data := range got {
		if wanted, ok := want[key]; !ok {
			t.Fatalf("%s should not be there", key)
		} else if data != wanted {
			t.Fatalf("%s differs", key)
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d objects, want %d", len(got), len(want))
	}
}

func wantNoNode(t testing.TB, st *blobstore.Store) {
	t.Helper()
	_, err := array.Open(t.Context(), st, "")
	wantError(t, err, gozarr.ErrNotFound)
	_, err = group.Open(t.Context(), st, "")
	wantError(t, err, gozarr.ErrNotFound)
}

// copied returns a copy in a new store.
func copied(t testing.TB, src *blobstore.Store, spec rechunk.Spec) *blobstore.Store {
	t.Helper()
	dst := blobstore.NewMemory()
	check(t, rechunk.Copy(t.Context(), src, dst, spec))
	return dst
}

// mapsToSeries returns a source and a spec whose plan has two stages of several tasks.
func mapsToSeries(t testing.TB) (*blobstore.Store, rechunk.Spec) {
	t.Helper()
	src := blobstore.NewMemory()
	createCounting(t, src, "", array.Spec{Shape: []int{32, 16, 16}, Chunks: []int{1, 16, 16}})
	spec := rechunk.Spec{Chunks: at(32, 2, 4), MaxMemory: 8 << 10}
	stages := must(rechunk.NewPlan(t.Context(), src, spec)).Stages()
	if len(stages) != 2 || stages[0].Tasks < 4 || stages[1].Tasks < 4 {
		t.Fatalf("the plan is too simple for the test: %+v", stages)
	}
	return src, spec
}
