//go:build !race

// Under the race detector pools drop buffers at random, so allocations cannot be counted.

package cf_test

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
)

func TestLargeReadsMakeNoSecondCopy(t *testing.T) {
	const n = 1 << 25
	g := memoryGroup()
	spec := array.Spec{Type: dtype.Int16, Shape: []int{n}, Chunks: []int{1 << 16}, Fill: noError(dtype.ValueOf(dtype.Int16, int16(3)))}
	spec.Attributes = noError(spec.Attributes.With("scale_factor", 0.5))
	v := cf.FromArray(noError(g.CreateArray(t.Context(), "v", spec)))
	dst := make([]float32, n/4)
	if size := allocated(func() { noError(0, cf.ReadInto(t.Context(), noError(v.Slice(array.To(n/4))), dst)) }); size > n/16 || slices.Min(dst) != 1.5 || slices.Max(dst) != 1.5 {
		t.Errorf("reading into a slice took %d bytes, and gave %v", size, dst[0])
	}
	count := 0
	size := allocated(func() {
		for piece, err := range cf.Stream[float64](t.Context(), v) {
			count += len(noError(piece, err))
		}
	})
	if count != n || size > 48<<20 {
		t.Errorf("streaming %d values took %d bytes", count, size)
	}
}

// The chunks are long in time, so that a run of the result touches them all.
func TestWideNumbersAreNarrowedInLittleMemory(t *testing.T) {
	spec := array.Spec{Type: dtype.Int64, Shape: []int{50, 203, 301}, Chunks: []int{32, 20, 30}, Compression: "none"}
	spec.Attributes = noError(spec.Attributes.With("_FillValue", 7))
	a := noError(memoryGroup().CreateArray(t.Context(), "v", spec))
	stored := make([]int64, 50*203*301)
	for i := range stored {
		stored[i] = int64(i)
	}
	noError(0, array.Write(t.Context(), a, stored))
	for i, sel := range [][]array.Selector{
		nil, {array.From(1).Step(2), array.All().Step(-1)}, {array.At(3)}, {array.All(), array.From(5), array.Indices(299, 300, 0, 1, 2, 3, 4, 1)},
		{array.At(0), array.At(0), array.At(7)},
	} {
		v, want := noError(cf.FromArray(a).Slice(sel...)), noError(array.Read[int64](t.Context(), a, sel...)).Data
		dst := make([]float32, v.Len())
		if size := allocated(func() { noError(0, cf.ReadInto(t.Context(), v, dst)) }); i == 0 && size > 2*len(dst) {
			t.Errorf("a result of %d bytes took %d more", 4*len(dst), size)
		}
		for j, got := range dst {
			if missing := want[j] == 7; math.IsNaN(float64(got)) != missing || !missing && got != float32(want[j]) {
				t.Fatalf("selection %d: value %d is %v, and %d is stored", i, j, got, want[j])
			}
		}
	}
}

func TestCharactersStreamInPieces(t *testing.T) {
	const rows, length = 1 << 16, 1001
	spec := array.Spec{Type: noError(dtype.FixedBytes(1)), Shape: []int{rows, length}, Chunks: []int{1 << 10, 600}, DimensionNames: []string{"row", "letter"}}
	a := noError(memoryGroup().CreateArray(t.Context(), "v", spec))
	noError(0, array.Write(t.Context(), a, []string{"o", "k"}, array.At(-1), array.To(2)))
	count, last := 0, ""
	size := allocated(func() {
		for piece, err := range cf.Stream[string](t.Context(), cf.FromArray(a)) {
			count, last = count+len(noError(piece, err)), piece[len(piece)-1]
		}
	})
	if count != rows || last != "ok" || size > 48<<20 {
		t.Errorf("%d strings up to %q took %d bytes", count, last, size)
	}
}

func allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
