package npy

import (
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/strided"
)

// reverseAxes copies an array of the given shape to one with its axes in reverse.
func reverseAxes(dst, src []byte, shape []int, size int) {
	result := reversed(shape)
	all := make(chunkgrid.Selection, len(result))
	for axis, length := range result {
		all[axis] = chunkgrid.Strided(0, 1, length)
	}
	var plan strided.Plan
	plan.Reset(all, reversed(shapes.Strides(shape)), shapes.Strides(result), size)
	plan.Scatter(dtype.Buffer{Type: dtype.Uint8, Bytes: dst}, dtype.Buffer{Type: dtype.Uint8, Bytes: src})
}
