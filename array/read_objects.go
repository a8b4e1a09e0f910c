package array

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/shapes"
)

// read fills dst, which has the selection's type and length. The codec chain reads each stored
// object's part of the selection, through the cache if there is one. The way down from here is
// in internal/chunkio, starting at stored/object.go. Its package comment has a map.
func (a *Array) read(ctx context.Context, v *view, dst dtype.Buffer, p picks) error {
	sel, strides := p.spans()
	transfer := chunkio.Transfer{Elements: dst, Strides: strides}
	if a.opts.missingAsError {
		transfer.Missing = func() error { return gozarr.ErrNotFound }
	}
	if a.store.Gathers() {
		if parts := v.grid.Split(sel); parts.Len() > 1 {
			return gatheredRead{a, v, parts}.read(ctx, a.newReadTask(transfer))
		}
	}
	return a.eachObject(ctx, v, a.newReadTask(transfer), sel, a.readObject)
}

// readObject is the objectWork of a read.
func (a *Array) readObject(ctx context.Context, o storedObject, t *chunkio.Task, _ int) error {
	if a.opts.cache != nil {
		return a.readCached(ctx, o, t)
	}
	t.AllInside = o.selectsAllInside(t)
	return o.v.objects.Read(ctx, o.key, o.chain, t)
}

// selectsAllInside reports whether the object is a shard, of which a task selects all that lies inside the array.
func (o storedObject) selectsAllInside(t *chunkio.Task) bool {
	return o.chain.Shard() != nil && t.Covers(o.v.countInside(t.Coords))
}

// countInside returns how many of a stored object's elements lie inside the array.
func (v *view) countInside(coords []int) int {
	inside := 1
	for axis, coord := range coords {
		start, length := v.grid.Extent(axis, coord)
		inside = shapes.Mul(inside, min(length, v.shape[axis]-start))
	}
	return inside
}

func (a *Array) newReadTask(transfer chunkio.Transfer) *chunkio.Task {
	return &chunkio.Task{Transfer: transfer, Scheduler: a.opts.budget.shared.Schedule(a.store.Cost(a.path).Waits)}
}

// A storedObject is one chunk or shard of an array.
type storedObject struct {
	v     *view
	key   string
	chain *chunkio.Chain
	// claimed, if set, is the cache's entry for an object of one chunk, which its reader has claimed and must finish.
	claimed *cacheEntry
}

// objectOf returns the object that a task's part lies in.
func (a *Array) objectOf(v *view, t *chunkio.Task) (storedObject, error) {
	pipeline, err := v.pipeline(t.Shape, a.opts.maxChunkBytes)
	if err != nil {
		return storedObject{}, err
	}
	return storedObject{v: v, key: v.objects.Key(t.Coords), chain: v.stripChain(chunkio.ChainOf(pipeline), t.Coords, a.opts.maxChunkBytes)}, nil
}

// wrap names the object in an error.
func (o storedObject) wrap(err error) error {
	if err != nil {
		return fmt.Errorf("chunk %s: %w", o.key, err)
	}
	return nil
}

// An objectWork handles the i-th object of a selection, whose part of it is in the task.
type objectWork func(ctx context.Context, o storedObject, t *chunkio.Task, i int) error

// eachObject cuts a selection along the stored objects, and works on them concurrently.
func (a *Array) eachObject(ctx context.Context, v *view, t *chunkio.Task, sel chunkgrid.Selection, work objectWork) error {
	parts := v.grid.Split(sel)
	return t.EachRequest(ctx, parts.Len(), func(ctx context.Context, t *chunkio.Task, i int) error {
		parts.Load(i, &t.Part)
		o, err := a.objectOf(v, t)
		if err != nil {
			return err
		}
		return o.wrap(work(ctx, o, t, i))
	})
}
