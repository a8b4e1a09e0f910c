package rechunk

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/codectraits/choose"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// stored returns the metadata by which a node's chunks are read from the source. Under a selection
// n.source describes the selected part instead, and no store holds that.
func (n *plannedNode) stored() *metadata.Array {
	if n.Selection != nil {
		return n.Selection.stored
	}
	return n.source.Array
}

// storedChunkBytes returns the size of the unit that is decoded from the source.
func (n *plannedNode) storedChunkBytes() int {
	return shapes.Mul(shapes.Count(innermostChunks(n.stored())), n.ItemBytes)
}

// samples returns the first, the middle and the last of the cells of the stored array that are copied.
func (n *plannedNode) samples(grid *chunkgrid.Grid) [][]int {
	if n.Selection == nil {
		return samplePoints(grid.Counts())
	}
	var cells [][]int
	for _, position := range samplePoints(n.Selection.shape()) {
		cells = append(cells, n.Selection.cellAt(grid, position))
	}
	return slices.CompactFunc(cells, slices.Equal)
}

// sourceObject returns the stored object that an object of an undecoded copy is made from.
func (p *pass) sourceObject(coords []int) []int {
	if s := p.node.Selection; s != nil {
		return s.cellAt(p.sourceGrid, boxes.IndicesOf(p.outGrid, p.shape, boxes.At(coords)).Start)
	}
	return coords
}

// sourceObjects yields the stored objects that a region of the copy is read from.
func (p *pass) sourceObjects(region boxes.Box) iter.Seq[[]int] {
	if p.node.Selection == nil {
		return boxes.ChunksOf(p.sourceGrid, region).Points()
	}
	var cells [][]int
	var counts []int
	for axis, a := range p.node.Selection.within(region).axes {
		var along []int
		for _, some := range merge(a.visits(p.sourceGrid, axis)) {
			for cell := some.from; cell < some.to; cell++ {
				along = append(along, cell)
			}
		}
		cells, counts = append(cells, along), append(counts, len(along))
	}
	return func(yield func([]int) bool) {
		for coords := range (boxes.Box{Start: make([]int, len(counts)), Shape: counts}).Points() {
			for axis, i := range coords {
				coords[axis] = cells[axis][i]
			}
			if !yield(coords) {
				return
			}
		}
	}
}

// readersOf returns a region of the copy that holds all it takes from a stored object, or false if it takes nothing.
func (p *pass) readersOf(object []int) (boxes.Box, bool) {
	if s := p.node.Selection; s != nil {
		return s.positions(boxes.IndicesOf(p.sourceGrid, s.stored.Shape(), boxes.At(object)))
	}
	return boxes.IndicesOf(p.sourceGrid, p.shape, boxes.At(object)), true
}

// read returns the values of a region of the copy, from the array that the pass reads.
func (m *mover) read(ctx context.Context, region array.Region, buffer []byte) (dtype.Buffer, error) {
	if s := m.pass.node.Selection; s != nil && m.pass.readsSource() {
		return s.within(boxes.Box(region)).read(ctx, m.in, buffer)
	}
	return readBlock(ctx, m.in, region, buffer)
}

// read is readBlock for a selection, which must not be empty.
func (s *selection) read(ctx context.Context, a *array.Array, buffer []byte) (dtype.Buffer, error) {
	t, shape := a.Type(), s.shape()
	if t.Variable() {
		return s.readItems(ctx, a)
	}
	selectors := make([]array.Selector, len(s.axes))
	for axis, selected := range s.axes {
		selectors[axis] = selected.selector()
	}
	values := dtype.Buffer{Type: t, Shape: shape, Bytes: buffer[:shapes.Count(shape)*t.Size()]}
	return values, a.ReadBufferInto(ctx, values, selectors...)
}

// readItems reads elements of variable length, one stored chunk at a time. An element as it is
// read keeps its whole chunk in memory, so each is copied out.
func (s *selection) readItems(ctx context.Context, a *array.Array) (dtype.Buffer, error) {
	values := dtype.NewBuffer(a.Type(), s.shape())
	grid, err := decodedGrid(s.stored)
	if err != nil {
		return values, err
	}
	rank := len(s.axes)
	groups, counts, lengths := make([][]chunkGroup, rank), make([]int, rank), make([]int, rank)
	for axis, selected := range s.axes {
		groups[axis] = selected.byChunk(grid, axis)
		counts[axis], lengths[axis] = len(groups[axis]), selected.len()
	}
	for chunk := range (boxes.Box{Start: make([]int, rank), Shape: counts}).Points() {
		selectors := make([]array.Selector, rank)
		for axis, i := range chunk {
			selectors[axis] = array.Indices(groups[axis][i].indices...)
		}
		part, err := a.ReadBuffer(ctx, selectors...)
		if err != nil {
			return values, err
		}
		inPart, position := make([]int, rank), make([]int, rank)
		for _, item := range part.Items {
			for axis, i := range chunk {
				position[axis] = groups[axis][i].positions[inPart[axis]]
			}
			values.Items[ravel(position, lengths)] = strings.Clone(item)
			shapes.Next(inPart, part.Shape)
		}
	}
	return values, nil
}

// A chunkGroup is what an axis selects from one chunk, and where each index goes.
type chunkGroup struct{ indices, positions []int }

func (a selectedAxis) byChunk(grid *chunkgrid.Grid, axis int) []chunkGroup {
	var groups []chunkGroup
	groupOf := map[int]int{}
	for position := range a.len() {
		index := a.index(position)
		cell := grid.Locate(axis, index)
		if _, seen := groupOf[cell]; !seen {
			groupOf[cell], groups = len(groups), append(groups, chunkGroup{})
		}
		g := &groups[groupOf[cell]]
		g.indices, g.positions = append(g.indices, index), append(g.positions, position)
	}
	return groups
}

// chooseCompression is [array.Array.ChooseCompression] for the selected values of a, which go into a copy.
func (s *selection) chooseCompression(ctx context.Context, a *array.Array, copy *metadata.Array) (string, error) {
	const maxKeys = 1 << 16
	source := choose.Source{Chunks: innermostChunks(copy)}
	if shapes.Count(s.shape()) > 0 {
		source.Chunks, _ = s.inPositions()
	}
	// What is not selected of a chunk is fetched too.
	unselected := max(0, shapes.Count(innermostChunks(s.stored))-shapes.Count(source.Chunks))
	source.RequestBytes = shapes.Add(objectCost, shapes.Mul(unselected, shapes.Width(a.Type())))
	source.Read = func(ctx context.Context, box boxes.Box) (dtype.Buffer, error) {
		return s.within(box).read(ctx, a, make([]byte, box.Count()*a.Type().Size()))
	}
	source.Stored = func(ctx context.Context) (stored []boxes.Box, _ error) {
		complete, err := node.ListChunks(ctx, a.Store(), a.Path(), s.stored, maxKeys, func(object []int) bool {
			if box, ok := s.positions(boxes.IndicesOf(a.Grid(), a.Shape(), boxes.At(object))); ok {
				stored = append(stored, box)
			}
			return true
		})
		if !complete { // A listing has no fixed order, and the choice must not depend on it.
			return nil, err
		}
		return stored, nil
	}
	return choose.Compression(ctx, choose.TargetOf(copy, innermostChunks(copy)), source)
}
