package cf

import (
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/strided"
)

// stepsIn returns a source's length along a dimension, or -1 if it lacks that. A single step may
// come with the dimension as a scalar coordinate.
func stepsIn(src *Dataset, dimension string) (steps int, scalar bool) {
	if s := src.source(dimension); s != nil && len(s.dims) == 0 {
		return 1, true
	}
	for _, v := range src.Variables() {
		if axis := slices.Index(v.dims, dimension); axis >= 0 {
			return v.picks()[axis].Len, false
		}
	}
	return -1, false
}

// newTransfer matches the axes of two variables by name, and checks that they agree but for their
// length along the dimension. A source that lacks the dimension stands for so many equal steps,
// unless repeats is negative.
func (p *appendPlan) newTransfer(src *Variable, dst *source, repeats int) (_ *transfer, err error) {
	t := &transfer{appending: p.appending, src: src, dst: dst, axis: slices.Index(dst.dims, p.dimension)}
	errDimensions := fmt.Errorf("%w: its dimensions are %q in the source and %q in the destination", gozarr.ErrInvalid, src.Dimensions(), dst.dims)
	picks := src.picks()
	var unmatched []int
	for axis, pick := range picks {
		if !pick.Dropped || src.dims[axis] == p.dimension {
			unmatched = append(unmatched, axis)
		}
	}
	for axis, dim := range dst.dims {
		own, length := -1, repeats
		if i := slices.IndexFunc(unmatched, func(own int) bool { return src.dims[own] == dim }); i >= 0 {
			own, length = unmatched[i], picks[unmatched[i]].Len
			unmatched = slices.Delete(unmatched, i, i+1)
		} else if axis != t.axis || repeats < 0 {
			return nil, errDimensions
		}
		if axis != t.axis && length != dst.shape[axis] {
			return nil, fmt.Errorf("%w: along %q its length is %d in the source and %d in the destination", gozarr.ErrInvalid, dim, length, dst.shape[axis])
		}
		t.srcAxes, t.shape = append(t.srcAxes, own), append(t.shape, length)
	}
	if len(unmatched) > 0 {
		return nil, errDimensions
	}
	t.kind, err = commonKind(src.source, dst)
	return t, err
}

// arrange transposes and repeats values that are in the source's order, so that they fill a box of
// the destination.
func (t *transfer) arrange(values dtype.Buffer, shape []int) dtype.Buffer {
	per := t.dst.elementsPerValue()
	if slices.IsSorted(t.srcAxes) && values.Len() == shapes.Count(shape)*per || values.Len() == 0 {
		return values
	}
	srcShape := slices.Repeat([]int{1}, len(t.src.dims))
	for axis, own := range t.srcAxes {
		if own >= 0 {
			srcShape[own] = shape[axis]
		}
	}
	srcStrides := shapes.Strides(srcShape)
	whole, strides := make(chunkgrid.Selection, len(shape)), make([]int, len(shape))
	for axis, own := range t.srcAxes {
		whole[axis] = chunkgrid.Strided(0, 1, shape[axis])
		if own >= 0 {
			strides[axis] = srcStrides[own]
		}
	}
	var plan strided.Plan
	plan.Reset(whole, strides, shapes.Strides(shape), per*strided.Unit(values.Type))
	arranged := dtype.NewBuffer(values.Type, []int{shapes.Count(shape) * per})
	plan.Scatter(arranged, values)
	return arranged
}
