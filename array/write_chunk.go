package array

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
)

// writing is a transfer to the store.
type writing struct {
	transfer
	store    *blobstore.Store // the array's, in a batch
	keepFill bool
	clearing bool // absent objects are to stay absent
}

// writing runs work, and then makes its writes durable, also if it failed.
func (a *Array) writing(ctx context.Context, v *view, src dtype.Buffer, strides []int, work func(*writing) error) error {
	store, commit := a.store.Batch()
	err := work(&writing{
		transfer: transfer{a, v, pace{a.opts.budget, store.Remote() || store.Durable()}, src, strides},
		store:    store,
		// Other readers make what they like of a missing chunk that has no fill value.
		keepFill: a.opts.keepFill || a.opts.guard != nil || !v.meta.HasFill(),
	})
	return cmp.Or(err, commit(context.WithoutCancel(ctx)))
}

// object writes the part of the selection that lies in one stored object.
func (w *writing) object(ctx context.Context, c *cursor, _ int) error {
	l, err := w.v.layout(c.part.Shape, w.a.opts.maxChunkBytes)
	if err != nil {
		return err
	}
	key := w.v.key(c.part.Coords)
	defer w.a.opts.cache.dropObject(objectID{w.a.store, w.a.path, key})
	covered := w.coversObject(&c.part)
	return chunkError(key, w.holding(ctx, shapes.Mul(l.size, 2), func() error {
		if covered && w.a.opts.guard == nil {
			return w.replace(ctx, c, l, key)
		}
		return w.swap(ctx, l, key, func(old []byte) ([]byte, error) {
			if covered {
				old = nil
			}
			return w.encode(ctx, c, l, old)
		})
	}))
}

// coversObject reports whether nothing that is stored in the object can survive the
// write. Past the handle's shape there may be rows that another writer has appended.
func (w *writing) coversObject(part *chunkgrid.Part) bool {
	if !w.a.opts.soleWriter || w.clearing {
		return covers(part.Selection, shapes.Count(part.Shape))
	}
	inside := 1
	for axis, coord := range part.Coords {
		start, length := w.v.grid.Extent(axis, coord)
		inside = shapes.Mul(inside, min(length, w.v.shape[axis]-start))
	}
	return covers(part.Selection, inside)
}

func covers(sel chunkgrid.Selection, elements int) bool {
	picked := 1
	for i := range sel {
		picked = shapes.Mul(picked, sel[i].Distinct())
	}
	return picked == elements
}

func (w *writing) replace(ctx context.Context, c *cursor, l *layout, key string) error {
	stored, err := w.encode(ctx, c, l, nil)
	if err != nil {
		return err
	}
	if stored == nil {
		return w.store.Delete(ctx, key)
	}
	defer pool.Put(stored)
	return w.store.Put(ctx, key, stored)
}

// swap replaces an object, by compare-and-swap, with the pooled buffer that encode makes of
// it. To encode and from it, nil stands for an object that is not stored.
func (w *writing) swap(ctx context.Context, l *layout, key string, encode func(old []byte) ([]byte, error)) error {
	var stored []byte
	defer func() { pool.Put(stored) }()
	read := false
	err := w.store.Update(ctx, key, int64(l.maxStored), func(old []byte, exists bool) (change blobstore.Change, err error) {
		read = true
		if w.clearing && !exists {
			return blobstore.Change{Skip: true}, nil
		}
		if old = present(old); !exists {
			old = nil
		}
		pool.Put(stored)
		if stored, err = encode(old); err != nil {
			return change, err
		}
		if stored == nil && exists {
			if stored, err = w.encodeEmpty(l); err != nil {
				return change, err
			}
			change.Delete = true
		}
		if w.a.opts.guard != nil {
			stored, err = withNonce(l.Shard(), stored), w.a.opts.guard(ctx)
		}
		change.Data, change.Skip = stored, stored == nil
		return change, err
	})
	if !read {
		return l.oversize(err)
	}
	return err
}

// withNonce puts random bytes in a shard's unused space. Where a version is a hash of
// the content, a write that changed no byte would otherwise not fence an older writer.
func withNonce(shard *codec.Shard, stored []byte) []byte {
	if shard == nil {
		return stored
	}
	return slices.Insert(stored, len(stored)+shard.IndexOffset(), []byte(rand.Text())...)
}

