package zarrio

import (
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/shapes"
)

// cell returns the part inside a shape of a grid's nth cell, in C order.
func cell(grid *chunkgrid.Grid, shape []int, n int) array.Region {
	counts := grid.Counts()
	r := array.Region{Start: make([]int, len(shape)), Shape: make([]int, len(shape))}
	for axis := len(shape) - 1; axis >= 0; axis-- {
		start, length := grid.Extent(axis, n%counts[axis])
		r.Start[axis], r.Shape[axis] = start, min(length, shape[axis]-start)
		n /= counts[axis]
	}
	return r
}

// cellsIn returns the numbers of the cells that a region, which is not empty, touches.
func cellsIn(grid *chunkgrid.Grid, r array.Region) []int {
	cells := []int{0}
	for axis, count := range grid.Counts() {
		first, last := grid.Locate(axis, r.Start[axis]), grid.Locate(axis, r.Start[axis]+r.Shape[axis]-1)
		var next []int
		for _, outer := range cells {
			for coord := first; coord <= last; coord++ {
				next = append(next, outer*count+coord)
			}
		}
		cells = next
	}
	return cells
}

func intersect(a, b array.Region) array.Region {
	r := array.Region{Start: make([]int, len(a.Start)), Shape: make([]int, len(a.Start))}
	for axis := range r.Start {
		r.Start[axis] = max(a.Start[axis], b.Start[axis])
		r.Shape[axis] = min(a.Start[axis]+a.Shape[axis], b.Start[axis]+b.Shape[axis]) - r.Start[axis]
	}
	return r
}

// eachRun cuts a part of a region into runs of elements that are adjacent in both, and tells
// where each starts in the part and in the whole.
func eachRun(part, whole array.Region, visit func(inPart, inWhole, length int)) {
	last := len(part.Shape) - 1
	if last < 0 {
		visit(0, 0, 1)
		return
	}
	strides, index := shapes.Strides(whole.Shape), make([]int, last)
	for inPart, more := 0, true; more; inPart, more = inPart+part.Shape[last], shapes.Next(index, part.Shape[:last]) {
		inWhole := part.Start[last] - whole.Start[last]
		for axis, i := range index {
			inWhole += (part.Start[axis] - whole.Start[axis] + i) * strides[axis]
		}
		visit(inPart, inWhole, part.Shape[last])
	}
}

// copyRun copies elements from one block to another.
func copyRun(dst Block, to int, src Block, from, length int) {
	if size := dst.values.Type.Size(); size > 0 {
		copy(dst.values.Bytes[to*size:], src.values.Bytes[from*size:(from+length)*size])
	} else if dst.values.Type.Variable() {
		copy(dst.values.Items[to:], src.values.Items[from:from+length])
	}
}
