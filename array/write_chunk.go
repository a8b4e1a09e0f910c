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
	"github.com/gozarr/gozarr/internal/unsafecast"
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
	defer w.release(stored)
	return w.store.Put(ctx, key, stored)
}

// swap replaces an object, by compare-and-swap, with what encode makes of it, which is then
// released. To encode and from it, nil stands for an object that is not stored.
func (w *writing) swap(ctx context.Context, l *layout, key string, encode func(old []byte) ([]byte, error)) error {
	var stored []byte
	defer func() { w.release(stored) }()
	read := false
	err := w.store.Update(ctx, key, int64(l.maxStored), func(old []byte, exists bool) (change blobstore.Change, err error) {
		read = true
		if w.clearing && !exists {
			return blobstore.Change{Skip: true}, nil
		}
		if old = present(old); !exists {
			old = nil
		}
		w.release(stored)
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

// release recycles what encode returned, unless that is a part of the caller's elements.
func (w *writing) release(stored []byte) {
	if unsafecast.Address(stored)-unsafecast.Address(w.result.Bytes) >= uintptr(len(w.result.Bytes)) {
		pool.Put(stored)
	}
}

// encode returns a chunk with the cursor's part written over old, which is nil for a chunk
// of fill. It returns nil if the chunk need not be stored. The result is to be released.
func (w *writing) encode(ctx context.Context, c *cursor, l *layout, old []byte) (stored []byte, err error) {
	if l.inner != nil {
		return w.encodeShard(ctx, c, l, old)
	}
	err = w.compute(func() error {
		stored, err = w.encodeLeaf(c, l, old)
		return err
	})
	return stored, err
}

func (w *writing) encodeLeaf(c *cursor, l *layout, old []byte) ([]byte, error) {
	var chunk dtype.Buffer
	plan := w.planFor(c, l.strides)
	if from, to, ok := plan.Contiguous(); ok && w.result.Items == nil && to-from == l.size {
		chunk = dtype.Buffer{Type: w.v.typ, Bytes: w.result.Bytes[from:to:to]}
	} else {
		chunk = l.scratch()
		switch {
		case covers(c.part.Selection, chunk.Len()):
		case old == nil:
			chunk.Fill(w.v.fill)
		default:
			if err := l.decodeInto(chunk, old); err != nil {
				w.release(chunk.Bytes)
				return nil, err
			}
		}
		plan.Gather(chunk, w.result)
	}
	wanted := w.keepFill || !chunk.IsAll(w.v.fill)
	if flat := l.Flat(); wanted && flat != nil && flat.Verbatim() {
		return chunk.Bytes, nil
	}
	defer w.release(chunk.Bytes)
	if !wanted {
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
