package array

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
)

// read fills dst, which has the selection's type and length. It cuts the selection along the
// stored objects, and has the codec chain read each part from its object.
func (a *Array) read(ctx context.Context, v *view, dst dtype.Buffer, p picks) error {
	sel, strides := p.spans()
	transfer := chunkio.Transfer{Elements: dst, Strides: strides}
	if a.opts.missingAsError {
		transfer.Missing = func() error { return gozarr.ErrNotFound }
	}
	parts := v.grid.Split(sel)
	return a.newReadTask(transfer).EachRequest(ctx, parts.Len(), func(ctx context.Context, t *chunkio.Task, i int) error {
		parts.Load(i, &t.Part)
		chain, err := a.chain(v, t.Shape)
		if err != nil {
			return err
		}
		object := storedObject{v, v.objects.Key(t.Coords), chain}
		if a.opts.cache != nil {
			return chunkError(object.key, a.readCached(ctx, object, t))
		}
		return chunkError(object.key, object.read(ctx, t))
	})
}

func (a *Array) newReadTask(transfer chunkio.Transfer) *chunkio.Task {
	return &chunkio.Task{Transfer: transfer, Scheduler: a.opts.budget.shared.Schedule(a.store.Cost(a.path).Waits)}
}

// A storedObject is one chunk or shard of an array.
type storedObject struct {
	v     *view
	key   string
	chain *chunkio.Chain
}

func (o storedObject) read(ctx context.Context, t *chunkio.Task) error {
	return o.v.objects.Read(ctx, o.key, o.chain, t, func(src chunkio.Source) error { return o.chain.Read(ctx, src, t) })
}

func chunkError(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("chunk %s: %w", key, err)
}
