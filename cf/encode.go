package cf

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// An Element is a Go type that values to be written can have. NaN, the zero [Date], [dtype.NaT]
// and [dtype.NaTDuration] are missing.
type Element interface {
	Value | bool | int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Data holds physical values in C order. The zero Data has none.
type Data struct {
	given bool
	len   int
	// One of the rest is set.
	numbers   dtype.Buffer
	dates     []Date
	durations []time.Duration
	texts     []string
	kind      Kind
	// missing marks the integers that are missing. It is nil, or as long as they are.
	missing []bool
}

// DataOf wraps values, which must not change while the result is in use.
func DataOf[T Element](values []T) Data {
	d := Data{given: true, len: len(values), kind: KindNumber}
	switch values := any(values).(type) {
	case []Date:
		d.kind, d.dates = KindDate, values
	case []time.Time:
		d.kind, d.dates = KindDate, make([]Date, len(values))
		for i, t := range values {
			if !dtype.IsNaT(t) {
				d.dates[i] = DateOf(t)
			}
		}
	case []time.Duration:
		d.kind, d.durations = KindDuration, values
	case []string:
		d.kind, d.texts = KindText, values
	}
	if d.kind == KindNumber {
		t, _ := dtype.Of[T]() // Every other Element is a number or a bool.
		d.numbers, _ = encodeBound(t, values)
	}
	return d
}

// encodeBound converts values to a type that package dtype binds to T. The result may share their memory.
func encodeBound[T any](t dtype.Type, values []T) (dtype.Buffer, error) {
	binding, err := dtype.Bind[T](t)
	if err != nil {
		return dtype.Buffer{}, err
	}
	if b, ok := binding.View(values); ok {
		return b, b.Validate()
	}
	b := dtype.NewBuffer(t, []int{len(values)})
	return b, binding.Encode(b, values)
}

func (d Data) hasMissing() bool {
	isNaN := false
	switch d.numbers.Type {
	case dtype.Float32:
		isNaN = slices.ContainsFunc(unsafecast.Slice[float32](d.numbers.Bytes), func(x float32) bool { return math.IsNaN(float64(x)) })
	case dtype.Float64:
		isNaN = slices.ContainsFunc(unsafecast.Slice[float64](d.numbers.Bytes), math.IsNaN)
	}
	return isNaN || slices.Contains(d.dates, Date{}) || slices.Contains(d.durations, dtype.NaTDuration)
}

// encode returns values as the array stores them. The result may share their memory.
func (s *source) encode(ctx context.Context, d Data) (dtype.Buffer, error) {
	switch {
	case s.encodingErr != nil:
		return dtype.Buffer{}, s.encodingErr
	case d.kind == KindText && s.kind == KindText:
		return s.encodeText(d.texts)
	case d.kind == KindDate:
		return s.encodeDates(ctx, d.dates)
	case d.kind == KindDuration:
		return s.encodeDurations(ctx, d.durations)
	case d.kind == KindNumber && (numeric.IsReal(s.encoding.Type) || s.encoding.Type == dtype.Bool):
		return s.encodeNumbers(ctx, d.numbers, d.missing, func(i int) string { return d.numbers.At(i).String() })
	}
	return dtype.Buffer{}, fmt.Errorf("%w: it holds %s, and cannot take values of the kind %s", gozarr.ErrType, s.encoding.Type, d.kind)
}

func (s *source) encodeText(texts []string) (dtype.Buffer, error) {
	if !s.spelled {
		return encodeBound(s.encoding.Type, texts)
	}
	stored := dtype.NewBuffer(s.encoding.Type, []int{len(texts) * s.characters})
	for i, text := range texts {
		if len(text) > s.characters {
			return stored, fmt.Errorf("%w: %.60q is longer than its %d characters", gozarr.ErrType, text, s.characters)
		}
		copy(stored.Bytes[i*s.characters:], text)
	}
	return stored, nil
}

// encodeNumbers packs and masks numbers. spell gives the value that number i stands for, for an error.
func (s *source) encodeNumbers(ctx context.Context, numbers dtype.Buffer, missing []bool, spell func(i int) string) (dtype.Buffer, error) {
	e, count := s.encoding, numbers.Len()
	if numbers.Type.Kind() == dtype.KindFloat || e.Packed() {
		numbers, missing = e.pack(numbers, missing)
	}
	stored := dtype.NewBuffer(e.numberType(), []int{count})
	if i := convertExactly(stored, numbers); i >= 0 {
		return stored, fmt.Errorf("%w: %s does not fit %s", gozarr.ErrType, spell(i), e.describe())
	}
	if e.Bool {
		if i := convertExactly(dtype.NewBuffer(dtype.Bool, []int{count}), stored); i >= 0 {
			return stored, fmt.Errorf("%w: %s does not fit bool", gozarr.ErrType, spell(i))
		}
	}
	stored.Type = e.Type
	if len(e.masks()) > 0 {
		decoded := make([]float64, count)
		if err := decodeFloats(ctx, s, decoded, stored); err != nil {
			return stored, err
		}
		for i, x := range decoded {
			if math.IsNaN(x) && (missing == nil || !missing[i]) {
				return stored, fmt.Errorf("%w: %s would be stored as %s, which stands for a missing value", gozarr.ErrType, spell(i), stored.At(i))
			}
		}
	}
	if !slices.Contains(missing, true) {
		return stored, nil
	}
	mask := s.missingValue()
	if mask.Type() != e.Type {
		return stored, fmt.Errorf("%w: a value is missing, and it holds %s with no _FillValue to stand for that", gozarr.ErrType, e.Type)
	}
	maskBytes := mask.Bytes()
	for i, isMissing := range missing {
		if isMissing {
			copy(stored.Bytes[i*len(maskBytes):], maskBytes)
		}
	}
	return stored, nil
}

// pack returns the numbers to store as float64, with zero in place of the missing, which it marks.
func (e Encoding) pack(numbers dtype.Buffer, missing []bool) (dtype.Buffer, []bool) {
	xs, marks := make([]float64, numbers.Len()), make([]bool, numbers.Len())
	wide := flatBuffer(dtype.Float64, unsafecast.Bytes(xs))
	_ = dtype.Convert(wide, numbers) // Every real number has a nearest float64.
	copy(marks, missing)
	packed, rounds, scale := e.Packed(), numeric.IsInteger(e.Type), e.scale()
	// xarray packs masked float32 values in float32. For wider integers that would lose digits.
	single := numbers.Type == dtype.Float32 && rounds && e.Type.Size() <= 2 && len(e.masks()) > 0
	for i, x := range xs {
		switch {
		case marks[i] || math.IsNaN(x):
			xs[i], marks[i] = 0, true
			continue
		case !packed:
			continue
		case scale == 0 && x == e.AddOffset:
			x = 0
		case single:
			x = float64(float32(float32(x)-float32(e.AddOffset)) / float32(scale))
		default:
			x = (x - e.AddOffset) / scale
		}
		if xs[i] = x; rounds {
			xs[i] = math.RoundToEven(x)
		}
	}
	return wide, marks
}

// convertExactly is [dtype.Convert], and also refuses to round an integer. It returns the first
// element that does not fit, or -1.
func convertExactly(dst, src dtype.Buffer) int {
	fits := func(from, to int) bool {
		part := src.Slice(from, to)
		if dtype.Convert(dst.Slice(from, to), part) != nil {
			return false
		}
		if !numeric.IsInteger(src.Type) || dst.Type.Kind() != dtype.KindFloat {
			return true
		}
		back := dtype.NewBuffer(src.Type, []int{to - from})
		return dtype.Convert(back, dst.Slice(from, to)) == nil && slices.Equal(back.Bytes, part.Bytes)
	}
	from, to := 0, src.Len()
	if fits(from, to) {
		return -1
	}
	for to-from > 1 {
		if middle := (from + to) / 2; fits(from, middle) {
			from = middle
		} else {
			to = middle
		}
	}
	return from
}

// describe names the type for an error, with the range of a packing.
func (e Encoding) describe() string {
	t := e.numberType()
	if !e.Packed() || !numeric.IsInteger(t) {
		return t.String()
	}
	a := numeric.RangeOf(t).Limit(true).Float()*e.scale() + e.AddOffset
	b := numeric.RangeOf(t).Limit(false).Float()*e.scale() + e.AddOffset
	return fmt.Sprintf("its packing as %s, which spans %.7g to %.7g", t, min(a, b), max(a, b))
}

// missingValue returns what is stored for a missing value, or the zero Value if nothing can be.
func (s *source) missingValue() dtype.Value {
	t := s.encoding.Type
	switch masks := s.encoding.masks(); {
	case len(masks) > 0:
		return masks[0]
	case t == dtype.Int64 && s.isWholeNumbers() && (s.kind == KindDate || s.kind == KindDuration):
		nat, _ := dtype.ValueOf(t, int64(math.MinInt64))
		return nat
	}
	return nanOf(t)
}

// nanOf returns the zero Value for a type that has no NaN.
func nanOf(t dtype.Type) dtype.Value {
	// Unlike math.NaN, these bits are those of the fill value that Zarr spells "NaN".
	nan, _ := dtype.ValueOf(dtype.Float64, math.Float64frombits(0x7ff8<<48))
	return numeric.ValueAs(nan, t)
}
