package zarrio

import (
	"iter"
	"math"
	"slices"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/chunkgrid"
)

// cells numbers the cells of a grid in C order, so that a number can stand for a region in
// a pipeline. A cell at the edge is cut off at the array's shape.
type cells struct {
	grid *chunkgrid.Grid
	all  chunkgrid.Parts // the whole array, split by the grid
}

func newCells(grid *chunkgrid.Grid, shape []int) cells {
	whole := array.Region{Start: make([]int, len(shape)), Shape: shape}
	return cells{grid: grid, all: grid.Split(selectionOf(whole))}
}

// region returns where the nth cell lies in the array.
func (c cells) region(n int) array.Region {
	var part chunkgrid.Part
	c.all.Load(n, &part)
	return c.regionOf(part)
}

// split yields the number of each cell that a region touches, and the region's share of it.
func (c cells) split(r array.Region) iter.Seq2[int, array.Region] {
	return func(yield func(int, array.Region) bool) {
		parts, counts := c.grid.Split(selectionOf(r)), c.grid.Counts()
		var part chunkgrid.Part
		for i := range parts.Len() {
			parts.Load(i, &part)
			n := 0
			for axis, coord := range part.Coords {
				n = n*counts[axis] + coord
			}
			if !yield(n, c.regionOf(part)) {
				return
			}
		}
	}
}

// regionOf returns where a part, whose indices count from its cell's corner, lies in the array.
func (c cells) regionOf(part chunkgrid.Part) array.Region {
	r := array.Region{Start: make([]int, len(part.Coords)), Shape: make([]int, len(part.Coords))}
	for axis, span := range part.Selection {
		corner, _ := c.grid.Extent(axis, part.Coords[axis])
		r.Start[axis] = corner + span.Index(0, 0)
		r.Shape[axis] = span.Len()
	}
	return r
}

func selectionOf(r array.Region) chunkgrid.Selection {
	selection := make(chunkgrid.Selection, len(r.Start))
	for axis, start := range r.Start {
		selection[axis] = chunkgrid.Strided(start, 1, r.Shape[axis])
	}
	return selection
}

// elementCount returns the number of elements in a shape, or math.MaxInt if there are more.
func elementCount(shape []int) int {
	if slices.Contains(shape, 0) {
		return 0
	}
	count := 1
	for _, length := range shape {
		if count > math.MaxInt/length {
			return math.MaxInt
		}
		count *= length
	}
	return count
}

// eachRow visits the rows, along the last axis, of a part of a region. It gives each row's
// length, and the position of its first element in the part and in the whole, in C order.
func eachRow(part, whole array.Region, visit func(inPart, inWhole, length int)) {
	last := len(part.Shape) - 1
	if last < 0 {
		visit(0, 0, 1)
		return
	}
	// The positions that walk takes count only the axes before the given one.
	var walk func(axis, inPart, inWhole int)
	walk = func(axis, inPart, inWhole int) {
		inPart *= part.Shape[axis]
		inWhole = inWhole*whole.Shape[axis] + part.Start[axis] - whole.Start[axis]
		if axis == last {
			visit(inPart, inWhole, part.Shape[last])
			return
		}
		for i := range part.Shape[axis] {
			walk(axis+1, inPart+i, inWhole+i)
		}
	}
	walk(0, 0, 0)
}

// copyRow copies adjacent elements from one block to another.
func copyRow(dst Block, to int, src Block, from, length int) {
	if size := dst.values.Type.Size(); size > 0 {
		copy(dst.values.Bytes[to*size:], src.values.Bytes[from*size:(from+length)*size])
	} else if dst.values.Type.Variable() {
		copy(dst.values.Items[to:], src.values.Items[from:from+length])
	}
}
