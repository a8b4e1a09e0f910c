package array

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/shapes"
)

// Resolve applies a selection to the array's shape.
func (a *Array) Resolve(sel ...Selector) ([]Pick, error) {
	p, err := resolve(a.view().shape, sel)
	return p, a.wrap("select from", err)
}

// SelectionShape returns the shape that reading a selection would give.
func (a *Array) SelectionShape(sel ...Selector) ([]int, error) {
	p, err := a.Resolve(sel...)
	if err != nil {
		return nil, err
	}
	return picks(p).shape(), nil
}

// picks is a resolved selection. It takes every axis, in order.
type picks []Pick

func (p picks) shape() []int {
	shape := make([]int, 0, len(p))
	for i := range p {
		if !p[i].Dropped {
			shape = append(shape, p[i].Len)
		}
	}
	return shape
}

func (p picks) count() int {
	n := 1
	for i := range p {
		n = shapes.Mul(n, p[i].Len)
	}
	return n
}

// spans returns the selection, and the C-order stride of each span in the result.
func (p picks) spans() (chunkgrid.Selection, []int) {
	sel, strides := make(chunkgrid.Selection, len(p)), make([]int, len(p))
	stride := 1
	for i, pick := range slices.Backward(p) {
		if pick.List != nil {
			sel[i] = chunkgrid.Listed(pick.Rank, pick.List)
		} else {
			sel[i] = chunkgrid.Strided(pick.Start, pick.Step, pick.Len)
		}
		strides[i] = stride
		stride = shapes.Mul(stride, pick.Len)
	}
	return sel, strides
}

// rank returns how many axes a selector takes, or -1 for all that are left.
func (s *Selector) rank() int {
	switch {
	case s.kind == kindEllipsis, s.kind == kindPoints && len(s.points) == 0:
		return -1
	case s.kind == kindPoints:
		return len(s.points[0])
	case s.kind == kindMask:
		return len(s.list)
	}
	return 1
}

func resolve(shape []int, sel []Selector) (picks, error) {
	left, open := len(shape), 0
	for i := range sel {
		if s := &sel[i]; s.kind == kindBadRegion {
			return nil, fmt.Errorf("%w: a region with start %v and shape %v; they must be equally long, and not negative",
				gozarr.ErrInvalid, s.points[0], s.points[1])
		}
		if rank := sel[i].rank(); rank < 0 {
			open++
		} else {
			left -= rank
		}
	}
	if open > 1 {
		return nil, fmt.Errorf("%w: a selection can have only one ellipsis or empty point list", gozarr.ErrInvalid)
	}
	if left < 0 {
		return nil, fmt.Errorf("%w: the selection takes %d axes, and the array has %d", gozarr.ErrBounds, len(shape)-left, len(shape))
	}

	resolved, axis := make(picks, 0, len(shape)), 0
	whole := func(until int) {
		for ; axis < until; axis++ {
			resolved = append(resolved, Pick{Axis: axis, Rank: 1, Len: shape[axis], Step: 1})
		}
	}
	for i := range sel {
		s := &sel[i]
		if s.hasStep && s.kind != kindSlice {
			return nil, fmt.Errorf("%w: only a range can have a step (axis %d)", gozarr.ErrInvalid, axis)
		}
		rank := s.rank()
		if rank < 0 {
			rank = left
		}
		if s.kind == kindEllipsis {
			whole(axis + rank)
			continue
		}
		pick := Pick{Axis: axis, Rank: rank, Step: 1}
		if err := s.apply(&pick, shape[axis:axis+rank]); err != nil {
			return nil, err
		}
		resolved = append(resolved, pick)
		axis += rank
	}
	whole(len(shape))
	return resolved, nil
}

func (s *Selector) apply(p *Pick, lengths []int) (err error) {
	if p.Rank == 0 {
		return fmt.Errorf("%w: points must take at least one axis", gozarr.ErrInvalid)
	}
	switch s.kind {
	case kindSlice:
		return s.applySlice(p, lengths[0])
	case kindIndex:
		p.Len, p.Dropped = 1, true
		p.Start, err = checkIndex(s.from, p.Axis, lengths[0])
		return err
	case kindMask:
		return s.applyMask(p, lengths)
	case kindList:
		p.List = append(make([]int, 0, len(s.list)), s.list...)
	case kindPoints:
		p.List = make([]int, 0, len(s.points)*p.Rank)
		for i, point := range s.points {
			if len(point) != p.Rank {
				return fmt.Errorf("%w: point %d has %d indices, and the first has %d", gozarr.ErrInvalid, i, len(point), p.Rank)
			}
			p.List = append(p.List, point...)
		}
	}
	p.Len = len(p.List) / p.Rank
	for i, index := range p.List {
		if p.List[i], err = checkIndex(index, p.Axis+i%p.Rank, lengths[i%p.Rank]); err != nil {
			return err
		}
	}
	return nil
}

func checkIndex(index, axis, length int) (int, error) {
	if index < -length || index >= length {
		return 0, fmt.Errorf("%w: index %d on axis %d, of length %d", gozarr.ErrBounds, index, axis, length)
	}
	if index < 0 {
		index += length
	}
	return index, nil
}

func (s *Selector) applySlice(p *Pick, length int) error {
	if s.hasStep {
		if p.Step = max(s.step, -math.MaxInt); p.Step == 0 {
			return fmt.Errorf("%w: the step on axis %d is zero", gozarr.ErrInvalid, p.Axis)
		}
	}
	low, high := 0, length
	from, to := low, high
	if p.Step < 0 {
		low, high = -1, length-1
		from, to = high, low
	}
	clamp := func(bound int) int {
		if bound < 0 {
			bound += length
		}
		return min(max(bound, low), high)
	}
	if s.hasFrom {
		from = clamp(s.from)
	}
	if s.hasTo {
		to = clamp(s.to)
	}
	if p.Start = max(from, 0); p.Step > 0 {
		p.Len = shapes.CeilDiv(max(to-from, 0), p.Step)
	} else {
		p.Len = shapes.CeilDiv(max(from-to, 0), -p.Step)
	}
	return nil
}

func (s *Selector) applyMask(p *Pick, lengths []int) error {
	if !slices.Equal(s.list, lengths) || len(s.mask) != shapes.Count(lengths) {
		return fmt.Errorf("%w: a mask of %d elements and shape %v at axis %d, where the array has %v",
			gozarr.ErrBounds, len(s.mask), s.list, p.Axis, lengths)
	}
	p.List = []int{}
	index := make([]int, p.Rank)
	for _, picked := range s.mask {
		if picked {
			p.List = append(p.List, index...)
			p.Len++
		}
		shapes.Next(index, lengths)
	}
	return nil
}
