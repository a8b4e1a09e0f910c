package dtype

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/gozarr/gozarr/internal/minifloat"
)

// parseNumber parses a bool, a real number or a time, whose text is raw without quotes.
func (p fillParser) parseNumber(t Type, raw []byte, text string) ([]byte, error) {
	var bits uint64
	var err error
	switch {
	case raw[0] == '[': // netCDF-C 4.8 wrote a list of one.
		items, _ := splitList(raw)
		if len(items) != 1 || items[0][0] == '[' {
			return nil, errors.New("not a number")
		}
		return p.parse(t, items[0])
	case raw[0] == '"' && strings.HasSuffix(text, "="): // TensorStore, for some small types in v2.
		return p.parseBytes(t, raw, text)
	case t.Kind() == KindFloat:
		bits, err = parseFloatFill(t, text)
	case t.Numeric():
		bits, err = parseIntegerFill(t, text)
	default:
		bits, err = parseTimeFill(t, text)
	}
	b := make([]byte, t.Size())
	storeBits(b, bits)
	return b, err
}

func isZeroNumber(text string) bool {
	digits, _, _ := strings.Cut(strings.ToLower(text), "e")
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && strings.Trim(digits, "+-0.") == ""
}

// parseBitPattern parses the hexadecimal digits that follow "0x".
func parseBitPattern(t Type, digits string) (uint64, error) {
	bits, err := strconv.ParseUint(digits, 16, 8*t.Size())
	if err != nil || len(digits) > 2*t.Size() {
		return 0, fmt.Errorf("want up to %d hexadecimal digits", 2*t.Size())
	}
	if t.Bits() < 8 && t != Bool {
		bits = uint64(t.d.extend(byte(bits)))
	}
	return bits, nil
}

var booleanDigits = map[string]string{"true": "1", "false": "0"}

// numberText returns text in lower case, with a bool as a digit.
func numberText(text string) string {
	text = strings.ToLower(strings.TrimSpace(text))
	if digit, ok := booleanDigits[text]; ok {
		return digit
	}
	return text
}

func parseFloatFill(t Type, text string) (uint64, error) {
	text = numberText(text)
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		return parseBitPattern(t, digits)
	}
	if text == "-nan" { // From C's printf.
		text = "nan"
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, errors.New("not a number")
	}
	f := t.d.float
	bits, fits := f.Encode(x)
	switch {
	case x != x && fits:
		return f.NaN(), nil
	case fits || f.HasInf(): // Overflow to infinity is IEEE 754's rounding, and NumPy's.
		return bits, nil
	case x == 0 && f == minifloat.F8E8M0FNU: // Writers' default, for a type with no zero.
		return 0, nil
	}
	return 0, errors.New("out of range")
}

// roundedLimits maps the 64-bit limits, as a writer that has only float64 prints them,
// to what they were.
var roundedLimits = map[string]string{
	"-9223372036854776000": "-9223372036854775808",
	"9223372036854776000":  "9223372036854775807",
	"18446744073709552000": "18446744073709551615",
}

func parseIntegerFill(t Type, text string) (uint64, error) {
	text = numberText(text)
	if digits, ok := strings.CutPrefix(text, "0x"); ok && t != Bool {
		return parseBitPattern(t, digits)
	}
	if isZeroNumber(text) {
		return 0, nil
	}
	// The float bounds the work of the exact parse.
	rough, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || rough != rough || math.Abs(rough) < 1 || len(text) > 400 {
		return 0, errors.New("not an integer")
	}
	if math.Abs(rough) > 1e20 {
		return 0, errors.New("out of range")
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok || !exact.IsInt() {
		return 0, errors.New("not an integer")
	}
	n := exact.Num()
	low, high := t.limits()
	if limit, ok := roundedLimits[n.String()]; ok && (n.Sign() < 0 || limit == strconv.FormatUint(high, 10)) {
		n.SetString(limit, 10)
	}
	switch {
	case n.IsUint64() && n.Uint64() <= high:
		return n.Uint64(), nil
	case n.Sign() < 0 && n.IsInt64() && n.Int64() >= low:
		return uint64(n.Int64()), nil
	}
	return 0, errors.New("out of range")
}

func parseTimeFill(t Type, text string) (uint64, error) {
	if strings.EqualFold(text, "NaT") || strings.EqualFold(text, "NaN") {
		return 1 << 63, nil
	}
	if t.Kind() == KindDateTime {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01-02T15", time.DateOnly, "2006-01"} {
			if at, err := time.Parse(layout, text); err == nil {
				ticks, err := t.ticksOfTime(at)
				return uint64(ticks), err
			}
		}
	}
	return parseIntegerFill(t, text)
}
