package array

import (
	"cmp"
	"context"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/shapes"
)

// writing is one write to an array's stored objects.
type writing struct {
	a        *Array
	v        *view
	clearing bool             // absent objects are to stay absent
	batch    *blobstore.Store // the array's store, putting off folder syncs
}

// An encoder makes an object's new content from its old. Nil stands for an object that is not stored.
type encoder func(old []byte) (chunkio.Encoded, error)

// run works on the objects of a selection, and then makes its writes durable, also if it failed.
func (w *writing) run(ctx context.Context, src dtype.Buffer, strides []int, sel chunkgrid.Selection, work objectWork) error {
	batch, commit := w.a.store.Batch()
	w.batch = batch
	t := w.a.newWriteTask(w.v, src, strides, batch.Cost(w.a.path).Waits || batch.Durable())
	return cmp.Or(w.a.eachObject(ctx, w.v, t, sel, work), commit(context.WithoutCancel(ctx)))
}

func (a *Array) newWriteTask(v *view, src dtype.Buffer, strides []int, waits bool) *chunkio.Task {
	// Other readers make what they like of a missing chunk that has no fill value.
	keepFill := a.opts.keepFill || a.opts.guard != nil || !v.meta.HasFill()
	return &chunkio.Task{
		Transfer:  chunkio.Transfer{Elements: src, Strides: strides, KeepFill: keepFill},
		Scheduler: a.opts.budget.shared.Schedule(waits),
	}
}

// write writes the task's part of one stored object.
func (w *writing) write(ctx context.Context, o storedObject, t *chunkio.Task, _ int) error {
	return w.holdAndStore(ctx, o, t, func(old []byte) (chunkio.Encoded, error) { return o.chain.Write(ctx, old, t) })
}

// holdAndStore is store, with memory set aside for the old object and the new.
func (w *writing) holdAndStore(ctx context.Context, o storedObject, t *chunkio.Task, encode encoder) error {
	stored := o.chain.Size
	if shard := o.chain.Shard(); shard != nil {
		// Each inner chunk is listed, and has an entry in the index, in its encoded form and in the shard.
		stored = shapes.Add(stored, 4*shard.IndexSize()+min(shard.Slots, 2*chunkio.MaxBatch)<<10)
		if !w.covers(t) {
			stored = shapes.Mul(stored, 2) // The old shard is held too.
		}
	}
	return o.chain.Hold(ctx, t, stored, func() error { return w.store(ctx, o, t, encode) })
}

// storeReady is store for content that takes no memory to make, unless an old object must be read.
func (w *writing) storeReady(ctx context.Context, o storedObject, t *chunkio.Task, encode encoder) error {
	if w.covers(t) && w.a.opts.guard == nil {
		return w.store(ctx, o, t, encode)
	}
	return w.holdAndStore(ctx, o, t, encode)
}

// store replaces the task's object. It reads the old one only if some of that may survive.
func (w *writing) store(ctx context.Context, o storedObject, t *chunkio.Task, encode encoder) error {
	defer w.a.opts.cache.dropObject(w.a, o.key)
	switch {
	case !w.covers(t):
		return w.swap(ctx, o, t, encode)
	case w.a.opts.guard != nil:
		return w.swap(ctx, o, t, func([]byte) (chunkio.Encoded, error) { return encode(nil) })
	}
	encoded, err := encode(nil)
	if err == nil && w.batch.Unanswered(o.key) {
		encoded, err = w.unlikeEarlier(o, encoded)
	}
	if err != nil {
		return err
	}
	if encoded.Bytes == nil {
		return w.batch.Delete(ctx, o.key)
	}
	defer encoded.Release()
	return w.batch.Put(ctx, o.key, encoded.Bytes)
}

// unlikeEarlier keeps an object from returning to a state that a delayed compare-and-swap names:
// absence, or the same bytes where versions repeat. Other whole objects get no nonce, so that the
// same values give the same bytes on every store.
func (w *writing) unlikeEarlier(o storedObject, encoded chunkio.Encoded) (_ chunkio.Encoded, err error) {
	if encoded.Bytes == nil {
		encoded, err = o.chain.EncodeFill()
	}
	if err != nil || o.chain.AddNonce == nil || !w.batch.RepeatsVersions() {
		return encoded, err
	}
	return o.chain.AddNonce(encoded)
}

// covers reports whether nothing that is stored in the task's object can survive the
// write. Past the handle's shape there may be rows that another writer has appended.
func (w *writing) covers(t *chunkio.Task) bool {
	if !w.a.opts.soleWriter || w.clearing {
		return t.Covers(shapes.Count(t.Shape))
	}
	return t.Covers(w.v.countInside(t.Coords))
}
