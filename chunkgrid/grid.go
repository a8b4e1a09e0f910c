// Package chunkgrid maps array indices to chunks, on regular and rectilinear
// grids, and cuts a selection into the parts that fall in each chunk.
//
// Nothing here costs time or memory in proportion to the chunks of the array:
// only to the chunks that a selection touches.
//
// [New] and [Regular] check their arguments. The rest runs once for each chunk and checks
// nothing: an axis, an index or a selection outside the grid may panic, as with a slice.
package chunkgrid

import (
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A Grid divides a shape into chunks. It is immutable.
type Grid struct {
	axes   []axis
	counts []int
}

// An axis is a sequence of runs of equal chunks. The last run has no end.
type axis []run

type run struct {
	start  int // index of the first element
	coord  int // coordinate of the first chunk
	length int // of each chunk
}

// New returns the grid that metadata describes.
func New(shape []int, grid metadata.Grid) (*Grid, error) {
	if grid.Edges == nil {
		return Regular(shape, grid.Chunks)
	}
	if len(grid.Edges) != len(shape) {
		return nil, fmt.Errorf("%w: chunk grid has %d dimensions, the shape %d", gozarr.ErrInvalid, len(grid.Edges), len(shape))
	}
	g := &Grid{axes: make([]axis, len(shape)), counts: make([]int, len(shape))}
	for d, length := range shape {
		if length < 0 {
			return nil, fmt.Errorf("%w: shape %v has a negative length", gozarr.ErrInvalid, shape)
		}
		ax, err := newAxis(length, grid.Edges[d])
		if err != nil {
			return nil, fmt.Errorf("%w: chunk grid, axis %d: %v", gozarr.ErrInvalid, d, err)
		}
		g.axes[d] = ax
		if length > 0 {
			g.counts[d] = ax.locate(length-1) + 1
		}
	}
	return g, nil
}

// Regular returns a grid whose chunks all have one shape.
func Regular(shape, chunks []int) (*Grid, error) {
	edges := make([][]metadata.Run, len(chunks))
	for d, length := range chunks {
		edges[d] = []metadata.Run{{Length: length}}
	}
	return New(shape, metadata.Grid{Edges: edges})
}

func newAxis(length int, edges []metadata.Run) (axis, error) {
	var ax axis
	var next run
	for _, edge := range edges {
		if edge.Length == 0 && length == 0 {
			continue
		}
		if edge.Length <= 0 || edge.Count < 0 {
			return nil, fmt.Errorf("chunk length %d, repeated %d times, is not positive", edge.Length, edge.Count)
		}
		if len(ax) == 0 || ax[len(ax)-1].length != edge.Length {
			ax = append(ax, run{next.start, next.coord, edge.Length})
		}
		next.start = shapes.Add(next.start, shapes.Mul(edge.Length, edge.Count))
		next.coord = shapes.Add(next.coord, edge.Count)
		if edge.Count == 0 || next.start >= length {
			return ax, nil
		}
	}
	if length > 0 {
		return nil, fmt.Errorf("chunks cover %d of %d elements", next.start, length)
	}
	return axis{{length: 1}}, nil
}

// runAt returns the number of the run that holds an index.
func (ax axis) runAt(index int) int {
	if len(ax) == 1 {
		return 0
	}
	return sort.Search(len(ax), func(i int) bool { return ax[i].start > index }) - 1
}

func (ax axis) locate(index int) int {
	r := ax[ax.runAt(index)]
	return r.coord + (index-r.start)/r.length
}

func (ax axis) extent(coord int) (start, length int) {
	r := ax[0]
	if len(ax) > 1 {
		r = ax[sort.Search(len(ax), func(i int) bool { return ax[i].coord > coord })-1]
	}
	return r.start + (coord-r.coord)*r.length, r.length
}

// Counts returns the number of chunks along each axis.
func (g *Grid) Counts() []int { return slices.Clone(g.counts) }

// Contains reports whether coords name a chunk that holds an element of the shape.
func (g *Grid) Contains(coords []int) bool {
	return slices.EqualFunc(coords, g.counts, func(coord, count int) bool { return 0 <= coord && coord < count })
}

// Locate returns the coordinate of the chunk that holds an index inside the shape.
func (g *Grid) Locate(axis, index int) int { return g.axes[axis].locate(index) }

// Extent returns where a chunk of the grid starts along an axis, and its stored
// length, which may reach past the shape.
func (g *Grid) Extent(axis, coord int) (start, length int) { return g.axes[axis].extent(coord) }

// Longest returns the length of the longest chunk along an axis.
func (g *Grid) Longest(axis int) int {
	longest := 0
	for _, r := range g.axes[axis] {
		longest = max(longest, r.length)
	}
	return longest
}

// All yields the coordinates of every chunk in C order, each in a new slice.
func (g *Grid) All() iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		coords := make([]int, len(g.counts))
		for more := g.Contains(coords); more && yield(slices.Clone(coords)); {
			more = shapes.Next(coords, g.counts)
		}
	}
}
