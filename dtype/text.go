package dtype

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/gozarr/gozarr/internal/minifloat"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// String returns v much as NumPy prints it: True, 0.1, nan, (1+2j), 2024-02-29T12:00,
// NaT, 5 days, b'bytes', (1, 'text') for a struct and [1 2] for a list. A float has
// the fewest digits that identify it in its type, or all of them if it has 8 bits or
// fewer. The zero Value is "None".
func (v Value) String() string {
	switch {
	case v.t.Known():
		return string(v.t.appendText(nil, unsafecast.StringBytes(v.data), false))
	case v.data == "":
		return "None"
	}
	return v.data
}

// AppendText appends the element at a flat index as [Value.String] prints it.
func (b Buffer) AppendText(dst []byte, i int) []byte {
	return b.Type.appendText(dst, b.element(i), false)
}

// maxPrintedZeros bounds the output for trailing zeros that a huge Value leaves out.
const maxPrintedZeros = 1 << 16

// appendText prints an element that may lack trailing zeros. Nested text is quoted.
func (t Type) appendText(dst, b []byte, nested bool) []byte {
	switch d := t.d; d.kind {
	case KindBool:
		if loadBits(b) != 0 {
			return append(dst, "True"...)
		}
		return append(dst, "False"...)
	case KindInt:
		return strconv.AppendInt(dst, t.signed(loadBits(b)), 10)
	case KindUint:
		return strconv.AppendUint(dst, loadBits(b), 10)
	case KindFloat:
		return appendFloat(dst, d.float, loadBits(b), true)
	case KindComplex:
		half := d.size / 2
		return appendComplex(dst, d.elem.d.float, loadBits(window(b, 0, half)), loadBits(window(b, half, half)))
	case KindDateTime, KindTimeDelta:
		return d.appendTicks(dst, int64(loadBits(b)))
	case KindFixedString:
		if nested {
			text, _ := appendUTF8(nil, b)
			return appendQuoted(dst, text, true)
		}
		dst, _ = appendUTF8(dst, b)
		return dst
	case KindString:
		return append(dst, b...)
	case KindFixedBytes:
		return appendQuoted(append(dst, 'b'), trimZeros(b), false)
	case KindBytes:
		return appendQuoted(append(dst, 'b'), b, false)
	case KindRaw:
		dst = append(dst, "b'"...)
		for i := range d.size {
			if i >= len(b) && len(dst) > maxPrintedZeros {
				return append(dst, "...'"...)
			}
			dst = fmt.Appendf(dst, `\x%02X`, loadBits(window(b, i, 1)))
		}
		return append(dst, '\'')
	case KindVarArray:
		return d.elem.appendList(dst, b, []int{len(b) / d.elem.Size()}, " ")
	}
	dst = append(dst, '(')
	for i, f := range t.d.fields {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = f.Type.appendList(dst, window(b, f.Offset, f.size()), f.Shape, ", ")
	}
	if len(t.d.fields) == 1 {
		dst = append(dst, ',')
	}
	return append(dst, ')')
}

func (t Type) appendList(dst, b []byte, shape []int, separator string) []byte {
	if len(shape) == 0 {
		return t.appendText(dst, b, true)
	}
	stride := Field{Type: t, Shape: shape[1:]}.size()
	dst = append(dst, '[')
	for i := range shape[0] {
		if i > 0 {
			dst = append(dst, separator...)
		}
		if i*stride >= len(b) && len(dst) > maxPrintedZeros {
			return append(dst, "...]"...)
		}
		dst = t.appendList(dst, window(b, i*stride, stride), shape[1:], separator)
	}
	return append(dst, ']')
}

