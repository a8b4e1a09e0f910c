package array

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

// A RowWriter writes consecutive rows of the first axis. It holds them until they fill
// whole chunks or shards, so each stored object is written once however small the
// writes. Rows are stored only by then, or by Flush or Close. It is not safe for
// concurrent use, but several appending writers may share an array.
type RowWriter[T any] struct {
	a        *Array
	typ      dtype.Type
	rowShape []int
	rowLen   int
	held     dtype.Buffer // rows from next on

	appends  bool
	next     int // a guess, if appends and nothing is reserved
	reserved int // rows from next on that are this writer's
	closed   bool
}

// NewRowWriter returns a writer that appends, as [Append] does.
func NewRowWriter[T any](a *Array) (*RowWriter[T], error) {
	w, err := NewRowWriterAt[T](a, 0)
	if err != nil {
		return nil, err
	}
	w.appends, w.next, w.reserved = true, w.reserved, 0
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
	return &RowWriter[T]{
		a: a, typ: v.typ, rowShape: v.shape[1:], rowLen: all[1:].count(), held: dtype.Buffer{Type: v.typ},
		next: start, reserved: all[0].Len - start,
	}, nil
}

// Write adds one or more whole rows, and does not keep the slice. Rows that are refused
// are not added. If storing fails they stay held, and a later call tries again.
func (w *RowWriter[T]) Write(ctx context.Context, rows []T) error {
	src, err := bufferOf(ctx, w.a, w.typ, rows)
	switch {
	case err != nil:
	case w.closed:
		err = fmt.Errorf("%w: the row writer is closed", gozarr.ErrInvalid)
	case len(rows)%w.rowLen != 0:
		err = fmt.Errorf("%w: %d elements are not whole rows of %d", gozarr.ErrBounds, len(rows), w.rowLen)
	case !w.appends && w.heldRows()+len(rows)/w.rowLen > w.reserved:
		err = fmt.Errorf("%w: %d rows from row %d pass the end of the array", gozarr.ErrBounds, len(rows)/w.rowLen, w.next+w.heldRows())
	}
	if err != nil {
		return w.a.wrap("write", err)
	}
	w.held.Bytes, w.held.Items = append(w.held.Bytes, src.Bytes...), append(w.held.Items, src.Items...)
	// Small chunks are gathered too, since each store may update the metadata.
	if w.held.Len() < defaultChunkBytes/expectedWidth(w.typ) {
		return nil
	}
	grid := w.a.view().grid
	boundary, _ := grid.Extent(0, grid.Locate(0, w.next+w.heldRows()))
	return w.store(ctx, boundary-w.next)
}

func (w *RowWriter[T]) heldRows() int { return w.held.Len() / w.rowLen }

// Flush stores all the rows held.
func (w *RowWriter[T]) Flush(ctx context.Context) error { return w.store(ctx, w.heldRows()) }

// Close flushes, and ends the writer if that succeeds.
func (w *RowWriter[T]) Close(ctx context.Context) error {
	if err := w.Flush(ctx); err != nil {
		return err
	}
	w.closed, w.held = true, dtype.Buffer{Type: w.typ}
	return nil
}

func (w *RowWriter[T]) store(ctx context.Context, rows int) error {
	for rows > 0 {
		if w.reserved == 0 {
			start, err := w.a.Reserve(ctx, 0, rows)
			if err != nil {
				return err
			}
			w.next, w.reserved = start, rows
		}
		n := min(rows, w.reserved)
		region := Region{make([]int, 1+len(w.rowShape)), slices.Insert(slices.Clone(w.rowShape), 0, n)}
		region.Start[0] = w.next
		if err := w.a.WriteBuffer(ctx, w.held.Slice(0, n*w.rowLen), region.Selectors()...); err != nil {
			return err
		}
		if w.typ.Variable() {
			w.held.Items = slices.Delete(w.held.Items, 0, n*w.rowLen)
		} else {
			w.held.Bytes = slices.Delete(w.held.Bytes, 0, n*w.rowLen*w.typ.Size())
		}
		w.next, w.reserved, rows = w.next+n, w.reserved-n, rows-n
	}
	return nil
}
