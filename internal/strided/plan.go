// Package strided moves selected elements between a chunk and a result.
package strided

import (
	"slices"

	"github.com/gozarr/gozarr/chunkgrid"
)

// A Plan pairs places in a chunk with places in a result, as nested loops around a
// contiguous run. Its unit is the byte, or the item for variable-length elements.
type Plan struct {
	chunk, result int // where the first run starts
	run           int
	loops         []loop // outermost first; within one, chunk offsets ascend from 0
}

type loop struct {
	count         int
	chunk, result int    // strides; if listed, chunk only orders the loops
	listed        []pair // offsets
}

type pair struct{ chunk, result int }

func (l *loop) at(i int) pair {
	if l.listed != nil {
		return l.listed[i]
	}
	return pair{i * l.chunk, i * l.result}
}

// reach is the distance in the chunk between the loop's first and last turn.
func (l *loop) reach() int { return l.at(l.count-1).chunk - l.at(0).chunk }

// Reset plans a non-empty selection, reusing p's memory. Strides are in elements:
// the chunk has one per axis and the result one per span.
func (p *Plan) Reset(sel chunkgrid.Selection, chunkStrides, resultStrides []int, width int) {
	*p = Plan{run: width, loops: p.loops[:0]}
	for s := range sel {
		span := &sel[s]
		strides := chunkStrides[:span.Rank()]
		chunkStrides = chunkStrides[span.Rank():]
		offsets := func(i int) (at pair) {
			for d, stride := range strides {
				at.chunk += span.Index(i, d) * stride * width
			}
			at.result = span.Place(i) * resultStrides[s] * width
			return at
		}
		step, placeStep, even := span.Steps()
		if even || span.Len() == 1 {
			first := offsets(0)
			p.chunk += first.chunk
			p.result += first.result
			if span.Len() > 1 {
				p.loops = append(p.loops, loop{count: span.Len(), chunk: step * strides[0] * width, result: placeStep * resultStrides[s] * width})
			}
			continue
		}
		listed := make([]pair, span.Len())
		for i := range listed {
			listed[i] = offsets(i)
		}
		if span.Rank() > 1 { // A transposed chunk orders points differently.
			slices.SortStableFunc(listed, func(a, b pair) int { return a.chunk - b.chunk })
		}
		first := listed[0].chunk
		p.chunk += first
		for i := range listed {
			listed[i].chunk -= first
		}
		p.loops = append(p.loops, loop{count: len(listed), listed: listed, chunk: slices.Max(strides) * width})
	}
	slices.SortStableFunc(p.loops, func(a, b loop) int { return b.chunk - a.chunk })
	p.fuse()
}

// fuse lengthens the run, and joins loops, wherever both sides are contiguous.
func (p *Plan) fuse() {
	for n := len(p.loops); n > 0; n-- {
		inner := p.loops[n-1]
		if inner.listed != nil || inner.chunk != p.run || inner.result != p.run {
			break
		}
		p.run *= inner.count
		p.loops = p.loops[:n-1]
	}
	for i := len(p.loops) - 1; i > 0; i-- {
		outer, inner := p.loops[i-1], &p.loops[i]
		if outer.listed == nil && inner.listed == nil &&
			outer.chunk == inner.chunk*inner.count && outer.result == inner.result*inner.count {
			inner.count *= outer.count
			copy(p.loops[i-1:], p.loops[i:])
			p.loops = p.loops[:len(p.loops)-1]
		}
	}
}

// Contiguous returns the result's range, if the plan is a single run.
func (p *Plan) Contiguous() (from, to int, ok bool) {
	return p.result, p.result + p.run, len(p.loops) == 0
}

// Len returns how many units the plan moves.
func (p *Plan) Len() int { return p.run * turns(p.loops) }

// turns returns how many runs nested loops visit.
func turns(loops []loop) int {
	n := 1
	for i := range loops {
		n *= loops[i].count
	}
	return n
}

// End returns the offset in the chunk just after the last planned element.
func (p *Plan) End() int {
	end := p.chunk + p.run
	for i := range p.loops {
		end += p.loops[i].reach()
	}
	return end
}

// Clone returns a plan that shares nothing mutable with p.
func (p *Plan) Clone() Plan {
	c := *p
	c.loops = slices.Clone(p.loops)
	return c
}
