package dtype

import (
	"fmt"
	"reflect"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// A Binding moves elements of one data type to and from the Go type T. It is safe
// for concurrent use.
type Binding[T any] struct {
	t Type
	m mapping
}

// Bind checks that T holds the values of t, as listed in the package documentation.
// A defined type such as "type Celsius float32" counts as its underlying type. Nothing
// is converted: float64 does not bind to float32, nor uint16 to float16.
//
// A Go struct needs one exported field for each field of t, in any order. It is found
// by its tag `zarr:"name"`, or else by its name, preferring the same case; the tag
// `zarr:"-"` leaves a field out. A sub-array is a Go array.
func Bind[T any](t Type) (Binding[T], error) {
	goType := reflect.TypeFor[T]()
	if !t.Known() {
		return Binding[T]{}, unsupportedf("data type %s", t)
	}
	m, err := newMapping(t, goType)
	if err != nil {
		return Binding[T]{}, err
	}
	return Binding[T]{t, m}, nil
}

// View returns a buffer that shares the memory of values, with a nil Shape. It
// reports false if T is laid out differently from a Buffer's elements, or has values
// that the data type lacks; use Decode and Encode then. Strings are viewed without
// a check that they are UTF-8, which is left to the codec that stores them.
func (b Binding[T]) View(values []T) (Buffer, bool) {
	switch {
	case !b.m.identical || b.m.narrow:
		return Buffer{}, false
	case b.t == String:
		return Buffer{Type: b.t, Items: unsafecast.Slice[string](values)}, true
	}
	return Buffer{Type: b.t, Bytes: unsafecast.Bytes(values)}, true
}

// Decode sets dst to the elements of src, which must be as many. The result shares
// no mutable memory with src. An element that T cannot hold gives ErrType.
func (b Binding[T]) Decode(dst []T, src Buffer) error {
	if err := b.match(src, len(dst)); err != nil {
		return err
	}
	switch {
	case b.t == String:
		copy(unsafecast.Slice[string](dst), src.Items)
	case b.m.identical:
		copy(unsafecast.Bytes(dst), src.Bytes)
	default:
		values := reflect.ValueOf(dst)
		for i := range dst {
			if err := b.m.decode(values.Index(i), src.element(i)); err != nil {
				return elementError(i, err)
			}
		}
	}
	return nil
}

// Encode sets the elements of dst to src, which must be as many. A value that the
// data type cannot hold exactly gives ErrType, and leaves dst partly written.
func (b Binding[T]) Encode(dst Buffer, src []T) error {
	if err := b.match(dst, len(src)); err != nil {
		return err
	}
	switch {
	case b.t == String:
		copy(dst.Items, unsafecast.Slice[string](src))
	case b.m.identical:
		copy(dst.Bytes, unsafecast.Bytes(src))
	default:
		values := reflect.ValueOf(src)
		for i := range src {
			if err := b.m.encodeElement(dst, i, values.Index(i)); err != nil {
				return elementError(i, err)
			}
		}
	}
	return dst.Validate()
}

func (b Binding[T]) match(buffer Buffer, n int) error {
	if buffer.Type != b.t || !b.t.Known() {
		return mismatchf("a buffer of %s was given to a binding for %s", buffer.Type, b.t)
	}
	return sameLength(buffer.Len(), n)
}

func sameLength(a, b int) error {
	if a != b {
		return fmt.Errorf("%w: %d elements on one side and %d on the other", gozarr.ErrBounds, a, b)
	}
	return nil
}
