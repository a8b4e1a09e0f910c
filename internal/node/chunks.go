package node

import (
	"context"
	"errors"
	"path"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/metadata"
)

// ListingBudget returns how many keys are worth listing in the hope of saving some
// reads, or 0 if none are. It is a fraction, so a dense array pays little for the attempt.
func ListingBudget(reads int) int {
	const fraction, least = 8, 8
	if reads/fraction < least {
		return 0
	}
	return reads / fraction
}

// ListChunks visits the coordinates of each stored chunk or shard of the array at a clean
// path, and reports whether all others are sure to read as the fill value. It gives up
// after maxKeys, when visit returns false, and when listing fails, since credentials may
// allow reading alone. Reading is then the way to find out.
func ListChunks(ctx context.Context, st *blobstore.Store, dir string, m *metadata.Array, maxKeys int, visit func(coords []int) bool) (complete bool, _ error) {
	keys, err := NewChunkKeys(dir, m)
	if err != nil {
		return false, err
	}
	grid, err := chunkgrid.New(m.Shape(), m.Grid())
	if err != nil {
		return false, err
	}
	for entry, err := range st.List(ctx, dir) {
		if maxKeys--; err != nil || maxKeys < 0 {
			return false, ctx.Err()
		}
		coords, isChunk := keys.Parse(entry.Key)
		if isChunk && grid.Contains(coords) && !visit(coords) {
			return false, ctx.Err()
		}
		if !isChunk && obstructs(ctx, st, keys, entry.Key) {
			return false, ctx.Err()
		}
	}
	return true, nil
}

// obstructs reports a stray file on disk that makes the read of a chunk fail: one inside
// a folder with a chunk's name, or a file or a broken link in place of a folder of chunks.
func obstructs(ctx context.Context, st *blobstore.Store, keys *ChunkKeys, stray string) bool {
	if st.Remote() {
		return false
	}
	for _, folder := range Ancestors(stray) {
		if _, ok := keys.Parse(folder); ok {
			return true
		}
	}
	if !chunkName.MatchString(path.Base(stray)) {
		return false
	}
	_, err := st.Stat(ctx, stray+"/0")
	return !errors.Is(err, gozarr.ErrNotFound)
}
