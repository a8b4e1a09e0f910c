package dtype

import (
	"reflect"
	"strconv"
	"strings"
)

// Of returns the natural data type of a Go type: [String] for string, [Bytes] for
// []byte, [Raw] for [N]byte, [VarArray] for other slices, nanosecond ticks for
// time.Time and time.Duration, and a struct type for a struct.
//
// A struct field's tag may choose its type with a name for [Parse], which a string
// needs since a field has a fixed size: `zarr:"city,dtype=U16"`.
func Of[T any]() (Type, error) {
	goType := reflect.TypeFor[T]()
	if goType.Kind() != reflect.Slice {
		return naturalType(goType)
	}
	if holdsBytes(goType) {
		return Bytes, nil
	}
	elem, err := naturalType(goType.Elem())
	if err == nil && elem.Variable() {
		err = mismatchf("Go type %v has no data type", goType)
	}
	return VarArray(elem), err
}

var typesByGoKind = [...]Type{
	reflect.Bool: Bool, reflect.Int: Int64, reflect.Uint: Uint64,
	reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64,
	reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64,
	reflect.Float32: Float32, reflect.Float64: Float64, reflect.Complex64: Complex64, reflect.Complex128: Complex128,
	reflect.String: String,
}

// scalarType returns the data type whose elements are goType's memory, or the zero Type.
func scalarType(goType reflect.Type) Type {
	if goType == goDuration {
		return nanosecondDelta
	}
	if t := smallType(goType); t.Known() {
		return t
	}
	if kind := int(goType.Kind()); kind < len(typesByGoKind) {
		return typesByGoKind[kind]
	}
	return Type{}
}

// naturalType is Of for everything but slices, so it never meets a recursive type.
func naturalType(goType reflect.Type) (Type, error) {
	switch t := scalarType(goType); {
	case t.Known():
		return t, nil
	case goType == goTime:
		return nanosecondTime, nil
	case goType.Kind() == reflect.Array && holdsBytes(goType):
		return Raw(goType.Len())
	case goType.Kind() != reflect.Struct:
		return Type{}, mismatchf("Go type %v has no data type", goType)
	}
	var fields []Field
	for _, g := range goFieldsOf(goType) {
		f, err := g.field()
		if err != nil {
			return Type{}, fieldError(f, err)
		}
		fields = append(fields, f)
	}
	if fields == nil {
		return Type{}, mismatchf("Go type %v has no exported fields", goType)
	}
	return Struct(fields...)
}

// A goField is a field of a Go struct with its tag parsed.
type goField struct {
	reflect.StructField
	name     string
	tagged   bool   // the name is from the tag
	typeName string // from the tag
}

func goFieldsOf(goType reflect.Type) []goField {
	var fields []goField
	for i := range goType.NumField() {
		g := goField{StructField: goType.Field(i)}
		tag := g.Tag.Get("zarr")
		if !g.IsExported() || tag == "-" {
			continue
		}
		parts := strings.Split(tag, ",")
		if g.name, g.tagged = parts[0], parts[0] != ""; !g.tagged {
			g.name = g.Name
		}
		for _, option := range parts[1:] {
			if name, ok := strings.CutPrefix(option, "dtype="); ok {
				g.typeName = name
			}
		}
		fields = append(fields, g)
	}
	return fields
}

func (g goField) field() (f Field, err error) {
	f.Name = g.name
	if g.typeName != "" {
		if f.Type, err = Parse(g.typeName); err != nil {
			return f, err
		}
	}
	// A byte array is one element, unless the tag asks for numbers.
	elem := g.Type
	for elem.Kind() == reflect.Array && (!holdsBytes(elem) || f.Type.Numeric()) {
		f.Shape = append(f.Shape, elem.Len())
		elem = elem.Elem()
	}
	if g.typeName == "" {
		if f.Type, err = naturalType(elem); err != nil {
			return f, err
		}
	}
	if f.Type.Variable() {
		return f, mismatchf(`a struct field needs a fixed size; give it a tag such as zarr:"%s,dtype=U16"`, f.Name)
	}
	_, err = newMapping(f.Type, elem)
	return f, err
}

// goTypeName names the Go types that bind to a known type, for error messages.
func goTypeName(t Type) string {
	switch t.Kind() {
	case KindInt:
		return "int" + strconv.Itoa(8*t.Size())
	case KindUint:
		return "uint" + strconv.Itoa(8*t.Size())
	case KindFloat:
		if t.Size() < 4 {
			return "dtype." + strings.ToUpper(strings.NewReplacer("float", "f", "_", "").Replace(t.String()))
		}
	case KindComplex:
		if t.Size() < 8 {
			return "dtype.Complex[" + goTypeName(t.Elem()) + "]"
		}
	case KindDateTime:
		return "time.Time or int64"
	case KindTimeDelta:
		return "time.Duration or int64"
	case KindFixedString:
		return "string"
	case KindFixedBytes:
		return "string or []byte"
	case KindRaw, KindBytes:
		return "[]byte"
	case KindStruct:
		return "a struct"
	case KindVarArray:
		return "a slice of " + goTypeName(t.Elem())
	}
	return t.String()
}
