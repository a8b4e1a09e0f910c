package array

import (
	"context"
	"errors"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/sysmem"
)

// swap replaces an object by compare-and-swap.
func (w *writing) swap(ctx context.Context, o storedObject, t *chunkio.Task, encode encoder) error {
	var encoded chunkio.Encoded
	defer func() { encoded.Release() }()
	read := false
	change := func(old []byte, exists bool) (change blobstore.Change, err error) {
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
		if encoded, err = w.encodeOrRepair(ctx, o, t, old, encode); err != nil {
			return change, err
		}
		if encoded.Bytes == nil && exists {
			// A store that will not delete conditionally stores a chunk of fill instead.
			if encoded, err = o.chain.EncodeFill(); err != nil {
				return change, err
			}
			change.Delete = true
		}
		// A new object has no earlier version to repeat, unless one was deleted with a request still in doubt.
		mayRepeat := w.batch.RepeatsVersions() && (exists || w.batch.Unanswered(o.key))
		if encoded.Bytes != nil && o.chain.AddNonce != nil && (mayRepeat || w.a.opts.guard != nil) {
			encoded, err = o.chain.AddNonce(encoded)
			change.NeverRepeats = true
		}
		if err == nil && w.a.opts.guard != nil {
			err = w.a.opts.guard(ctx)
		}
		// Deleting an absent object costs no request, and tells a transaction that the chunk was written.
		change.Data, change.Delete = encoded.Bytes, change.Delete || encoded.Bytes == nil
		return change, err
	}
	content := o.v.objects.ForContent(ctx)
	err := w.batch.Update(content, o.key, int64(o.chain.MaxInMemory), change)
	if !read && errors.Is(err, gozarr.ErrTooLarge) && w.coversFreshShape(ctx, t) {
		// Its content is of no use, but only its version can tell that nobody has mended it meanwhile.
		err = w.batch.Update(content, o.key, int64(sysmem.Limit()/2), change)
	}
	if !read {
		return o.chain.ExplainTooLong(err)
	}
	return err
}

// encodeOrRepair is encode, which may discard a damaged chunk at the array's edge if the write
// has new values for all its elements inside the array.
//
// The shape is read after the object was. An appender grows the shape before it writes, so the
// version that is replaced holds no element outside that shape.
func (w *writing) encodeOrRepair(ctx context.Context, o storedObject, t *chunkio.Task, old []byte, encode encoder) (chunkio.Encoded, error) {
	encoded, err := encode(old)
	if old == nil || !chunkio.Undecodable(err) {
		return encoded, err
	}
	defer func() { t.Inside = nil }()
	if t.Inside = w.freshInside(ctx, t.Coords); t.Inside == nil {
		return chunkio.Encoded{}, err
	}
	// The chain keeps what it still can. A row writer's merge bypasses it for the outermost shard.
	if encoded, err = encode(old); t.Repairs(err) {
		return encode(nil)
	}
	return encoded, err
}

func (w *writing) coversFreshShape(ctx context.Context, t *chunkio.Task) bool {
	inside := w.freshInside(ctx, t.Coords)
	return inside != nil && t.Covers(shapes.Count(inside))
}

// freshInside returns the shape of the part of an object that lies inside the array, as the handle
// or the stored metadata has it. It is nil if the object is not at the edge, or if that cannot be told.
func (w *writing) freshInside(ctx context.Context, coords []int) []int {
	inside, whole := make([]int, len(coords)), make([]int, len(coords))
	growTo := func(shape []int) (atEdge bool) {
		for axis, coord := range coords {
			start, length := w.v.grid.Extent(axis, coord)
			inside[axis], whole[axis] = max(inside[axis], min(shape[axis]-start, length)), length
		}
		return !slices.Equal(inside, whole)
	}
	if w.clearing || !growTo(w.v.shape) {
		return nil
	}
	n, err := node.Load(ctx, w.a.store, w.a.path)
	if err != nil || n.Array == nil {
		return nil
	}
	fresh, err := newView(w.a.store, w.a.path, n.Array, w.v)
	if err != nil || fresh.signature != w.v.signature || !fresh.grid.Contains(coords) || !growTo(fresh.shape) {
		return nil
	}
	for axis, coord := range coords { // The signature leaves out a rectilinear grid's edges, since they can grow.
		start, length := fresh.grid.Extent(axis, coord)
		if ownStart, _ := w.v.grid.Extent(axis, coord); start != ownStart || length != whole[axis] {
			return nil
		}
	}
	return inside
}
