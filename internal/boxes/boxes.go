// Package boxes cuts a selection into boxes that follow an array's chunks, so that it can
// be read or written in bounded memory and each chunk is handled once.
//
// An index is a place in the array, and a position is a place in the selection. The
// selection 10:20:5 has the positions 0 and 1, whose indices are 10 and 15.
package boxes

import (
	"iter"
	"slices"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A Box is a range along each axis. It converts to and from array.Region.
type Box struct {
	Start, Shape []int
}

// Count returns how many points the box holds, saturating as [shapes.Count] does.
func (b Box) Count() int { return shapes.Count(b.Shape) }

// Point returns the coordinates of the box's nth point in C order.
func (b Box) Point(n int) []int {
	point := make([]int, len(b.Shape))
	for axis, length := range slices.Backward(b.Shape) {
		point[axis] = b.Start[axis] + n%length
		n /= length
	}
	return point
}

// Points yields the coordinates of each point of the box in C order, in a new slice.
func (b Box) Points() iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for n := range b.Count() {
			if !yield(b.Point(n)) {
				return
			}
		}
	}
}

func (b Box) end(axis int) int { return b.Start[axis] + b.Shape[axis] }

func (b Box) clone() Box { return Box{slices.Clone(b.Start), slices.Clone(b.Shape)} }

// At returns the box that holds one point.
func At(point []int) Box { return Box{point, slices.Repeat([]int{1}, len(point))} }

// ChunksOf returns the coordinates of the chunks that a box of indices overlaps. The box
// must not be empty.
func ChunksOf(grid *chunkgrid.Grid, indices Box) Box {
	chunks := indices.clone()
	for axis, start := range indices.Start {
		first, last := grid.Locate(axis, start), grid.Locate(axis, indices.end(axis)-1)
		chunks.Start[axis], chunks.Shape[axis] = first, last-first+1
	}
	return chunks
}

// IndicesOf returns the indices that a box of chunks holds in an array of some shape. The box
// must start inside the grid, and may reach past its end.
func IndicesOf(grid *chunkgrid.Grid, shape []int, chunks Box) Box {
	indices, counts := chunks.clone(), grid.Counts()
	for axis, first := range chunks.Start {
		last := first + min(chunks.Shape[axis], counts[axis]-first) - 1
		start, _ := grid.Extent(axis, first)
		end := min(shapes.Add(grid.Extent(axis, last)), shape[axis])
		indices.Start[axis], indices.Shape[axis] = start, end-start
	}
	return indices
}
