// Package numeric computes on buffers whose number type is known only at run time,
// with the results that NumPy gives.
package numeric

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/gozarr/gozarr/dtype"
)

// Load returns element i of b, which holds little-endian words of 1, 2, 4 or 8 bytes.
func Load(b []byte, size, i int) uint64 {
	switch size {
	case 1:
		return uint64(b[i])
	case 2:
		return uint64(binary.LittleEndian.Uint16(b[2*i:]))
	case 4:
		return uint64(binary.LittleEndian.Uint32(b[4*i:]))
	}
	return binary.LittleEndian.Uint64(b[8*i:])
}

// Store undoes [Load], dropping the bits of word that do not fit.
func Store(b []byte, size, i int, word uint64) {
	switch size {
	case 1:
		b[i] = byte(word)
	case 2:
		binary.LittleEndian.PutUint16(b[2*i:], uint16(word))
	case 4:
		binary.LittleEndian.PutUint32(b[4*i:], uint32(word))
	default:
		binary.LittleEndian.PutUint64(b[8*i:], word)
	}
}

// IsInteger reports whether t is a signed or unsigned integer type.
func IsInteger(t dtype.Type) bool { return t.Kind() == dtype.KindInt || t.Kind() == dtype.KindUint }

// IsReal reports whether t is an integer or floating-point type.
func IsReal(t dtype.Type) bool { return IsInteger(t) || t.Kind() == dtype.KindFloat }

// IsTime reports whether t is datetime64 or timedelta64.
func IsTime(t dtype.Type) bool {
	return t.Kind() == dtype.KindDateTime || t.Kind() == dtype.KindTimeDelta
}

// An Integer holds any int64 or uint64. Its operations report whether they are exact.
type Integer struct {
	Negative bool
	Abs      uint64
}

// Negated returns -a.
func (a Integer) Negated() Integer { return Integer{!a.Negative, a.Abs} }

// Add returns a+b.
func (a Integer) Add(b Integer) (Integer, bool) {
	switch {
	case a.Negative == b.Negative:
		sum, carry := bits.Add64(a.Abs, b.Abs, 0)
		return Integer{a.Negative, sum}, carry == 0
	case a.Abs < b.Abs:
		return Integer{b.Negative, b.Abs - a.Abs}, true
	}
	return Integer{a.Negative, a.Abs - b.Abs}, true
}

// Mul returns a*b.
func (a Integer) Mul(b Integer) (Integer, bool) {
	high, low := bits.Mul64(a.Abs, b.Abs)
	return Integer{a.Negative != b.Negative, low}, high == 0
}

// Div returns a/b, for a b that is not zero.
func (a Integer) Div(b Integer) (Integer, bool) {
	return Integer{a.Negative != b.Negative, a.Abs / b.Abs}, a.Abs%b.Abs == 0
}

// Float returns the nearest float64.
func (a Integer) Float() float64 {
	if a.Negative && a.Abs != 0 {
		return -float64(a.Abs)
	}
	return float64(a.Abs)
}

// A Range is the values of an integer type.
type Range struct {
	Bits   int
	Signed bool
}

// RangeOf returns the range of a bool or integer type, or of a time type's ticks.
func RangeOf(t dtype.Type) Range { return Range{t.Bits(), t.Kind() == dtype.KindInt || IsTime(t)} }

// Extend fills a word above the range's bits with the sign, or with zeros.
func (r Range) Extend(word uint64) uint64 {
	unused := 64 - r.Bits
	if r.Signed {
		return uint64(int64(word) << unused >> unused)
	}
	return word << unused >> unused
}

// Integer returns the value of an element.
func (r Range) Integer(word uint64) Integer {
	if word = r.Extend(word); r.Signed && int64(word) < 0 {
		return Integer{true, -word}
	}
	return Integer{false, word}
}

// Wrap returns the element that is congruent to a.
func (r Range) Wrap(a Integer) uint64 {
	if a.Negative {
		return r.Extend(-a.Abs)
	}
	return r.Extend(a.Abs)
}

// Limit returns the lowest or the highest value.
func (r Range) Limit(lowest bool) Integer {
	switch {
	case r.Signed && lowest:
		return Integer{true, 1 << (r.Bits - 1)}
	case r.Signed:
		return Integer{false, 1<<(r.Bits-1) - 1}
	case lowest:
		return Integer{}
	}
	return Integer{false, math.MaxUint64 >> (64 - r.Bits)}
}

// Holds reports whether a is in the range.
func (r Range) Holds(a Integer) bool { return a.Abs <= r.Limit(a.Negative).Abs }
