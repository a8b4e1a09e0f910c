package cf

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// maxKeptBytes bounds the coordinates and bounds that are read whole and kept when only their values
// are wanted. One that is selected by is kept whatever its size.
const maxKeptBytes = 64 << 20

// isKept reports whether reads are served from one read of the whole array.
func (s *source) isKept() bool {
	size := shapes.Mul(shapes.Mul(shapes.Count(s.shape), s.elementsPerValue()), shapes.Width(s.array.Type()))
	return (s.isCoordinate || s.boundsOf != nil) && size <= maxKeptBytes || s.stored.started()
}

// wholeStored returns all the stored values, which the caller must not change.
func (s *source) wholeStored(ctx context.Context) (dtype.Buffer, error) {
	return s.stored.get(ctx, func() (dtype.Buffer, error) {
		// The array may have grown through its own handle since the dataset was opened.
		whole, err := s.array.ReadBuffer(ctx, array.Region{Start: make([]int, len(s.shape)), Shape: s.shape}.Selectors()...)
		if err == nil && whole.Len() != shapes.Count(s.shape)*s.elementsPerValue() {
			err = s.fail(errShrunk)
		}
		return whole, err
	})
}

// gather copies the selection out of all the stored values.
func (v *Variable) gather(whole dtype.Buffer) dtype.Buffer {
	per, picks := v.elementsPerValue(), v.picks()
	if slices.EqualFunc(picks, v.shape, isWhole) {
		return whole
	}
	part := dtype.NewBuffer(whole.Type, []int{v.Len() * per})
	strides, position, lengths := shapes.Strides(v.shape), make([]int, len(picks)), make([]int, len(picks))
	for axis, p := range picks {
		lengths[axis] = p.Len
	}
	size := per * whole.Type.Size()
	for i := range v.Len() {
		from := 0
		for axis, p := range picks {
			from += p.Index(position[axis]) * strides[axis]
		}
		if whole.Type.Variable() {
			part.Items[i] = whole.Items[from]
		} else {
			copy(part.Bytes[i*size:][:size], whole.Bytes[from*size:])
		}
		shapes.Next(position, lengths)
	}
	return part
}

// isTimeIndex reports whether the source is a row of dates that has been selected by.
func (s *source) isTimeIndex() bool {
	return s.kind == KindDate && len(s.dims) == 1 && s.dates.started()
}

func readKeptDates[T Date | time.Time](ctx context.Context, v *Variable, dst []T, convert func(Date) (T, error)) error {
	dates, err := v.allDates(ctx)
	p := v.picks()[0]
	for i := 0; err == nil && i < len(dst); i++ {
		dst[i], err = convert(dates[p.Index(i)])
	}
	return v.fail(err)
}

// allDates returns all the values as dates, which the caller must not change.
func (s *source) allDates(ctx context.Context) ([]Date, error) {
	return s.dates.get(ctx, func() ([]Date, error) {
		stored, err := s.wholeStored(ctx)
		if err != nil {
			return nil, err
		}
		dates, err := allocate[Date](stored.Len())
		if err != nil {
			return nil, err
		}
		return dates, s.decodeDates(ctx, dates, stored)
	})
}

// A lazy value is loaded by the first caller who needs it, while others wait. A failure may be that
// caller's own, such as a cancelled context, so it is not kept: the next caller tries again.
type lazy[T any] struct {
	attempt atomic.Pointer[attempt[T]]
}

type attempt[T any] struct {
	done   chan struct{}
	loaded bool
	value  T
}

func (l *lazy[T]) get(ctx context.Context, load func() (T, error)) (T, error) {
	for {
		a := l.attempt.Load()
		if a == nil {
			a = &attempt[T]{done: make(chan struct{})}
			if l.attempt.CompareAndSwap(nil, a) {
				return l.run(a, load)
			}
			continue
		}
		select {
		case <-a.done:
			if a.loaded {
				return a.value, nil
			}
		case <-ctx.Done():
			var none T
			return none, ctx.Err()
		}
	}
}

func (l *lazy[T]) run(a *attempt[T], load func() (T, error)) (value T, err error) {
	defer func() {
		if !a.loaded {
			l.attempt.Store(nil)
		}
		close(a.done)
	}()
	value, err = load()
	a.value, a.loaded = value, err == nil
	return value, err
}

// started reports whether the value is loaded, or on its way.
func (l *lazy[T]) started() bool { return l.attempt.Load() != nil }
