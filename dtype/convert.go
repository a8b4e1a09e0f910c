package dtype

import (
	"math"

	"github.com/gozarr/gozarr/internal/minifloat"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// Convert sets the elements of dst to those of src, changing their type. The buffers
// must have the same length and must not overlap. The types are either the same, or
// both numeric, or a time type and an integer or float type, which counts ticks and
// has NaN for NaT.
//
// A value is rounded, to nearest with ties to even, only if it becomes a float. Anything
// else that would change it gives ErrType and leaves dst partly written: overflow, a
// fraction or NaN that becomes an integer, an imaginary part that would be dropped, or
// a bool from anything but 0 and 1.
func Convert(dst, src Buffer) error {
	to, from := dst.Type, src.Type
	switch {
	case !to.Known() || !from.Known():
		return unsupportedf("converting %s to %s", from, to)
	case to != from && !convertible(to, from) && !convertible(from, to):
		return mismatchf("%s cannot be converted to %s", from, to)
	}
	if err := sameLength(dst.Len(), src.Len()); err != nil {
		return err
	}
	if to == from {
		copy(dst.Bytes, src.Bytes)
		copy(dst.Items, src.Items)
		return nil
	}
	var c converter
	for start, total := 0, src.Len(); start < total; start += convertBlock {
		n := min(convertBlock, total-start)
		out, in := dst.Bytes[start*to.Size():][:n*to.Size()], src.Bytes[start*from.Size():][:n*from.Size()]
		if done := c.numbers(to, out, from, in, n); done < n {
			return elementError(start+done, mismatchf("%s does not fit in %s", src.At(start+done), to))
		}
	}
	return nil
}

func convertible(a, b Type) bool {
	if a.d.unit != nil {
		return b.Kind() == KindInt || b.Kind() == KindUint || b.Kind() == KindFloat
	}
	return a.Numeric() && b.Numeric()
}

// convertBlock is how many elements go through a converter's scratch at a time.
const convertBlock = 256

// A converter widens numbers to 64 bits and narrows them again. Its methods return
// how many they converted before one that does not fit.
type converter struct {
	wide  [2 * convertBlock]uint64
	parts [8 * convertBlock]byte
}

func (c *converter) numbers(to Type, dst []byte, from Type, src []byte, n int) int {
	switch toPart, fromPart := to.Elem(), from.Elem(); {
	case toPart.Known() && fromPart.Known():
		return c.reals(toPart, dst, fromPart, src, 2*n) / 2
	case toPart.Known():
		size := toPart.Size()
		if _, hasZero := toPart.d.float.Encode(0); !hasZero {
			return 0
		}
		n = c.reals(toPart, c.parts[:n*size], from, src, n)
		switch parts := c.parts[:n*size]; size {
		case 1:
			addZeroParts[uint8](dst, parts)
		case 2:
			addZeroParts[uint16](dst, parts)
		case 4:
			addZeroParts[uint32](dst, parts)
		default:
			addZeroParts[uint64](dst, parts)
		}
		return n
	case fromPart.Known():
		size := fromPart.Size()
		for i := range n {
			if fromPart.d.float.Decode(loadBits(src[(2*i+1)*size:][:size])) != 0 {
				n = i
				break
			}
			copy(c.parts[i*size:], src[2*i*size:][:size])
		}
		return c.reals(to, dst, fromPart, c.parts[:n*size], n)
	}
	return c.reals(to, dst, from, src, n)
}

// addZeroParts makes complex numbers of real ones that are as wide as T.
func addZeroParts[T machineNumber](dst, reals []byte) {
	pairs := unsafecast.Slice[[2]T](dst)
	for i, x := range unsafecast.Slice[T](reals) {
		pairs[i] = [2]T{x, 0}
	}
}

func (c *converter) reals(to Type, dst []byte, from Type, src []byte, n int) int {
	wide := c.wide[:n]
	if to.Size() == 8 {
		wide = unsafecast.Slice[uint64](dst)[:n]
	}
	ints, floats := unsafecast.Slice[int64](wide), unsafecast.Slice[float64](wide)
	switch {
	case to.Kind() == KindFloat:
		widenToFloats(floats, from, src, to != Float64)
		return narrowFloats(to, dst, floats)
	case from.Kind() == KindFloat:
		widenToFloats(floats, from, src, false)
		n = wholeNumbers(to, wide)
	default:
		widenIntegers(ints, from, src)
		n = inRange(to, wide, from == Uint64)
	}
	switch to.Size() {
	case 1:
		castAll(dst, wide[:n])
	case 2:
		castAll(unsafecast.Slice[uint16](dst), wide[:n])
	case 4:
		castAll(unsafecast.Slice[uint32](dst), wide[:n])
	}
	return n
}

type machineNumber interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func castAll[To, From machineNumber](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = To(x)
	}
}

