package dtype

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

// A mapping moves single elements to and from addressable Go values.
type mapping struct {
	// identical is set if the Go value's memory is the element.
	identical bool
	// narrow is set if the Go type has values that Buffer.Validate refuses.
	narrow bool
	decode func(v reflect.Value, b []byte) error
	// encode writes all of b. For a variable-length type, the length of b is that of
	// the Go slice times unit.
	encode func(b []byte, v reflect.Value) error
	unit   int
}

func memory(v reflect.Value, size int) []byte {
	return unsafecast.FromPointer((*byte)(v.Addr().UnsafePointer()), size)
}

func decodeMemory(v reflect.Value, b []byte) error {
	copy(memory(v, len(b)), b)
	return nil
}

func encodeMemory(b []byte, v reflect.Value) error {
	copy(b, memory(v, len(b)))
	return nil
}

func (m mapping) encodeElement(dst Buffer, i int, v reflect.Value) error {
	if !dst.Type.Variable() {
		return m.encode(dst.element(i), v)
	}
	item := make([]byte, v.Len()*m.unit)
	err := m.encode(item, v)
	dst.Items[i] = unsafecast.String(item)
	return err
}

var (
	goTime     = reflect.TypeFor[time.Time]()
	goDuration = reflect.TypeFor[time.Duration]()
)

func newMapping(t Type, goType reflect.Type) (mapping, error) {
	kind, goKind := t.Kind(), goType.Kind()
	switch {
	case goType == goTime && kind == KindDateTime:
		return timeMapping(t.timeOf, t.ticksOfTime), nil
	case goType == goDuration && kind == KindTimeDelta && t != nanosecondDelta:
		return timeMapping(t.durationOf, t.ticksOfDuration), nil
	case sameMemory(t, goType):
		return mapping{identical: true, narrow: t != Bool && t.Bits() < 8*t.Size(), decode: decodeMemory, encode: encodeMemory}, nil
	case goKind == reflect.String && kind == KindFixedString:
		return mapping{decode: decodeUTF32, encode: encodeUTF32}, nil
	case kind == KindFixedBytes && (goKind == reflect.String || goKind == reflect.Slice && holdsBytes(goType)):
		return mapping{decode: decodePadded, encode: encodePadded}, nil
	case goKind == reflect.Slice && (kind == KindBytes || kind == KindRaw) && holdsBytes(goType):
		return sliceMapping(Uint8, goType)
	case goKind == reflect.Slice && kind == KindVarArray:
		return sliceMapping(t.Elem(), goType)
	case goKind == reflect.Struct && kind == KindStruct:
		return structMapping(t, goType)
	}
	return mapping{}, mismatchf("Go type %v does not match data type %s; use %s", goType, t, goTypeName(t))
}

func holdsBytes(list reflect.Type) bool { return scalarType(list.Elem()) == Uint8 }

// sameMemory reports whether goType binds to t with no more than a copy.
func sameMemory(t Type, goType reflect.Type) bool {
	scalar := scalarType(goType)
	switch t.Kind() {
	case KindInt, KindUint:
		return scalar.Kind() == t.Kind() && scalar.Size() == t.Size()
	case KindDateTime, KindTimeDelta:
		return scalar == Int64 || scalar == t
	case KindFixedBytes, KindRaw:
		return goType.Kind() == reflect.Array && holdsBytes(goType) && goType.Len() == t.Size()
	}
	return scalar == t
}

func timeMapping[T time.Time | time.Duration](fromTicks func(int64) (T, error), toTicks func(T) (int64, error)) mapping {
	return mapping{
		decode: func(v reflect.Value, b []byte) (err error) {
			*(*T)(v.Addr().UnsafePointer()), err = fromTicks(unsafecast.Slice[int64](b)[0])
			return err
		},
		encode: func(b []byte, v reflect.Value) (err error) {
			unsafecast.Slice[int64](b)[0], err = toTicks(*(*T)(v.Addr().UnsafePointer()))
			return err
		},
	}
}

func decodeUTF32(v reflect.Value, b []byte) error {
	var scratch [128]byte
	text, valid := appendUTF8(scratch[:0], b)
	if !valid {
		return mismatchf("%q holds a code point that a Go string cannot", excerpt(string(text)))
	}
	v.SetString(string(text))
	return nil
}

func encodeUTF32(b []byte, v reflect.Value) error {
	text := v.String()
	if !utf8.ValidString(text) {
		return mismatchf("%q is not valid UTF-8", excerpt(text))
	}
	if err := checkPadded(text, utf8.RuneCountInString(text), len(b)/4, "U"); err != nil {
		return err
	}
	clear(b)
	points := unsafecast.Slice[rune](b)[:0]
	for _, r := range text {
		points = append(points, r)
	}
	return nil
}

func decodePadded(v reflect.Value, b []byte) error {
	if v.Kind() == reflect.String {
		v.SetString(string(trimZeros(b)))
	} else {
		v.SetBytes(append([]byte{}, trimZeros(b)...))
	}
	return nil
}

