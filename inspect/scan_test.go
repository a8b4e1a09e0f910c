package inspect

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

func TestScanAgreesWithRead(t *testing.T) {
	random, ctx := rand.New(rand.NewPCG(1, 2)), t.Context()
	absent := 0
	for round := range 60 {
		shape := []int{5, 30, 40}
		sel := make([]array.Selector, len(shape))
		for axis, n := range shape {
			sel[axis] = []array.Selector{
				array.All(), array.All(), array.All().Step(-1), array.From(1).Step(2), array.All().Step(-3), array.Indices(append(random.Perm(n)[:n/2], 0, 0)...),
			}[random.IntN(6)]
		}
		if round%5 == 0 {
			sel[0] = array.At(2)
		}
		var sources [2]source
		var want, got [2][]int32
		for i := range sources {
			spec := array.Spec{Shape: shape, Type: dtype.Int32, Chunks: []int{1 + random.IntN(2), 1 + random.IntN(3), 1 + random.IntN(3)}, Format: 2 + random.IntN(2)}
			if spec.Format == 3 && random.IntN(2) == 0 {
				spec.Shards = []int{spec.Chunks[0], 2 * spec.Chunks[1], 3 * spec.Chunks[2]}
			}
			a, err := array.Create(ctx, blobstore.NewMemory(), "a", spec)
			noError(t, err)
			for value := range int32(random.IntN(20)) {
				noError(t, array.Write(ctx, a, []int32{value + 1}, array.At(random.IntN(shape[0])), array.At(random.IntN(shape[1])), array.At(random.IntN(shape[2]))))
			}
			sources[i], err = selectFrom(a, sel)
			noError(t, err)
			block, err := array.Read[int32](ctx, a, sel...)
			noError(t, err)
			want[i], got[i] = block.Data, slices.Repeat([]int32{-1}, len(block.Data))
		}
		strides := shapes.Strides(sources[0].Whole().Shape)
		size := boxes.Size{Least: boxes.Compromise(sources[0].ChunkShape(), sources[1].ChunkShape(), 256), Room: 64}
		for tile, err := range scan(ctx, size, sources[:]...) {
			noError(t, err)
			if tile.absent {
				absent++
			}
			for element := range shapes.Count(tile.Shape) {
				at := 0
				for axis, position := range tile.Point(element) {
					at += position * strides[axis]
				}
				for i, values := range tile.values {
					if got[i][at] != -1 {
						t.Fatalf("round %d: position %v came twice", round, tile.Point(element))
					}
					got[i][at] = unsafecast.Slice[int32](values.Bytes)[element%values.Len()]
				}
			}
		}
		if !slices.Equal(got[0], want[0]) || !slices.Equal(got[1], want[1]) {
			t.Fatalf("round %d: the values differ", round)
		}
	}
	if absent == 0 {
		t.Error("nothing was skipped")
	}
}

func TestScanOfAHugeSparseArray(t *testing.T) {
	ctx := t.Context()
	a, err := array.Create(ctx, blobstore.NewMemory(), "a", array.Spec{Shape: []int{3, 1 << 50}, Chunks: []int{1, 4}, Type: dtype.Int32})
	noError(t, err)
	noError(t, array.Write(ctx, a, []int32{7}, array.At(1), array.At(1<<40)))
	covered, found := 0, -1
	for tile, err := range Scan(ctx, a, array.At(1), array.From(1)) {
		noError(t, err)
		if covered += tile.Shape[0]; len(tile.Shape) != 1 || !tile.Absent && !slices.Equal(tile.Values.Shape, tile.Shape) {
			t.Fatalf("a tile of shape %v has values of shape %v", tile.Shape, tile.Values.Shape)
		}
		if i := slices.Index(unsafecast.Slice[int32](tile.Values.Bytes), 7); i >= 0 {
			found = tile.Start[0] + i
		}
	}
	if covered != 1<<50-1 || found != 1<<40-1 {
		t.Errorf("covered %d values, and found the stored one at %d", covered, found)
	}
}

func TestStoredChunksLeavesOutStrays(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	a := put(t, st, "a", array.Spec{Chunks: []int{2}, Compression: "none"}, []int8{0, 0, 0, 0, 5})
	put(t, st, "ab", array.Spec{}, []int8{1})
	for _, stray := range []string{"a/c/3", "a/notes.txt"} {
		noError(t, st.Put(ctx, stray, nil))
	}
	var got []string
	for chunk, err := range StoredChunks(ctx, a) {
		noError(t, err)
		got = append(got, fmt.Sprint(chunk))
	}
	if !slices.Equal(got, []string{"{[2] {[4] [1]} a/c/2 2}"}) {
		t.Errorf("got %q", got)
	}
}
