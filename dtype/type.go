// Package dtype describes the elements of Zarr arrays.
//
// A [Type] is a data type, a [Value] is one element and a [Buffer] is many. A
// [Binding] maps elements to a Go type without changing their values; [Convert]
// changes the type of numbers on request.
//
//	Data type                Go type
//	bool, intN, uintN        the same; int and uint for 64 bits
//	int2, int4; uint2, uint4 int8; uint8
//	float32, float64         the same
//	smaller floats           F16, BF16, F8E4M3 and so on
//	complex64, complex128    the same
//	smaller complex numbers  Complex[F16] and so on
//	datetime64, timedelta64  time.Time, time.Duration; int64 for the ticks
//	string, U                string
//	bytes                    []byte
//	S                        string, []byte, [N]byte
//	V, r*                    []byte, [N]byte
//	struct                   a struct
//	vlen-array               a slice
package dtype

import (
	"fmt"
	"math"
	"runtime"
	"strconv"
	"sync"
	"weak"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/minifloat"
)

// A Type is the data type of an array's elements. It has no byte order. Types are
// compared with ==, and the zero Type is invalid.
type Type struct{ d *description }

// A Kind is a family of data types. More may be added.
type Kind uint8

// The kinds of data type.
const (
	KindUnknown     Kind = iota // the zero Type, or one that is not [Type.Known]
	KindBool                    // bool
	KindInt                     // int2 to int64
	KindUint                    // uint2 to uint64
	KindFloat                   // float4 to float64, and bfloat16
	KindComplex                 // a pair of floats
	KindDateTime                // ticks since 1970 in an int64
	KindTimeDelta               // ticks in an int64
	KindFixedString             // NumPy's U: UTF-32 padded with zeros
	KindFixedBytes              // NumPy's S: bytes padded with zeros
	KindRaw                     // NumPy's V and Zarr's r*: uninterpreted bytes
	KindStruct                  // named fields without padding
	KindString                  // UTF-8 of any length
	KindBytes                   // bytes of any length
	KindVarArray                // any number of elements of a fixed-size type
)

// description is immutable, and there is one for each name at a time.
type description struct {
	name   string
	kind   Kind
	size   int
	bits   int               // of an integer, float or bool
	float  *minifloat.Format // of a float
	elem   Type              // of a complex number or a VarArray
	unit   *timeUnit
	scale  int
	fields []Field
	depth  int    // of nested structs
	json   string // of an unknown type
	format int    // the Zarr version that json came from
}

// maxSize is the largest element, which is also NumPy's.
const maxSize = math.MaxInt32

// The types that have no parameters. See [ComplexOf] for more complex types.
var (
	Bool = predefine(description{name: "bool", kind: KindBool, size: 1, bits: 1})

	Int2   = integer(KindInt, "int", 2)
	Int4   = integer(KindInt, "int", 4)
	Int8   = integer(KindInt, "int", 8)
	Int16  = integer(KindInt, "int", 16)
	Int32  = integer(KindInt, "int", 32)
	Int64  = integer(KindInt, "int", 64)
	Uint2  = integer(KindUint, "uint", 2)
	Uint4  = integer(KindUint, "uint", 4)
	Uint8  = integer(KindUint, "uint", 8)
	Uint16 = integer(KindUint, "uint", 16)
	Uint32 = integer(KindUint, "uint", 32)
	Uint64 = integer(KindUint, "uint", 64)

	Float4E2M1FN      = float(minifloat.F4E2M1FN)
	Float6E2M3FN      = float(minifloat.F6E2M3FN)
	Float6E3M2FN      = float(minifloat.F6E3M2FN)
	Float8E3M4        = float(minifloat.F8E3M4)
	Float8E4M3        = float(minifloat.F8E4M3)
	Float8E4M3FN      = float(minifloat.F8E4M3FN)
	Float8E4M3FNUZ    = float(minifloat.F8E4M3FNUZ)
	Float8E4M3B11FNUZ = float(minifloat.F8E4M3B11FNUZ)
	Float8E5M2        = float(minifloat.F8E5M2)
	Float8E5M2FNUZ    = float(minifloat.F8E5M2FNUZ)
	Float8E8M0FNU     = float(minifloat.F8E8M0FNU)
	BFloat16          = float(minifloat.BFloat16)
	Float16           = float(minifloat.Float16)
	Float32           = float(minifloat.Float32)
	Float64           = float(minifloat.Float64)

	Complex64  = predefine(description{name: "complex64", kind: KindComplex, size: 8, elem: Float32})
	Complex128 = predefine(description{name: "complex128", kind: KindComplex, size: 16, elem: Float64})

	String = predefine(description{name: "string", kind: KindString})
	Bytes  = predefine(description{name: "bytes", kind: KindBytes})
)

// predefined holds the types above by name. It is constant after initialization.
var predefined = map[string]Type{}

func predefine(d description) Type {
	predefined[d.name] = Type{&d}
	return Type{&d}
}

