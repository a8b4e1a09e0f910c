// Package tile cuts a selection into boxes that follow an array's chunks, so that it
// can be read or written in bounded memory with each chunk handled once.
package tile

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/sched"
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

// A Plan says how a view is cut.
type Plan struct {
	view   View
	chunks []int // a regular grid to follow, or nil for that of the stored objects
	units  []int // the most positions that share a chunk, along each axis
	limits []int // the most positions in a box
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

// A Tile is a box with its elements from each view that is read.
type Tile struct {
	array.Region
	Values []dtype.Buffer
}

// Bytes counts as [View.Bytes] does.
func (t Tile) Bytes() int64 { return int64(shapes.Count(t.Shape) * shapes.Width(t.Values[0].Type)) }

// Read yields each box of the plan's view and of any others, reading one box ahead.
// A tile is valid until the next.
func (p Plan) Read(ctx context.Context, others ...View) iter.Seq2[Tile, error] {
	views := append([]View{p.view}, others...)
	slots := [2][]dtype.Buffer{make([]dtype.Buffer, len(views)), make([]dtype.Buffer, len(views))}
	return sched.Ahead(ctx, p.Boxes(), len(slots)-1, func(ctx context.Context, box array.Region, slot int) (Tile, error) {
		tile, n := Tile{box, make([]dtype.Buffer, len(views))}, shapes.Count(box.Shape)
		for i, v := range views {
			var err error
			if kept := &slots[slot][i]; kept.Type == v.Array.Type() && kept.Len() >= n {
				tile.Values[i] = kept.Slice(0, n)
				err = v.Array.ReadBufferInto(ctx, tile.Values[i], v.Selectors(box)...)
			} else {
				*kept, err = v.Array.ReadBuffer(ctx, v.Selectors(box)...)
				tile.Values[i] = *kept
			}
			if err != nil {
				return Tile{}, err
			}
		}
		return tile, nil
	})
}

// Position returns where in the view an element of the tile lies.
func (t Tile) Position(element int) []int {
	position := make([]int, len(t.Shape))
	for axis, length := range slices.Backward(t.Shape) {
		position[axis], element = t.Start[axis]+element%length, element/length
	}
	return position
}
