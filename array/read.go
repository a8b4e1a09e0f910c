package array

import (
	"context"
	"fmt"
	"reflect"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/sysmem"
	"github.com/gozarr/gozarr/internal/unsafecast"
	"github.com/gozarr/gozarr/internal/wording"
)

// Read returns the selected elements; no selector means the whole array. T must be
// the Go type of the array's data type: see [dtype.Bind].
func Read[T any](ctx context.Context, a *Array, sel ...Selector) (Block[T], error) {
	v := a.view()
	binding, p, err := prepare[T](a, v, sel)
	if err != nil {
		return Block[T]{}, a.wrap("read", err)
	}
	b, err := readBlock(ctx, a, v, binding, p)
	return b, a.wrap("read", err)
}

// ReadInto is like [Read], but fills dst, whose length must be exactly that of the
// selection. After an error dst may be partly written.
func ReadInto[T any](ctx context.Context, a *Array, dst []T, sel ...Selector) error {
	v := a.view()
	binding, p, err := prepare[T](a, v, sel)
	if err == nil {
		err = checkCount(len(dst), p)
	}
	if err == nil {
		err = readTyped(ctx, a, v, binding, dst, p)
	}
	return a.wrap("read", err)
}

// Rows returns rows of the first axis, in any order and with repeats. Each chunk is
// decoded once.
func Rows[T any](ctx context.Context, a *Array, rows []int) (Block[T], error) {
	return Read[T](ctx, a, Indices(rows...))
}

// ReadAs is like [Read], but converts any numeric array to the numeric type T. Floats
// may be rounded; any other value that does not fit is an error.
func ReadAs[T any](ctx context.Context, a *Array, sel ...Selector) (Block[T], error) {
	b, err := readAs[T](ctx, a, sel)
	return b, a.wrap("read", err)
}

func readAs[T any](ctx context.Context, a *Array, sel []Selector) (Block[T], error) {
	v := a.view()
	p, err := a.plan(v, sel)
	if err != nil {
		return Block[T]{}, err
	}
	t, err := dtype.Of[T]()
	if err != nil {
		return Block[T]{}, err
	}
	binding, err := dtype.Bind[T](t)
	if err != nil {
		return Block[T]{}, err
	}
	if t == v.typ {
		return readBlock(ctx, a, v, binding, p)
	}
	// An empty conversion refuses types that are not numbers, before anything is read.
	if err := dtype.Convert(dtype.NewBuffer(t, []int{0}), dtype.NewBuffer(v.typ, []int{0})); err != nil {
		return Block[T]{}, err
	}
	data, err := allocate(a, t, binding, p.count())
	if err != nil {
		return Block[T]{}, err
	}
	err = readConverted(ctx, a, v, data, p, func(dst []T, src dtype.Buffer) error {
		if direct, ok := binding.View(dst); ok {
			direct.Shape = src.Shape
			return dtype.Convert(direct, src)
		}
		converted := dtype.NewBuffer(t, src.Shape)
		if err := dtype.Convert(converted, src); err != nil {
			return err
		}
		return binding.Decode(dst, converted)
	})
	if err != nil {
		return Block[T]{}, err
	}
	return Block[T]{data, p.shape()}, nil
}

// ReadBuffer is [Read] for callers that learn the data type at run time.
func (a *Array) ReadBuffer(ctx context.Context, sel ...Selector) (dtype.Buffer, error) {
	v := a.view()
	p, err := a.plan(v, sel)
	if err != nil {
		return dtype.Buffer{}, a.wrap("read", err)
	}
	b, err := a.readBuffer(ctx, v, p)
	return b, a.wrap("read", err)
}

// ReadBufferInto is [ReadInto] for callers that learn the data type at run time. The
// buffer's Shape is ignored.
func (a *Array) ReadBufferInto(ctx context.Context, dst dtype.Buffer, sel ...Selector) error {
	v := a.view()
	p, err := a.plan(v, sel)
	if err == nil {
		err = checkBuffer(dst, v.typ, p)
	}
	if err == nil {
		err = a.read(ctx, v, dst, p)
	}
	return a.wrap("read", err)
}

// plan resolves a selection of an array whose data can be used.
func (a *Array) plan(v *view, sel []Selector) (picks, error) {
	if _, err := v.firstPipeline(a.opts.maxChunkBytes); err != nil {
		return nil, err
	}
	return resolve(v.shape, sel)
}

