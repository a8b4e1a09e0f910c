package rechunk

import (
	"encoding/json"
	"errors"
	"slices"
	"sort"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/staging"
	"github.com/gozarr/gozarr/metadata"
)

// A selection is the part of a stored array that a copy takes. As in package boxes, an index is a
// place in the stored array, and a position is a place in the copy.
type selection struct {
	stored *metadata.Array
	axes   []selectedAxis // one for each axis of stored
}

// A selectedAxis lists indices as runs, so that its size does not depend on their number.
type selectedAxis struct {
	Runs    []indexRun `json:"runs"`
	Dropped bool       `json:"dropped,omitempty"` // It has one index, and the copy lacks the axis.
}

// An indexRun is evenly spaced, ascending indices. The first of them goes to the position At.
type indexRun struct {
	At    int `json:"at"`
	Start int `json:"start"`
	Step  int `json:"step"`
	Len   int `json:"len"`
}

func (r indexRun) last() int { return r.Start + (r.Len-1)*r.Step }

func axisOf(p array.Pick) selectedAxis {
	a := selectedAxis{Dropped: p.Dropped}
	if p.List == nil && p.Step > 0 && p.Len > 0 {
		a.Runs = []indexRun{{Start: p.Start, Step: p.Step, Len: p.Len}}
		return a
	}
	for position := range p.Len {
		index := p.Index(position)
		if len(a.Runs) > 0 {
			r := &a.Runs[len(a.Runs)-1]
			if r.Len == 1 && index > r.Start {
				r.Step = index - r.Start
			}
			if index == r.last()+r.Step {
				r.Len++
				continue
			}
		}
		a.Runs = append(a.Runs, indexRun{At: position, Start: index, Step: 1, Len: 1})
	}
	return a
}

func (a selectedAxis) len() int {
	if len(a.Runs) == 0 {
		return 0
	}
	last := a.Runs[len(a.Runs)-1]
	return last.At + last.Len
}

// isRange reports whether the indices are consecutive, and there are any.
func (a selectedAxis) isRange() bool { return len(a.Runs) == 1 && a.Runs[0].Step == 1 }

func (a selectedAxis) isWhole(length int) bool {
	return !a.Dropped && a.len() == length && (length == 0 || a.isRange())
}

func (a selectedAxis) runAt(position int) int {
	return sort.Search(len(a.Runs), func(i int) bool { return a.Runs[i].At > position }) - 1
}

func (a selectedAxis) index(position int) int {
	r := a.Runs[a.runAt(position)]
	return r.Start + (position-r.At)*r.Step
}

// slice returns the indices at so many positions, which must be at least one.
func (a selectedAxis) slice(from, count int) selectedAxis {
	a.Runs = slices.Clone(a.Runs[a.runAt(from) : a.runAt(from+count-1)+1])
	for i, r := range a.Runs {
		first, end := max(r.At, from), min(r.At+r.Len, from+count)
		a.Runs[i] = indexRun{At: first - from, Start: r.Start + (first-r.At)*r.Step, Step: r.Step, Len: end - first}
	}
	return a
}

func (a selectedAxis) selector() array.Selector {
	if first := a.Runs[0]; a.Dropped {
		return array.At(first.Start)
	} else if len(a.Runs) == 1 {
		return array.Range(first.Start, first.last()+1).Step(first.Step)
	}
	indices := make([]int, 0, a.len())
	for _, r := range a.Runs {
		for i := range r.Len {
			indices = append(indices, r.Start+i*r.Step)
		}
	}
	return array.Indices(indices...)
}

// visits returns the cells of a grid that the indices pass through, in that order. A cell that
// they come back to is there again.
func (a selectedAxis) visits(grid *chunkgrid.Grid, axis int) []stretch {
	var cells []stretch
	visit := func(first, last int) {
		from, to := grid.Locate(axis, first), grid.Locate(axis, last)+1
		if n := len(cells); n > 0 && (from == cells[n-1].to || from == cells[n-1].to-1) {
			cells[n-1].to = to
		} else {
			cells = append(cells, stretch{from, to})
		}
	}
	for _, r := range a.Runs {
		if r.Step == 1 {
			visit(r.Start, r.last())
			continue
		}
		for i := range r.Len {
			visit(r.Start+i*r.Step, r.Start+i*r.Step)
		}
	}
	return cells
}

