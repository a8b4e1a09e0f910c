package cf

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/sysmem"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

var errShrunk = fmt.Errorf("%w: its array has shrunk since the dataset was opened", gozarr.ErrConflict)

// Values are decoded values in C order.
type Values[T Value] struct {
	array.Block[T]
	// Variable is the selection that was read. It names the dimensions, and has the matching coordinates.
	Variable *Variable
}

// Read returns the decoded values of a variable, or of the part that the selectors pick.
func Read[T Value](ctx context.Context, v *Variable, sel ...Selector) (Values[T], error) {
	v, err := selectAs[T](ctx, v, sel)
	if err != nil {
		return Values[T]{}, err
	}
	data, err := allocate[T](v.Len())
	if err != nil {
		return Values[T]{}, v.fail(err)
	}
	if err := read(ctx, v, data); err != nil {
		return Values[T]{}, err
	}
	return Values[T]{array.Block[T]{Data: data, Shape: v.Shape()}, v}, nil
}

// ReadInto is like [Read], but fills dst, whose length must be that of the selection. After an error
// dst holds arbitrary values.
func ReadInto[T Value](ctx context.Context, v *Variable, dst []T, sel ...Selector) error {
	v, err := selectAs[T](ctx, v, sel)
	if err != nil {
		return err
	}
	if len(dst) != v.Len() {
		return v.fail(fmt.Errorf("%w: a slice of %d values for a selection of %d, of shape %v", gozarr.ErrBounds, len(dst), v.Len(), v.Shape()))
	}
	return read(ctx, v, dst)
}

// ReadCoordinate returns the decoded values of the matching part of one of a variable's coordinates.
func ReadCoordinate[T Value](ctx context.Context, v *Variable, name string) ([]T, error) {
	c, err := v.Coordinate(name)
	if err != nil {
		return nil, err
	}
	values, err := Read[T](ctx, c)
	return values.Data, err
}

// Stream yields the decoded values in C order, as consecutive pieces of any length. A piece is valid
// until the next is asked for. It takes the memory of [array.Array.Stream], and a few megabytes more.
func Stream[T Value](ctx context.Context, v *Variable, sel ...Selector) iter.Seq2[[]T, error] {
	const pieceLen = 4 * unpackBlock
	return func(yield func([]T, error) bool) {
		v, err := selectAs[T](ctx, v, sel)
		if err != nil {
			yield(nil, err)
			return
		}
		piece := make([]T, min(v.Len(), pieceLen))
		for stored, err := range v.storedPieces(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			for from := 0; from < stored.count; from += pieceLen {
				n := min(pieceLen, stored.count-from)
				if err := decode(ctx, v.source, piece[:n], v.valuesIn(stored.Buffer, from, from+n)); err != nil {
					yield(nil, v.fail(err))
					return
				}
				if !yield(piece[:n], nil) {
					return
				}
			}
		}
	}
}

// selectAs refuses a type that the variable cannot be decoded to, before anything is read, and then selects.
func selectAs[T Value](ctx context.Context, v *Variable, sel []Selector) (*Variable, error) {
	if err := v.array.Supported(); err != nil {
		return nil, err
	}
	if err := checkDecodable[T](ctx, v.source); err != nil {
		return nil, err
	}
	// A range would stop at the new end, and leave the rest of the result unwritten.
	for axis, length := range v.array.Shape() {
		if axis < len(v.shape) && length < v.shape[axis] {
			return nil, v.fail(errShrunk)
		}
	}
	return v.Select(ctx, sel...)
}

// allocate returns a result. One of floats has arbitrary content.
func allocate[T any](n int) ([]T, error) {
	const notWorthAsking = 32 << 20
	t := reflect.TypeFor[T]()
	size := shapes.Mul(n, int(t.Size()))
	if size > notWorthAsking && size > sysmem.Limit() {
		return nil, fmt.Errorf("%w: the result takes %d bytes, and the process may use %d (select less, or stream it)", gozarr.ErrTooLarge, size, sysmem.Limit())
	}
	if n > 0 && (t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64) {
		return unsafecast.Slice[T](pool.Fresh(size)), nil
	}
	return make([]T, n), nil
}

func read[T Value](ctx context.Context, v *Variable, dst []T) error {
	if len(dst) == 0 {
		return nil
	}
	if !v.isKept() {
		switch dst := any(dst).(type) {
		case []float32:
			return readFloats(ctx, v, dst)
		case []float64:
			return readFloats(ctx, v, dst)
		}
	}
	if v.isTimeIndex() {
		switch dst := any(dst).(type) {
		case []Date:
			return readKeptDates(ctx, v, dst, func(d Date) (Date, error) { return d, nil })
		case []time.Time:
			return readKeptDates(ctx, v, dst, timeOf)
		}
	}
	for stored, err := range v.storedPieces(ctx) {
		if err != nil {
			return err
		}
		if err := decode(ctx, v.source, dst[:stored.count], stored.Buffer); err != nil {
			return v.fail(err)
		}
		dst = dst[stored.count:]
	}
	return nil
}

// A storedPiece holds the stored elements of count values.
type storedPiece struct {
	dtype.Buffer
	count int
}

// storedPieces yields the selection as it is stored, in C order.
func (v *Variable) storedPieces(ctx context.Context) iter.Seq2[storedPiece, error] {
	return func(yield func(storedPiece, error) bool) {
		switch {
		case v.Len() == 0:
		case v.isKept():
			whole, err := v.wholeStored(ctx)
			if err == nil {
				whole = v.gather(whole)
			}
			yield(storedPiece{whole, v.Len()}, err)
		case v.elementsPerValue() == 0:
			yield(storedPiece{dtype.NewBuffer(v.array.Type(), []int{0}), v.Len()}, nil)
		default:
			pieces := v.array.Stream(ctx, 0, v.Indices()...)
			if v.spelled {
				pieces = shapes.WholeRows(pieces, v.characters)
			}
			for stored, err := range pieces {
				if !yield(storedPiece{stored, stored.Len() / v.elementsPerValue()}, err) {
					return
				}
			}
		}
	}
}
