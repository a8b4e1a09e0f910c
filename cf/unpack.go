package cf

import (
	"context"
	"iter"
	"math"
	"runtime"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/minifloat"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

type float interface{ float32 | float64 }

type storedNumber interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// An unpacker turns the bytes of stored numbers into physical values, with NaN for the missing.
// The two slices may be the same memory, but must not overlap in any other way.
type unpacker[T float] func(dst []T, stored []byte) error

// unpackBlock is how many values one goroutine unpacks at a time: enough to be worth handing over.
const unpackBlock = 1 << 15

var unpackCrew = sched.NewCrew(runtime.GOMAXPROCS(0))

// newUnpacker returns nil if the stored type is not a bool, an integer, a float or a time.
func newUnpacker[T float](e Encoding) unpacker[T] {
	var masks []byte
	for _, mask := range e.masks() {
		masks = append(masks, mask.Bytes()...)
	}
	t := e.numberType()
	if _, narrow := any(T(0)).(float32); narrow && mayOverflowFloat32(e) {
		return checkedFloat32[T](newUnpacker[float64](e), t.Size())
	}
	switch kind, size := t.Kind(), t.Size(); {
	case numeric.IsTime(t):
		return unpackerOf[T](e, []int64{math.MinInt64})
	case t == dtype.Float32:
		return unpackerOf[T](e, elements[float32](masks))
	case t == dtype.Float64:
		return unpackerOf[T](e, elements[float64](masks))
	case kind == dtype.KindFloat:
		return smallFloats[T](e, masks)
	case kind == dtype.KindInt && size == 1:
		return unpackerOf[T](e, elements[int8](masks))
	case kind == dtype.KindUint && size == 1, kind == dtype.KindBool:
		return unpackerOf[T](e, masks)
	case t == dtype.Int16:
		return unpackerOf[T](e, elements[int16](masks))
	case t == dtype.Uint16:
		return unpackerOf[T](e, elements[uint16](masks))
	case t == dtype.Int32:
		return unpackerOf[T](e, elements[int32](masks))
	case t == dtype.Uint32:
		return unpackerOf[T](e, elements[uint32](masks))
	case t == dtype.Int64:
		return unpackerOf[T](e, elements[int64](masks))
	case t == dtype.Uint64:
		return unpackerOf[T](e, elements[uint64](masks))
	}
	return nil
}

// elements copies bytes into a slice of numbers, which is aligned for them.
func elements[S storedNumber](b []byte) []S {
	numbers := make([]S, len(unsafecast.Slice[S](b)))
	copy(unsafecast.Bytes(numbers), b)
	return numbers
}

func unpackerOf[T float, S storedNumber](e Encoding, masks []S) unpacker[T] {
	anyMask := len(masks) > 0
	masks = slices.Compact(slices.DeleteFunc(masks, func(mask S) bool { return math.IsNaN(float64(mask)) }))
	scale, offset, nan := e.scale(), e.AddOffset, T(math.NaN())
	if e.AddOffset == 0 {
		offset = math.Copysign(0, -1) // Adding this changes no number, not even -0.
	}
	if anyMask && len(masks) == 0 && e.Packed() && e.Type != dtype.Float64 {
		return inStoredPrecision[T, S](numeric.Format(e.Type), scale, offset)
	}
	if len(masks) > 1 || e.Bool {
		return func(dst []T, stored []byte) error {
			for i, s := range unsafecast.Slice[S](stored) {
				x := float64(float64(s)*scale) + offset
				if slices.Contains(masks, s) {
					x = math.NaN()
				} else if e.Bool && x != 0 {
					x = 1
				}
				dst[i] = T(x)
			}
			return nil
		}
	}
	_, sameType := any(S(0)).(T)
	unchanged := sameType && len(masks) == 0 && !e.Packed()
	return func(dst []T, stored []byte) error {
		switch src := unsafecast.Slice[S](stored); {
		case unchanged:
			copy(unsafecast.Bytes(dst), stored)
		case len(masks) == 0:
			scaleAll(dst, src, scale, offset)
		default:
			scaleUnmasked(dst, src, scale, offset, masks[0], nan)
		}
		return nil
	}
}

// scaleAll computes in float64, as xarray does for Zarr. Converting the product keeps the compiler from
// fusing it with the sum, which would round differently.
func scaleAll[T float, S storedNumber](dst []T, src []S, scale, offset float64) {
	dst = dst[:len(src)]
	for i, s := range src {
		dst[i] = T(float64(float64(s)*scale) + offset)
	}
}

func scaleUnmasked[T float, S storedNumber](dst []T, src []S, scale, offset float64, mask S, nan T) {
	dst = dst[:len(src)]
	for i, s := range src {
		x := T(float64(float64(s)*scale) + offset)
		if s == mask {
			x = nan
		}
		dst[i] = x
	}
}

// inStoredPrecision rounds every step to the stored type. That is what xarray does with floats whose
// only missing value is NaN, which is how it writes them by default.
func inStoredPrecision[T float, S storedNumber](format *minifloat.Format, scale, offset float64) unpacker[T] {
	terms := []float64{scale, offset}
	numeric.Round(terms, format)
	return func(dst []T, stored []byte) error {
		src, scratch := unsafecast.Slice[S](stored), pool.Get(len(dst)*8)
		defer pool.Put(scratch)
		x := unsafecast.Slice[float64](scratch)
		for i, s := range src {
			x[i] = float64(s) * terms[0]
		}
		numeric.Round(x, format)
		for i := range x {
			x[i] += terms[1]
		}
		numeric.Round(x, format)
		for i := range x {
			dst[i] = T(x[i])
		}
		return nil
	}
}

// smallFloats unpacks floats of fewer than 32 bits, by way of float64.
func smallFloats[T float](e Encoding, masks []byte) unpacker[T] {
	widen := func(stored []byte) []byte {
		wide := pool.Get(len(stored) / e.Type.Size() * 8)
		_ = dtype.Convert(flatBuffer(dtype.Float64, wide), flatBuffer(e.Type, stored)) // Every float fits.
		return wide
	}
	unpack := unpackerOf[T](e, elements[float64](widen(masks)))
	return func(dst []T, stored []byte) error {
		wide := widen(stored)
		defer pool.Put(wide)
		return unpack(dst, wide)
	}
}

func mayOverflowFloat32(e Encoding) bool {
	if e.Type.Kind() == dtype.KindFloat {
		return e.Type == dtype.Float64 || e.Packed()
	}
	return math.Abs(e.scale())*(1<<64)+math.Abs(e.AddOffset) > math.MaxFloat32
}

// checkedFloat32 narrows what wide gives, and refuses a finite value that would become infinite.
func checkedFloat32[T float](wide unpacker[float64], size int) unpacker[T] {
	return func(dst []T, stored []byte) error {
		scratch := pool.Get(len(stored) / size * 8)
		defer pool.Put(scratch)
		if err := wide(unsafecast.Slice[float64](scratch), stored); err != nil {
			return err
		}
		return dtype.Convert(flatBuffer(dtype.Float32, unsafecast.Bytes(dst)), flatBuffer(dtype.Float64, scratch))
	}
}

func flatBuffer(t dtype.Type, b []byte) dtype.Buffer {
	return dtype.Buffer{Type: t, Shape: []int{len(b) / t.Size()}, Bytes: b}
}

// all unpacks on as many cores as are free.
func (unpack unpacker[T]) all(ctx context.Context, dst []T, stored []byte) error {
	if len(dst) == 0 {
		return nil
	}
	if len(dst) <= unpackBlock {
		return unpack(dst, stored)
	}
	size := len(stored) / len(dst)
	return unpackCrew.Run(ctx, shapes.CeilDiv(len(dst), unpackBlock), func(_ context.Context, blocks iter.Seq[int]) error {
		for block := range blocks {
			from, to := block*unpackBlock, min((block+1)*unpackBlock, len(dst))
			if err := unpack(dst[from:to], stored[from*size:to*size]); err != nil {
				return err
			}
		}
		return nil
	})
}

// inPlace unpacks stored numbers of a size that lie at the start of dst's own memory. Each round
// unpacks the values whose place lies beyond all the stored numbers, which frees more room for the next.
func (unpack unpacker[T]) inPlace(ctx context.Context, dst []T, size int) error {
	memory := unsafecast.Bytes(dst)
	if len(memory) == len(dst)*size {
		return unpack.all(ctx, dst, memory)
	}
	const fewEnoughToCopy = 1024
	left, width := len(dst), len(memory)/len(dst)
	for left > fewEnoughToCopy {
		free := shapes.CeilDiv(left*size, width)
		if err := unpack.all(ctx, dst[free:left], memory[free*size:left*size]); err != nil {
			return err
		}
		left = free
	}
	rest := pool.Get(left * size)
	defer pool.Put(rest)
	copy(rest, memory)
	return unpack(dst[:left], rest)
}