func encodePadded(b []byte, v reflect.Value) error {
	var text string
	if v.Kind() == reflect.String {
		text = v.String()
	} else {
		text = unsafecast.String(v.Bytes())
	}
	clear(b[copy(b, text):])
	return checkPadded(text, len(text), len(b), "S")
}

// checkPadded refuses text that would not read back the same from a padded type.
func checkPadded(text string, length, room int, letter string) error {
	switch {
	case length > room:
		return mismatchf("%q has length %d, which is too long for %s%d", excerpt(text), length, letter, room)
	case strings.HasSuffix(text, "\x00"):
		return mismatchf("%q ends in a zero, which %s%d cannot tell from padding", excerpt(text), letter, room)
	}
	return nil
}

// listMapping maps consecutive elements of the given size to a Go array, or to a
// slice that has the right length already.
func listMapping(elem mapping, size int) mapping {
	each := func(v reflect.Value, b []byte, move func(v reflect.Value, b []byte) error) error {
		if v.Len()*size != len(b) {
			return mismatchf("%d bytes do not match an element of %d", v.Len()*size, len(b))
		}
		if elem.identical && len(b) > 0 {
			return move(v.Index(0), b)
		}
		for i := range v.Len() {
			if err := move(v.Index(i), b[i*size:][:size]); err != nil {
				return err
			}
		}
		return nil
	}
	encode := func(v reflect.Value, b []byte) error { return elem.encode(b, v) }
	if elem.identical {
		elem.decode, elem.encode = decodeMemory, encodeMemory
	}
	return mapping{
		identical: elem.identical,
		narrow:    elem.narrow,
		decode:    func(v reflect.Value, b []byte) error { return each(v, b, elem.decode) },
		encode:    func(b []byte, v reflect.Value) error { return each(v, b, encode) },
	}
}

func sliceMapping(t Type, goType reflect.Type) (mapping, error) {
	elem, err := newMapping(t, goType.Elem())
	if err != nil {
		return mapping{}, err
	}
	list := listMapping(elem, t.Size())
	decode := func(v reflect.Value, b []byte) error {
		n := len(b) / t.Size()
		v.Set(reflect.MakeSlice(goType, n, n))
		return list.decode(v, b)
	}
	return mapping{decode: decode, encode: list.encode, unit: t.Size()}, nil
}

func subArrayMapping(t Type, shape []int, goType reflect.Type) (mapping, error) {
	if len(shape) == 0 {
		return newMapping(t, goType)
	}
	if goType.Kind() != reflect.Array || goType.Len() != shape[0] {
		return mapping{}, mismatchf("Go type %v does not match a sub-array of %s with shape %v", goType, t, shape)
	}
	elem, err := subArrayMapping(t, shape[1:], goType.Elem())
	return listMapping(elem, Field{Type: t, Shape: shape[1:]}.size()), err
}

func structMapping(t Type, goType reflect.Type) (mapping, error) {
	goFields, err := matchFields(t, goType)
	if err != nil {
		return mapping{}, fmt.Errorf("binding Go type %v to data type %s: %w", goType, excerpt(t.String()), err)
	}
	fields := t.d.fields
	parts := make([]mapping, len(fields))
	m := mapping{identical: int(goType.Size()) == t.Size()}
	for i, f := range fields {
		if parts[i], err = subArrayMapping(f.Type, f.Shape, goFields[i].Type); err != nil {
			return mapping{}, fieldError(f, err)
		}
		m.identical = m.identical && parts[i].identical && int(goFields[i].Offset) == f.Offset
		m.narrow = m.narrow || parts[i].narrow
	}
	m.decode = func(v reflect.Value, b []byte) error {
		for i, f := range fields {
			if err := parts[i].decode(v.Field(goFields[i].Index[0]), b[f.Offset:][:f.size()]); err != nil {
				return fieldError(f, err)
			}
		}
		return nil
	}
	m.encode = func(b []byte, v reflect.Value) error {
		for i, f := range fields {
			if err := parts[i].encode(b[f.Offset:][:f.size()], v.Field(goFields[i].Index[0])); err != nil {
				return fieldError(f, err)
			}
		}
		return nil
	}
	return m, nil
}

// matchFields returns the Go field for each field of t.
func matchFields(t Type, goType reflect.Type) ([]goField, error) {
	left := goFieldsOf(goType)
	matched := make([]goField, len(t.d.fields))
	for _, exact := range []bool{true, false} {
		for i, f := range t.d.fields {
			if matched[i].Type != nil {
				continue
			}
			at := slices.IndexFunc(left, func(g goField) bool {
				return g.name == f.Name || !exact && !g.tagged && strings.EqualFold(g.name, f.Name)
			})
			if at >= 0 {
				matched[i] = left[at]
				left = slices.Delete(left, at, at+1)
			} else if !exact {
				return nil, mismatchf("no Go field for %q", excerpt(f.Name))
			}
		}
	}
	if len(left) > 0 {
		return nil, mismatchf(`the Go field %s matches nothing; tag it zarr:"-" to leave it out`, left[0].Name)
	}
	return matched, nil
}
