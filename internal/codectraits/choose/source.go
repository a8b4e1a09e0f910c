package choose

import (
	"context"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A Source has the values that the target is to hold.
type Source struct {
	// Read returns the elements of a box, in C order. They are not kept or changed.
	Read func(context.Context, boxes.Box) (dtype.Buffer, error)
	// Chunks is the shape that has to be fetched to get at any element in it.
	Chunks []int
	// RequestBytes is what fetching a chunk costs beyond its size.
	RequestBytes int
	// Stored returns the boxes outside which all is the fill value, in any order, or none if
	// they are not known. It may be nil.
	Stored func(context.Context) ([]boxes.Box, error)
}

// Flat returns the source for elements that lie one after another, as in memory or in a
// file. In Fortran order the first axis varies fastest.
func Flat(target Target, fortran bool, read func(context.Context, boxes.Box) (dtype.Buffer, error)) Source {
	const pageBytes = 4 << 10
	room := pageBytes / target.itemBytes()
	if target.Type.Variable() {
		room = maxPieceBytes / target.itemBytes() // since a window of these keeps to one chunk
	}
	page := make([]int, len(target.Shape))
	for i := range page {
		axis := len(page) - 1 - i
		if fortran {
			axis = i
		}
		page[axis] = max(min(target.Shape[axis], room), 1)
		room /= page[axis]
	}
	return Source{Read: read, Chunks: page}
}

// Gather copies a box out of elements of some shape, each of which is width items long.
func Gather[T any](items []T, shape []int, box boxes.Box, width int) []T {
	part := make([]T, box.Count()*width)
	strides, index := shapes.Strides(shape), make([]int, len(shape))
	outer := max(len(shape)-1, 0)
	for row := range slices.Chunk(part, shapes.Count(box.Shape[outer:])*width) {
		from := 0
		for axis, stride := range strides {
			from += (box.Start[axis] + index[axis]) * stride
		}
		copy(row, items[from*width:])
		shapes.Next(index[:outer], box.Shape[:outer])
	}
	return part
}

// extract is [Gather] for a buffer.
func extract(values dtype.Buffer, shape []int, box boxes.Box) dtype.Buffer {
	part := dtype.Buffer{Type: values.Type, Shape: box.Shape}
	if values.Type.Variable() {
		part.Items = Gather(values.Items, shape, box, 1)
	} else {
		part.Bytes = Gather(values.Bytes, shape, box, values.Type.Size())
	}
	return part
}
