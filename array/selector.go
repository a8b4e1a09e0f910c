package array

import (
	"slices"

	"github.com/gozarr/gozarr/internal/shapes"
)

type selectorKind uint8

const (
	kindSlice selectorKind = iota
	kindIndex
	kindList
	kindMask
	kindPoints
	kindEllipsis
	kindBadRegion
)

// A Selector picks elements along an axis, as one item of a NumPy subscript does.
// Negative indices count from the end. Axes with no selector are taken whole, as they
// are by the zero Selector.
//
// Lists and masks apply each to its own axes (orthogonally), like NumPy's ix_. A
// selector keeps the slices it is given, which must not change while it is in use.
type Selector struct {
	kind                    selectorKind
	hasFrom, hasTo, hasStep bool
	from, to, step          int

	list   []int // indices, or the shape of a mask
	mask   []bool
	points [][]int // or the start and the shape of a bad region
}

// At picks one index and drops the axis from the result.
func At(index int) Selector { return Selector{kind: kindIndex, from: index} }

// Range picks from:to. As in NumPy, bounds past either end are clamped.
func Range(from, to int) Selector { return Selector{from: from, to: to, hasFrom: true, hasTo: true} }

// From picks from: to the end.
func From(from int) Selector { return Selector{from: from, hasFrom: true} }

// To picks everything before to.
func To(to int) Selector { return Selector{to: to, hasTo: true} }

// All picks a whole axis.
func All() Selector { return Selector{} }

// Step takes every n-th index of a [Range], [From], [To] or [All]. A negative step
// walks backwards from the first bound, so All().Step(-1) reverses an axis.
func (s Selector) Step(n int) Selector {
	s.step, s.hasStep = n, true
	return s
}

// Ellipsis stands for as many [All] as the other selectors leave axes.
func Ellipsis() Selector { return Selector{kind: kindEllipsis} }

// Indices picks a list of indices, in any order and with repeats. When writing, the
// last value for a repeated index wins.
func Indices(indices ...int) Selector { return Selector{kind: kindList, list: indices} }

// Mask picks the elements that are true. With no shape it covers one axis; with a
// shape it covers that many axes, in C order, and they become one axis of the result.
func Mask(mask []bool, shape ...int) Selector {
	if len(shape) == 0 {
		shape = []int{len(mask)}
	}
	return Selector{kind: kindMask, mask: mask, list: shape}
}

// Points picks single elements. Each point has one index for each of the same
// neighbouring axes, and those become one axis of the result: on an array of (time,
// lat, lon), All() followed by Points of (lat, lon) gives (time, points). An empty
// list takes all the axes that other selectors leave.
func Points(points ...[]int) Selector { return Selector{kind: kindPoints, points: points} }

// A Region is a box of elements.
type Region struct {
	Start, Shape []int
}

// Selectors returns the selection of the region, which like a [Range] stops at the array's
// end. If Start and Shape differ in length or hold a negative number, whatever is given the
// selection fails with [gozarr.ErrInvalid].
func (r Region) Selectors() []Selector {
	negative := func(n int) bool { return n < 0 }
	if len(r.Start) != len(r.Shape) || slices.ContainsFunc(r.Start, negative) || slices.ContainsFunc(r.Shape, negative) {
		return []Selector{{kind: kindBadRegion, points: [][]int{r.Start, r.Shape}}}
	}
	sel := make([]Selector, len(r.Start))
	for axis, start := range r.Start {
		sel[axis] = Range(start, shapes.Add(start, r.Shape[axis]))
	}
	return sel
}

// A Pick is a [Selector] applied to a shape: checked, and with no negative index.
type Pick struct {
	// Axis is the first axis of the array that the pick takes, and Rank how many: one,
	// except for points and for masks over several axes.
	Axis, Rank int
	// Len is the number of indices or points.
	Len int
	// Start and Step give evenly spaced indices, unless List is set.
	Start, Step int
	// List holds Rank indices for each point. It is nil if the pick is evenly spaced.
	List []int
	// Dropped is set for [At], whose axis is not in the result.
	Dropped bool
}

// Index returns the i-th index along the pick's first axis.
func (p Pick) Index(i int) int {
	if p.List != nil {
		return p.List[i*p.Rank]
	}
	return p.Start + i*p.Step
}

// Slice returns the pick's items from up to, and not including, to.
func (p Pick) Slice(from, to int) Pick {
	if p.Len = to - from; p.List != nil {
		p.List = p.List[from*p.Rank : to*p.Rank]
	} else {
		p.Start += from * p.Step
	}
	return p
}

// Selector returns a selector that picks the same elements.
func (p Pick) Selector() Selector {
	switch {
	case p.Len == 0 && p.Rank > 1:
		return Points()
	case p.Len == 0:
		return Range(0, 0)
	case p.Dropped:
		return At(p.Start)
	case p.Rank > 1:
		return Points(slices.Collect(slices.Chunk(p.List, p.Rank))...)
	case p.List != nil:
		return Indices(p.List...)
	case p.Step > 0:
		return Range(p.Start, p.Index(p.Len-1)+1).Step(p.Step)
	case p.Index(p.Len-1) == 0:
		return From(p.Start).Step(p.Step)
	}
	return Range(p.Start, p.Index(p.Len-1)-1).Step(p.Step)
}
