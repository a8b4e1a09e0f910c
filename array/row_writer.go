package array

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
)

// A RowWriter writes consecutive rows of the first axis. It holds them until they fill
// whole chunks or shards, so each stored object is written once however small the
// writes. Rows are stored only by then, or by Flush or Close. It is not safe for
// concurrent use, but several appending writers may share an array.
//
// A large shard's inner chunks are encoded as they fill. So beside the budget, the writer holds
// one row of inner chunks and one row of encoded shards, or two of those if it stores in the
// background. Under a codec that is not declared lossless, it holds the shards' rows raw instead.
type RowWriter[T any] struct {
	rows   *rowBuffer
	end    int // the row that a writer which does not append must stay before
	closed bool
}

// NewRowWriter returns a writer that appends, as [Append] does.
func NewRowWriter[T any](a *Array) (*RowWriter[T], error) {
	w, err := NewRowWriterAt[T](a, 0)
	if err != nil {
		return nil, err
	}
	w.rows.appends, w.rows.storedEnd = true, w.end
	return w, nil
}

// NewRowWriterAt returns a writer that replaces rows from start on, inside the array's shape.
func NewRowWriterAt[T any](a *Array, start int) (*RowWriter[T], error) {
	v := a.view()
	_, all, err := prepare[T](a, v, []Selector{All()})
	switch {
	case err != nil:
	case start < 0 || start > all[0].Len:
		err = fmt.Errorf("%w: row %d of %d", gozarr.ErrBounds, start, all[0].Len)
	case all[1:].count() == 0:
		err = fmt.Errorf("%w: rows of shape %v have no elements", gozarr.ErrInvalid, v.shape[1:])
	default:
		err = a.checkWritable()
	}
	if err != nil {
		return nil, a.wrap("write", err)
	}
	format := rowFormat{a, v.typ, all[1:], all[1:].count()}
	return &RowWriter[T]{rows: &rowBuffer{rowFormat: format, storedEnd: start}, end: all[0].Len}, nil
}

// StoreInBackground lets [RowWriter.Write] return while finished chunks or shards are being
// stored, under ctx. Write then waits only if the next ones are finished first. A failure is
// reported by a later Write, Flush or Close, so rows are sure to be stored only once Flush or
// Close has succeeded. The storing has a budget of its own, with the limits of the array's.
func (w *RowWriter[T]) StoreInBackground(ctx context.Context) {
	w.rows.background, w.rows.storer = ctx, w.rows.a.With(WithBudget(NewBudget(w.rows.a.opts.budget.limits)))
}

// Write adds one or more whole rows, and does not keep the slice. Rows that are refused
// are not added. If storing fails they stay held, and a later call tries again. So a value
// that a codec cannot store makes every later call fail.
func (w *RowWriter[T]) Write(ctx context.Context, rows []T) error {
	b := w.rows
	src, err := bufferOf(b.typ, rows)
	next := b.nextBatch().end() + b.heldRows()
	switch {
	case err != nil:
	case w.closed:
		err = fmt.Errorf("%w: the row writer is closed", gozarr.ErrInvalid)
	case len(rows)%b.rowLen != 0:
		err = fmt.Errorf("%w: %d elements are not whole rows of %d", gozarr.ErrBounds, len(rows), b.rowLen)
	case !b.appends && len(rows)/b.rowLen > w.end-next:
		err = fmt.Errorf("%w: %d rows from row %d pass the end of the array", gozarr.ErrBounds, len(rows)/b.rowLen, next)
	default:
		err = b.add(ctx, src)
	}
	return b.a.wrap("write", err)
}

// Flush stores all the rows held.
func (w *RowWriter[T]) Flush(ctx context.Context) error {
	return w.rows.a.wrap("write", w.rows.flush(ctx))
}

// Close flushes, and ends the writer if that succeeds.
func (w *RowWriter[T]) Close(ctx context.Context) error {
	if err := w.Flush(ctx); err != nil {
		return err
	}
	w.closed, w.rows = true, &rowBuffer{rowFormat: w.rows.rowFormat}
	return nil
}
