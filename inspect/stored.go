package inspect

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/node"
)

// A StoredChunk is an object that holds values of an array: a chunk or, if the array is
// sharded, a shard.
type StoredChunk struct {
	// Coords is the object's place in [array.Array.Grid].
	Coords []int
	// Region is the indices that it holds, cut off at the array's end.
	Region array.Region
	// Key is its key in the array's store, and Size its length there in bytes.
	Key  string
	Size int64
}

// StoredChunks lists the objects that an array has in its store, in no particular order, and
// reads none of them. It passes over other files, and over chunks outside the array's shape,
// which [Verify] calls stray. An error ends the sequence, and is [gozarr.ErrUnsupported] if the
// store cannot list.
func StoredChunks(ctx context.Context, a *array.Array) iter.Seq2[StoredChunk, error] {
	return func(yield func(StoredChunk, error) bool) {
		fail := func(err error) {
			yield(StoredChunk{}, fmt.Errorf("list the chunks of array %q: %w", "/"+a.Path(), err))
		}
		m := a.Metadata()
		shape := m.Shape()
		keys, keysErr := node.NewChunkKeys(a.Path(), m)
		grid, gridErr := chunkgrid.New(shape, m.Grid())
		if err := cmp.Or(keysErr, gridErr); err != nil {
			fail(err)
			return
		}
		for entry, err := range a.Store().List(ctx, a.Path()) {
			if err != nil {
				fail(err)
				return
			}
			coords, isChunk := keys.Parse(entry.Key)
			if !isChunk || !grid.Contains(coords) {
				continue
			}
			region := array.Region(boxes.IndicesOf(grid, shape, boxes.At(coords)))
			if !yield(StoredChunk{Coords: coords, Region: region, Key: entry.Key, Size: entry.Size}, nil) {
				return
			}
		}
	}
}
