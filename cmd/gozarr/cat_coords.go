package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/shapes"
)

// maxLabels is shared by the large coordinates, and bounds their values in memory. It holds the
// latitudes and longitudes of a global quarter-degree grid.
const maxLabels = 1 << 21

// labelRoom returns how many values of each coordinate may be in memory.
func labelRoom(coordinates []*cf.Variable) int {
	const small = 1 << 14
	large := 0
	for _, c := range coordinates {
		if c.Len() > small {
			large++
		}
	}
	return max(maxLabels/max(large, 2), small)
}

// coordinateColumns returns a column for each dimension of a variable, and then one for each other
// coordinate. A dimension with no coordinate gives its positions in the array.
func (a *app) coordinateColumns(ctx context.Context, v *cf.Variable) ([]render.Column, error) {
	picks, err := v.Array().Resolve(v.Indices()...)
	if err != nil {
		return nil, err
	}
	picks = slices.DeleteFunc(picks, func(p array.Pick) bool { return p.Dropped })
	dims := v.Dimensions()
	// A name that two axes share does not say which of them a coordinate lies along.
	for axis, dim := range v.Dimensions() {
		if names := v.Array().Metadata().DimensionNames(); dim == "" || slices.Contains(names[slices.Index(names, dim)+1:], dim) {
			dims[axis] = fmt.Sprint("dim_", picks[axis].Axis)
		}
	}
	columns := make([]render.Column, len(dims))
	for axis, dim := range dims {
		columns[axis] = render.Column{Name: dim, Label: func(index []int) (string, error) {
			return strconv.Itoa(picks[axis].Index(index[axis])), nil
		}}
	}
	room := labelRoom(v.Coordinates())
	for _, c := range v.Coordinates() {
		labels, placed := newLabelWindow(c, dims, room)
		if !placed || c.Name() == v.Name() {
			continue
		}
		a.warnOfUndecoded(c)
		column := render.Column{
			Name: c.Name(), Stored: c.Kind() == cf.KindText || c.Kind() == cf.KindOther,
			Label: func(index []int) (string, error) { return labels.at(ctx, index) },
		}
		if axis := slices.Index(dims, c.Name()); axis >= 0 {
			columns[axis] = column
		} else {
			columns = append(columns, column)
		}
	}
	// A dimension's own coordinate is there as the values.
	return slices.DeleteFunc(columns, func(c render.Column) bool { return c.Name == v.Name() }), nil
}

// A labelWindow holds the part of a coordinate that the coming values of a variable need.
type labelWindow struct {
	coordinate *cf.Variable
	axes       []int // for each axis of the coordinate, the variable's
	shape      []int // of the coordinate
	span       []int // of a window that the coordinate's end does not cut short
	box        boxes.Box
	labels     []string // those of box; nil before the first read
}

// newLabelWindow reports false if the coordinate has a dimension that is not among the variable's.
func newLabelWindow(c *cf.Variable, dims []string, room int) (*labelWindow, bool) {
	w := &labelWindow{coordinate: c, shape: c.Shape(), span: c.Shape()}
	for _, dim := range c.Dimensions() {
		w.axes = append(w.axes, slices.Index(dims, dim))
	}
	// The axes that change fastest in the variable get the room first.
	order := shapes.Identity(len(w.axes))
	slices.SortFunc(order, func(a, b int) int { return w.axes[b] - w.axes[a] })
	for _, axis := range order {
		w.span[axis] = max(min(w.shape[axis], room), 1)
		room /= w.span[axis]
	}
	w.box = boxes.Box{Start: make([]int, len(w.axes)), Shape: make([]int, len(w.axes))}
	return w, !slices.Contains(w.axes, -1)
}

// at returns the label of the variable's value at an index.
func (w *labelWindow) at(ctx context.Context, index []int) (string, error) {
	offset, inside := w.offset(index)
	if !inside {
		if err := w.moveTo(ctx, index); err != nil {
			return "", err
		}
		offset, _ = w.offset(index)
	}
	return w.labels[offset], nil
}

func (w *labelWindow) offset(index []int) (offset int, inside bool) {
	for i, axis := range w.axes {
		position := index[axis] - w.box.Start[i]
		if position < 0 || position >= w.box.Shape[i] {
			return 0, false
		}
		offset = offset*w.box.Shape[i] + position
	}
	return offset, w.labels != nil
}

func (w *labelWindow) moveTo(ctx context.Context, index []int) error {
	for i, axis := range w.axes {
		w.box.Start[i] = index[axis] - index[axis]%w.span[i]
		w.box.Shape[i] = min(w.span[i], w.shape[i]-w.box.Start[i])
	}
	w.labels = slices.Grow(w.labels[:0], w.box.Count())[:w.box.Count()]
	c := w.coordinate
	if slices.Equal(w.span, w.shape) { // This way a coordinate that was selected by is not read again.
		return cf.ReadInto(ctx, c, w.labels)
	}
	picks, err := c.Array().Resolve(c.Indices()...)
	if err != nil {
		return err
	}
	selectors, i := make([]array.Selector, len(picks)), 0
	for axis, pick := range picks {
		if !pick.Dropped && i < len(w.axes) {
			pick = pick.Slice(w.box.Start[i], w.box.Start[i]+w.box.Shape[i])
			i++
		}
		selectors[axis] = pick.Selector()
	}
	stored, err := c.Array().ReadBuffer(ctx, selectors...)
	if err != nil {
		return err
	}
	return cf.Decode(ctx, c, w.labels, stored)
}