func integer(kind Kind, prefix string, bits int) Type {
	return predefine(description{name: prefix + strconv.Itoa(bits), kind: kind, size: (bits + 7) / 8, bits: bits})
}

func float(f *minifloat.Format) Type {
	return predefine(description{name: f.Name, kind: KindFloat, size: (f.Bits() + 7) / 8, bits: f.Bits(), float: f})
}

// interned makes == work for types with parameters. Its pointers are weak so that
// a process that opens many stores does not keep every type it has seen.
var interned = struct {
	sync.Mutex
	byName map[string]weak.Pointer[description]
}{byName: map[string]weak.Pointer[description]{}}

func intern(d description) Type {
	key := strconv.Itoa(d.format) + d.name + d.json
	interned.Lock()
	defer interned.Unlock()
	if known := interned.byName[key].Value(); known != nil {
		return Type{known}
	}
	interned.byName[key] = weak.Make(&d)
	runtime.AddCleanup(&d, func(key string) {
		interned.Lock()
		defer interned.Unlock()
		if interned.byName[key].Value() == nil {
			delete(interned.byName, key)
		}
	}, key)
	return Type{&d}
}

// ComplexOf returns the complex type whose parts have the given floating-point
// type, or the zero Type if part is anything else.
func ComplexOf(part Type) Type {
	switch {
	case part == Float32:
		return Complex64
	case part == Float64:
		return Complex128
	case part.Kind() != KindFloat:
		return Type{}
	}
	return intern(description{name: "complex_" + part.String(), kind: KindComplex, size: 2 * part.Size(), elem: part})
}

// VarArray returns the type whose elements are lists of elem, as numcodecs'
// vlen-array stores them. It is the zero Type unless elem has a fixed size.
func VarArray(elem Type) Type {
	if elem.Size() == 0 {
		return Type{}
	}
	return intern(description{name: "vlen-array[" + elem.String() + "]", kind: KindVarArray, elem: elem})
}

// FixedString returns NumPy's type U, for text of up to n code points.
func FixedString(n int) (Type, error) { return sized(KindFixedString, "U", n, 4) }

// FixedBytes returns NumPy's type S, for up to n bytes of which the last is not zero.
func FixedBytes(n int) (Type, error) { return sized(KindFixedBytes, "S", n, 1) }

// Raw returns NumPy's type V, for exactly n bytes.
func Raw(n int) (Type, error) { return sized(KindRaw, "V", n, 1) }

func sized(kind Kind, letter string, n, unit int) (Type, error) {
	name := letter + strconv.Itoa(n)
	switch {
	case n <= 0:
		return Type{}, invalidf("data type %s: the length must be positive", name)
	case n > maxSize/unit:
		return Type{}, sizeLimitError(name)
	}
	return intern(description{name: name, kind: kind, size: n * unit}), nil
}

var invalidType = description{name: "invalid"}

func (t Type) describe() *description {
	if t.d == nil {
		return &invalidType
	}
	return t.d
}

// String returns a short name, such as "float32", "U8" or "datetime64[ns]".
// [Parse] accepts it for all known types but structs.
func (t Type) String() string { return t.describe().name }

// Known reports whether elements of the type can be read. A type that is not known
// still has a name and its JSON.
func (t Type) Known() bool { return t.Kind() != KindUnknown }

// Kind returns the family of the type.
func (t Type) Kind() Kind { return t.describe().kind }

// Size returns the bytes that one element takes in a [Buffer]. It is 0 if the type
// is variable or not known.
func (t Type) Size() int { return t.describe().size }

// Bits returns how many bits of an element carry its value: 1 for bool, 4 for
// int4, 12 for a complex number of float6, and otherwise 8 times the size.
func (t Type) Bits() int {
	switch d := t.describe(); {
	case d.kind == KindComplex:
		return 2 * d.elem.Bits()
	case d.bits > 0:
		return d.bits
	}
	return 8 * t.Size()
}

// Variable reports whether elements differ in length, and so are a Buffer's Items.
func (t Type) Variable() bool {
	kind := t.Kind()
	return kind == KindString || kind == KindBytes || kind == KindVarArray
}

// Numeric reports whether the type is bool or an integer, float or complex type.
func (t Type) Numeric() bool { return t.Kind() >= KindBool && t.Kind() <= KindComplex }

// Elem returns the type of a VarArray's elements or of a complex number's parts.
// For other types it returns the zero Type.
func (t Type) Elem() Type { return t.describe().elem }

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", gozarr.ErrInvalid, fmt.Sprintf(format, args...))
}

func mismatchf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", gozarr.ErrType, fmt.Sprintf(format, args...))
}

func unsupportedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", gozarr.ErrUnsupported, fmt.Sprintf(format, args...))
}

func sizeLimitError(name string) error {
	return fmt.Errorf("%w: an element of data type %s exceeds the limit of %d bytes", gozarr.ErrTooLarge, excerpt(name), maxSize)
}

// excerpt shortens text from a document for an error message.
func excerpt[S ~string | ~[]byte](text S) string {
	const most = 80
	if len(text) > most {
		return string(text[:most]) + "..."
	}
	return string(text)
}
