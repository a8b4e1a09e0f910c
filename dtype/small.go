package dtype

import (
	"reflect"

	"github.com/gozarr/gozarr/internal/minifloat"
)

// The Go types of floats narrower than float32. Each holds the bits of a number, so
// a Go conversion such as F16(1) does not give that number: use [Round].
type (
	F16           uint16 // float16
	BF16          uint16 // bfloat16
	F8E3M4        uint8  // float8_e3m4
	F8E4M3        uint8  // float8_e4m3
	F8E4M3FN      uint8  // float8_e4m3fn
	F8E4M3FNUZ    uint8  // float8_e4m3fnuz
	F8E4M3B11FNUZ uint8  // float8_e4m3b11fnuz
	F8E5M2        uint8  // float8_e5m2
	F8E5M2FNUZ    uint8  // float8_e5m2fnuz
	F8E8M0FNU     uint8  // float8_e8m0fnu
	F6E2M3FN      uint8  // float6_e2m3fn
	F6E3M2FN      uint8  // float6_e3m2fn
	F4E2M1FN      uint8  // float4_e2m1fn
)

// SmallFloat is satisfied by the Go types of floats narrower than float32.
type SmallFloat interface {
	~uint8 | ~uint16
	Float32() float32
	dataType() Type
}

// Round returns the F nearest to x, with ties to even. A number that is too large
// becomes an infinity; if F has none, NaN; if F has neither, its largest number.
// NaN becomes zero if F has no NaN. [Convert] reports all of these as errors.
func Round[F SmallFloat](x float64) F {
	bits, _ := F(0).dataType().d.float.Encode(x)
	return F(bits)
}

// Complex is the Go type of a complex number whose parts are small floats.
type Complex[F SmallFloat] struct{ Real, Imag F }

// RoundComplex applies [Round] to both parts of x.
func RoundComplex[F SmallFloat](x complex128) Complex[F] {
	return Complex[F]{Round[F](real(x)), Round[F](imag(x))}
}

// Complex64 returns the number, exactly.
func (c Complex[F]) Complex64() complex64 { return complex(c.Real.Float32(), c.Imag.Float32()) }

// String returns the number as [Value.String] does.
func (c Complex[F]) String() string {
	return string(appendComplex(nil, c.Real.dataType().d.float, uint64(c.Real), uint64(c.Imag)))
}

func (c Complex[F]) dataType() Type { return ComplexOf(c.Real.dataType()) }

type selfDescribing interface{ dataType() Type }

// smallType returns the data type of a SmallFloat or a Complex, or the zero Type.
func smallType(goType reflect.Type) Type {
	if goType.PkgPath() == ownPackage {
		if x, ok := reflect.Zero(goType).Interface().(selfDescribing); ok {
			return x.dataType()
		}
	}
	return Type{}
}

var ownPackage = reflect.TypeFor[F16]().PkgPath()

func smallString[F SmallFloat](x F) string {
	return string(appendFloat(nil, x.dataType().d.float, uint64(x), true))
}

// Float32 returns the number, exactly.
func (x F16) Float32() float32 { return float32(minifloat.Float16.Decode(uint64(x))) }
func (x F16) String() string   { return smallString(x) }
func (F16) dataType() Type     { return Float16 }

// Float32 returns the number, exactly.
func (x BF16) Float32() float32 { return float32(minifloat.BFloat16.Decode(uint64(x))) }
func (x BF16) String() string   { return smallString(x) }
func (BF16) dataType() Type     { return BFloat16 }

// Float32 returns the number, exactly.
func (x F8E3M4) Float32() float32 { return float32(minifloat.F8E3M4.Decode(uint64(x))) }
func (x F8E3M4) String() string   { return smallString(x) }
func (F8E3M4) dataType() Type     { return Float8E3M4 }

// Float32 returns the number, exactly.
func (x F8E4M3) Float32() float32 { return float32(minifloat.F8E4M3.Decode(uint64(x))) }
func (x F8E4M3) String() string   { return smallString(x) }
func (F8E4M3) dataType() Type     { return Float8E4M3 }

// Float32 returns the number, exactly.
func (x F8E4M3FN) Float32() float32 { return float32(minifloat.F8E4M3FN.Decode(uint64(x))) }
func (x F8E4M3FN) String() string   { return smallString(x) }
func (F8E4M3FN) dataType() Type     { return Float8E4M3FN }

// Float32 returns the number, exactly.
func (x F8E4M3FNUZ) Float32() float32 { return float32(minifloat.F8E4M3FNUZ.Decode(uint64(x))) }
func (x F8E4M3FNUZ) String() string   { return smallString(x) }
func (F8E4M3FNUZ) dataType() Type     { return Float8E4M3FNUZ }

// Float32 returns the number, exactly.
func (x F8E4M3B11FNUZ) Float32() float32 { return float32(minifloat.F8E4M3B11FNUZ.Decode(uint64(x))) }
func (x F8E4M3B11FNUZ) String() string   { return smallString(x) }
func (F8E4M3B11FNUZ) dataType() Type     { return Float8E4M3B11FNUZ }

// Float32 returns the number, exactly.
func (x F8E5M2) Float32() float32 { return float32(minifloat.F8E5M2.Decode(uint64(x))) }
func (x F8E5M2) String() string   { return smallString(x) }
func (F8E5M2) dataType() Type     { return Float8E5M2 }

// Float32 returns the number, exactly.
func (x F8E5M2FNUZ) Float32() float32 { return float32(minifloat.F8E5M2FNUZ.Decode(uint64(x))) }
func (x F8E5M2FNUZ) String() string   { return smallString(x) }
func (F8E5M2FNUZ) dataType() Type     { return Float8E5M2FNUZ }

// Float32 returns the number, exactly.
func (x F8E8M0FNU) Float32() float32 { return float32(minifloat.F8E8M0FNU.Decode(uint64(x))) }
func (x F8E8M0FNU) String() string   { return smallString(x) }
func (F8E8M0FNU) dataType() Type     { return Float8E8M0FNU }

// Float32 returns the number, exactly.
func (x F6E2M3FN) Float32() float32 { return float32(minifloat.F6E2M3FN.Decode(uint64(x))) }
func (x F6E2M3FN) String() string   { return smallString(x) }
func (F6E2M3FN) dataType() Type     { return Float6E2M3FN }

// Float32 returns the number, exactly.
func (x F6E3M2FN) Float32() float32 { return float32(minifloat.F6E3M2FN.Decode(uint64(x))) }
func (x F6E3M2FN) String() string   { return smallString(x) }
func (F6E3M2FN) dataType() Type     { return Float6E3M2FN }

// Float32 returns the number, exactly.
func (x F4E2M1FN) Float32() float32 { return float32(minifloat.F4E2M1FN.Decode(uint64(x))) }
func (x F4E2M1FN) String() string   { return smallString(x) }
func (F4E2M1FN) dataType() Type     { return Float4E2M1FN }
