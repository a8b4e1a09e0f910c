package array

import (
	"context"

	"github.com/gozarr/gozarr/internal/pool"
)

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
			w.release(chunk)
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
