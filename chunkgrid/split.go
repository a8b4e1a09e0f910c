package chunkgrid

import (
	"math"
	"slices"
	"sort"

	"github.com/gozarr/gozarr/internal/shapes"
)

// A Part is the share of a selection that falls in one chunk.
type Part struct {
	// Coords and Shape are the chunk's.
	Coords, Shape []int
	// Selection counts indices from the chunk's corner. Its places are still those in
	// the whole result, so a part can be split again by a finer grid.
	Selection Selection
}

// Parts lists the parts of a selection, in C order of their chunks. It is safe for
// concurrent use.
type Parts struct {
	grid *Grid
	cuts []cut
	n    int
}

// A cut is one span divided among chunks. An evenly spaced span is divided on demand.
// A list is grouped by chunk ahead, and its indices then count from their chunk's corner.
type cut struct {
	span      Span
	axis      int
	n         int
	stretches []stretch // of an evenly spaced span on an axis with several runs
	bounds    []int     // of a list: where each chunk's picks start, and the last ends
	chunks    []int     // of a list: the coordinates of each pick's chunk
}

// A stretch is the picks of an evenly spaced span that lie in one run of equal chunks.
type stretch struct {
	span   Span // counted from the run's start
	run    run
	before int // how many chunks the earlier stretches touch
}

// Split cuts a selection, which must lie inside the grid's shape and take all its axes.
func (g *Grid) Split(sel Selection) Parts {
	parts := Parts{grid: g, cuts: make([]cut, len(sel)), n: 1}
	first := 0
	for i, span := range sel {
		c := &parts.cuts[i]
		c.span, c.axis = span, first
		axes := g.axes[first : first+span.rank]
		first += span.rank
		switch {
		case span.count == 0:
		case span.coords != nil:
			c.divideList(axes)
		case len(axes[0]) > 1:
			c.divideUneven(axes[0])
		default:
			c.n = span.touches(axes[0][0].length)
		}
		parts.n = shapes.Mul(parts.n, c.n)
	}
	return parts
}

// Len returns the number of parts.
func (p Parts) Len() int { return p.n }

// Load sets part to the i-th part, reusing its slices.
func (p Parts) Load(i int, part *Part) {
	rank := len(p.grid.axes)
	if len(part.Coords) != rank || len(part.Shape) != rank {
		both := make([]int, 2*rank)
		part.Coords, part.Shape = both[:rank:rank], both[rank:]
	}
	part.Selection = slices.Grow(part.Selection[:0], len(p.cuts))[:len(p.cuts)]
	for s := len(p.cuts) - 1; s >= 0; s-- {
		c := &p.cuts[s]
		k := i % c.n
		i /= c.n
		if c.bounds != nil {
			axes, from, to := c.span.rank, c.bounds[k], c.bounds[k+1]
			part.Selection[s] = Span{rank: axes, count: to - from, coords: c.span.coords[from*axes : to*axes], outs: c.span.outs[from:to]}
			for d, coord := range c.chunks[from*axes:][:axes] {
				part.Coords[c.axis+d] = coord
				_, part.Shape[c.axis+d] = p.grid.Extent(c.axis+d, coord)
			}
			continue
		}
		span, r := &c.span, p.grid.axes[c.axis][0]
		if c.stretches != nil {
			in := &c.stretches[sort.Search(len(c.stretches), func(i int) bool { return c.stretches[i].before > k })-1]
			span, r, k = &in.span, in.run, k-in.before
		}
		coord := span.start/r.length + k
		if span.step >= r.length {
			coord = span.Index(k, 0) / r.length
		}
		part.Coords[c.axis], part.Shape[c.axis] = r.coord+coord, r.length
		part.Selection[s] = span.within(coord*r.length, r.length)
	}
}

// touches returns how many chunks of one length an evenly spaced span has picks in.
func (s *Span) touches(length int) int {
	if s.step >= length {
		return s.count
	}
	return s.Index(s.count-1, 0)/length - s.start/length + 1
}

// within returns the picks of an evenly spaced span that lie in a range, counted from its start.
func (s Span) within(start, length int) Span {
	skip := shapes.CeilDiv(max(start-s.start, 0), s.step)
	s.start += skip*s.step - start
	s.out += skip * s.outStep
	s.count = min(s.count-skip, shapes.CeilDiv(length-s.start, s.step))
	return s
}

func (c *cut) divideUneven(ax axis) {
	for done := 0; done < c.span.count; {
		i, end := ax.runAt(c.span.Index(done, 0)), math.MaxInt
		if i+1 < len(ax) {
			end = ax[i+1].start
		}
		span := c.span.within(ax[i].start, end-ax[i].start)
		c.stretches = append(c.stretches, stretch{span, ax[i], c.n})
		c.n += span.touches(ax[i].length)
		done += span.count
	}
}

func (c *cut) divideList(axes []axis) {
	rank, count, outs := c.span.rank, c.span.count, c.span.outs
	chunks, local := make([]int, count*rank), make([]int, count*rank)
	for i, index := range c.span.coords {
		ax := axes[i%rank]
		chunks[i] = ax.locate(index)
		start, _ := ax.extent(chunks[i])
		local[i] = index - start
	}
	if rank > 1 { // Ascending indices on one axis are already grouped by chunk.
		order := make([]int, count)
		for i := range order {
			order[i] = i
		}
		sortByKey(order, chunks, rank)
		chunks, local, outs = gather(chunks, rank, order), gather(local, rank, order), gather(outs, 1, order)
	}
	startsChunk := func(i int) bool { return i == 0 || !slices.Equal(chunks[(i-1)*rank:][:rank], chunks[i*rank:][:rank]) }
	for i := range count {
		if startsChunk(i) {
			c.n++
		}
	}
	bounds := make([]int, 0, c.n+1)
	for i := range count {
		if startsChunk(i) {
			bounds = append(bounds, i)
		}
	}
	c.bounds, c.chunks, c.span.coords, c.span.outs = append(bounds, count), chunks, local, outs
}
