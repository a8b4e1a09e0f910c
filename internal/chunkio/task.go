package chunkio

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/strided"
)

// A Transfer is what all the chunks of one read or write have in common.
type Transfer struct {
	// Elements is the destination of a read, or the values of a write.
	Elements dtype.Buffer
	// Strides has the distance in Elements between neighbours of each span of the selection.
	Strides []int
	// Missing, if set, is called when a selected element lies in a chunk that is not stored.
	// Unless it returns an error, the element reads as the fill value.
	Missing func() error
	// Visit, if set, takes the place of reading into Elements. It is given each innermost chunk
	// that the selection touches, and each shard that is not stored, from several goroutines.
	Visit func(ctx context.Context, c *Chain, src Source, t *Task) error
	// KeepFill stores chunks that hold nothing but the fill value.
	KeepFill bool

	// storeEvenIfFill is KeepFill for this chunk alone, and not for the chunks inside it.
	storeEvenIfFill bool
	// needed, if set, has a byte for each of Elements, which is zero if no caller will see it.
	needed []byte
}

// A Task is the share of a read or write that falls in one chunk. It belongs to one goroutine.
type Task struct {
	Transfer
	Scheduler
	chunkgrid.Part
	// Room, if not nil, is empty space of the caller's that the outermost bytes codec may encode into.
	Room []byte
	// AllInside is set if a read selects every element of a stored object that lies inside its array.
	AllInside bool
	// Inside, if not nil, is the shape of the chunk's part inside its array. A write that covers
	// that part may discard an old chunk that does not decode.
	Inside []int

	plan strided.Plan
}

var tasks = sync.Pool{New: func() any { return new(Task) }}

// fork returns a task of the same transfer, with no part yet.
func (t *Task) fork() *Task {
	child := tasks.Get().(*Task)
	child.Transfer, child.Scheduler = t.Transfer, t.Scheduler
	return child
}

func (t *Task) release() {
	t.Transfer, t.Room, t.AllInside, t.Inside = Transfer{}, nil, false, nil
	tasks.Put(t)
}

// Work handles item i of a loop. It loads the item's part into the task that it is given.
type Work func(ctx context.Context, t *Task, i int) error

// EachRequest runs n items that use the store, on as many goroutines as the budget allows.
func (t *Task) EachRequest(ctx context.Context, n int, work Work) error {
	crew := t.workers
	if t.waits {
		crew = t.requests
	}
	return crew.Run(ctx, n, t.worker(t.parallelism, work))
}

// EachInMemory runs n items that make no request, on as many goroutines as have memory held for them.
func (t *Task) EachInMemory(ctx context.Context, n int, work Work) error {
	return t.workers.RunOn(ctx, t.parallelism, n, t.worker(max(t.parallelism/max(n, 1), 1), work))
}

func (t *Task) worker(parallelism int, work Work) sched.Worker {
	return func(ctx context.Context, items iter.Seq[int]) error {
		child := t.fork()
		defer child.release()
		child.parallelism, child.storeEvenIfFill = parallelism, false
		for i := range items {
			if err := work(ctx, child, i); err != nil {
				return err
			}
		}
		return nil
	}
}

// Plan pairs the selected places of a chunk with their places in the task's elements. The
// plan is valid until the task is given to another stage.
func (t *Task) Plan(c *Chunk) *strided.Plan {
	t.plan.Reset(t.Selection, c.Strides, t.Strides, c.elementSize)
	return &t.plan
}

// Covers reports whether the selection picks exactly so many different elements.
func (t *Task) Covers(elements int) bool {
	picked := 1
	for i := range t.Selection {
		picked = shapes.Mul(picked, t.Selection[i].Distinct())
	}
	return picked == elements
}

// Repairs reports whether a write that failed on its old chunk can do without that chunk.
func (t *Task) Repairs(err error) bool {
	return t.Inside != nil && Undecodable(err) && t.Covers(shapes.Count(t.Inside))
}

// Undecodable reports whether an error is one that damaged bytes cause.
func Undecodable(err error) bool {
	return errors.Is(err, gozarr.ErrCorrupt) || errors.Is(err, gozarr.ErrTooLarge)
}

// WithWholeChunk runs work with the task set to all of a chunk and to other elements, which lie as
// c.Strides says. It then restores the task.
func (t *Task) WithWholeChunk(c *Chunk, elements dtype.Buffer, work func() error) error {
	transfer, selection, inside := t.Transfer, t.Selection, t.Inside
	defer func() { t.Transfer, t.Selection, t.Inside = transfer, selection, inside }()
	t.Elements, t.Strides, t.Selection = elements, c.Strides, c.All
	t.Visit, t.needed, t.Inside = nil, nil, nil
	return work()
}

// WriteWhole has a stage encode all of a chunk, even one of nothing but fill.
func (t *Task) WriteWhole(ctx context.Context, stage Stage, c *Chunk, elements dtype.Buffer) (encoded Encoded, err error) {
	err = t.WithWholeChunk(c, elements, func() error {
		t.storeEvenIfFill = true
		encoded, err = stage.Write(ctx, nil, t)
		return err
	})
	return encoded, err
}

// ReadEncoded has a stage read all the elements that an array codec made from the task's
// chunk. Beneath the codec there may be a shard. An absent inner chunk of it then counts as
// missing only if a selected element lies in it, taking the codec to keep the elements' order.
func (t *Task) ReadEncoded(ctx context.Context, stage Stage, src Source, decoded, encoded *Chunk, dst dtype.Buffer) error {
	var needed []byte
	if _, plain := stage.(*Block); !plain && t.Missing != nil && decoded.Count == encoded.Count {
		needed = t.neededIn(decoded).Bytes
	}
	return t.WithWholeChunk(encoded, dst, func() error {
		t.needed = needed
		return stage.Read(ctx, src, t)
	})
}

// neededIn returns a byte for each element of a chunk, which is 1 if the caller will see it.
func (t *Task) neededIn(c *Chunk) dtype.Buffer {
	needed, strides := t.needed, t.Strides
	if needed == nil {
		needed, strides = []byte{1}, make([]int, len(strides))
	}
	mask := dtype.NewBuffer(dtype.Uint8, c.Shape)
	t.plan.Reset(t.Selection, c.Strides, strides, 1)
	t.plan.Gather(mask, dtype.Buffer{Bytes: needed})
	return mask
}

// readAbsent reads the selection from a chunk that is not stored.
func (t *Task) readAbsent(c *Chunk) error {
	if t.Missing != nil && (t.needed == nil || !t.neededIn(c).IsAll(dtype.Value{})) {
		if err := t.Missing(); err != nil {
			return err
		}
	}
	t.Plan(c).Fill(t.Elements, c.Fill)
	return nil
}
