package strided

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
)

func TestWindowsAgreeWithIndexing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	const side = 6
	chunk := make([]byte, side*side*side)
	for i := range chunk {
		chunk[i] = byte(i + 1)
	}
	for range 3000 {
		strides := []int{side * side, side, 1}
		rng.Shuffle(3, func(i, k int) { strides[i], strides[k] = strides[k], strides[i] })
		var sel chunkgrid.Selection
		var resultStrides []int
		offsets := []int{0}
		for axis := 0; axis < 3; {
			rank, count := 1, 1+rng.IntN(side)
			var coords []int
			if step := []int{1, 1, -1, 2, 0, 0}[rng.IntN(6)]; step == 0 {
				rank += rng.IntN(3 - axis)
				for range count * rank {
					coords = append(coords, rng.IntN(side))
				}
				sel = append(sel, chunkgrid.Listed(rank, coords))
			} else {
				for i := rng.IntN(2) * rng.IntN(side); 0 <= i && i < side; i += step {
					coords = append(coords, i)
				}
				count = len(coords)
				sel = append(sel, chunkgrid.Strided(coords[0], step, count))
			}
			var next []int
			for _, offset := range offsets {
				for point := range slices.Chunk(coords, rank) {
					next = append(next, offset)
					for d, index := range point {
						next[len(next)-1] += index * strides[axis+d]
					}
				}
			}
			for i := range resultStrides {
				resultStrides[i] *= count
			}
			offsets, resultStrides, axis = next, append(resultStrides, 1), axis+rank
		}
		want := make([]byte, len(offsets))
		for i, offset := range offsets {
			want[i] = chunk[offset]
		}

		var plan Plan
		plan.Reset(sel, strides, resultStrides, 1)
		windowed, whole := make([]byte, len(want)), make([]byte, len(want))
		w := Windowing{Max: 1 + rng.IntN(250), Gap: rng.IntN(40), Direct: 1 + rng.IntN(40)}
		_ = plan.Windows(w, func(offset, length int, part *Plan) error {
			if _, _, single := part.Contiguous(); length > w.Max && !single {
				t.Fatalf("a window of %d under %+v", length, w)
			}
			part.Scatter(dtype.Buffer{Bytes: windowed}, dtype.Buffer{Bytes: chunk[offset : offset+length : offset+length]})
			return nil
		})
		plan.Scatter(dtype.Buffer{Bytes: whole}, dtype.Buffer{Bytes: chunk})
		if !slices.Equal(windowed, want) || !slices.Equal(whole, want) {
			t.Fatalf("%+v with strides %v under %+v:\nwindowed %v\nwhole %v\nwant %v", sel, strides, w, windowed, whole, want)
		}
	}
}
