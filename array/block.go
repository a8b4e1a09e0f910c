package array

import (
	"fmt"

	"github.com/gozarr/gozarr/internal/shapes"
)

// A Block is elements in C order, with their shape.
type Block[T any] struct {
	Data  []T
	Shape []int
}

// Row returns the elements at index i of the first axis, as a part of Data. Like
// indexing a slice, it panics if i is out of range.
func (b Block[T]) Row(i int) []T {
	if len(b.Shape) == 0 || i < 0 || i >= b.Shape[0] {
		panic(fmt.Sprintf("array: row %d of a block of shape %v", i, b.Shape))
	}
	n := shapes.Count(b.Shape[1:])
	return b.Data[i*n : (i+1)*n : (i+1)*n]
}

// At returns one element. Like indexing a slice, it panics unless there is one index,
// in range, for each axis.
func (b Block[T]) At(index ...int) T {
	if len(index) != len(b.Shape) {
		panic(fmt.Sprintf("array: %d indices into a block of shape %v", len(index), b.Shape))
	}
	offset := 0
	for axis, i := range index {
		if i < 0 || i >= b.Shape[axis] {
			panic(fmt.Sprintf("array: index %d on axis %d of a block of shape %v", i, axis, b.Shape))
		}
		offset = offset*b.Shape[axis] + i
	}
	return b.Data[offset]
}
