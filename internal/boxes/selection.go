package boxes

import (
	"slices"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/shapes"
)

// pick has the fields of array.Pick, which a package on this floor cannot import.
type pick = struct {
	Axis, Rank  int
	Len         int
	Start, Step int
	List        []int
	Dropped     bool
}

// A Selection is a resolved selection together with the chunks that its boxes follow. It has
// one axis for each pick, so an axis that the result drops is there, with one position.
type Selection []axis

type axis struct {
	pick
	chunk int             // the length of every chunk, or 0 to ask the grid
	grid  *chunkgrid.Grid // may be nil if chunk is set
}

// Of returns the selection of some array.Picks. Its boxes follow chunks of the given
// shape or, if that is nil, the cells of the grid.
func Of[Pick ~pick](picks []Pick, grid *chunkgrid.Grid, chunks []int) Selection {
	s := make(Selection, len(picks))
	for i, p := range picks {
		s[i] = axis{pick: pick(p), grid: grid}
		if chunks != nil {
			s[i].chunk = chunks[s[i].Axis]
		}
	}
	return s
}

// Narrow returns the array.Picks that select a box of positions. The box may lack later axes,
// which stay whole.
func Narrow[Pick interface{ Slice(from, to int) Pick }](picks []Pick, box Box) []Pick {
	narrowed := slices.Clone(picks)
	for i, start := range box.Start {
		narrowed[i] = picks[i].Slice(start, box.end(i))
	}
	return narrowed
}

// Selectors is [Narrow] for callers that need array.Selectors.
func Selectors[Selector any, Pick interface {
	Slice(from, to int) Pick
	Selector() Selector
}](picks []Pick, box Box) []Selector {
	selectors := make([]Selector, len(picks))
	for i, p := range Narrow(picks, box) {
		selectors[i] = p.Selector()
	}
	return selectors
}

// Whole returns the box of all positions.
func (s Selection) Whole() Box {
	whole := Box{make([]int, len(s)), make([]int, len(s))}
	for i, a := range s {
		whole.Shape[i] = a.Len
	}
	return whole
}

// InResult returns a box of positions without the axes that the result drops.
func (s Selection) InResult(box Box) Box {
	kept := Box{make([]int, 0, len(s)), make([]int, 0, len(s))}
	for i, a := range s {
		if !a.Dropped {
			kept.Start = append(kept.Start, box.Start[i])
			kept.Shape = append(kept.Shape, box.Shape[i])
		}
	}
	return kept
}

// ChunkShape returns the most positions that lie in one chunk along each axis. An index
// list is taken to be sorted and without repeats.
func (s Selection) ChunkShape() []int {
	shape := make([]int, len(s))
	for i, a := range s {
		length := a.chunk
		if length == 0 {
			length = a.grid.Longest(a.Axis)
		}
		if a.List == nil {
			length = shapes.CeilDiv(length, max(a.Step, -a.Step))
		}
		shape[i] = max(min(length, a.Len), 1)
	}
	return shape
}

// Band returns how many positions a run in C order needs, to be sure of holding all that is
// selected from each chunk that it touches.
func (s Selection) Band() int {
	lengths := s.Whole().Shape
	for i, together := range s.ChunkShape() {
		if s[i].List != nil { // Any two of its positions may share a chunk.
			together = lengths[i]
		}
		if together > 1 {
			return shapes.Mul(together, shapes.Count(lengths[i+1:]))
		}
	}
	return 1
}

func (a axis) index(position int) int { return a.Start + position*a.Step }

// neighbours returns how many steps before and after a position stay in its chunk, whether
// or not the selection goes that far. The axis must be evenly spaced.
func (a axis) neighbours(position int) (before, after int) {
	index := a.index(position)
	var offset, length int
	if a.chunk > 0 {
		offset, length = index%a.chunk, a.chunk
	} else {
		var start int
		start, length = a.grid.Extent(a.Axis, a.grid.Locate(a.Axis, index))
		offset = index - start
	}
	below, above := offset, length-1-offset
	if a.Step < 0 {
		return above / -a.Step, below / -a.Step
	}
	return below / a.Step, above / a.Step
}
