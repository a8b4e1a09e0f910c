package array

import (
	"context"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A rowBuffer has a row writer's rows on their way to the store. They are first held as they
// came. Rows that fill whole objects become a batch, and batches are stored in order. A batch of
// large shards is filled in steps, by encoding each row of inner chunks once it is whole.
type rowBuffer struct {
	rowFormat
	appends    bool
	background context.Context // nil if batches are stored by the call that finishes them
	// storer is the array under a budget of its own. Storing in the background would otherwise
	// take the memory that the next rows need for encoding.
	storer *Array

	held      dtype.Buffer
	open      *rowBatch              // whose shards are being filled, or nil
	finished  []*rowBatch            // in order
	storing   chan error             // gives the result of storing finished[0] in the background; nil if idle
	storedEnd int                    // the row after the last stored batch
	spare     []*chunkio.ShardWriter // of the last stored batch, for the next to reuse
}

func (b *rowBuffer) heldRows() int { return b.held.Len() / b.rowLen }

// nextBatch returns the batch that the held rows go to. An appender can only guess where that
// starts, since it reserves rows when it stores them.
func (b *rowBuffer) nextBatch() *rowBatch {
	if b.open != nil {
		return b.open
	}
	start := b.storedEnd
	for _, batch := range b.finished {
		start += batch.rows
	}
	return &rowBatch{rowFormat: b.rowFormat, v: b.a.view(), start: start, place: start, reserved: !b.appends}
}

// add takes all the rows, also if it fails.
func (b *rowBuffer) add(ctx context.Context, src dtype.Buffer) error {
	step, encoded := 0, false
	err := b.a.beforeWrite(ctx)
	for err == nil {
		batch, available := b.nextBatch(), b.heldRows()+src.Len()/b.rowLen
		if step, encoded = batch.nextStep(available); step > available {
			break
		}
		n := max(step-b.heldRows(), 0) * b.rowLen
		b.hold(src.Slice(0, n), step)
		src = src.Slice(n, src.Len())
		err = b.advance(ctx, batch, step, encoded)
	}
	b.hold(src, step)
	if err != nil {
		return err
	}
	return b.store(ctx)
}

// hold copies rows, and sets aside room for as many as are expected.
func (b *rowBuffer) hold(src dtype.Buffer, expectedRows int) {
	if needed := len(b.held.Bytes) + len(src.Bytes); needed > cap(b.held.Bytes) {
		b.held.Bytes = pool.Grow(b.held.Bytes, needed, shapes.Mul(expectedRows, b.rowLen*b.typ.Size()))
	}
	b.held = dtype.Buffer{Type: b.typ, Bytes: append(b.held.Bytes, src.Bytes...), Items: append(b.held.Items, src.Items...)}
}

// advance moves the first held rows into a batch, and stores that if it is finished.
func (b *rowBuffer) advance(ctx context.Context, batch *rowBatch, rows int, encoded bool) error {
	first, rest := b.held.Slice(0, rows*b.rowLen), b.held.Slice(rows*b.rowLen, b.held.Len())
	if !encoded {
		batch.rows, batch.raw = rows, dtype.Buffer{Type: b.typ, Bytes: b.held.Bytes[:len(first.Bytes)], Items: first.Items}
		b.held = dtype.Buffer{}
		b.hold(rest, 0)
		return b.finish(ctx, batch)
	}
	if err := batch.encode(ctx, first, b.spare); err != nil {
		return err
	}
	if b.open == nil {
		b.open, b.spare = batch, nil
	}
	b.held.Bytes = slices.Delete(b.held.Bytes, 0, len(first.Bytes))
	b.held.Items = slices.Delete(b.held.Items, 0, len(first.Items))
	if start, _ := batch.v.objectAround(batch.end()); start > batch.start {
		return b.finish(ctx, batch)
	}
	return nil
}

func (b *rowBuffer) finish(ctx context.Context, batch *rowBatch) error {
	b.open, b.finished = nil, append(b.finished, batch)
	return b.store(ctx)
}

func (b *rowBuffer) flush(ctx context.Context) error {
	// The caller waits for everything, so its own context serves.
	defer func(background context.Context) { b.background = background }(b.background)
	b.background = nil
	err := b.add(ctx, dtype.Buffer{Type: b.typ})
	if err == nil && b.heldRows() > 0 {
		err = b.advance(ctx, b.nextBatch(), b.heldRows(), b.open != nil)
	}
	if err == nil && b.open != nil {
		err = b.finish(ctx, b.open)
	}
	return err
}

// store stores the finished batches in order. In the background it leaves the last one under way.
func (b *rowBuffer) store(ctx context.Context) error {
	for len(b.finished) > 0 {
		batch := b.finished[0]
		if b.storing == nil && b.background != nil {
			background, storer, storing := b.background, b.storer, make(chan error, 1)
			go func() { storing <- sched.Catch(func() error { return batch.store(background, storer) }) }()
			b.storing = storing
		}
		if b.background != nil && len(b.finished) == 1 && len(b.storing) == 0 {
			return nil
		}
		if err := b.await(ctx, batch); err != nil {
			return err
		}
		pool.Put(batch.raw.Bytes)
		b.finished, b.storedEnd, b.spare = slices.Delete(b.finished, 0, 1), batch.place+batch.rows, batch.shards
	}
	return nil
}

// await stores a batch, or waits for the goroutine that is storing it.
func (b *rowBuffer) await(ctx context.Context, batch *rowBatch) error {
	if b.storing == nil {
		return batch.store(ctx, b.a)
	}
	select {
	case err := <-b.storing:
		b.storing = nil
		return sched.Rethrow(err)
	case <-ctx.Done():
		return ctx.Err()
	}
}
