package array

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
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
	sel := make(chunkgrid.Selection, len(coords))
	for axis, coord := range coords {
		start, _ := v.grid.Extent(axis, coord)
		sel[axis] = chunkgrid.Strided(start, 1, 1)
	}
	return a.wrap("verify", a.eachObject(ctx, v, a.newReadTask(chunkio.Transfer{}), sel, verifyObject))
}

func verifyObject(ctx context.Context, o storedObject, t *chunkio.Task, _ int) error {
	t.Selection = append(t.Selection[:0], o.chain.All...)
	o.v.objects.ForgetIndex(o.key) // The index is to be checked too.
	return o.v.objects.WithSource(ctx, o.key, o.chain, t, func(src chunkio.Source) error {
		if !src.Stored() {
			return gozarr.ErrNotFound
		}
		return o.chain.Walk(ctx, src, t, verifyChunk)
	})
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
