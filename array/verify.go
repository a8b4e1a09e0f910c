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

// verifyObject decodes each of an object's chunks, and drops the results.
func verifyObject(ctx context.Context, o storedObject, t *chunkio.Task, _ int) error {
	t.Selection = append(t.Selection[:0], o.chain.All...)
	t.Visit = func(ctx context.Context, chain *chunkio.Chain, src chunkio.Source, t *chunkio.Task) error {
		switch {
		case src.Stored():
			elements, err := chain.ReadWhole(ctx, src, t, chain.Scratch)
			pool.Put(elements.Bytes)
			return err
		case chain == o.chain:
			return gozarr.ErrNotFound
		}
		return nil
	}
	o.v.objects.ForgetIndex(o.key) // The index is to be checked too.
	return o.v.objects.Read(ctx, o.key, o.chain, t)
}
