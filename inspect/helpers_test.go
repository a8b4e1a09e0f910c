package inspect

import (
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// arrayOf stores values at the root of a new store.
func arrayOf[T any](t *testing.T, spec array.Spec, values []T) *array.Array {
	t.Helper()
	return put(t, blobstore.NewMemory(), "", spec, values)
}

// put stores values as an array, which by default has one axis and their type.
func put[T any](t *testing.T, st *blobstore.Store, path string, spec array.Spec, values []T) *array.Array {
	t.Helper()
	if spec.Shape == nil {
		spec.Shape = []int{len(values)}
	}
	if !spec.Type.Known() {
		spec.Type, _ = dtype.Of[T]()
	}
	a, err := array.Create(t.Context(), st, path, spec)
	noError(t, err)
	noError(t, array.Write(t.Context(), a, values))
	return a
}
