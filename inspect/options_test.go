package inspect

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

// A small array is read chunk by chunk, and a large one is listed first. Both must agree with a read.
func TestMissingChunksAreErrorsWhereAReadSaysSo(t *testing.T) {
	for _, length := range []int{2, 1000} {
		ctx, st := t.Context(), blobstore.NewMemory()
		a, err := array.Create(ctx, st, "", array.Spec{Shape: []int{length}, Chunks: []int{1}, Type: dtype.Int8})
		noError(t, err)
		noError(t, array.Fill[int8](ctx, a, 1, array.At(0)))
		strict := array.WithMissingChunksAsErrors()

		_, summarizing := Summarize(ctx, a.With(strict), nil)
		var scanning, comparing error
		for _, scanning = range Scan(ctx, a.With(strict)) {
		}
		comparison, err := Diff(ctx, st, st, WithArrayOptions(strict))
		noError(t, err)
		for _, d := range comparison.Differences {
			comparing = d.Err
		}
		for i, err := range []error{summarizing, scanning, comparing} {
			if !errors.Is(err, gozarr.ErrNotFound) {
				t.Errorf("%d chunks, call %d: got error %v", length, i, err)
			}
		}
	}
}

func TestVerifyReadsTheStoreAndNotACache(t *testing.T) {
	for _, shards := range [][]int{nil, {4}} {
		ctx, cache := t.Context(), array.WithCache(array.NewCache(1<<20))
		a := arrayOf(t, array.Spec{Chunks: []int{2}, Shards: shards}, []int32{1, 2, 3, 4})
		_, err := array.Read[int32](ctx, a.With(cache))
		noError(t, err)
		noError(t, a.Store().Put(ctx, "c/0", []byte("junk")))
		if _, got := verify(t, a.Store(), WithStrict(), WithArrayOptions(cache)); !slices.Equal(got, []string{"c/0 corrupt true"}) {
			t.Errorf("shards %v: got %q", shards, got)
		}
	}
}

func TestAPanicInVerifysCallbackReachesTheCaller(t *testing.T) {
	a := arrayOf(t, array.Spec{Chunks: []int{1}}, []int32{1, 2, 3})
	noError(t, a.Store().Put(t.Context(), "c/1", []byte("junk")))
	for _, opt := range []Option{
		WithFindings(func(Finding) { panic("a bug in the callback") }),
		WithProgress(func(_, _ int64) { panic("a bug in the callback") }),
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, "a bug in the callback") {
					t.Errorf("the panic is %q", got)
				}
			}()
			_, _ = Verify(t.Context(), a.Store(), opt)
		}()
	}
}
