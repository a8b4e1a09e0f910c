package array

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
)

// shard reads the cursor's part of a stored shard.
func (r *reading) shard(ctx context.Context, c *cursor, l *layout, key string) error {
	parts := l.Shard().Grid().Split(c.part.Selection)
	slots := make([]int, parts.Len())
	inner := cursors.Get().(*cursor)
	for i := range slots {
		parts.Load(i, &inner.part)
		slots[i] = l.Shard().Slot(inner.part.Coords)
	}
	cursors.Put(inner)
	f := innerFetch{transfer: &r.transfer, l: l, key: key, slots: slots, use: func(ctx context.Context, i int, stored []byte) error {
		inner := cursors.Get().(*cursor)
		defer cursors.Put(inner)
		parts.Load(i, &inner.part)
		return innerError(inner.part.Coords, r.decode(ctx, inner, l.inner, stored))
	}}
	if flat := l.inner.Flat(); flat != nil && flat.Uncompressed() {
		f.cut = func(pieces []piece, whole piece) []piece { return r.cutInner(pieces, whole, parts, l.inner) }
	}
	return f.read(ctx)
}

// decodeShard reads the cursor's part of a shard that is in memory.
func (r *reading) decodeShard(ctx context.Context, c *cursor, l *layout, stored []byte) error {
	index, err := l.Shard().IndexOf(stored)
	if err != nil {
		return err
	}
	parts := l.Shard().Grid().Split(c.part.Selection)
	return r.workers.Run(ctx, parts.Len(), eachPart(parts, func(ctx context.Context, c *cursor, _ int) error {
		return innerError(c.part.Coords, r.decode(ctx, c, l.inner, index.Chunk(stored, l.Shard().Slot(c.part.Coords))))
	}))
}

// An innerFetch reads some inner chunks from one version of a shard.
type innerFetch struct {
	*transfer
	l     *layout
	key   string
	slots []int
	// use gets the stored form of slots[i], or nil if it is absent. It is called
	// concurrently, and again for every slot if the shard is replaced meanwhile.
	use func(ctx context.Context, i int, stored []byte) error
	// cut, if set, appends the pieces that are to be read of a stored inner chunk.
	cut func(pieces []piece, whole piece) []piece
}

func (t *transfer) fetchInner(ctx context.Context, l *layout, key string, slots []int, use func(context.Context, int, []byte) error) error {
	return innerFetch{transfer: t, l: l, key: key, slots: slots, use: use}.read(ctx)
}

func (f innerFetch) read(ctx context.Context) error {
	cached := f.v.indexes.get(f.key, f.l.shape)
	if cached != nil && cached.digest != nil && !cached.digest.suits(f.slots) {
		cached = nil
	}
	// One request in place of two, where most of a small shard is wanted. A large one
	// comes sooner in parallel ranges, whose true sizes the budget can count.
	if f.a.store.Remote() && cached == nil && 2*len(f.slots) > f.l.Shard().Slots() && f.l.size <= remoteRanges.Max {
		// A shard that is too long may only have much unused space; ranges tell that from damage.
		if err := f.whole(ctx); !errors.Is(err, gozarr.ErrCorrupt) && !errors.Is(err, gozarr.ErrTooLarge) {
			return err
		}
	}
	for range maxRereads {
		again, err := f.byRange(ctx, cached)
		if !again {
			return err
		}
		f.v.indexes.drop(f.key)
		cached = nil
	}
	return f.whole(ctx)
}

func (f innerFetch) whole(ctx context.Context) error {
	return f.fetch(ctx, f.l, f.key, func(stored []byte) error {
		if stored == nil {
			return f.each(ctx, len(f.slots), func(ctx context.Context, i int) error { return f.use(ctx, i, nil) })
		}
		index, err := f.l.Shard().IndexOf(stored)
		if err != nil {
			return err
		}
		return f.each(ctx, len(f.slots), func(ctx context.Context, i int) error {
			return f.use(ctx, i, index.Chunk(stored, f.slots[i]))
		})
	})
}

// each computes n items, borrowing workers if there is enough to do.
func (f innerFetch) each(ctx context.Context, n int, work func(context.Context, int) error) error {
	if n == 1 {
		return work(ctx, 0)
	}
	return f.workers.Run(ctx, n, func(ctx context.Context, items iter.Seq[int]) error {
		for i := range items {
			if err := work(ctx, i); err != nil {
				return err
			}
		}
		return nil
	})
}

// byRange reports again if the shard turned out not to be the one that was indexed.
func (f innerFetch) byRange(ctx context.Context, cached *shardIndex) (again bool, err error) {
	var known blobstore.Info
	if cached != nil {
		known = cached.info
	}
	index := cached
	object, err := f.a.store.Snapshot(ctx, f.key, known)
	if err == nil {
		defer object.Close()
		if index == nil {
			err = f.holding(ctx, 2*f.l.Shard().IndexSize(), func() (err error) {
				index, err = f.readIndex(ctx, object)
				return err
			})
		}
	}
	if errors.Is(err, gozarr.ErrNotFound) {
		f.v.indexes.drop(f.key)
		return false, f.each(ctx, len(f.slots), func(ctx context.Context, i int) error { return f.use(ctx, i, nil) })
	} else if err != nil {
		return errors.Is(err, gozarr.ErrConflict), err
	}

	var pieces []piece
	var absent []int
	var sound bool
	if index.digest == nil {
		pieces, absent = f.locate(index.locate)
	} else if pieces, absent, sound = f.locateByDigest(ctx, object, index.digest); !sound {
		return true, nil
	}
	err = f.readPieces(ctx, object, pieces)
	if err == nil && len(pieces) == 0 {
		// No response has yet shown that a cached index's "absent" still holds.
		_, err = object.Info(ctx)
		err = storeFailure(err)
	}
	if failure := (*storeError)(nil); errors.As(err, &failure) {
		// A range of a shorter successor can fail before its version is seen.
		changed := errors.Is(err, gozarr.ErrConflict) || errors.Is(err, gozarr.ErrNotFound) || errors.Is(err, gozarr.ErrCorrupt)
		return changed, failure.error
	} else if err != nil {
		return false, err
	}
	return false, f.each(ctx, len(absent), func(ctx context.Context, i int) error { return f.use(ctx, absent[i], nil) })
}

