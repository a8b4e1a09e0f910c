package numeric

import (
	"errors"
	"math"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/minifloat"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// block is how many float64s are worked on at a time: 8 KiB, which stays in cache.
const block = 1024

// Format returns the format of a floating-point type, and nil for other types.
func Format(t dtype.Type) *minifloat.Format { return minifloat.Named(t.String()) }

// Parts returns a complex buffer as twice as many floats, and any other as it is.
func Parts(b dtype.Buffer) dtype.Buffer {
	if b.Type.Kind() == dtype.KindComplex {
		return dtype.Buffer{Type: b.Type.Elem(), Bytes: b.Bytes}
	}
	return b
}

// Round rounds each number to the precision of f, as if it had been computed in f.
// That holds for sums, products and quotients, since float64 has over twice the
// digits of any narrower format. Overflow gives an infinity even if f has none.
func Round(x []float64, f *minifloat.Format) {
	switch f {
	case minifloat.Float64:
	case minifloat.Float32:
		for i := range x {
			x[i] = float64(float32(x[i]))
		}
	default:
		for i := range x {
			if bits, fits := f.Encode(x[i]); fits {
				x[i] = f.Decode(bits)
			} else if !math.IsNaN(x[i]) {
				x[i] = math.Copysign(math.Inf(1), x[i])
			}
		}
	}
}

// Affine sets each x to (x-offset)*scale, computed in f.
func Affine(x []float64, offset, scale float64, f *minifloat.Format) {
	for i := range x {
		x[i] -= offset
	}
	Round(x, f)
	for i := range x {
		x[i] *= scale
	}
	Round(x, f)
}

// UndoAffine sets each x to x/scale+offset, computed in f.
func UndoAffine(x []float64, offset, scale float64, f *minifloat.Format) {
	for i := range x {
		x[i] /= scale
	}
	Round(x, f)
	for i := range x {
		x[i] += offset
	}
	Round(x, f)
}

// MapFloats gives the real numbers of src to change as float64s, in consecutive
// blocks that start at an even index, and stores the result in dst as [Cast] does.
func MapFloats(dst, src dtype.Buffer, change func(x []float64, start int)) error {
	scratch := make([]float64, min(block, src.Len()))
	for start, n := 0, src.Len(); start < n; start += block {
		end := min(start+block, n)
		x := scratch[:end-start]
		if err := dtype.Convert(floatBuffer(x), src.Slice(start, end)); err != nil {
			return err
		}
		change(x, start)
		if err := storeFloats(dst.Slice(start, end), x); err != nil {
			return err
		}
	}
	return nil
}

func floatBuffer(x []float64) dtype.Buffer {
	return dtype.Buffer{Type: dtype.Float64, Bytes: unsafecast.Bytes(x)}
}

func storeFloats(dst dtype.Buffer, x []float64) error {
	switch dst.Type.Kind() {
	case dtype.KindFloat:
	case dtype.KindBool:
		for i := range x {
			if x[i] != 0 {
				x[i] = 1
			}
		}
	default:
		for i := range x {
			x[i] = math.Trunc(x[i])
		}
	}
	err := dtype.Convert(dst, floatBuffer(x))
	if err == nil {
		return nil
	}
	if f := Format(dst.Type); f != nil && f.HasInf() {
		Round(x, f)
		return dtype.Convert(dst, floatBuffer(x))
	}
	if cause := errors.Unwrap(err); cause != nil {
		return cause // Without the index, which counts from the start of the block.
	}
	return err
}

// FirstLost returns the first element of a float or complex buffer that is finite in
// only one of a and b, or is a different infinity or NaN in them; or else -1.
func FirstLost(a, b dtype.Buffer) int {
	parts := Parts(a).Type
	f, size := Format(parts), parts.Size()
	for i := range len(a.Bytes) / size {
		x, y := f.Decode(Load(a.Bytes, size, i)), f.Decode(Load(b.Bytes, size, i))
		finite := math.Abs(x) <= math.MaxFloat64 && math.Abs(y) <= math.MaxFloat64
		if !finite && x != y && (!math.IsNaN(x) || !math.IsNaN(y)) {
			return i * size / a.Type.Size()
		}
	}
	return -1
}