// encode returns, in a pooled buffer, a chunk with the cursor's part written over old,
// which is nil for a chunk of fill. It returns nil if the chunk need not be stored.
func (w *writing) encode(ctx context.Context, c *cursor, l *layout, old []byte) (stored []byte, err error) {
	if l.inner != nil {
		return w.encodeShard(ctx, c, l, old)
	}
	err = w.compute(func() error {
		plan := w.planFor(c, l.strides)
		if from, to, ok := plan.Contiguous(); ok && w.result.Items == nil && to-from == l.size {
			stored, err = w.encodeUnlessFill(l, dtype.Buffer{Type: w.v.typ, Bytes: w.result.Bytes[from:to]})
			return err
		}
		chunk := l.scratch()
		defer pool.Put(chunk.Bytes)
		switch {
		case covers(c.part.Selection, chunk.Len()):
		case old == nil:
			chunk.Fill(w.v.fill)
		default:
			if err := l.decodeInto(chunk, old); err != nil {
				return err
			}
		}
		plan.Gather(chunk, w.result)
		stored, err = w.encodeUnlessFill(l, chunk)
		return err
	})
	return stored, err
}

func (w *writing) encodeUnlessFill(l *layout, chunk dtype.Buffer) ([]byte, error) {
	if !w.keepFill && chunk.IsAll(w.v.fill) {
		return nil, nil
	}
	return l.encodeFrom(chunk)
}

// encodeFrom encodes a whole chunk that is laid out by l.strides, into a pooled buffer.
func (l *layout) encodeFrom(chunk dtype.Buffer) ([]byte, error) {
	room := pool.Get(pool.CompressedRoom(l.size))[:0]
	if flat := l.Flat(); flat != nil {
		return flat.Encode(room, chunk.Bytes)
	}
	return l.Encode(room, chunk)
}

// encodeEmpty returns a chunk of fill, for a store that cannot delete conditionally.
func (w *writing) encodeEmpty(l *layout) ([]byte, error) {
	if l.inner != nil {
		return l.Shard().Assemble(nil, make([][]byte, l.Shard().Slots()))
	}
	chunk := l.scratch()
	defer pool.Put(chunk.Bytes)
	chunk.Fill(w.v.fill)
	return l.encodeFrom(chunk)
}

// encodeShard is encode for a shard. Inner chunks outside the part stay as they are encoded.
func (w *writing) encodeShard(ctx context.Context, c *cursor, l *layout, old []byte) ([]byte, error) {
	shard := l.Shard()
	chunks := make([][]byte, shard.Slots())
	if old != nil {
		index, err := shard.IndexOf(old)
		if err != nil {
			return nil, err
		}
		for slot := range chunks {
			chunks[slot] = index.Chunk(old, slot)
		}
	}

	parts := shard.Grid().Split(c.part.Selection)
	fresh := make([][]byte, parts.Len())
	defer func() {
		for _, chunk := range fresh {
			pool.Put(chunk)
		}
	}()
	err := w.workers.Run(ctx, parts.Len(), eachPart(parts, func(ctx context.Context, c *cursor, i int) error {
		slot := shard.Slot(c.part.Coords)
		stored, err := w.encode(ctx, c, l.inner, chunks[slot])
		fresh[i] = compact(stored)
		chunks[slot] = fresh[i]
		return innerError(c.part.Coords, err)
	}))
	if err != nil {
		return nil, err
	}
	return l.assemble(chunks)
}

// compact moves a chunk that compressed well out of its roomy buffer, which the next
// chunk can then reuse while it is still in the processor's cache.
func compact(stored []byte) []byte {
	if stored == nil || len(stored) > cap(stored)/2 {
		return stored
	}
	defer pool.Put(stored)
	return append(pool.Get(len(stored))[:0], stored...)
}

// assemble returns a shard in a pooled buffer, or nil if it has no chunk.
func (l *layout) assemble(chunks [][]byte) ([]byte, error) {
	size := 0
	for _, chunk := range chunks {
		size += len(chunk)
	}
	if size == 0 {
		return nil, nil
	}
	size += l.Shard().IndexSize()
	if err := l.checkHeld(size); err != nil {
		return nil, err
	}
	return l.Shard().Assemble(pool.Get(size)[:0], chunks)
}