// A storeError came from the store, and not from decoding what it returned.
type storeError struct{ error }

func (e *storeError) Unwrap() error { return e.error }

func storeFailure(err error) error {
	if err == nil {
		return nil
	}
	return &storeError{err}
}

func (f innerFetch) readIndex(ctx context.Context, object *blobstore.Snapshot) (*shardIndex, error) {
	shard := f.l.Shard()
	encoded := pool.Get(shard.IndexSize())
	defer pool.Put(encoded)
	if err := object.ReadAt(ctx, encoded, int64(shard.IndexOffset())); err != nil {
		return nil, err
	}
	info, err := object.Info(ctx)
	if err != nil {
		return nil, err
	}
	decoded, err := shard.DecodeIndex(encoded, int(info.Size))
	if err != nil {
		return nil, err
	}
	index := &shardIndex{info: info, shape: f.l.shape, entries: decoded}
	if f.a.store.LocalFolder() && shard.PlainIndex() && (info.Version == "" || f.v.indexes.crowdedBy(shard.Slots())) {
		digest := digestOf(encoded, shard.Slots(), info.Size)
		f.v.indexes.put(f.key, &shardIndex{shape: f.l.shape, digest: digest}, shard.Slots())
	} else if info.Version != "" {
		f.v.indexes.put(f.key, index, shard.Slots())
	}
	return index, nil
}

// A piece is the stored range of slots[i], or a part of it with a use of its own.
type piece struct {
	i, offset, length int
	use               func(stored []byte) error
}

// locate returns the stored pieces by ascending offset, and the numbers of the absent ones.
func (f innerFetch) locate(rangeOf func(slot int) (offset, length int, present bool)) (pieces []piece, absent []int) {
	pieces = make([]piece, 0, len(f.slots))
	for i, slot := range f.slots {
		offset, length, ok := rangeOf(slot)
		switch whole := (piece{i: i, offset: offset, length: length}); {
		case !ok:
			absent = append(absent, i)
		case f.cut != nil:
			pieces = f.cut(pieces, whole)
		default:
			pieces = append(pieces, whole)
		}
	}
	slices.SortFunc(pieces, func(a, b piece) int { return a.offset - b.offset })
	return pieces, absent
}

// A run is neighbouring pieces that are fetched with one request.
type run struct {
	pieces   []piece
	from, to int
}

func (f innerFetch) merge(pieces []piece) []run {
	merging := f.merging()
	runs := make([]run, 0, min(len(pieces), 1024)) // Many pieces tend to be neighbours, which make few runs.
	for i, p := range pieces {
		end := p.offset + p.length
		if n := len(runs); n > 0 && p.offset-runs[n-1].to <= merging.Gap && end-runs[n-1].from <= merging.Max {
			last := &runs[n-1]
			last.pieces, last.to = last.pieces[:len(last.pieces)+1], max(last.to, end)
		} else {
			runs = append(runs, run{pieces[i : i+1], p.offset, end})
		}
	}
	return runs
}

func (f innerFetch) readPieces(ctx context.Context, object *blobstore.Snapshot, pieces []piece) error {
	runs := f.merge(pieces)
	return f.transfers().Run(ctx, len(runs), func(ctx context.Context, items iter.Seq[int]) error {
		for i := range items {
			if err := f.readRun(ctx, object, runs[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// runBuffer returns n pooled bytes. Where only a core's worth of runs is in flight they take
// one size, or the pool would come to hold a buffer for every length that they have had.
func (f innerFetch) runBuffer(n int) []byte {
	if f.waits {
		return pool.Get(n)
	}
	return pool.Get(max(n, localRanges.Max))[:n]
}

func (f innerFetch) readRun(ctx context.Context, object *blobstore.Snapshot, r run) error {
	if err := f.l.checkHeld(r.to - r.from); err != nil {
		return err
	}
	scratch := f.l.inner.size
	if !slices.ContainsFunc(r.pieces, func(p piece) bool { return p.use == nil }) {
		scratch = r.to - r.from // A cut chunk is never in memory whole.
	}
	return f.holding(ctx, shapes.Add(r.to-r.from, scratch), func() error {
		stored := f.runBuffer(r.to - r.from)
		defer pool.Put(stored)
		if err := object.ReadAt(ctx, stored, int64(r.from)); err != nil {
			return storeFailure(err)
		}
		// Fill the result in its own order, whatever order the writer chose.
		slices.SortFunc(r.pieces, func(a, b piece) int { return a.i - b.i })
		return f.each(ctx, len(r.pieces), func(ctx context.Context, i int) error {
			p := r.pieces[i]
			own := stored[p.offset-r.from:][:p.length:p.length]
			if p.use != nil {
				return p.use(own)
			}
			return f.use(ctx, p.i, own)
		})
	})
}
