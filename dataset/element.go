package dataset

import (
	"fmt"
	"reflect"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// element is a [dtype.Binding] for a Go type that is known only at run time, as a struct
// field's is. Its slices may be of any type with the same memory.
type element interface {
	natural() (dtype.Type, error)
	check(t dtype.Type) error
	// encode and decode share memory with their argument where they can.
	encode(t dtype.Type, slice reflect.Value) (dtype.Buffer, error)
	decode(b dtype.Buffer) (slice reflect.Value, err error)
}

var elementsByKind = map[reflect.Kind]element{
	reflect.Bool: elementAs[bool]{}, reflect.String: elementAs[string]{},
	reflect.Int: elementAs[int]{}, reflect.Int8: elementAs[int8]{}, reflect.Int16: elementAs[int16]{},
	reflect.Int32: elementAs[int32]{}, reflect.Int64: elementAs[int64]{},
	reflect.Uint: elementAs[uint]{}, reflect.Uint8: elementAs[uint8]{}, reflect.Uint16: elementAs[uint16]{},
	reflect.Uint32: elementAs[uint32]{}, reflect.Uint64: elementAs[uint64]{},
	reflect.Float32: elementAs[float32]{}, reflect.Float64: elementAs[float64]{},
	reflect.Complex64: elementAs[complex64]{}, reflect.Complex128: elementAs[complex128]{},
}

// elementsByType holds the types that mean more than their kind.
var elementsByType = func() map[reflect.Type]element {
	byType := map[reflect.Type]element{}
	for _, e := range []interface {
		element
		goType() reflect.Type
	}{
		elementAs[time.Time]{}, elementAs[time.Duration]{},
		elementAs[dtype.F16]{}, elementAs[dtype.BF16]{}, elementAs[dtype.F8E3M4]{}, elementAs[dtype.F8E4M3]{},
		elementAs[dtype.F8E4M3FN]{}, elementAs[dtype.F8E4M3FNUZ]{}, elementAs[dtype.F8E4M3B11FNUZ]{}, elementAs[dtype.F8E5M2]{},
		elementAs[dtype.F8E5M2FNUZ]{}, elementAs[dtype.F8E8M0FNU]{}, elementAs[dtype.F6E2M3FN]{}, elementAs[dtype.F6E3M2FN]{},
		elementAs[dtype.F4E2M1FN]{},
		elementAs[dtype.Complex[dtype.F16]]{}, elementAs[dtype.Complex[dtype.BF16]]{},
	} {
		byType[e.goType()] = e
	}
	return byType
}()

// elementOf returns nil for a type that is no element.
func elementOf(t reflect.Type) element {
	if t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]() {
		return elementAs[[]byte]{}
	}
	if e := elementsByType[t]; e != nil {
		return e
	}
	return elementsByKind[t.Kind()]
}

func errNoElement(t reflect.Type) error {
	return fmt.Errorf("%w: Go type %v cannot hold a column's elements; dtype.Buffer holds those of any column", gozarr.ErrType, t)
}

type elementAs[T any] struct{}

func (elementAs[T]) goType() reflect.Type { return reflect.TypeFor[T]() }

func (elementAs[T]) natural() (dtype.Type, error) { return dtype.Of[T]() }

func (elementAs[T]) check(t dtype.Type) error {
	_, err := dtype.Bind[T](t)
	return err
}

func (e elementAs[T]) encode(t dtype.Type, slice reflect.Value) (dtype.Buffer, error) {
	binding, err := dtype.Bind[T](t)
	if err != nil {
		return dtype.Buffer{}, err
	}
	values := reinterpret(slice, e.goType(), slice.Len()).Interface().([]T)
	if b, ok := binding.View(values); ok {
		return b, nil
	}
	b := dtype.NewBuffer(t, []int{len(values)})
	return b, binding.Encode(b, values)
}

func (elementAs[T]) decode(b dtype.Buffer) (reflect.Value, error) {
	binding, err := dtype.Bind[T](b.Type)
	if err != nil {
		return reflect.Value{}, err
	}
	if _, direct := binding.View(nil); direct && b.Type.Variable() {
		return reflect.ValueOf(unsafecast.Slice[T](b.Items)), nil
	} else if direct && unsafecast.Address(b.Bytes)%uintptr(reflect.TypeFor[T]().Align()) == 0 {
		return reflect.ValueOf(unsafecast.Slice[T](b.Bytes)), nil
	}
	values := make([]T, b.Len())
	return reflect.ValueOf(values), binding.Decode(values, b)
}

// reinterpret returns the memory of a slice as n values of another type.
func reinterpret(slice reflect.Value, t reflect.Type, n int) reflect.Value {
	return reflect.SliceAt(t, slice.UnsafePointer(), n)
}
