package chunkio

import (
	"cmp"
	"context"
	"slices"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
)

// An InnerChunk is an inner chunk that a read needs.
type InnerChunk struct {
	// Offset and Length say where it lies in the shard. Length is zero if it is absent.
	Offset, Length int
	// Slot is its place in the index.
	Slot int32

	part int32 // its number among the parts of the selection
}

// prefersRanges is false if the shard is better asked for whole, which saves the request for its index.
func (s *Shard) prefersRanges(cost Cost, t *Task) bool {
	size, wanted := shapes.Mul(s.Slots, s.Inner.Size), s.Grid.Split(t.Selection).Len()
	small, allWanted := cost.Ranges().Max, cost.Waits && t.AllInside
	if size <= small {
		return !allWanted && 2*wanted <= s.Slots
	}
	// Ranges are decoded while others arrive, and the budget counts their true sizes. That is worth
	// more than a round trip for a very large shard, and for one that would have to wait for memory.
	if !cost.Waits || size > 8*small || s.Inner.Type.Variable() || !t.hasRoom(size) {
		return true
	}
	// An inner chunk that can itself be read in parts may be touched and yet hardly wanted.
	_, divisible := s.Inner.Stage.(rangeReader)
	return !allWanted && (divisible || 8*wanted < 7*s.Slots)
}

// A shardRead is the read of one task from a shard.
type shardRead struct {
	*Shard
	parts chunkgrid.Parts // of the selection, one for each inner chunk
}

// Read implements [Stage]. It finds the task's inner chunks in the index, fetches neighbours
// together, and has the inner chain read each chunk.
func (s *Shard) Read(ctx context.Context, src Source, t *Task) error {
	r := &shardRead{s, s.Grid.Split(t.Selection)}
	chunks := make([]InnerChunk, r.parts.Len())
	s.eachSlot(t, r.parts, func(slot, part int32) { chunks[part] = InnerChunk{Slot: slot, part: part} })
	if err := s.locate(ctx, src, t, chunks); err != nil {
		return err
	}
	if src.inMemory() {
		return r.readInnerChunks(ctx, src, 0, t, chunks)
	}
	ranges, absent := r.merge(chunks, src.cost(), t)
	err := t.EachRequest(ctx, len(ranges), func(ctx context.Context, t *Task, i int) error { return r.readRange(ctx, src, t, ranges[i]) })
	if err != nil {
		return err
	}
	// These come last, because by now a response has shown that the index is not out of date.
	return r.readInnerChunks(ctx, Source{}, 0, t, absent)
}

// locate sets where each of the chunks lies, by an index that was kept or else by the stored one.
func (s *Shard) locate(ctx context.Context, src Source, t *Task, chunks []InnerChunk) error {
	if src.inMemory() {
		index, err := s.IndexOf(src.data)
		index.Locate(chunks)
		return err
	}
	if !src.isSection() {
		if recalled, err := src.object.RecallIndex(ctx, chunks); recalled || err != nil {
			return err
		}
	}
	return t.holdBytes(ctx, 2*s.IndexSize(), func() error {
		encoded := pool.Get(s.IndexSize())
		defer pool.Put(encoded)
		if err := src.readAt(ctx, encoded, s.IndexOffset()); err != nil {
			return err
		}
		size, err := src.size(ctx)
		if err != nil {
			return err
		}
		index, err := s.DecodeIndex(encoded, size)
		if err == nil && !src.isSection() {
			src.object.KeepIndex(ctx, index, encoded)
		}
		index.Locate(chunks)
		return err
	})
}

// A byteRange is neighbouring inner chunks that are fetched with one request.
type byteRange struct {
	from, to int
	chunks   []InnerChunk
	// alone marks one large inner chunk, which makes its own requests.
	alone bool
}

// merge groups the stored chunks into byte ranges.
func (r *shardRead) merge(chunks []InnerChunk, cost Cost, t *Task) (ranges []byteRange, absent []InnerChunk) {
	inner := t.fork()
	defer inner.release()
	limits := cost.Ranges()
	slices.SortFunc(chunks, func(a, b InnerChunk) int { return cmp.Or(a.Offset-b.Offset, a.Length-b.Length) })
	for i, c := range chunks {
		if c.Length == 0 {
			absent = chunks[:i+1] // Absent chunks sort first.
			continue
		}
		next := byteRange{from: c.Offset, to: c.Offset + c.Length, chunks: chunks[i : i+1]}
		if c.Length > limits.Gap {
			r.parts.Load(int(c.part), &inner.Part)
			next.alone = c.Length > limits.Max || r.Inner.PrefersRanges(cost, inner)
		}
		if n := len(ranges); n > 0 {
			last := &ranges[n-1]
			if !last.alone && !next.alone && next.from-last.to <= limits.Gap && next.to-last.from <= limits.Max {
				last.to, last.chunks = max(last.to, next.to), last.chunks[:len(last.chunks)+1]
				continue
			}
		}
		ranges = append(ranges, next)
	}
	return ranges, absent
}

// readRange fetches a byte range, and reads the inner chunks in it.
func (r *shardRead) readRange(ctx context.Context, shard Source, t *Task, span byteRange) error {
	src := shard.section(span.from, span.to-span.from)
	if span.alone {
		return r.readInnerChunk(ctx, src, t, span.chunks[0])
	}
	return t.hold(ctx, src.length, r.Inner.Innermost().decodingBytes(), len(span.chunks), func() error {
		data, err := src.get(ctx, src.length)
		if err != nil {
			return err
		}
		defer pool.Put(data)
		// The result is filled in its own order, whatever order the writer chose.
		slices.SortFunc(span.chunks, func(a, b InnerChunk) int { return int(a.part - b.part) })
		return r.readInnerChunks(ctx, Memory(data), span.from, t, span.chunks)
	})
}

// readInnerChunks reads chunks that are absent or lie in src, which has the shard's bytes from start on.
func (r *shardRead) readInnerChunks(ctx context.Context, src Source, start int, t *Task, chunks []InnerChunk) error {
	return t.EachInMemory(ctx, len(chunks), func(ctx context.Context, t *Task, i int) error {
		return r.readInnerChunk(ctx, src.section(chunks[i].Offset-start, chunks[i].Length), t, chunks[i])
	})
}

func (r *shardRead) readInnerChunk(ctx context.Context, src Source, t *Task, c InnerChunk) error {
	r.parts.Load(int(c.part), &t.Part)
	return innerError(t.Coords, r.Inner.Read(ctx, src, t))
}
