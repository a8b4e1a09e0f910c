package cf

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

// timeTolerance is how far a time may move by being stored as a float. A float64 of days keeps
// well within it for any historical epoch, and a float32 often does not.
const timeTolerance = time.Millisecond

// forCalendar puts a date in the calendar of a variable. A Gregorian date is taken by its year,
// month and day, since that is all that a time.Time can offer to a model's calendar.
func (d Date) forCalendar(c Calendar) (Date, error) {
	_, isTime := d.Time()
	converted, err := d.In(c)
	if _, staysTime := converted.Time(); err == nil && d.present && d.calendar != c && (!isTime || c.gregorian() && !staysTime) {
		err = fmt.Errorf("%w: %s is a date of the %s calendar, and the variable has %s", gozarr.ErrType, d, d.calendar, c)
	}
	return converted, err
}

func (s *source) encodeDates(ctx context.Context, given []Date) (_ dtype.Buffer, err error) {
	if s.kind != KindDate {
		return dtype.Buffer{}, fmt.Errorf("it cannot take dates: %w", s.timeErr)
	}
	dates := make([]Date, len(given))
	for i, d := range given {
		if dates[i], err = d.forCalendar(s.calendar()); err != nil {
			return dtype.Buffer{}, err
		}
	}
	if s.encoding.Type.Kind() != dtype.KindDateTime {
		return encodeCounts(ctx, s, dates, Date{}, s.timeUnits.ToInt, s.timeUnits.ToFloat, Date.Sub)
	}
	times := make([]time.Time, len(dates))
	for i, d := range dates {
		times[i], _ = timeOf(d) // The calendar is proleptic Gregorian.
	}
	return encodeBound(s.encoding.Type, times)
}

func (s *source) encodeDurations(ctx context.Context, durations []time.Duration) (dtype.Buffer, error) {
	if s.encoding.Type.Kind() == dtype.KindTimeDelta {
		return encodeBound(s.encoding.Type, durations)
	}
	if s.step == 0 {
		return dtype.Buffer{}, fmt.Errorf("%w: it holds %s with the units %.60q, and cannot take durations", gozarr.ErrType, s.encoding.Type, s.units)
	}
	toInt := func(d time.Duration) (int64, error) {
		if d%s.step != 0 {
			return 0, fmt.Errorf("%w: %s is not a whole number of %s", gozarr.ErrType, d, s.units)
		}
		return int64(d / s.step), nil
	}
	toFloat := func(d time.Duration) (float64, error) { return float64(d) / float64(s.step), nil }
	return encodeCounts(ctx, s, durations, dtype.NaTDuration, toInt, toFloat, func(a, b time.Duration) time.Duration { return a - b })
}

// encodeCounts stores times as numbers of the source's units: exactly as integers, and otherwise
// within timeTolerance.
func encodeCounts[T Date | time.Duration](ctx context.Context, s *source, times []T, nat T,
	toInt func(T) (int64, error), toFloat func(T) (float64, error), sub func(a, b T) time.Duration,
) (_ dtype.Buffer, err error) {
	ints, floats, missing := make([]int64, len(times)), make([]float64, len(times)), make([]bool, len(times))
	for i, t := range times {
		switch missing[i] = t == nat; {
		case missing[i]:
		case s.isWholeNumbers():
			ints[i], err = toInt(t)
		default:
			floats[i], err = toFloat(t)
		}
		if err != nil {
			return dtype.Buffer{}, err
		}
	}
	spell := func(i int) string { return fmt.Sprintf("%v in %s", times[i], s.units) }
	if s.isWholeNumbers() {
		return s.encodeNumbers(ctx, DataOf(ints).numbers, missing, spell)
	}
	stored, err := s.encodeNumbers(ctx, DataOf(floats).numbers, missing, spell)
	if err != nil {
		return stored, err
	}
	back := make([]T, len(times))
	if err := decode(ctx, s, back, stored); err != nil {
		return stored, err
	}
	for i, t := range times {
		if !missing[i] && sub(back[i], t).Abs() > timeTolerance {
			return stored, fmt.Errorf("%w: %s would read as %v, as it does not fit %s", gozarr.ErrType, spell(i), back[i], s.encoding.describe())
		}
	}
	return stored, nil
}

// snap moves a date that was decoded from a float to the nearest whole step of other units, if
// it misses that by no more than the float's rounding. So 1/24 of a day can be stored as 1 hour.
func (u TimeUnits) snap(d Date, from TimeUnits) Date {
	steps, err := u.ToFloat(d)
	if err != nil || !(math.Abs(steps) < 1<<53) {
		return d
	}
	whole, err := u.FromInt(int64(math.Round(steps)))
	if err == nil {
		whole, err = whole.In(d.calendar)
	}
	elapsed := math.Abs(float64(d.seconds-from.epoch.seconds)) * nanosPerSecond
	if err != nil || whole.Sub(d).Abs() > time.Microsecond+time.Duration(elapsed/(1<<51)) {
		return d
	}
	return whole
}
