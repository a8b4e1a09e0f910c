package chunkio

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
)

// Write implements [Stage]. Inner chunks that the task does not touch are copied still encoded.
func (s *Shard) Write(ctx context.Context, old []byte, t *Task) (Encoded, error) {
	return s.rewrite(ctx, old, t, s.Inner.Write)
}

// Overlay is Write for elements that are already encoded, in a shard of their own. The task
// selects a box of them.
func (s *Shard) Overlay(ctx context.Context, old, newer []byte, t *Task) (Encoded, error) {
	index, err := s.indexOfStored(newer)
	if err != nil {
		return Encoded{}, err
	}
	return s.rewrite(ctx, old, t, func(ctx context.Context, old []byte, t *Task) (Encoded, error) {
		chunk := index.Chunk(newer, s.Slot(t.Coords))
		if old == nil || t.Covers(s.Inner.Count) {
			return Encoded{Bytes: chunk, Borrowed: true}, nil
		}
		// The box passes through the corner of a scratch chunk.
		scratch := s.Inner.Scratch()
		t.Elements, t.Strides = scratch, s.Inner.Strides
		for axis, span := range t.Selection {
			t.Selection[axis] = chunkgrid.Strided(span.Index(0, 0), 1, span.Len())
		}
		if err := s.Inner.Read(ctx, Source{data: chunk}, t); err != nil {
			return Encoded{}, err
		}
		encoded, err := s.Inner.Write(ctx, old, t)
		return encoded.Settle(scratch.Bytes), err
	})
}

// indexOfStored is IndexOf, except that an absent shard has no index.
func (s *Shard) indexOfStored(shard []byte) (Index, error) {
	if shard == nil {
		return nil, nil
	}
	return s.IndexOf(shard)
}

type chunkWriter func(ctx context.Context, old []byte, t *Task) (Encoded, error)

func (s *Shard) rewrite(ctx context.Context, old []byte, t *Task, write chunkWriter) (Encoded, error) {
	w := s.NewWriter(s.Grid.Split(t.Selection).Len(), nil)
	if err := w.encode(ctx, old, t, write); err != nil {
		return Encoded{}, err
	}
	return w.Finish(t.required)
}

// A ShardWriter makes a shard in one buffer. Inner chunks are appended as they are encoded,
// so it never holds them a second time.
type ShardWriter struct {
	shard    *Shard
	data     []byte
	index    Index
	expected int // how many more inner chunks are likely to be encoded

	step, stepStart int // of the last call to Encode, and where its inner chunks start in data
}

// NewWriter returns an empty shard, of which about so many inner chunks will be encoded. It
// takes over the memory of spare, a finished writer, unless that is nil.
func (s *Shard) NewWriter(expected int, spare *ShardWriter) *ShardWriter {
	w := &ShardWriter{shard: s, expected: expected}
	if spare != nil {
		w.data, w.index = spare.data[:0], spare.index[:0]
	}
	w.index = slices.Grow(w.index, s.Slots)[:s.Slots]
	for slot := range w.index {
		w.index[slot] = absentEntry
	}
	return w
}

// Encode adds the inner chunks that the task touches. Each call has a higher step than the one
// before, unless it repeats that one, whose inner chunks it then replaces.
func (w *ShardWriter) Encode(ctx context.Context, t *Task, step int) error {
	if step != w.step {
		w.step, w.stepStart = step, len(w.data)
	}
	w.data = w.data[:w.stepStart]
	return w.encode(ctx, nil, t, w.shard.Inner.Write)
}

// Add appends an encoded inner chunk. Nil leaves the slot absent.
func (w *ShardWriter) Add(slot int, chunk []byte) {
	if chunk != nil {
		w.reserveIndex()
		w.index[slot] = [2]uint64{uint64(len(w.data)), uint64(len(chunk))}
		w.data = append(w.data, chunk...)
	}
}

// reserveIndex leaves room for an index that comes first.
func (w *ShardWriter) reserveIndex() {
	if w.shard.IndexFirst && len(w.data) == 0 {
		w.data = append(w.data, make([]byte, w.shard.IndexSize())...)
	}
}

