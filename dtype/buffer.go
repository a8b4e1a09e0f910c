package dtype

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// A Buffer holds elements of a type that is known only at run time, in C order.
//
// Elements of a fixed size are in Bytes, contiguous and little-endian. A bool is 0 or
// 1, a U string is UTF-32 padded with zeros, a struct has no padding, and a type
// narrower than a byte takes a whole one, sign-extended if it is a signed integer.
// Variable-length elements are in Items; those of a VarArray are packed like Bytes.
type Buffer struct {
	Type  Type
	Shape []int
	Bytes []byte
	Items []string
}

// NewBuffer returns a buffer of zero or empty elements that keeps shape. Like make,
// it panics if the size is negative or overflows.
func NewBuffer(t Type, shape []int) Buffer {
	n := max(t.Size(), 1)
	if slices.Contains(shape, 0) {
		n = 0
	}
	for _, length := range shape {
		high, low := bits.Mul64(uint64(n), uint64(length))
		if n = int(low); high != 0 || n < 0 {
			panic(fmt.Sprintf("dtype: a buffer of shape %v is out of range", shape))
		}
	}
	b := Buffer{Type: t, Shape: shape}
	if t.Variable() {
		b.Items = make([]string, n)
	} else if t.Known() {
		b.Bytes = make([]byte, n)
	}
	return b
}

// Len returns the number of elements, going by Bytes or Items and not by Shape.
func (b Buffer) Len() int {
	if size := b.Type.Size(); size > 0 {
		return len(b.Bytes) / size
	}
	return len(b.Items)
}

// Slice returns a range of the elements as one dimension. It shares b's memory.
func (b Buffer) Slice(from, to int) Buffer {
	part := Buffer{Type: b.Type, Shape: []int{to - from}}
	if size := b.Type.Size(); size > 0 {
		part.Bytes = b.Bytes[from*size : to*size : len(b.Bytes)]
	} else {
		part.Items = b.Items[from:to:len(b.Items)]
	}
	return part
}

// At returns a copy of the element at a flat index.
func (b Buffer) At(i int) Value {
	if b.Type.Size() == 0 {
		return Value{b.Type, b.Items[i]}
	}
	return newValue(b.Type, b.element(i))
}

// element returns the bytes of an element. Those of an item must not be changed.
func (b Buffer) element(i int) []byte {
	if size := b.Type.Size(); size > 0 {
		return b.Bytes[i*size : (i+1)*size : len(b.Bytes)]
	}
	return unsafecast.StringBytes(b.Items[i])
}

// Fill sets every element to v, which has the buffer's type. The zero Value stands
// for zero or empty.
func (b Buffer) Fill(v Value) {
	for i := range b.Items {
		b.Items[i] = v.data
	}
	if len(b.Bytes) == 0 {
		return
	}
	if allZero(unsafecast.StringBytes(v.data)) {
		clear(b.Bytes)
		return
	}
	first := b.element(0)
	clear(first[copy(first, v.data):])
	// The pattern doubles only while it fits in the first-level cache.
	const cached = 16 << 10
	for done, pattern := len(first), len(first); done < len(b.Bytes); {
		done += copy(b.Bytes[done:], b.Bytes[:pattern])
		if pattern < cached {
			pattern = done
		}
	}
}

// IsAll reports whether every element has the bits of v, which has the buffer's type.
// The zero Value stands for zero or empty.
func (b Buffer) IsAll(v Value) bool {
	for _, item := range b.Items {
		if item != v.data {
			return false
		}
	}
	if len(b.Bytes) == 0 {
		return true
	}
	first := b.element(0)
	rest, ok := bytes.CutPrefix(first, unsafecast.StringBytes(v.data))
	return ok && allZero(rest) && repeats(b.Bytes, len(first))
}

func repeats(b []byte, period int) bool { return bytes.Equal(b[period:], b[:len(b)-period]) }

func allZero(b []byte) bool { return len(b) == 0 || b[0] == 0 && repeats(b, 1) }

// Validate reports, as ErrType, the first element that is not a value of the buffer's
// type: a bool or a type narrower than a byte that is out of range, a string that is
// not UTF-8, or a VarArray item that holds part of an element.
func (b Buffer) Validate() error {
	t := b.Type
	switch {
	case !t.Known():
		return unsupportedf("data type %s", t)
	case t.Size() > 0 && len(b.Bytes)%t.Size() != 0:
		return fmt.Errorf("%w: %d bytes are not a whole number of %s elements", gozarr.ErrBounds, len(b.Bytes), t)
	case !t.constrained():
		return nil
	case t.Size() > 0 && t.check(b.Bytes) == nil:
		return nil
	case t == String && allText(b.Items):
		return nil
	}
	for i := range b.Len() {
		if err := t.check(b.element(i)); err != nil {
			return elementError(i, err)
		}
	}
	return nil
}

func allText(items []string) bool {
	for _, item := range items {
		if !utf8.ValidString(item) {
			return false
		}
	}
	return true
}

// constrained reports whether check can fail.
func (t Type) constrained() bool {
	d := t.describe()
	return d.kind == KindString || d.kind == KindVarArray || t.Bits() < 8*d.size ||
		slices.ContainsFunc(d.fields, func(f Field) bool { return f.Type.constrained() })
}

// check validates one item, or any number of fixed-size elements.
func (t Type) check(b []byte) error {
	switch d := t.describe(); {
	case d.kind == KindString && !utf8.Valid(b):
		return mismatchf("%q is not valid UTF-8", excerpt(b))
	case d.kind == KindVarArray && len(b)%d.elem.Size() != 0:
		return mismatchf("%d bytes are not a whole number of %s elements", len(b), d.elem)
	case d.kind == KindVarArray || d.kind == KindComplex:
		return d.elem.check(b)
	case d.bits > 0 && d.bits < 8:
		for _, x := range b {
			if d.extend(x) == x {
				continue
			}
			if d.kind == KindInt {
				return mismatchf("%d does not fit in %s", int8(x), t)
			}
			return mismatchf("%d does not fit in %s", x, t)
		}
	case d.kind == KindStruct && t.constrained():
		for ; len(b) > 0; b = b[d.size:] {
			for _, f := range d.fields {
				if err := f.Type.check(b[f.Offset:][:f.size()]); err != nil {
					return fieldError(f, err)
				}
			}
		}
	}
	return nil
}

func elementError(i int, err error) error { return fmt.Errorf("element %d: %w", i, err) }

func fieldError(f Field, err error) error { return fmt.Errorf("field %q: %w", excerpt(f.Name), err) }
