// Package minifloat describes binary floating-point formats and converts between
// them and float64.
package minifloat

import (
	"math"
	"math/bits"
	"sync"
)

// specials says which bit patterns are not numbers.
type specials uint8

const (
	ieee       specials = iota // the top exponent holds infinities and NaNs
	topNaN                     // no infinity; all ones is NaN, with either sign
	zeroNaN                    // no infinity; the pattern of -0 is NaN
	finite                     // neither
	powerOfTwo                 // no sign, mantissa or zero; all ones is NaN
)

// A Format is the layout of a floating-point number.
type Format struct {
	Name     string
	Mantissa int // stored bits
	exponent int
	bias     int
	specials specials
	// Table returns the number for each bit pattern of a format of up to 16 bits,
	// padded to whole bytes. It must not be changed.
	Table func() []float32
}

func newFormat(name string, mantissa, exponent, bias int, specials specials) *Format {
	f := &Format{Name: name, Mantissa: mantissa, exponent: exponent, bias: bias, specials: specials}
	f.Table = sync.OnceValue(func() []float32 {
		table := make([]float32, 1<<max(f.Bits(), 8))
		for b := range table {
			table[b] = float32(f.Decode(uint64(b)))
		}
		return table
	})
	return f
}

// The formats, under their Zarr names.
var (
	Float64       = newFormat("float64", 52, 11, 1023, ieee)
	Float32       = newFormat("float32", 23, 8, 127, ieee)
	Float16       = newFormat("float16", 10, 5, 15, ieee)
	BFloat16      = newFormat("bfloat16", 7, 8, 127, ieee)
	F8E3M4        = newFormat("float8_e3m4", 4, 3, 3, ieee)
	F8E4M3        = newFormat("float8_e4m3", 3, 4, 7, ieee)
	F8E4M3FN      = newFormat("float8_e4m3fn", 3, 4, 7, topNaN)
	F8E4M3FNUZ    = newFormat("float8_e4m3fnuz", 3, 4, 8, zeroNaN)
	F8E4M3B11FNUZ = newFormat("float8_e4m3b11fnuz", 3, 4, 11, zeroNaN)
	F8E5M2        = newFormat("float8_e5m2", 2, 5, 15, ieee)
	F8E5M2FNUZ    = newFormat("float8_e5m2fnuz", 2, 5, 16, zeroNaN)
	F8E8M0FNU     = newFormat("float8_e8m0fnu", 0, 8, 127, powerOfTwo)
	F6E2M3FN      = newFormat("float6_e2m3fn", 3, 2, 1, finite)
	F6E3M2FN      = newFormat("float6_e3m2fn", 2, 3, 3, finite)
	F4E2M1FN      = newFormat("float4_e2m1fn", 1, 2, 1, finite)
)

