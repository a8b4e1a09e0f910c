package array

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// Append grows an axis and writes values there, in C order. Their length must be a
// multiple of the product of the other axes. It returns the index where they start.
//
// Any number of goroutines, processes and machines may append at once: each first
// reserves its own range in the stored metadata, and then writes. Meanwhile readers see
// the new range, as fill where it is not yet written. If the appender dies, it stays so.
// If the writing fails, start is still the range's, and [Write] can complete it; if the
// reserving fails, start is -1.
func Append[T any](ctx context.Context, a *Array, axis int, values []T) (start int, err error) {
	v, err := a.viewForWriting(ctx)
	if err != nil {
		return -1, a.wrap("append to", err)
	}
	src, err := bufferOf(v.typ, values)
	if err != nil {
		return -1, a.wrap("append to", err)
	}
	src.Shape = nil
	return a.append(ctx, axis, src)
}

// AppendBuffer is [Append] for callers that learn the data type at run time. If the
// buffer's Shape has the array's rank, its other axes must match the array's.
func (a *Array) AppendBuffer(ctx context.Context, axis int, src dtype.Buffer) (start int, err error) {
	if err := src.Validate(); err != nil {
		return -1, a.wrap("append to", err)
	}
	return a.append(ctx, axis, src)
}

func (a *Array) append(ctx context.Context, axis int, src dtype.Buffer) (start int, err error) {
	v, added, err := a.reserve(ctx, axis, func(m *metadata.Array, axis int) (int, error) {
		if src.Type != m.Type() {
			return 0, fmt.Errorf("%w: a buffer of %s for an array of %s", gozarr.ErrType, src.Type, m.Type())
		}
		shape := m.Shape()
		shape[axis] = 1
		if each := shapes.Count(shape); each > 0 {
			shape[axis] = src.Len() / each
		} else if shape[axis] = 0; len(src.Shape) == len(shape) {
			shape[axis] = src.Shape[axis]
		}
		if shapes.Count(shape) != src.Len() {
			return 0, fmt.Errorf("%w: %d elements do not fit along axis %d of shape %v", gozarr.ErrBounds, src.Len(), axis, m.Shape())
		}
		if len(src.Shape) == len(shape) && !slices.Equal(src.Shape, shape) {
			return 0, fmt.Errorf("%w: shape %v does not fit along axis %d of shape %v", gozarr.ErrBounds, src.Shape, axis, m.Shape())
		}
		return shape[axis], nil
	})
	if err != nil {
		return -1, a.wrap("append to", err)
	}
	p, _ := resolve(v.shape, nil) // An empty selection is always valid.
	p[added.Axis] = added
	return added.Start, a.wrap("append to", a.write(ctx, v, src, p))
}

// Reserve grows an axis by n, as [Append] does before it writes, and returns the index
// where the new range starts. The range is the caller's to write.
func (a *Array) Reserve(ctx context.Context, axis, n int) (start int, err error) {
	_, added, err := a.reserve(ctx, axis, func(*metadata.Array, int) (int, error) { return n, nil })
	if err != nil {
		return -1, a.wrap("append to", err)
	}
	return added.Start, nil
}

// reserve grows an axis by what length makes of the stored metadata.
func (a *Array) reserve(ctx context.Context, axis int, length func(m *metadata.Array, axis int) (int, error)) (*view, Pick, error) {
	if _, err := a.viewForWriting(ctx); err != nil {
		return nil, Pick{}, err
	}
	added := Pick{Rank: 1, Step: 1}
	v, err := a.update(ctx, func(m *metadata.Array) (_ *metadata.Array, err error) {
		shape := m.Shape()
		if added.Axis = axis; axis < 0 {
			added.Axis += len(shape)
		}
		if added.Axis < 0 || added.Axis >= len(shape) {
			return nil, fmt.Errorf("%w: axis %d of an array with %d", gozarr.ErrBounds, axis, len(shape))
		}
		if added.Len, err = length(m, added.Axis); err != nil {
			return nil, err
		}
		if added.Start = shape[added.Axis]; added.Len < 0 || added.Len > math.MaxInt-added.Start {
			return nil, fmt.Errorf("%w: cannot grow a length of %d by %d", gozarr.ErrBounds, added.Start, added.Len)
		}
		shape[added.Axis] += added.Len
		return m.WithShape(shape)
	})
	return v, added, err
}
