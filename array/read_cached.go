package array

import (
	"context"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
)

// cacheable reports whether an object is read through the cache. A nested shard is kept
// decoded whole, which no limit on chunks bounds, so one that cannot be kept is read in parts.
func (r *reading) cacheable(l *layout) bool {
	cache := r.a.opts.cache
	if cache == nil || l.inner == nil || l.inner.inner == nil {
		return cache != nil
	}
	return l.inner.size <= min(cache.maxBytes, l.Decoded().MaxBytes)
}

// cached reads the cursor's part of a stored object through the cache.
func (r *reading) cached(ctx context.Context, c *cursor, l *layout, key string) error {
	if l.inner == nil {
		return r.throughCache(ctx, l, key, []int{0}, func(int) *cursor { return c })
	}
	parts := l.Shard().Grid().Split(c.part.Selection)
	inner := new(cursor)
	at := func(i int) *cursor {
		parts.Load(i, &inner.part)
		return inner
	}
	slots := make([]int, parts.Len())
	for i := range slots {
		slots[i] = l.Shard().Slot(at(i).part.Coords)
	}
	return r.throughCache(ctx, l, key, slots, at)
}

func (r *reading) throughCache(ctx context.Context, l *layout, key string, slots []int, at func(i int) *cursor) error {
	unit := l
	if l.inner != nil {
		unit = l.inner
	}
	// A batch pins its chunks whatever the cache's size, so it is a share of the budget.
	batch := max(r.limits.Bytes/8/max(unit.size, 1), 1)
	for done := 0; done < len(slots); {
		entries, err := r.loadBatch(ctx, l, unit, key, slots[done:min(done+batch, len(slots))])
		if err != nil {
			return err
		}
		for _, entry := range entries {
			select {
			case <-entry.ready:
			case <-ctx.Done():
				return ctx.Err()
			}
			if entry.failed {
				break // Another reader's failure may be its own, such as a cancelled context.
			}
			if entry.chunk.Type != r.v.typ {
				if err := r.absent(at(done), unit); err != nil {
					return err
				}
			} else {
				r.planFor(at(done), unit.strides).Scatter(r.result, entry.chunk)
			}
			done++
		}
	}
	return nil
}

// loadBatch returns the entries of some slots, having loaded those that nobody else was loading.
func (r *reading) loadBatch(ctx context.Context, l, unit *layout, key string, slots []int) (entries []*cachedChunk, err error) {
	cache := r.a.opts.cache
	var mine []*cachedChunk
	var missing []int
	for _, slot := range slots {
		entry, isNew := cache.claim(objectID{r.a.store, r.a.path, key}, slot, r.v.signature, l.shape)
		if entries = append(entries, entry); isNew {
			mine, missing = append(mine, entry), append(missing, slot)
		}
	}
	decode := func(_ context.Context, i int, stored []byte) error {
		if mine[i].chunk = (dtype.Buffer{}); stored == nil {
			return nil
		}
		if mine[i].chunk.Type = r.v.typ; r.v.typ.Variable() {
			mine[i].chunk = unit.scratch()
		} else {
			mine[i].chunk.Bytes = pool.Fresh(unit.size)
		}
		return r.compute(func() error { return unit.decodeInto(mine[i].chunk, stored) })
	}
	switch {
	case len(mine) == 0:
	case l.inner == nil:
		err = r.fetch(ctx, l, key, func(stored []byte) error { return decode(ctx, 0, stored) })
	default:
		err = r.fetchInner(ctx, l, key, missing, decode)
	}
	for _, entry := range mine {
		cache.finish(entry, err != nil)
	}
	return entries, err
}
