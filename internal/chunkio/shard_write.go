package chunkio

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
)

// Write implements [Stage]. Inner chunks that the task does not touch are copied still encoded.
func (s *Shard) Write(ctx context.Context, old []byte, t *Task) (Encoded, error) {
	return s.rewrite(ctx, old, t, s.Inner.Write)
}

// MergeInto returns the shard that results from laying w over old, which is nil if it is not stored.
// The task selects the box of elements that w was given. The result may borrow w's memory.
func (w *ShardWriter) MergeInto(ctx context.Context, old []byte, t *Task) (Encoded, error) {
	s := w.shard
	if old == nil {
		shard, err := w.Finish(false)
		return Encoded{Bytes: shard.Bytes, Borrowed: true}, err
	}
	return s.rewrite(ctx, old, t, func(ctx context.Context, old []byte, t *Task) (Encoded, error) {
		chunk := w.index.Chunk(w.data, s.Slot(t.Coords))
		if old == nil || t.Covers(s.Inner.Count) {
			return Encoded{Bytes: chunk, Borrowed: true}, nil
		}
		// The new elements are decoded by themselves, and then written over the old inner chunk.
		box := make([]int, len(t.Selection))
		for axis, span := range t.Selection {
			box[axis], t.Selection[axis] = span.Len(), chunkgrid.Strided(span.Index(0, 0), 1, span.Len())
		}
		t.Elements, t.Strides = dtype.NewBuffer(s.Inner.Type, box), shapes.Strides(box)
		if err := s.Inner.Read(ctx, Source{data: chunk}, t); err != nil {
			return Encoded{}, err
		}
		return s.Inner.Write(ctx, old, t)
	})
}

type chunkWriter func(ctx context.Context, old []byte, t *Task) (Encoded, error)

func (s *Shard) rewrite(ctx context.Context, old []byte, t *Task, write chunkWriter) (Encoded, error) {
	w := s.NewWriter(0, nil)
	if err := w.encode(ctx, old, t, write); err != nil {
		return Encoded{}, err
	}
	return w.Finish(t.storeEvenIfFill)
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
		spare.data, spare.index = nil, nil // Or a second taker would share them.
	}
	w.data, w.stepStart = append(w.data, make([]byte, s.dataStart())...), s.dataStart()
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
		w.index[slot] = [2]uint64{uint64(len(w.data)), uint64(len(chunk))}
		w.data = append(w.data, chunk...)
	}
}

// A job is an inner chunk of a new shard. It is encoded from a part of the selection, or else
// copied from the old shard.
type job struct{ slot, part int32 }

const copied = math.MaxInt32 // in place of a part

// MaxBatch is the most inner chunks that one worker encodes before they are appended. Each has a
// buffer of at least a kilobyte until then.
const MaxBatch = 128

// encode works in batches: the workers encode a few megabytes of inner chunks, which are then
// appended in slot order. So the same elements always give the same bytes.
func (w *ShardWriter) encode(ctx context.Context, old []byte, t *Task, write chunkWriter) (err error) {
	var oldIndex Index
	if old != nil {
		if oldIndex, err = w.shard.IndexOf(old); err != nil {
			return err
		}
	}
	parts := w.shard.Grid.Split(t.Selection)
	jobs, inside := w.jobs(t, parts, oldIndex), t.Inside
	w.expected = max(w.expected, len(jobs))

	perWorker := min(8<<20, t.workerShare()) / max(w.shard.Inner.Size, 1)
	encoded := make([]Encoded, min(t.parallelism*min(max(perWorker, 1), MaxBatch), len(jobs)))
	for batch := range slices.Chunk(jobs, max(len(encoded), 1)) {
		err := t.EachInMemory(ctx, len(batch), func(ctx context.Context, t *Task, i int) (err error) {
			encoded[i] = Encoded{Bytes: oldIndex.Chunk(old, int(batch[i].slot)), Borrowed: true}
			if batch[i].part != copied {
				parts.Load(int(batch[i].part), &t.Part)
				t.Inside = w.shard.innerInside(inside, t.Coords)
				encoded[i], err = write(ctx, encoded[i].Bytes, t)
			}
			return innerError(t.Coords, err)
		})
		if err == nil {
			err = w.makeRoom(encoded[:len(batch)])
		}
		if err != nil {
			return err
		}
		for i, job := range batch {
			w.Add(int(job.slot), encoded[i].Bytes)
			encoded[i].Release()
		}
	}
	return nil
}

// innerInside returns an inner chunk's share of its shard's [Task.Inside].
func (s *Shard) innerInside(inside, coords []int) []int {
	inside = slices.Clone(inside)
	for axis, length := range inside {
		inside[axis] = min(length-coords[axis]*s.Inner.Shape[axis], s.Inner.Shape[axis])
	}
	return inside
}

// jobs lists, in slot order, the inner chunks that a task touches and the others of an old shard.
func (w *ShardWriter) jobs(t *Task, parts chunkgrid.Parts, old Index) []job {
	jobs := make([]job, 0, parts.Len())
	w.shard.eachSlot(t, parts, func(slot, part int32) { jobs = append(jobs, job{slot, part}) })
	for slot, entry := range old {
		if entry != absentEntry {
			jobs = append(jobs, job{int32(slot), copied})
		}
	}
	// Of two jobs for one slot, the copy sorts last and is dropped.
	slices.SortFunc(jobs, func(a, b job) int { return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.part, b.part)) })
	return slices.CompactFunc(jobs, func(a, b job) bool { return a.slot == b.slot })
}

// makeRoom grows the buffer to hold a batch, the index and a nonce. To seldom grow
// again, it takes the chunks still to come to be a little longer than those of the batch.
func (w *ShardWriter) makeRoom(batch []Encoded) error {
	added := 0
	for _, chunk := range batch {
		added += len(chunk.Bytes)
	}
	w.expected = max(w.expected-len(batch), 0)
	needed := len(w.data) + added + w.shard.IndexSize()
	if needed > w.shard.MaxInMemory {
		return tooLongToHold(needed, w.shard.MaxInMemory)
	}
	if needed += nonceSize; needed > cap(w.data) && added > 0 {
		rest := shapes.Mul(added/len(batch), w.expected)
		w.data = pool.Grow(w.data, needed, min(shapes.Add(needed+rest/16, rest), w.shard.MaxInMemory))
	}
	return nil
}

// Finish adds the index and returns the shard. One with no inner chunk is left out, unless it is required.
func (w *ShardWriter) Finish(required bool) (Encoded, error) {
	if len(w.data) == w.shard.dataStart() && !required {
		return Encoded{}, nil
	}
	before := w.data
	if w.shard.IndexFirst {
		before = w.data[:0:w.shard.IndexSize()] // The index overwrites the room that was left for it.
	}
	shard, err := w.shard.IndexChain.Append(before, w.index.elements())
	if err != nil {
		return Encoded{}, fmt.Errorf("shard index: %w", err)
	}
	if w.shard.IndexFirst {
		shard = w.data
	}
	return Encoded{Bytes: shard}, nil
}
