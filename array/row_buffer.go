package array

import (
	"context"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A rowBuffer has a row writer's rows on their way to the store. They are first held as they
// came. Those of a large shard then move into a draft, as they fill inner chunks. Rows that fill
// whole objects become a batch, and batches are stored in order.
type rowBuffer struct {
	rowFormat
	appends    bool
	background context.Context // nil if batches are stored by the call that finishes them

	held      dtype.Buffer
	draft     *shardDraft // nil if no shard is begun
	batches   []*rowBatch
	storing   chan error  // gives the result of storing batches[0] in the background; nil if idle
	storedEnd int         // the row after the last stored batch
	spare     *shardDraft // a stored draft, whose memory the next one takes
}

func newRowBuffer(format rowFormat, start int) *rowBuffer {
	return &rowBuffer{rowFormat: format, storedEnd: start, held: dtype.Buffer{Type: format.typ}}
}

func (b *rowBuffer) heldRows() int { return b.held.Len() / b.rowLen }

// heldStart returns the place of the first held row. An appender can only guess it, since it
// reserves rows when it stores them.
func (b *rowBuffer) heldStart() int {
	if b.draft != nil {
		return b.draft.start + b.draft.rows
	}
	start := b.storedEnd
	for _, batch := range b.batches {
		start += batch.rows
	}
	return start
}

// add takes all the rows, also if it fails.
func (b *rowBuffer) add(ctx context.Context, src dtype.Buffer) error {
	rows := 0
	defer func() { b.hold(src, rows) }()
	if err := b.a.beforeWrite(ctx); err != nil {
		return err
	}
	for {
		available := b.heldRows() + src.Len()/b.rowLen
		var drafted bool
		if rows, drafted = b.nextStep(available); rows > available {
			break
		}
		n := max(rows-b.heldRows(), 0) * b.rowLen
		b.hold(src.Slice(0, n), rows)
		src = src.Slice(n, src.Len())
		if err := b.advance(ctx, rows, drafted); err != nil {
			return err
		}
	}
	if b.storing != nil {
		return b.store(ctx)
	}
	return nil
}

// nextStep returns how many rows move on together, and whether they go into a draft.
func (b *rowBuffer) nextStep(available int) (rows int, drafted bool) {
	v, start := b.a.view(), b.heldStart()
	if b.draft != nil {
		v = b.draft.v
	}
	// Small chunks are gathered, since each step has a cost and each batch may update the metadata.
	least := b.rowsIn(defaultChunkBytes)
	objectStart, objectRows := v.grid.Extent(0, v.grid.Locate(0, start))
	left := objectRows - (start - objectStart)
	if inner := b.innerRows(v); b.draft != nil || inner > 0 && inner < objectRows && objectRows >= least {
		return min(shapes.CeilDiv(start%inner+least, inner)*inner-start%inner, left), true
	}
	if available < least {
		return max(least, left), false
	}
	most := max(b.rowsIn(b.a.opts.budget.limits.Bytes/4), least)
	boundary, _ := v.grid.Extent(0, v.grid.Locate(0, start+min(available, most)))
	return max(boundary-start, left), false
}

// hold copies rows, and sets aside room for as many as are expected.
func (b *rowBuffer) hold(src dtype.Buffer, expectedRows int) {
	if needed := len(b.held.Bytes) + len(src.Bytes); needed > cap(b.held.Bytes) {
		b.held.Bytes = pool.Grow(b.held.Bytes, needed, shapes.Mul(expectedRows, b.rowLen*b.typ.Size()))
	}
	b.held.Bytes, b.held.Items = append(b.held.Bytes, src.Bytes...), append(b.held.Items, src.Items...)
}

// advance moves the first held rows into the draft or into a batch, and stores what is finished.
func (b *rowBuffer) advance(ctx context.Context, rows int, drafted bool) error {
	n := rows * b.rowLen
	first, rest := b.held.Slice(0, n), b.held.Slice(n, b.held.Len())
	if !drafted {
		b.batches = append(b.batches, &rowBatch{start: b.heldStart(), rows: rows, reserved: !b.appends, raw: first, pooled: b.held.Bytes})
		b.held = dtype.Buffer{Type: b.typ}
		b.hold(rest, 0)
		return b.store(ctx)
	}
	if b.draft == nil {
		b.draft = &shardDraft{rowFormat: b.rowFormat, v: b.a.view(), start: b.heldStart()}
	}
	if err := b.draft.encode(ctx, first, b.spare); err != nil {
		return err
	}
	b.spare = nil
	b.held.Bytes = slices.Delete(b.held.Bytes, 0, len(first.Bytes))
	b.held.Items = slices.Delete(b.held.Items, 0, len(first.Items))
	if !b.draft.full() {
		return nil
	}
	b.finishDraft()
	return b.store(ctx)
}

func (b *rowBuffer) finishDraft() {
	if b.draft != nil && b.draft.rows > 0 {
		b.batches = append(b.batches, &rowBatch{start: b.draft.start, rows: b.draft.rows, reserved: !b.appends, draft: b.draft})
	}
	b.draft = nil
}

func (b *rowBuffer) flush(ctx context.Context) error {
	// The caller waits for everything, so its own context serves.
	defer func(background context.Context) { b.background = background }(b.background)
	b.background = nil
	if err := b.add(ctx, dtype.Buffer{Type: b.typ}); err != nil {
		return err
	}
	if b.heldRows() > 0 {
		if err := b.advance(ctx, b.heldRows(), b.draft != nil); err != nil {
			return err
		}
	}
	b.finishDraft()
	return b.store(ctx)
}

// store stores the batches in order. In the background it leaves the last one under way.
func (b *rowBuffer) store(ctx context.Context) error {
	for len(b.batches) > 0 {
		batch := b.batches[0]
		if b.storing == nil && b.background != nil {
			background, storing := b.background, make(chan error, 1)
			go func() { storing <- sched.Catch(func() error { return batch.store(background, b.rowFormat) }) }()
			b.storing = storing
		}
		if b.background != nil && len(b.batches) == 1 && len(b.storing) == 0 {
			return nil
		}
		if err := b.await(ctx, batch); err != nil {
			return err
		}
		pool.Put(batch.pooled)
		b.batches, b.storedEnd, b.spare = slices.Delete(b.batches, 0, 1), batch.start+batch.rows, batch.draft
	}
	return nil
}

// await stores a batch, or waits for the goroutine that is storing it.
func (b *rowBuffer) await(ctx context.Context, batch *rowBatch) error {
	if b.storing == nil {
		return batch.store(ctx, b.rowFormat)
	}
	select {
	case err := <-b.storing:
		b.storing = nil
		return sched.Rethrow(err)
	case <-ctx.Done():
		return ctx.Err()
	}
}
