package array

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/pool"
)

// VerifyObject decodes all of one stored chunk or shard, by its coordinates in
// [Array.Grid], and returns what is wrong with it. The error wraps [gozarr.ErrNotFound]
// if it is not stored. Absent inner chunks are no error.
func (a *Array) VerifyObject(ctx context.Context, coords []int) error {
	v := a.view()
	if !v.grid.Contains(coords) {
		return a.wrap("verify", fmt.Errorf("%w: chunk %v of a grid of %v", gozarr.ErrBounds, coords, v.grid.Counts()))
	}
	chain, err := a.chain(v, v.extents(coords))
	if err != nil {
		return a.wrap("verify", err)
	}
	key := v.objects.Key(coords)
	v.objects.ForgetIndex(key) // The index is to be checked too.
	t := a.newReadTask(chunkio.Transfer{Strides: chain.Strides})
	t.Selection = chain.All
	err = v.objects.Read(ctx, key, chain, t, func(src chunkio.Source) error {
		if !src.Stored() {
			return gozarr.ErrNotFound
		}
		return chain.Walk(ctx, src, t, verifyChunk)
	})
	return a.wrap("verify", chunkError(key, err))
}

// verifyChunk decodes all of a chunk, if it is stored, and drops the result.
func verifyChunk(ctx context.Context, chain *chunkio.Chain, src chunkio.Source, t *chunkio.Task) error {
	if !src.Stored() {
		return nil
	}
	elements, err := chain.ReadWhole(ctx, src, t, chain.Scratch)
	pool.Put(elements.Bytes)
	return err
}
