package array

import (
	"context"
	"errors"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/pool"
)

// VerifyObject decodes all of one stored chunk or shard, by its coordinates in
// [Array.Grid], and returns what is wrong with it. The error wraps [gozarr.ErrNotFound]
// if it is not stored. Absent inner chunks are no error.
func (a *Array) VerifyObject(ctx context.Context, coords []int) error {
	v := a.view()
	if !v.grid.Contains(coords) {
		return a.wrap("verify", fmt.Errorf("%w: chunk %v of a grid of %v", gozarr.ErrBounds, coords, v.grid.Counts()))
	}
	l, err := v.layout(v.extents(coords), a.opts.maxChunkBytes)
	if err != nil {
		return a.wrap("verify", err)
	}
	t := &transfer{a: a, v: v, pace: pace{a.opts.budget, a.store.Remote()}}
	key := v.key(coords)
	if l.inner == nil {
		err = t.fetch(ctx, l, key, func(stored []byte) error {
			if stored == nil {
				return gozarr.ErrNotFound
			}
			return t.verify(l, stored)
		})
	} else if _, err = a.store.Stat(ctx, key); err == nil {
		v.indexes.drop(key) // The index is to be checked too.
		slots := make([]int, l.Shard().Slots())
		for i := range slots {
			slots[i] = i
		}
		err = t.fetchInner(ctx, l, key, slots, func(_ context.Context, slot int, stored []byte) error {
			if err := t.verify(l.inner, stored); err != nil {
				return fmt.Errorf("inner chunk in slot %d: %w", slot, err)
			}
			return nil
		})
	} else if errors.Is(err, gozarr.ErrNotFound) {
		err = gozarr.ErrNotFound
	}
	return a.wrap("verify", chunkError(key, err))
}

// verify decodes a chunk, if it is stored, and drops the result.
func (t *transfer) verify(l *layout, stored []byte) error {
	if stored == nil {
		return nil
	}
	if l.inner == nil {
		return t.compute(func() error {
			chunk := l.scratch()
			defer pool.Put(chunk.Bytes)
			return l.decodeInto(chunk, stored)
		})
	}
	index, err := l.Shard().IndexOf(stored)
	for slot := 0; err == nil && slot < l.Shard().Slots(); slot++ {
		err = t.verify(l.inner, index.Chunk(stored, slot))
	}
	return err
}
