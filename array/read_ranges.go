package array

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/strided"
)

// How ranges of a stored object are merged. On local disk a request costs as much as
// copying a few pages, and what is read should stay in the second-level cache. On a
// remote store it costs as much as transferring a few hundred KiB.
var (
	localRanges  = strided.Windowing{Max: 128 << 10, Gap: 4 << 10, Direct: 32 << 10}
	remoteRanges = strided.Windowing{Max: 8 << 20, Gap: 256 << 10, Direct: 8 << 20}
)

// maxRereads is how often a ranged read starts over because its object was replaced,
// before it takes the object in one request, which cannot be raced.
const maxRereads = 3

func (t *transfer) merging() strided.Windowing {
	if t.a.store.Remote() {
		return remoteRanges
	}
	return localRanges
}

// worthRanges reports whether the cursor's part is best read by range, as only an
// uncompressed chunk can be.
func (r *reading) worthRanges(c *cursor, l *layout) bool {
	if flat := l.Flat(); flat == nil || !flat.Uncompressed() {
		return false
	}
	if !r.waits {
		return l.size > 8*localRanges.Gap && !r.transposesWhole(r.planFor(c, l.strides), l.size)
	}
	return r.wantsLittle(c, l)
}

// wantsLittle reports whether reading all of an uncompressed chunk would waste much.
func (r *reading) wantsLittle(c *cursor, l *layout) bool {
	wanted := r.v.typ.Size()
	for i := range c.part.Selection {
		wanted *= c.part.Selection[i].Len()
	}
	return l.size > r.merging().Gap && wanted < l.size/2
}

// cutInner appends the ranges of an uncompressed inner chunk that hold its part. A chunk
// of the wrong length stays whole, for decoding to refuse.
func (r *reading) cutInner(pieces []piece, whole piece, parts chunkgrid.Parts, l *layout) []piece {
	c := cursors.Get().(*cursor)
	defer cursors.Put(c)
	parts.Load(whole.i, &c.part)
	if whole.length != l.size || !r.wantsLittle(c, l) {
		return append(pieces, whole)
	}
	// The pieces of a whole shard are listed at once, so a chunk must not make many.
	const mostGaps = 64
	windows := r.merging()
	windows.Gap = max(windows.Gap, l.size/mostGaps)
	_ = r.planFor(c, l.strides).Windows(windows, func(offset, length int, part *strided.Plan) error {
		window := part.Clone()
		use := func(stored []byte) error {
			return r.window(&window, length, func(p []byte) error {
				l.Flat().Normalize(p[:copy(p, stored)])
				return nil
			})
		}
		pieces = append(pieces, piece{i: whole.i, offset: whole.offset + offset, length: length, use: use})
		return nil
	})
	return pieces
}

func (r *reading) ranges(ctx context.Context, c *cursor, l *layout, key string) error {
	for range maxRereads {
		err := r.rangesOnce(ctx, r.planFor(c, l.strides), l, key)
		if errors.Is(err, gozarr.ErrNotFound) {
			if _, doubtful := r.v.alternative(key); doubtful {
				break
			}
			return r.absent(c, l)
		}
		if !errors.Is(err, gozarr.ErrConflict) {
			return err
		}
	}
	return r.whole(ctx, c, l, key)
}

func (r *reading) rangesOnce(ctx context.Context, plan *strided.Plan, l *layout, key string) error {
	object, err := r.a.store.Snapshot(ctx, key, blobstore.Info{})
	if err != nil {
		return err
	}
	defer object.Close()
	read := func(ctx context.Context, offset, length int, window *strided.Plan) error {
		return r.window(window, length, func(p []byte) error {
			err := object.ReadAt(ctx, p, int64(offset))
			if err == nil {
				l.Flat().Normalize(p)
			}
			return err
		})
	}
	if r.waits {
		err = r.windowsAtOnce(ctx, plan, read)
	} else {
		err = plan.Windows(localRanges, func(offset, length int, window *strided.Plan) error {
			return read(ctx, offset, length, window)
		})
	}
	if err != nil {
		return err
	}
	info, err := object.Info(ctx)
	if err == nil && info.Size != int64(l.size) {
		err = fmt.Errorf("%w: the chunk has %d bytes, want %d", gozarr.ErrCorrupt, info.Size, l.size)
	}
	return err
}

// windowsAtOnce reads the windows of a remote object concurrently.
func (r *reading) windowsAtOnce(ctx context.Context, plan *strided.Plan, read func(context.Context, int, int, *strided.Plan) error) error {
	type window struct {
		offset, length int
		plan           strided.Plan
	}
	var windows []window
	_ = plan.Windows(remoteRanges, func(offset, length int, part *strided.Plan) error {
		windows = append(windows, window{offset, length, part.Clone()})
		return nil
	})
	return r.requests.Run(ctx, len(windows), func(ctx context.Context, items iter.Seq[int]) error {
		for i := range items {
			w := &windows[i]
			if err := r.holding(ctx, w.length, func() error { return read(ctx, w.offset, w.length, &w.plan) }); err != nil {
				return err
			}
		}
		return nil
	})
}
