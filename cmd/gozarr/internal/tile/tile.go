// Package tile cuts a selection into boxes that follow an array's chunks, so that it
// can be read or written in bounded memory with each chunk handled once.
package tile

import (
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A View is a selection of an array with one pick for each axis. Its positions and
// boxes have the array's rank: an axis that the selection drops has length 1.
type View struct {
	Array *array.Array
	Picks []array.Pick
}

// Select resolves integers, ranges and index lists.
func Select(a *array.Array, sel ...array.Selector) (View, error) {
	picks, err := a.Resolve(sel...)
	if err == nil && len(picks) != len(a.Shape()) {
		err = fmt.Errorf("%w: points and masks across several axes", gozarr.ErrUnsupported)
	}
	return View{a, picks}, err
}

// Lengths returns the number of positions along each axis.
func (v View) Lengths() []int {
	lengths := make([]int, len(v.Picks))
	for axis, p := range v.Picks {
		lengths[axis] = p.Len
	}
	return lengths
}

// Shape returns the lengths of the axes that are not dropped.
func (v View) Shape() []int {
	shape := []int{}
	for _, p := range v.Picks {
		if !p.Dropped {
			shape = append(shape, p.Len)
		}
	}
	return shape
}

// Bytes returns about how much memory the whole view would take.
func (v View) Bytes() int64 {
	return int64(shapes.Mul(shapes.Count(v.Lengths()), shapes.Width(v.Array.Type())))
}

// Selectors selects a box of positions.
func (v View) Selectors(box array.Region) []array.Selector {
	sel := make([]array.Selector, len(v.Picks))
	for axis, p := range v.Picks {
		sel[axis] = p.Slice(box.Start[axis], box.Start[axis]+box.Shape[axis]).Selector()
	}
	return sel
}

// Sample selects the given positions along each axis of Shape. Nil selects all.
func (v View) Sample(positions [][]int) []array.Selector {
	sel := make([]array.Selector, len(v.Picks))
	for axis, p := range v.Picks {
		if sel[axis] = p.Selector(); positions == nil || p.Dropped {
			continue
		}
		indices := make([]int, len(positions[0]))
		for i, position := range positions[0] {
			indices[i] = p.Index(position)
		}
		sel[axis], positions = array.Indices(indices...), positions[1:]
	}
	return sel
}