func widenIntegers[To int64 | float64](dst []To, from Type, src []byte) {
	switch size, signed := from.Size(), from.Kind() != KindUint; {
	case size == 1 && signed:
		castAll(dst, unsafecast.Slice[int8](src))
	case size == 1:
		castAll(dst, src)
	case size == 2 && signed:
		castAll(dst, unsafecast.Slice[int16](src))
	case size == 2:
		castAll(dst, unsafecast.Slice[uint16](src))
	case size == 4 && signed:
		castAll(dst, unsafecast.Slice[int32](src))
	case size == 4:
		castAll(dst, unsafecast.Slice[uint32](src))
	case signed:
		castAll(dst, unsafecast.Slice[int64](src))
	default:
		castAll(dst, unsafecast.Slice[uint64](src))
	}
}

// widenToFloats is exact but for large integers. If they will be rounded again, it
// rounds them so that the second rounding is still right.
func widenToFloats(dst []float64, from Type, src []byte, roundsAgain bool) {
	switch d := from.d; {
	case from == Float64:
		copy(dst, unsafecast.Slice[float64](src))
	case from == Float32:
		castAll(dst, unsafecast.Slice[float32](src))
	case d.kind == KindFloat && d.size == 2:
		table := d.float.Table()
		for i, bits := range unsafecast.Slice[uint16](src) {
			dst[i] = float64(table[bits])
		}
	case d.kind == KindFloat:
		table := d.float.Table()
		for i, bits := range src {
			dst[i] = float64(table[bits])
		}
	case d.size == 8 && (roundsAgain || d.unit != nil):
		for i, x := range unsafecast.Slice[int64](src) {
			switch {
			case d.unit != nil && x == natTicks:
				dst[i] = math.Float64frombits(minifloat.Float64.NaN())
			case !roundsAgain:
				dst[i] = float64(x)
			case x < 0 && d.kind != KindUint:
				dst[i] = -minifloat.Sticky(uint64(-x))
			default:
				dst[i] = minifloat.Sticky(uint64(x))
			}
		}
	default:
		widenIntegers(dst, from, src)
	}
}

// narrowFloats has nothing to do for float64, which was widened in place.
func narrowFloats(to Type, dst []byte, src []float64) int {
	switch size := to.Size(); size {
	case 8:
	case 4:
		out := unsafecast.Slice[float32](dst)
		for i, x := range src {
			out[i] = float32(x)
			if math.Abs(x) > math.MaxFloat32 && !math.IsInf(x, 0) && math.IsInf(float64(out[i]), 0) {
				return i
			}
		}
	default:
		for i, x := range src {
			bits, fits := to.d.float.Encode(x)
			if !fits {
				return i
			}
			storeBits(dst[i*size:][:size], bits)
		}
	}
	return len(src)
}

// limits returns the range of a bool, integer or time type.
func (t Type) limits() (low int64, high uint64) {
	if kind := t.Kind(); kind == KindUint || kind == KindBool {
		return 0, math.MaxUint64 >> (64 - t.Bits())
	}
	return -1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1
}

// inRange counts the leading integers that fit in t.
func inRange(t Type, values []uint64, unsigned bool) int {
	low, high := t.limits()
	if unsigned {
		low = 0
	} else {
		high = min(high, math.MaxInt64)
	}
	for i, x := range values {
		if x-uint64(low) > high-uint64(low) {
			return i
		}
	}
	return len(values)
}

// wholeNumbers changes the bits of float64s to integers that fit in t, in place.
func wholeNumbers(t Type, values []uint64) int {
	low, high := t.limits()
	first, end := float64(low), 2*float64(high/2+1)
	for i, bits := range values {
		switch x := math.Float64frombits(bits); {
		case x != x && t.d.unit != nil:
			values[i] = 1 << 63
		case x < first || x >= end || x != math.Trunc(x):
			return i
		case x < 0:
			values[i] = uint64(int64(x))
		default:
			values[i] = uint64(x)
		}
	}
	return len(values)
}