// Named returns the format with a Zarr name, or nil.
func Named(name string) *Format {
	for _, f := range []*Format{
		Float64, Float32, Float16, BFloat16, F8E3M4, F8E4M3, F8E4M3FN, F8E4M3FNUZ,
		F8E4M3B11FNUZ, F8E5M2, F8E5M2FNUZ, F8E8M0FNU, F6E2M3FN, F6E3M2FN, F4E2M1FN,
	} {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// Bits returns the width of the format.
func (f *Format) Bits() int {
	if f.specials == powerOfTwo {
		return f.exponent
	}
	return 1 + f.exponent + f.Mantissa
}

// HasInf reports whether the format has infinities.
func (f *Format) HasInf() bool { return f.specials == ieee }

// HasNaN reports whether the format has a NaN.
func (f *Format) HasNaN() bool { return f.specials != finite }

func (f *Format) signBit() uint64 { return 1 << (f.exponent + f.Mantissa) }

// largest returns the bits of the largest finite number.
func (f *Format) largest() uint64 {
	switch f.specials {
	case ieee:
		return f.signBit() - 1<<f.Mantissa - 1
	case topNaN, powerOfTwo:
		return f.signBit() - 2
	}
	return f.signBit() - 1
}

// Range returns the lowest and the highest finite number.
func (f *Format) Range() (low, high float64) {
	high = f.Decode(f.largest())
	if f.specials == powerOfTwo {
		return f.Decode(0), high
	}
	return -high, high
}

// NaN returns the bits that the fill value "NaN" stands for, or 0 if there are none.
func (f *Format) NaN() uint64 {
	switch f.specials {
	case ieee:
		return f.largest() + 1 + 1<<(f.Mantissa-1)
	case zeroNaN:
		return f.signBit()
	case finite:
		return 0
	}
	return f.signBit() - 1
}

// Decode returns the number that b stands for, ignoring bits above the format's.
func (f *Format) Decode(b uint64) float64 {
	switch f.Mantissa {
	case 52:
		return math.Float64frombits(b)
	case 23:
		return float64(math.Float32frombits(uint32(b)))
	}
	magnitude := b & (f.signBit() - 1)
	var sign uint64
	if b&f.signBit() != 0 && f.specials != powerOfTwo {
		sign = 1 << 63
	}
	exponent, mantissa := int(magnitude>>f.Mantissa), magnitude&(1<<f.Mantissa-1)
	switch {
	case magnitude > f.largest() && f.specials == ieee:
		return math.Float64frombits(sign | 0x7ff<<52 | mantissa<<(52-f.Mantissa))
	case magnitude > f.largest(), f.specials == zeroNaN && magnitude == 0 && sign != 0:
		return math.Float64frombits(sign | 0xfff<<51)
	case exponent == 0 && f.specials != powerOfTwo:
		unit := math.Float64frombits(uint64(1023+1-f.bias-f.Mantissa) << 52)
		return math.Float64frombits(sign | math.Float64bits(float64(mantissa)*unit))
	}
	return math.Float64frombits(sign | uint64(exponent-f.bias+1023)<<52 | mantissa<<(52-f.Mantissa))
}

// Encode returns the bits of the number nearest to x, with ties to even. If x is
// out of range, or a NaN or infinity that the format lacks, fits is false and the
// result is an infinity, or else NaN, or else the largest number.
func (f *Format) Encode(x float64) (b uint64, fits bool) {
	switch f.Mantissa {
	case 52:
		return math.Float64bits(x), true
	case 23:
		y := float32(x)
		return uint64(math.Float32bits(y)), !math.IsInf(float64(y), 0) || math.IsInf(x, 0)
	}
	wide := math.Float64bits(x)
	sign := wide >> 63 * f.signBit()
	switch {
	case f.specials == powerOfTwo && (x <= 0 || x != x):
		return f.NaN(), x != x
	case x != x:
		return sign | f.NaN(), f.HasNaN()
	}
	exponent := int(wide>>52&0x7ff) - 1023 + f.bias
	mantissa := wide&(1<<52-1) | 1<<52
	shift := 52 - f.Mantissa
	if exponent < 1 && f.specials != powerOfTwo {
		shift = min(shift+1-exponent, 60)
		exponent = 1
	}
	// The mantissa's leading one, and any carry out of it, add to the exponent.
	rounded := (mantissa + 1<<(shift-1) - 1 + mantissa>>shift&1) >> shift
	magnitude := uint64(max((exponent-1)<<f.Mantissa+int(rounded), 0))
	switch {
	case magnitude == 0 && f.specials == zeroNaN:
		return 0, true
	case magnitude <= f.largest():
		return sign | magnitude, true
	case f.specials == ieee:
		return sign | (f.largest() + 1), math.IsInf(x, 0)
	case f.specials == finite:
		return sign | f.largest(), false
	}
	return sign | f.NaN(), false
}

// Spacing returns the base-2 logarithm of the gap between the numbers on either
// side of the finite x, as if exponents had no upper limit.
func (f *Format) Spacing(x float64) int {
	_, exponent := math.Frexp(x)
	if f.specials == powerOfTwo {
		return exponent - 1
	}
	return max(exponent-1, 1-f.bias) - f.Mantissa
}

// Sticky returns u as a float64, setting the last bit if any were dropped. Rounding
// that to a narrower format gives the same as rounding u itself would.
func Sticky(u uint64) float64 {
	if drop := bits.Len64(u) - 53; drop > 0 && u&(1<<drop-1) != 0 {
		u = u&^(1<<drop-1) | 1<<drop
	}
	return float64(u)
}
