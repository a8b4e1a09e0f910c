package array

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/shapes"
)

// writing is one write to an array's stored objects.
type writing struct {
	a        *Array
	v        *view
	clearing bool             // absent objects are to stay absent
	store    *blobstore.Store // the array's, in a batch
}

// An encoder makes an object's new content from its old. Nil stands for an object that is not stored.
type encoder func(old []byte) (chunkio.Encoded, error)

// run works on n objects, and then makes its writes durable, also if it failed.
func (w *writing) run(ctx context.Context, src dtype.Buffer, strides []int, n int, work chunkio.Work) error {
	store, commit := w.a.store.Batch()
	w.store = store
	t := w.a.newWriteTask(w.v, src, strides, store.Cost(w.a.path).Waits || store.Durable())
	return cmp.Or(t.EachRequest(ctx, n, work), commit(context.WithoutCancel(ctx)))
}

func (a *Array) newWriteTask(v *view, src dtype.Buffer, strides []int, waits bool) *chunkio.Task {
	// Other readers make what they like of a missing chunk that has no fill value.
	keepFill := a.opts.keepFill || a.opts.guard != nil || !v.meta.HasFill()
	return &chunkio.Task{
		Transfer:  chunkio.Transfer{Elements: src, Strides: strides, KeepFill: keepFill},
		Scheduler: a.opts.budget.shared.Schedule(waits),
	}
}

// writeObject writes the task's part of one stored object.
func (w *writing) writeObject(ctx context.Context, t *chunkio.Task) error {
	chain, err := w.a.chain(w.v, t.Shape)
	if err != nil {
		return err
	}
	return w.holdAndStore(ctx, chain, t, func(old []byte) (chunkio.Encoded, error) { return chain.Write(ctx, old, t) })
}

// holdAndStore is storeObject, with memory set aside for the encoding.
func (w *writing) holdAndStore(ctx context.Context, chain *chunkio.Chain, t *chunkio.Task, encode encoder) error {
	stored, chunks := chain.Size, 1
	if shard := chain.Shard(); shard != nil {
		// The index is in memory as entries, encoded, and as a part of the shard.
		stored, chunks = shapes.Add(stored, 3*shard.IndexSize()), shard.Slots
		if !w.covers(t) {
			stored = shapes.Mul(stored, 2) // The old shard is held too.
		}
	}
	return t.Hold(ctx, stored, chain.Innermost().Size, chunks, func() error { return w.storeObject(ctx, chain, t, encode) })
}

// storeObject replaces the task's object. It reads the old one only if some of that may survive.
func (w *writing) storeObject(ctx context.Context, chain *chunkio.Chain, t *chunkio.Task, encode encoder) error {
	key := w.v.objects.Key(t.Coords)
	defer w.a.opts.cache.dropObject(w.a, key)
	switch {
	case !w.covers(t):
		return chunkError(key, w.swap(ctx, chain, key, encode))
	case w.a.opts.guard != nil:
		return chunkError(key, w.swap(ctx, chain, key, func([]byte) (chunkio.Encoded, error) { return encode(nil) }))
	}
	return chunkError(key, w.replace(ctx, key, encode))
}

// covers reports whether nothing that is stored in the task's object can survive the
// write. Past the handle's shape there may be rows that another writer has appended.
func (w *writing) covers(t *chunkio.Task) bool {
	if !w.a.opts.soleWriter || w.clearing {
		return t.Covers(shapes.Count(t.Shape))
	}
	inside := 1
	for axis, coord := range t.Coords {
		start, length := w.v.grid.Extent(axis, coord)
		inside = shapes.Mul(inside, min(length, w.v.shape[axis]-start))
	}
	return t.Covers(inside)
}

func (w *writing) replace(ctx context.Context, key string, encode encoder) error {
	encoded, err := encode(nil)
	if err != nil {
		return err
	}
	if encoded.Bytes == nil {
		return w.store.Delete(ctx, key)
	}
	defer encoded.Release()
	return w.store.Put(ctx, key, encoded.Bytes)
}

// swap replaces an object by compare-and-swap.
func (w *writing) swap(ctx context.Context, chain *chunkio.Chain, key string, encode encoder) error {
	var encoded chunkio.Encoded
	defer func() { encoded.Release() }()
	read := false
	err := w.store.Update(ctx, key, int64(chain.MaxHeld), func(old []byte, exists bool) (change blobstore.Change, err error) {
		read = true
		switch {
		case exists:
			old = chunkio.Memory(old).Bytes() // An empty object is damage, and must not be nil.
		case w.clearing:
			return blobstore.Change{Skip: true}, nil
		default:
			old = nil
		}
		encoded.Release()
		if encoded, err = encode(old); err != nil {
			return change, err
		}
		if encoded.Bytes == nil && exists {
			// A store that cannot delete conditionally stores a chunk of fill instead.
			if encoded, err = chain.EncodeFill(); err != nil {
				return change, err
			}
			change.Delete = true
		}
		if w.a.opts.guard != nil {
			encoded, err = withNonce(chain.Shard(), encoded), w.a.opts.guard(ctx)
		}
		change.Data, change.Skip = encoded.Bytes, encoded.Bytes == nil
		return change, err
	})
	if !read {
		return chain.ExplainTooLong(err)
	}
	return err
}

// withNonce puts random bytes in a shard's unused space. Where a version is a hash of
// the content, a write that changed no byte would otherwise not fence an older writer.
func withNonce(shard *chunkio.Shard, encoded chunkio.Encoded) chunkio.Encoded {
	if shard == nil || encoded.Bytes == nil {
		return encoded
	}
	stored := encoded.Bytes
	if encoded.Borrowed {
		stored = slices.Clip(stored) // Inserting then makes a copy.
	}
	return chunkio.Encoded{Bytes: slices.Insert(stored, len(stored)+shard.IndexOffset(), []byte(rand.Text())...)}
}
