package boxes

import (
	"iter"
	"slices"

	"github.com/gozarr/gozarr/internal/shapes"
)

// A Size says how large boxes are.
type Size struct {
	// Least is the shape that a box has even if it is more than Room. With
	// [Selection.ChunkShape] no chunk is divided, except along an index list. With nil the
	// boxes are consecutive runs of the selection in C order.
	Least []int
	// Room is how many positions a box may grow to. It grows by multiples of Least, along
	// the last axis first.
	Room int
	// FirstAxisFirst reverses the order of growth, to suit data in Fortran order.
	FirstAxisFirst bool
}

// shapeIn returns the largest shape of the boxes that cover a non-empty part.
func (size Size) shapeIn(part Box) []int {
	shape := slices.Repeat([]int{1}, len(part.Shape))
	for axis, least := range size.Least {
		shape[axis] = min(least, part.Shape[axis])
	}
	for i := range shape {
		axis := len(shape) - 1 - i
		if size.FirstAxisFirst {
			axis = i
		}
		times := max(size.Room/shapes.Count(shape), 1)
		shape[axis] = min(shape[axis]*times, part.Shape[axis])
	}
	return shape
}

// Cut yields boxes that cover a part of the selection once, in C order of their corners.
// Where a box would end inside a chunk, it leaves that chunk to the next box if it can.
func (s Selection) Cut(part Box, size Size) iter.Seq[Box] {
	if part.Count() == 0 {
		return func(func(Box) bool) {}
	}
	largest := size.shapeIn(part)
	return cover(part, func(axis, start int) int {
		length, left := largest[axis], part.end(axis)-start
		if length >= left || s[axis].List != nil {
			return min(length, left)
		}
		if divided, _ := s[axis].neighbours(start + length); divided < length {
			return length - divided
		}
		return length
	})
}

// ByChunk yields one box for each chunk that a part of the selection touches, in C order of
// the chunks. The selection must have no index list.
func (s Selection) ByChunk(part Box) iter.Seq[Box] {
	// An axis with a negative step meets its chunks in reverse, so it is cut from its far end.
	// Reflecting a box within the part turns the one direction into the other.
	reflect := func(axis, start, length int) int {
		if s[axis].Step > 0 {
			return start
		}
		return part.Start[axis] + (part.end(axis) - start - length)
	}
	reflected := cover(part, func(axis, start int) int {
		before, after := s[axis].neighbours(reflect(axis, start, 1))
		if s[axis].Step < 0 {
			after = before
		}
		return min(after+1, part.end(axis)-start)
	})
	return func(yield func(Box) bool) {
		for box := range reflected {
			for axis, start := range box.Start {
				box.Start[axis] = reflect(axis, start, box.Shape[axis])
			}
			if !yield(box) {
				return
			}
		}
	}
}

// cover yields boxes that cover a part once, in C order of their corners. The function
// gives the length, along an axis, of the boxes that start at a position.
func cover(part Box, lengthAt func(axis, start int) int) iter.Seq[Box] {
	return func(yield func(Box) bool) {
		box := part.clone()
		// cut chooses each range of an axis in turn, and under it those of the later axes.
		var cut func(axis int) bool
		cut = func(axis int) bool {
			if axis == len(box.Start) {
				return yield(box.clone())
			}
			for start := part.Start[axis]; start < part.end(axis); start += box.Shape[axis] {
				box.Start[axis], box.Shape[axis] = start, lengthAt(axis, start)
				if !cut(axis + 1) {
					return false
				}
			}
			return true
		}
		if part.Count() > 0 {
			cut(0)
		}
	}
}

// Compromise returns the least shape for boxes that are read from two arrays at once, given
// the [Selection.ChunkShape] of each. If a box that holds a chunk of both would have more
// than room positions, it is halved along the axes that cause the least decoding again.
func Compromise(a, b []int, room int) []int {
	// decodes is how many times over boxes of a shape decode the two arrays.
	decodes := func(shape []int) float64 {
		ofA, ofB := 1.0, 1.0
		for axis, length := range shape {
			ofA *= float64(shapes.CeilDiv(a[axis], length))
			ofB *= float64(shapes.CeilDiv(b[axis], length))
		}
		return ofA + ofB
	}
	shape := make([]int, len(a))
	for axis := range shape {
		shape[axis] = max(a[axis], b[axis])
	}
	for shapes.Count(shape) > max(room, 1) {
		var best []int
		for axis, length := range shape {
			halved := slices.Clone(shape)
			halved[axis] = shapes.CeilDiv(length, 2)
			if length > 1 && (best == nil || decodes(halved) < decodes(best)) {
				best = halved
			}
		}
		shape = best
	}
	return shape
}
