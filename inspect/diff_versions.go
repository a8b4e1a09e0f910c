package inspect

import (
	"bytes"
	"context"
	"iter"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// changedBoxes returns boxes outside which two whole arrays are known to be equal, because they are
// versions in one repository with the same references there. After any failure nothing is known,
// and reading the arrays will show whether that matters.
func changedBoxes(ctx context.Context, a, b source) (changed []boxes.Box, known bool) {
	m, st := a.array.Metadata(), a.array.Store()
	if !node.InRepository(st) || !decodeAlike(m, b.array.Metadata()) {
		return nil, false
	}
	shape := m.Shape()
	keys, keysErr := node.NewChunkKeys(a.array.Path(), m)
	grid, gridErr := chunkgrid.New(shape, m.Grid())
	if keysErr != nil || gridErr != nil {
		return nil, false
	}
	for key, err := range st.Changes(ctx, b.array.Store(), a.array.Path()) {
		if err != nil || len(changed) == maxListed {
			return nil, false
		}
		if coords, isChunk := keys.Parse(key); isChunk && grid.Contains(coords) {
			changed = append(changed, boxes.IndicesOf(grid, shape, boxes.At(coords)))
		}
	}
	return changed, true
}

// decodeAlike reports whether two arrays' metadata is the same in all that gives a chunk its values.
func decodeAlike(a, b *metadata.Array) bool {
	document := func(m *metadata.Array) []byte {
		spec := m.Spec()
		spec.Attributes, spec.DimensionNames = metadata.Attributes{}, nil
		bare, err := metadata.NewArray(spec)
		if err != nil {
			return nil
		}
		documents, err := bare.Documents()
		if err != nil {
			return nil
		}
		return documents[len(documents)-1].Data
	}
	first := document(a)
	return first != nil && bytes.Equal(first, document(b))
}

// scanChanges is scan for two arrays that are equal outside some boxes. It reads only those, and
// gives the space between them as absent tiles.
func scanChanges(ctx context.Context, size boxes.Size, changed []boxes.Box, a, b source) iter.Seq2[tile, error] {
	// Changed chunks may lie far apart, so on a remote store many small tiles are read at once.
	ahead := 1
	if requests := requestsAtOnce(a.array.Store(), a.array.Path()); requests > 1 {
		size.Room = a.room(diffBoxBytes / requests)
		ahead = max(1, min(requests, a.room(diffBoxBytes)/max(1, shapes.Count(size.Least))))
	}
	tiles := func(yield func(tile) bool) {
		for t := range a.tiles(size, changed, 1) {
			t.firstAbsent = false
			if !yield(t) {
				return
			}
		}
	}
	return readTiles(ctx, tiles, []source{a, b}, ahead)
}