// appendQuoted writes a Python literal: of text, or else of bytes.
func appendQuoted(dst, b []byte, text bool) []byte {
	dst = append(dst, '\'')
	for _, c := range b {
		switch escape := bytes.IndexByte([]byte("\t\n\r\\'"), c); {
		case escape >= 0:
			dst = append(dst, '\\', `tnr\'`[escape])
		case c < ' ' || c == 0x7f || c >= utf8.RuneSelf && !text:
			dst = fmt.Appendf(dst, `\x%02x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '\'')
}

// appendFloat prints a float, with ".0" after a whole number if point is set.
func appendFloat(dst []byte, f *minifloat.Format, bits uint64, point bool) []byte {
	x, bitSize := f.Decode(bits), 64
	switch {
	case x != x:
		return append(dst, "nan"...)
	case math.IsInf(x, 1):
		return append(dst, "inf"...)
	case math.IsInf(x, -1):
		return append(dst, "-inf"...)
	case f == minifloat.Float32:
		bitSize = 32
	case f.Bits() == 16:
		x = shortest(f, x)
	}
	if size := math.Abs(x); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.AppendFloat(dst, x, 'e', -1, bitSize)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, x, 'f', -1, bitSize)
	if point && bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

// shortest returns the decimal with the fewest digits that rounds to x in f.
func shortest(f *minifloat.Format, x float64) float64 {
	want, _ := f.Encode(x)
	for decimals := 0; ; decimals++ {
		// Above a power of two the gap is twice that below, so a decimal that is not
		// the nearest can be the only one of its length.
		for _, near := range []float64{x, x + math.Copysign(math.Ldexp(0.25, f.Spacing(x)), x)} {
			candidate, _ := strconv.ParseFloat(strconv.FormatFloat(near, 'e', decimals, 64), 64)
			if got, _ := f.Encode(candidate); got == want {
				return candidate
			}
		}
	}
}

func appendComplex(dst []byte, f *minifloat.Format, re, im uint64) []byte {
	if x := f.Decode(re); x == 0 && !math.Signbit(x) {
		return append(appendFloat(dst, f, im, false), 'j')
	}
	dst = appendFloat(append(dst, '('), f, re, false)
	if x := f.Decode(im); x != x || !math.Signbit(x) {
		dst = append(dst, '+')
	}
	return append(appendFloat(dst, f, im, false), "j)"...)
}

// appendTicks prints a time at the precision of its unit, however far off it is.
func (d *description) appendTicks(dst []byte, ticks int64) []byte {
	if ticks == natTicks {
		return append(dst, "NaT"...)
	}
	unit := d.unit
	n := new(big.Int).Mul(big.NewInt(ticks), big.NewInt(int64(d.scale)))
	if d.kind == KindTimeDelta || unit.generic() {
		return append(append(n.Append(dst, 10), ' '), unit.plural...)
	}
	// take divides n by a period and returns the remainder.
	take := func(period int64) int64 {
		_, rest := n.DivMod(n, big.NewInt(period), new(big.Int))
		return rest.Int64()
	}
	// The calendar repeats every 400 years, so time.Time is needed only within those.
	var at time.Time
	var fraction int64
	if unit.months > 0 {
		n.Mul(n, big.NewInt(unit.months))
		at = time.Date(1970, time.January+time.Month(take(400*12)), 1, 0, 0, 0, 0, time.UTC)
	} else {
		n.Mul(n, big.NewInt(unit.seconds))
		fraction = take(unit.perSecond)
		at = time.Unix(take(146097*86400), 0).UTC()
	}
	n.Mul(n, big.NewInt(400))
	dst = fmt.Appendf(dst, "%04d", n.Add(n, big.NewInt(int64(at.Year()))))
	layout, ok := layoutsAfterYear[unit.name]
	if !ok {
		layout = "-01-02T15:04:05"
	}
	dst = at.AppendFormat(dst, layout)
	if unit.perSecond > 1 {
		start := len(dst)
		dst = strconv.AppendInt(dst, unit.perSecond+fraction, 10)
		dst[start] = '.' // In place of the 1 that kept the leading zeros.
	}
	return dst
}

var layoutsAfterYear = map[string]string{
	"Y": "", "M": "-01", "W": "-01-02", "D": "-01-02", "h": "-01-02T15", "m": "-01-02T15:04",
}

// appendUTF8 converts padded UTF-32. What is not a character becomes U+FFFD and
// makes valid false.
func appendUTF8(dst, utf32 []byte) (_ []byte, valid bool) {
	valid = true
	utf32 = trimZeros(utf32)
	for i := 0; i < len(utf32); i += 4 {
		r := rune(loadBits(window(utf32, i, 4)))
		valid = valid && utf8.ValidRune(r)
		dst = utf8.AppendRune(dst, r)
	}
	return dst, valid
}
