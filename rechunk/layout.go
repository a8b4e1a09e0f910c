package rechunk

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// check refuses a spec that contradicts itself, or that names what no array has.
func (s Spec) check(nodes []*plannedNode) error {
	switch {
	case s.Format != 0 && s.Format != 2 && s.Format != 3:
		return fmt.Errorf("%w: Zarr format %d is neither 2 nor 3", gozarr.ErrInvalid, s.Format)
	case s.MaxMemory < 0:
		return fmt.Errorf("%w: the memory limit is negative", gozarr.ErrInvalid)
	case s.NoShards && s.Shards.given():
		return fmt.Errorf("%w: both Shards and NoShards are set", gozarr.ErrInvalid)
	}
	ranks, names := map[int]bool{}, dimensionNames(nodes)
	for _, n := range nodes {
		if m := n.source.Array; m != nil {
			ranks[len(m.Shape())] = true
		}
	}
	if err := s.Chunks.check(ranks, names); err != nil {
		return fmt.Errorf("%w: chunks: %w", gozarr.ErrInvalid, err)
	}
	if err := s.Shards.check(ranks, names); err != nil {
		return fmt.Errorf("%w: shards: %w", gozarr.ErrInvalid, err)
	}
	return nil
}

// A layout is the way an array is cut up.
type layout struct {
	grid  metadata.Grid // of stored objects
	inner []int         // the chunks inside them; nil unless sharded
}

func layoutOf(m *metadata.Array) layout {
	l := layout{grid: m.Grid()}
	if slices.ContainsFunc(m.Codecs(), isSharding) {
		l.inner = innermostChunks(m)
	}
	return l
}

func (s Spec) layout(m *metadata.Array, format int) (layout, error) {
	current := layoutOf(m)
	chunks, newChunks := s.Chunks.apply(m, innermostChunks(m), nil)
	shards := chunks
	if current.inner != nil {
		shards = largestObject(current.grid)
	}
	shards, newShards := s.Shards.apply(m, shards, chunks)
	switch sharded := (layout{metadata.Grid{Chunks: shards}, chunks}); {
	case newShards && format == 2:
		return layout{}, fmt.Errorf("%w: Zarr v2 has no shards; ask for format 3", gozarr.ErrUnsupported)
	case newShards && !divides(chunks, sharded.grid):
		return layout{}, fmt.Errorf("%w: shards %s are not a multiple of chunks %s", gozarr.ErrInvalid, wording.Shape(shards), wording.Shape(chunks))
	case newShards:
		return sharded, nil
	case current.inner != nil && !s.NoShards && format == 3 && divides(chunks, current.grid):
		return layout{current.grid, chunks}, nil
	case current.inner != nil || newChunks:
		return layout{grid: metadata.Grid{Chunks: chunks}}, nil
	case format == 2 && current.grid.Edges != nil:
		return layout{}, fmt.Errorf("%w: Zarr v2 has no rectilinear grids; give a chunk shape", gozarr.ErrUnsupported)
	}
	return current, nil
}

func divides(chunks []int, grid metadata.Grid) bool {
	for axis, length := range grid.Chunks {
		if length%chunks[axis] != 0 {
			return false
		}
	}
	for axis, runs := range grid.Edges {
		if slices.ContainsFunc(runs, func(run metadata.Run) bool { return run.Length%chunks[axis] != 0 }) {
			return false
		}
	}
	return true
}

func sameGrid(a, b metadata.Grid) bool {
	return slices.Equal(a.Chunks, b.Chunks) && reflect.DeepEqual(a.Edges, b.Edges)
}
