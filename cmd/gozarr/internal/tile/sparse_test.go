package tile

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

func TestScanAgreesWithRead(t *testing.T) {
	random, ctx := rand.New(rand.NewPCG(1, 2)), t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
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
		var views [2]View
		var want, got [2][]int32
		for i := range views {
			spec := array.Spec{Shape: shape, Type: dtype.Int32, Chunks: []int{1 + random.IntN(2), 1 + random.IntN(3), 1 + random.IntN(3)}, Format: 2 + random.IntN(2)}
			if spec.Format == 3 && random.IntN(2) == 0 {
				spec.Shards = []int{spec.Chunks[0], 2 * spec.Chunks[1], 3 * spec.Chunks[2]}
			}
			a, err := array.Create(ctx, blobstore.NewMemory(), "a", spec)
			check(err)
			for value := range int32(random.IntN(20)) {
				check(array.Write(ctx, a, []int32{value + 1}, array.At(random.IntN(shape[0])), array.At(random.IntN(shape[1])), array.At(random.IntN(shape[2]))))
			}
			views[i], err = Select(a, sel...)
			check(err)
			block, err := array.Read[int32](ctx, a, sel...)
			check(err)
			want[i], got[i] = block.Data, slices.Repeat([]int32{-1}, len(block.Data))
		}
		strides := shapes.Strides(views[0].Lengths())
		for tile, err := range views[0].Alongside(views[1], 1024).Scan(ctx, views[1]) {
			check(err)
			if tile.Absent {
				absent++
			}
			for element := range shapes.Count(tile.Shape) {
				at := 0
				for axis, position := range tile.Position(element) {
					at += position * strides[axis]
				}
				for i, values := range tile.Values {
					if got[i][at] != -1 {
						t.Fatalf("round %d: position %v came twice", round, tile.Position(element))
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