// positions returns a stretch that holds every position whose index is one of some. It may hold others.
func (a selectedAxis) positions(indices stretch) stretch {
	// It is asked for every stored object, so it does not go through a long list.
	const mostRuns = 64
	if len(a.Runs) > mostRuns {
		return stretch{0, a.len()}
	}
	found := stretch{huge, 0}
	for _, r := range a.Runs {
		below := func(index int) int { return min(shapes.CeilDiv(max(index-r.Start, 0), r.Step), r.Len) }
		if from, to := below(indices.from), below(indices.to); from < to {
			found = stretch{min(found.from, r.At+from), r.At + to}
		}
	}
	return found
}

// kept returns the axes of the stored array that the copy has.
func (s *selection) kept() []int {
	return slices.DeleteFunc(shapes.Identity(len(s.axes)), func(axis int) bool { return s.axes[axis].Dropped })
}

func (s *selection) shape() []int {
	shape := []int{}
	for _, axis := range s.kept() {
		shape = append(shape, s.axes[axis].len())
	}
	return shape
}

// within returns the selection of a box of positions, which must not be empty.
func (s *selection) within(box boxes.Box) *selection {
	part := &selection{s.stored, slices.Clone(s.axes)}
	for i, axis := range s.kept() {
		part.axes[axis] = s.axes[axis].slice(box.Start[i], box.Shape[i])
	}
	return part
}

// positions returns a box that holds every position whose indices lie in a box, or false if there is none.
func (s *selection) positions(indices boxes.Box) (box boxes.Box, ok bool) {
	for axis, a := range s.axes {
		found := a.positions(stretch{indices.Start[axis], indices.Start[axis] + indices.Shape[axis]})
		if found.len() == 0 {
			return box, false
		}
		if !a.Dropped {
			box.Start, box.Shape = append(box.Start, found.from), append(box.Shape, found.len())
		}
	}
	return box, true
}

// cellAt returns the cell of a grid over the stored array that holds a position.
func (s *selection) cellAt(grid *chunkgrid.Grid, position []int) []int {
	cell := make([]int, len(s.axes))
	for axis, a := range s.axes {
		at := 0
		if !a.Dropped {
			at, position = position[0], position[1:]
		}
		cell[axis] = grid.Locate(axis, a.index(at))
	}
	return cell
}

type selectionJSON struct {
	Stored staging.Documents `json:"stored"`
	Axes   []selectedAxis    `json:"axes"`
}

func (s *selection) MarshalJSON() ([]byte, error) {
	stored, err := staging.DocumentsOf(metadata.Node{Array: s.stored})
	if err != nil {
		return nil, err
	}
	return json.Marshal(selectionJSON{stored, s.axes})
}

func (s *selection) UnmarshalJSON(data []byte) error {
	var doc selectionJSON
	if err := json.Unmarshal(data, &doc); err != nil {
		return err
	}
	stored, err := doc.Stored.Parse()
	if err != nil {
		return err
	}
	if stored.Array == nil || !slices.EqualFunc(doc.Axes, stored.Array.Shape(), selectedAxis.liesIn) {
		return errors.New("a selection does not lie in its array")
	}
	*s = selection{stored.Array, doc.Axes}
	return nil
}

func (a selectedAxis) liesIn(length int) bool {
	position := 0
	for _, r := range a.Runs {
		if r.At != position || r.Start < 0 || min(r.Step, r.Len) < 1 || shapes.Add(r.Start, shapes.Mul(r.Len-1, r.Step)) >= length {
			return false
		}
		position = shapes.Add(position, r.Len)
	}
	return position < huge && (!a.Dropped || position == 1)
}
