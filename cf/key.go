package cf

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/numeric"
)

// A key puts any label on one number line, exactly. It is the sum of its parts: the nearest float64 and
// what that leaves of an integer, or the seconds of a date and their fraction. High is NaN for a missing value.
type key struct{ high, low float64 }

var (
	lowestKey  = key{high: math.Inf(-1)}
	highestKey = key{high: math.Inf(1)}
	missingKey = key{high: math.NaN()}
)

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.high, other.high), cmp.Compare(k.low, other.low))
}

func (k key) minus(other key) float64 { return (k.high - other.high) + (k.low - other.low) }

func (k key) isMissing() bool { return math.IsNaN(k.high) }

func integerKey(n numeric.Integer) key {
	// Both parts are exact as floats, so this gives their rounded sum and its error.
	const lowBits = 1<<11 - 1
	upper, lower := float64(n.Abs&^lowBits), float64(n.Abs&lowBits)
	k := key{high: upper + lower}
	k.low = lower - (k.high - upper)
	if n.Negative {
		return key{-k.high, -k.low}
	}
	return k
}

func int64Key(n int64) key { return integerKey(numeric.RangeOf(dtype.Int64).Integer(uint64(n))) }

func dateKey(d Date) key {
	if d.IsZero() {
		return missingKey
	}
	return key{float64(d.seconds), float64(d.nanos) / nanosPerSecond}
}

func durationKey(d time.Duration) key {
	if d == dtype.NaTDuration {
		return missingKey
	}
	return int64Key(int64(d))
}

// A span is the keys that a label stands for. Only a short date has more than one.
type span struct{ first, last key }

// seconds returns the length of a short date's period.
func (s span) seconds() float64 { return s.last.minus(s.first) + 1.0/nanosPerSecond }

// spanOf reads a label as a value of the coordinate.
func (ix *index) spanOf(label any) (span, error) {
	var k key
	var err error
	switch ix.kind {
	case KindDate:
		return dateSpan(label, ix.calendar())
	case KindText:
		k, err = ix.textKey(label)
	case KindDuration:
		k, err = ix.durationKey(label)
	default:
		k, err = ix.numberKey(label)
	}
	return span{k, k}, err
}

func dateSpan(label any, calendar Calendar) (span, error) {
	switch label := label.(type) {
	case string:
		first, last, err := ParseDate(label, calendar)
		return span{dateKey(first), dateKey(last)}, err
	case Date:
		if !label.IsZero() {
			date, err := label.In(calendar)
			return span{dateKey(date), dateKey(date)}, err
		}
	}
	return span{}, wrongLabel(label, `a date such as "2024-02-29"`)
}

func (ix *index) durationKey(label any) (key, error) {
	if d, ok := asDuration(label); ok {
		return durationKey(d), nil
	}
	// The unit of a timedelta64 is not one that a user would have in mind.
	if k, ok := asNumber(label); ok && (ix.step > 0 || k.high == 0) {
		d, err := durationOfFloat(k.high, ix.step)
		return durationKey(d), err
	}
	return key{}, wrongLabel(label, `a duration such as "6h" or "1d12h"`)
}

func (ix *index) numberKey(label any) (key, error) {
	if k, ok := asNumber(label); ok {
		if ix.isWholeNumbers() {
			return k, nil
		}
		return key{high: k.high}, nil
	}
	if d, ok := asDuration(label); ok && ix.step > 0 {
		return key{high: float64(d) / float64(ix.step)}, nil
	}
	if truth := map[any]key{"false": {}, "true": {high: 1}}; ix.encoding.Bool || ix.encoding.Type == dtype.Bool {
		if k, ok := truth[label]; ok {
			return k, nil
		}
	}
	if _, _, since := splitTimeUnits(ix.units); since {
		return key{}, fmt.Errorf("the coordinate can be selected only by its numbers, as it gives no dates: %w", ix.timeErr)
	}
	if text, _ := label.(string); strings.Contains(text, ":") {
		return key{}, wrongLabel(label, "a number; a range is written FROM..TO")
	}
	return key{}, wrongLabel(label, "a finite number")
}

// rounded returns a number as the coordinate's type would hold it, so that 51.1 finds the float32 nearest to 51.1.
func (ix *index) rounded(k key) key {
	t := ix.encoding.Type
	if ix.kind != KindNumber || t.Kind() != dtype.KindFloat || t == dtype.Float64 || ix.encoding.Packed() {
		return k
	}
	x := []float64{k.high}
	numeric.Round(x, numeric.Format(t))
	return key{high: x[0]}
}

func asNumber(label any) (key, bool) {
	switch label := label.(type) {
	case int64:
		return int64Key(label), true
	case float64:
		return key{high: label}, !math.IsNaN(label) && !math.IsInf(label, 0)
	case string:
		label = strings.Replace(label, "\u2212", "-", 1) // The minus sign of text that was typeset.
		digits, negative := strings.CutPrefix(label, "-")
		if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
			return integerKey(numeric.Integer{Negative: negative, Abs: n}), true
		}
		if x, err := strconv.ParseFloat(label, 64); err == nil {
			return asNumber(x)
		}
	}
	return key{}, false
}

func asDuration(label any) (d time.Duration, ok bool) {
	if d, ok = label.(time.Duration); !ok {
		text, _ := label.(string)
		d, ok = parseDuration(text)
	}
	return d, ok && d != dtype.NaTDuration
}

func wrongLabel(label any, wanted string) error {
	return fmt.Errorf("%w: %.60q is not %s", gozarr.ErrInvalid, fmt.Sprint(label), wanted)
}
