package cf

import (
	"bytes"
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

// A Value is a Go type that decoded values can have.
//
//   - float32 and float64 hold physical values, with NaN for missing ones. Times give their count of [Variable.Units].
//   - Date holds dates of any calendar, and time.Time those that [Date.Time] allows. A missing one is the zero Date or [dtype.NaT].
//   - time.Duration holds timedelta64, and numbers with units such as "hours". A missing one is [dtype.NaTDuration].
//   - string holds text, and spells any other decoded value in a way that [ParseSelector] reads.
type Value interface {
	float32 | float64 | Date | time.Time | time.Duration | string
}

// Decode decodes stored values that the caller has read from [Variable.Array]. They must not share
// memory with dst, which must have room for exactly as many.
func Decode[T Value](ctx context.Context, v *Variable, dst []T, stored dtype.Buffer) error {
	if stored.Type != v.array.Type() {
		return v.fail(fmt.Errorf("%w: a buffer of %s for an array of %s", gozarr.ErrType, stored.Type, v.array.Type()))
	}
	if want := len(dst) * v.elementsPerValue(); stored.Len() != want || len(stored.Bytes) != want*stored.Type.Size() && !stored.Type.Variable() {
		return v.fail(fmt.Errorf("%w: a slice of %d values for %d stored elements", gozarr.ErrBounds, len(dst), stored.Len()))
	}
	if err := checkDecodable[T](ctx, v.source); err != nil {
		return err
	}
	return v.fail(decode(ctx, v.source, dst, stored))
}

// checkDecodable refuses a type that the source's values cannot be decoded to.
func checkDecodable[T Value](ctx context.Context, s *source) error {
	return s.fail(decode[T](ctx, s, nil, dtype.NewBuffer(s.array.Type(), []int{0})))
}

func (s *source) elementsPerValue() int {
	if s.spelled {
		return s.characters
	}
	return 1
}

func decode[T Value](ctx context.Context, s *source, dst []T, stored dtype.Buffer) error {
	if s.encodingErr != nil {
		return s.encodingErr
	}
	switch dst := any(dst).(type) {
	case []float32:
		return decodeFloats(ctx, s, dst, stored)
	case []float64:
		return decodeFloats(ctx, s, dst, stored)
	case []Date:
		return s.decodeDates(ctx, dst, stored)
	case []time.Time:
		return decodeThrough(ctx, s, dst, stored, timeOf)
	case []time.Duration:
		return s.decodeDurations(ctx, dst, stored)
	}
	return s.decodeText(ctx, any(dst).([]string), stored)
}

// decodeThrough decodes to another type first, a block at a time, and converts each value.
func decodeThrough[T any, Via Value](ctx context.Context, s *source, dst []T, stored dtype.Buffer, convert func(Via) (T, error)) error {
	const block = 4096
	scratch := make([]Via, min(len(dst), block))
	for from := 0; from == 0 || from < len(dst); from += block {
		part := scratch[:min(block, len(dst)-from)]
		err := decode(ctx, s, part, stored.Slice(from, from+len(part)))
		for i := 0; err == nil && i < len(part); i++ {
			dst[from+i], err = convert(part[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func decodeFloats[T float](ctx context.Context, s *source, dst []T, stored dtype.Buffer) error {
	unpack := newUnpacker[T](s.encoding)
	if unpack == nil {
		return fmt.Errorf("%w: it holds %s and not real numbers", gozarr.ErrType, stored.Type)
	}
	return unpack.all(ctx, dst, stored.Bytes)
}

// isWholeNumbers reports whether the decoded values are the stored integers, which a float64 may not hold.
func (s *source) isWholeNumbers() bool {
	return numeric.IsInteger(s.encoding.Type) && !s.encoding.Packed() && !s.encoding.Bool
}

// integerReader returns a function that gives element i of integers, and whether it is not missing.
func (s *source) integerReader(stored dtype.Buffer) func(i int) (numeric.Integer, bool) {
	size, integers := stored.Type.Size(), numeric.RangeOf(s.encoding.numberType())
	var masks []uint64
	for _, mask := range s.encoding.masks() {
		masks = append(masks, numeric.Load(mask.Bytes(), size, 0))
	}
	return func(i int) (numeric.Integer, bool) {
		word := numeric.Load(stored.Bytes, size, i)
		return integers.Integer(word), !slices.Contains(masks, word)
	}
}

// decodeCounts decodes numbers of time units. Integers are converted exactly, and a missing one as the smallest int64.
func decodeCounts[T any](ctx context.Context, s *source, dst []T, stored dtype.Buffer, fromInt func(int64) (T, error), fromFloat func(float64) (T, error)) (err error) {
	if !s.isWholeNumbers() {
		return decodeThrough(ctx, s, dst, stored, fromFloat)
	}
	integerAt, int64s := s.integerReader(stored), numeric.RangeOf(dtype.Int64)
	for i := 0; err == nil && i < len(dst); i++ {
		switch n, present := integerAt(i); {
		case !present:
			dst[i], err = fromInt(math.MinInt64)
		case int64s.Holds(n):
			dst[i], err = fromInt(int64(int64s.Wrap(n)))
		default:
			dst[i], err = fromFloat(n.Float())
		}
	}
	return err
}

// decodeBound decodes a type that package dtype binds to T.
func decodeBound[T any](dst []T, stored dtype.Buffer) error {
	binding, err := dtype.Bind[T](stored.Type)
	if err != nil {
		return err
	}
	return binding.Decode(dst, stored)
}

func (s *source) decodeDates(ctx context.Context, dst []Date, stored dtype.Buffer) error {
	if stored.Type.Kind() != dtype.KindDateTime {
		if s.timeErr != nil {
			return s.timeErr
		}
		return decodeCounts(ctx, s, dst, stored, s.timeUnits.FromInt, s.timeUnits.FromFloat)
	}
	times := make([]time.Time, len(dst))
	if err := decodeBound(times, stored); err != nil {
		return err
	}
	for i, t := range times {
		if dtype.IsNaT(t) {
			dst[i] = Date{}
		} else if dst[i] = DateOf(t); dst[i].IsZero() {
			return fmt.Errorf("%w: %s is beyond the range of dates", gozarr.ErrType, stored.At(i))
		}
	}
	return nil
}

func timeOf(d Date) (time.Time, error) {
	if d.IsZero() {
		return dtype.NaT(), nil
	}
	t, ok := d.Time()
	if !ok {
		return t, fmt.Errorf("%w: %s of the %s calendar is not a time.Time; read it as a cf.Date", gozarr.ErrType, d, d.Calendar())
	}
	return t, nil
}

func (s *source) decodeDurations(ctx context.Context, dst []time.Duration, stored dtype.Buffer) error {
	if stored.Type.Kind() == dtype.KindTimeDelta {
		return decodeBound(dst, stored)
	}
	if s.step == 0 {
		return fmt.Errorf("%w: it holds %s with the units %.60q, and not durations", gozarr.ErrType, stored.Type, s.units)
	}
	return decodeCounts(ctx, s, dst, stored,
		func(n int64) (time.Duration, error) { return durationOfInt(n, s.step) },
		func(x float64) (time.Duration, error) { return durationOfFloat(x, s.step) })
}

func (s *source) decodeText(ctx context.Context, dst []string, stored dtype.Buffer) error {
	switch {
	case s.spelled:
		for i := range dst {
			dst[i] = string(bytes.TrimRight(stored.Bytes[i*s.characters:][:s.characters], "\x00"))
		}
		return nil
	case s.kind == KindText:
		return decodeBound(dst, stored)
	case s.kind == KindDate:
		return decodeThrough(ctx, s, dst, stored, func(d Date) (string, error) { return d.String(), nil })
	case s.kind == KindDuration:
		return decodeThrough(ctx, s, dst, stored, func(d time.Duration) (string, error) { return durationText(d), nil })
	case s.kind == KindNumber:
		return s.spellNumbers(ctx, dst, stored)
	}
	for i := range dst {
		dst[i] = string(stored.AppendText(nil, i))
	}
	return nil
}

// spellNumbers gives each number as many digits as its type needs: the stored type, unless it is packed.
func (s *source) spellNumbers(ctx context.Context, dst []string, stored dtype.Buffer) error {
	numbers := make([]float64, len(dst))
	if err := decodeFloats(ctx, s, numbers, stored); err != nil {
		return err
	}
	floats := flatBuffer(dtype.Float64, unsafecast.Bytes(numbers))
	stored.Type = s.encoding.numberType()
	for i, x := range numbers {
		switch {
		case s.encoding.Bool && !math.IsNaN(x):
			dst[i] = fmt.Sprint(x != 0)
		case s.encoding.Packed() || math.IsNaN(x):
			dst[i] = string(floats.AppendText(nil, i))
		default:
			dst[i] = string(stored.AppendText(nil, i))
		}
	}
	return nil
}

func durationText(d time.Duration) string {
	if d == dtype.NaTDuration {
		return "NaT"
	}
	return d.String()
}
