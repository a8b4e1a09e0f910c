package tile

import (
	"iter"
	"slices"
	"sort"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A Plan says how a view is cut.
type Plan struct {
	view   View
	chunks []int // a regular grid to follow, or nil for that of the stored objects
	units  []int // the most positions that share a chunk, along each axis
	limits []int // the most positions in a box

	// The limits grew from least to fit maxBytes.
	least    []int
	maxBytes int
}

// ForReading follows the innermost chunks. A box takes at most maxBytes, or one chunk.
func (v View) ForReading(maxBytes int) Plan { return v.plan(v.Array.Chunks()).grow(maxBytes, false) }

// ForWriting follows the stored objects. A box takes at most maxBytes, or one object.
// It extends first along the last axis, or the first if the source is in Fortran order.
func (v View) ForWriting(maxBytes int, fortran bool) Plan { return v.plan(nil).grow(maxBytes, fortran) }

// Alongside is ForReading for a view that is read in step with another of the same
// lengths. If a box that suits both would pass maxBytes, some chunks are read again.
func (v View) Alongside(other View, maxBytes int) Plan {
	p, q := v.plan(v.Array.Chunks()), other.plan(other.Array.Chunks())
	for axis := range p.limits {
		p.limits[axis] = max(p.units[axis], q.units[axis])
	}
	// rereads is how many times over a box of some lengths reads the two arrays.
	rereads := func(limits []int) float64 {
		a, b := 1.0, 1.0
		for axis, limit := range limits {
			a *= float64(shapes.CeilDiv(p.units[axis], limit))
			b *= float64(shapes.CeilDiv(q.units[axis], limit))
		}
		return a + b
	}
	for shapes.Count(p.limits) > v.room(maxBytes) {
		var best []int
		for axis, limit := range p.limits {
			halved := slices.Clone(p.limits)
			if halved[axis] = shapes.CeilDiv(limit, 2); limit > 1 && (best == nil || rereads(halved) < rereads(best)) {
				best = halved
			}
		}
		p.limits = best
	}
	return p.grow(maxBytes/4, false)
}

// room returns how many elements fit in some memory.
func (v View) room(maxBytes int) int {
	width := v.Array.Type().Size()
	if width == 0 {
		const typicalItem = 256
		width = typicalItem
	}
	return max(maxBytes/width, 1)
}

func (v View) plan(chunks []int) Plan {
	grid := v.Array.Metadata().Grid()
	p := Plan{view: v, chunks: chunks, units: make([]int, len(v.Picks))}
	for axis, pick := range v.Picks {
		length := 1
		switch {
		case chunks != nil:
			length = chunks[axis]
		case grid.Edges == nil:
			length = grid.Chunks[axis]
		default:
			for _, run := range grid.Edges[axis] {
				length = max(length, run.Length)
			}
		}
		if pick.List == nil {
			length = shapes.CeilDiv(length, max(pick.Step, -pick.Step))
		}
		p.units[axis] = max(min(length, pick.Len), 1)
	}
	p.limits = slices.Clone(p.units)
	return p
}

func (p Plan) grow(maxBytes int, fromFirst bool) Plan {
	p.least, p.limits, p.maxBytes = p.limits, slices.Clone(p.limits), maxBytes
	for i := range p.limits {
		axis := len(p.limits) - 1 - i
		if fromFirst {
			axis = i
		}
		times := max(p.view.room(maxBytes)/shapes.Count(p.limits), 1)
		p.limits[axis] = max(min(p.limits[axis]*times, p.view.Picks[axis].Len), 1)
	}
	return p
}

// end returns where the box that starts at a position ends along an axis.
func (p Plan) end(axis, from int) int {
	pick := p.view.Picks[axis]
	to := from + min(p.limits[axis], pick.Len-from)
	if to == pick.Len || pick.List != nil || p.limits[axis] < p.units[axis] {
		return to
	}
	chunk := func(position int) int {
		if p.chunks != nil {
			return pick.Index(position) / p.chunks[axis]
		}
		return p.view.Array.Grid().Locate(axis, pick.Index(position))
	}
	// The chunk that the box would cut is left whole to the next box.
	cut := chunk(to)
	return from + 1 + sort.Search(to-from-1, func(i int) bool { return chunk(from+1+i) == cut })
}

// Boxes yields boxes that cover the view once, in C order of their corners.
func (p Plan) Boxes() iter.Seq[array.Region] {
	return func(yield func(array.Region) bool) {
		lengths := p.view.Lengths()
		start := make([]int, len(lengths))
		for more := !slices.Contains(lengths, 0); more; {
			box := array.Region{Start: slices.Clone(start), Shape: make([]int, len(start))}
			for axis, from := range start {
				box.Shape[axis] = p.end(axis, from) - from
			}
			if !yield(box) {
				return
			}
			more = false
			for axis := len(start) - 1; axis >= 0 && !more; axis-- {
				start[axis] += box.Shape[axis]
				if more = start[axis] < lengths[axis]; !more {
					start[axis] = 0
				}
			}
		}
	}
}

// boxesIn is Boxes for a part of the view. They grow anew, since a narrow part leaves
// room for longer ones.
func (p Plan) boxesIn(part array.Region) iter.Seq[array.Region] {
	picks, least := slices.Clone(p.view.Picks), slices.Clone(p.least)
	for axis, start := range part.Start {
		picks[axis] = picks[axis].Slice(start, start+part.Shape[axis])
		least[axis] = max(min(least[axis], part.Shape[axis]), 1)
	}
	p.view.Picks, p.limits = picks, least
	return func(yield func(array.Region) bool) {
		for box := range p.grow(p.maxBytes, false).Boxes() {
			for axis, start := range part.Start {
				box.Start[axis] += start
			}
			if !yield(box) {
				return
			}
		}
	}
}