// encode works in batches: the workers encode a few megabytes of inner chunks, which are then
// appended in order. So the same elements always give the same bytes.
func (w *ShardWriter) encode(ctx context.Context, old []byte, t *Task, write chunkWriter) error {
	oldIndex, err := w.shard.indexOfStored(old)
	if err != nil {
		return err
	}
	parts := w.shard.Grid.Split(t.Selection)
	kept := w.untouched(old, oldIndex, parts)

	perWorker := min(8<<20, t.workerShare()) / pool.CompressedRoom(min(w.shard.Inner.Size, shapes.MaxAllocation))
	batch := make([]encodedChunk, min(t.width*max(perWorker, 1), parts.Len()))
	for done := 0; done < parts.Len(); done += len(batch) {
		batch = batch[:min(len(batch), parts.Len()-done)]
		err := t.EachInMemory(ctx, len(batch), func(ctx context.Context, t *Task, i int) error {
			parts.Load(done+i, &t.Part)
			slot := w.shard.Slot(t.Coords)
			encoded, err := write(ctx, oldIndex.Chunk(old, slot), t)
			batch[i] = encodedChunk{slot, encoded}
			return innerError(t.Coords, err)
		})
		if err == nil {
			err = w.makeRoom(batch, kept.bytes)
		}
		if err != nil {
			return err
		}
		for _, chunk := range batch {
			kept.addBefore(w, chunk.slot)
			w.Add(chunk.slot, chunk.Bytes)
			chunk.Release()
		}
	}
	kept.addBefore(w, w.shard.Slots)
	return nil
}

type encodedChunk struct {
	slot int
	Encoded
}

// keptChunks is the inner chunks of an old shard that have yet to be copied to its successor.
type keptChunks struct {
	shard []byte
	index Index
	slots []int32 // ascending
	bytes int
}

func (w *ShardWriter) untouched(old []byte, index Index, parts chunkgrid.Parts) *keptChunks {
	kept := &keptChunks{shard: old, index: index}
	if old == nil {
		return kept
	}
	touched := make([]bool, len(index))
	var part chunkgrid.Part
	for i := range parts.Len() {
		parts.Load(i, &part)
		touched[w.shard.Slot(part.Coords)] = true
	}
	for slot := range index {
		if _, length := index.Range(slot); length > 0 && !touched[slot] {
			kept.slots, kept.bytes = append(kept.slots, int32(slot)), kept.bytes+length
		}
	}
	return kept
}

func (k *keptChunks) addBefore(w *ShardWriter, slot int) {
	for ; len(k.slots) > 0 && int(k.slots[0]) < slot; k.slots = k.slots[1:] {
		chunk := k.index.Chunk(k.shard, int(k.slots[0]))
		w.Add(int(k.slots[0]), chunk)
		k.bytes -= len(chunk)
	}
}

// makeRoom grows the buffer to hold a batch, some old chunks and the index. To seldom grow
// again, it takes the chunks still to come to be a little longer than those of the batch.
func (w *ShardWriter) makeRoom(batch []encodedChunk, oldBytes int) error {
	added := 0
	for _, chunk := range batch {
		added += len(chunk.Bytes)
	}
	w.expected = max(w.expected-len(batch), 0)
	needed := len(w.data) + added + oldBytes + w.shard.IndexSize()
	if needed > w.shard.MaxHeld {
		return tooLongToHold(needed, w.shard.MaxHeld)
	}
	if needed > cap(w.data) && added+oldBytes > 0 {
		rest := shapes.Mul(added/len(batch), w.expected)
		w.data = pool.Grow(w.data, needed, min(shapes.Add(needed+rest/16, rest), w.shard.MaxHeld))
	}
	return nil
}

// Finish adds the index and returns the shard. One with no inner chunk is left out, unless it is required.
func (w *ShardWriter) Finish(required bool) (Encoded, error) {
	if len(w.data) == 0 && !required {
		return Encoded{}, nil
	}
	index, err := w.shard.IndexChain.Encode(w.index.elements())
	if err != nil {
		return Encoded{}, fmt.Errorf("shard index: %w", err)
	}
	defer index.Release()
	if w.shard.IndexFirst {
		w.reserveIndex()
		copy(w.data, index.Bytes)
		return Encoded{Bytes: w.data}, nil
	}
	return Encoded{Bytes: append(w.data, index.Bytes...)}, nil
}
