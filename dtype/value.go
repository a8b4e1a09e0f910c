package dtype

import (
	"bytes"
	"errors"
	"reflect"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

// A Value is one element with its type, such as a fill value. It is immutable. The
// zero Value means that none was given.
type Value struct {
	t Type
	// data is the element as in a Buffer, or the JSON of an unknown type's fill value.
	// An element longer than maxWholeValue leaves out its trailing zeros, so that a
	// document that names a huge type does not cost its size.
	data string
}

const maxWholeValue = 1024

var zeros [maxWholeValue]byte

// newValue copies b, which may lack trailing zeros.
func newValue(t Type, b []byte) Value {
	switch size := t.Size(); {
	case size > maxWholeValue:
		b = trimZeros(b)
	case len(b) < size:
		return Value{t, string(b) + string(zeros[:size-len(b)])}
	}
	return Value{t, string(b)}
}

func trimZeros(b []byte) []byte { return bytes.TrimRight(b, "\x00") }

// Zero returns the element whose bits are all zero, or the empty one.
func (t Type) Zero() Value { return newValue(t, nil) }

// ValueFromBytes returns a copy of one element, given as in a [Buffer].
func (t Type) ValueFromBytes(b []byte) (Value, error) {
	switch {
	case !t.Known():
		return Value{}, unsupportedf("data type %s", t)
	case !t.Variable() && len(b) != t.Size():
		return Value{}, mismatchf("an element of %s has %d bytes, not %d", t, t.Size(), len(b))
	}
	if err := t.check(b); err != nil {
		return Value{}, err
	}
	return newValue(t, b), nil
}

// ValueOf returns v as an element of t. T is a type that [Bind] accepts. So that
// constants work, an int, float64 or complex128 is also taken for any numeric type,
// under the rules of [Convert].
func ValueOf[T any](t Type, v T) (Value, error) {
	binding, err := Bind[T](t)
	if err != nil {
		return constantValue(t, v, err)
	}
	b := NewBuffer(t, nil)
	if err := binding.Encode(b, []T{v}); err != nil {
		return Value{}, withoutIndex(err)
	}
	return b.At(0), nil
}

func constantValue[T any](t Type, v T, bindErr error) (Value, error) {
	var from Type
	switch reflect.TypeFor[T]() {
	case reflect.TypeFor[int]():
		from = Int64
	case reflect.TypeFor[float64]():
		from = Float64
	case reflect.TypeFor[complex128]():
		from = Complex128
	}
	if !from.Known() || !t.Numeric() {
		return Value{}, bindErr
	}
	b := NewBuffer(t, nil)
	if err := Convert(b, Buffer{Type: from, Bytes: unsafecast.Bytes([]T{v})}); err != nil {
		return Value{}, withoutIndex(err)
	}
	return b.At(0), nil
}

// As returns v as a Go type that [Bind] accepts for its data type.
func As[T any](v Value) (T, error) {
	var out [1]T
	binding, err := Bind[T](v.t)
	if err == nil {
		err = withoutIndex(binding.Decode(out[:], v.buffer()))
	}
	return out[0], err
}

// withoutIndex undoes elementError, for a single element.
func withoutIndex(err error) error { return errors.Unwrap(err) }

// buffer returns a read-only buffer that holds v.
func (v Value) buffer() Buffer {
	if v.t.Variable() {
		return Buffer{Type: v.t, Items: []string{v.data}}
	}
	return Buffer{Type: v.t, Bytes: v.Bytes()}
}

// Type returns the type of v, which is the zero Type for the zero Value.
func (v Value) Type() Type { return v.t }

// Bytes returns v as it is in a [Buffer]. The result must not be changed.
func (v Value) Bytes() []byte {
	if !v.t.Known() {
		return nil
	}
	return padded(unsafecast.StringBytes(v.data), v.t.Size())
}

// padded returns b, or a copy extended with zeros if it is shorter than n.
func padded(b []byte, n int) []byte {
	if len(b) >= n {
		return b
	}
	whole := make([]byte, n)
	copy(whole, b)
	return whole
}

// window returns n bytes of b from an offset, or as many of them as b has.
func window(b []byte, offset, n int) []byte { return b[min(offset, len(b)):min(offset+n, len(b))] }

// Equal reports whether two values have the same type and bits: -0.0 differs from
// 0.0, and a NaN equals itself.
func (v Value) Equal(other Value) bool { return v == other }

// loadBits reads a little-endian integer of up to 8 bytes.
func loadBits(b []byte) (bits uint64) {
	for i, x := range b {
		bits |= uint64(x) << (8 * i)
	}
	return bits
}

// storeBits writes a little-endian integer of up to 8 bytes.
func storeBits(b []byte, bits uint64) {
	for i := range b {
		b[i] = byte(bits >> (8 * i))
	}
}

// signed interprets the bits of a signed integer element.
func (t Type) signed(bits uint64) int64 {
	unused := 64 - 8*t.Size()
	return int64(bits) << unused >> unused
}