func prepare[T any](a *Array, v *view, sel []Selector) (dtype.Binding[T], picks, error) {
	p, err := a.plan(v, sel)
	if err != nil {
		return dtype.Binding[T]{}, nil, err
	}
	binding, err := dtype.Bind[T](v.typ)
	return binding, p, err
}

func checkCount(n int, p picks) error {
	if n != p.count() {
		return fmt.Errorf("%w: a slice of %d elements for a selection of %d, of shape %v", gozarr.ErrBounds, n, p.count(), p.shape())
	}
	return nil
}

func checkBuffer(b dtype.Buffer, t dtype.Type, p picks) error {
	if b.Type != t {
		return fmt.Errorf("%w: a buffer of %s for an array of %s", gozarr.ErrType, b.Type, t)
	}
	switch {
	case t.Variable() && len(b.Bytes) > 0, !t.Variable() && b.Items != nil:
		return fmt.Errorf("%w: a buffer holds Items if its type has variable length, and otherwise Bytes; this one is of %s", gozarr.ErrInvalid, t)
	case len(b.Bytes) != b.Len()*t.Size():
		return fmt.Errorf("%w: %d bytes are not a whole number of %s elements", gozarr.ErrBounds, len(b.Bytes), t)
	}
	return checkCount(b.Len(), p)
}

func readBlock[T any](ctx context.Context, a *Array, v *view, binding dtype.Binding[T], p picks) (Block[T], error) {
	data, err := allocate(a, v.typ, binding, p.count())
	if err == nil {
		err = readTyped(ctx, a, v, binding, data, p)
	}
	if err != nil {
		return Block[T]{}, err
	}
	return Block[T]{data, p.shape()}, nil
}

func readTyped[T any](ctx context.Context, a *Array, v *view, binding dtype.Binding[T], dst []T, p picks) error {
	if direct, ok := binding.View(dst); ok {
		return a.read(ctx, v, direct, p)
	}
	return readConverted(ctx, a, v, dst, p, binding.Decode)
}

// readConverted fills dst piece by piece, so that the unconverted elements are never all in memory.
func readConverted[T any](ctx context.Context, a *Array, v *view, dst []T, p picks, convert func([]T, dtype.Buffer) error) error {
	for piece, err := range a.stream(ctx, v, p, 0) {
		if err == nil {
			err = convert(dst[:piece.Len()], piece)
		}
		if err != nil {
			return err
		}
		dst = dst[piece.Len():]
	}
	return nil
}

func (a *Array) readBuffer(ctx context.Context, v *view, p picks) (dtype.Buffer, error) {
	b, err := a.allocateBuffer(v.typ, p.shape())
	if err == nil {
		err = a.read(ctx, v, b, p)
	}
	if err != nil {
		return dtype.Buffer{}, err
	}
	return b, nil
}

// allocate returns a result of arbitrary content.
func allocate[T any](a *Array, t dtype.Type, binding dtype.Binding[T], n int) ([]T, error) {
	size := shapes.Mul(n, int(reflect.TypeFor[T]().Size()))
	if err := a.checkResultSize(size); err != nil {
		return nil, err
	}
	if _, direct := binding.View(nil); direct && !t.Variable() && size > 0 {
		return unsafecast.Slice[T](pool.Fresh(size)), nil
	}
	data := make([]T, n)
	pool.AdviseHuge(unsafecast.Bytes(data))
	return data, nil
}

// allocateBuffer returns a result of arbitrary content.
func (a *Array) allocateBuffer(t dtype.Type, shape []int) (dtype.Buffer, error) {
	size := shapes.Mul(shapes.Count(shape), shapes.Width(t))
	if err := a.checkResultSize(size); err != nil {
		return dtype.Buffer{}, err
	}
	if t.Variable() {
		return dtype.NewBuffer(t, shape), nil
	}
	return dtype.Buffer{Type: t, Shape: shape, Bytes: pool.Fresh(size)}, nil
}

// withinResultLimit lowers a size that the library chose for a result of its own, so
// that an iterator is not refused for reading ahead.
func (a *Array) withinResultLimit(size int) int {
	if limit := a.opts.maxResultBytes; limit > 0 {
		return min(size, limit)
	}
	return size
}

func (a *Array) checkResultSize(size int) error {
	limit := a.opts.maxResultBytes
	if limit == 0 {
		const notWorthAsking = 32 << 20
		if size <= notWorthAsking {
			return nil
		}
		limit = sysmem.Limit()
	}
	if size > limit {
		return fmt.Errorf("%w: the result takes %d bytes, and the limit is %d (select less%s)",
			gozarr.ErrTooLarge, size, limit, wording.RaiseResultLimit)
	}
	return nil
}
