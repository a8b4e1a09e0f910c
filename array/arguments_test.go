package array_test

import (
	"math"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
)

func TestBadRegionIsAnError(t *testing.T) {
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{2, 2}})
	for _, r := range []array.Region{
		{Start: []int{0, 0}, Shape: []int{1}},
		{Shape: []int{1, 1}},
		{Start: []int{-1, 0}, Shape: []int{1, 1}},
		{Start: []int{0, 0}, Shape: []int{1, -1}},
	} {
		wantError(t, array.Fill(t.Context(), a, int32(1), r.Selectors()...), gozarr.ErrInvalid, "region")
	}
	rest := array.Region{Start: []int{1, 0}, Shape: []int{math.MaxInt, 2}}
	equal(t, "values", readAll(t, a, rest.Selectors()...), []int32{0, 0})
}

func TestNilMetadataIsAnError(t *testing.T) {
	_, err := array.CreateFromMetadata(t.Context(), blobstore.NewMemory(), "", nil)
	wantError(t, err, gozarr.ErrInvalid)
}

func TestZeroBudgetAndCacheAreTheDefaults(t *testing.T) {
	var cache array.Cache
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{4}, Chunks: []int{2}}, array.WithBudget(new(array.Budget)), array.WithCache(&cache))
	must(t, array.Write(t.Context(), a, sequence(1, 4)))
	equal(t, "values", readAll(t, a), sequence(1, 4))
	if stats := cache.Stats(); stats != (array.CacheStats{}) {
		t.Errorf("the zero Cache counted %+v", stats)
	}
}
