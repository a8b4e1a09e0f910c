package plot

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
)

// A measure decodes a variable's values to numbers along a scale, and labels that scale.
type measure struct {
	decode func(dst []float64, stored dtype.Buffer) error
	ticks  ticker
	units  string
}

// measureOf returns the measure of a variable of numbers or times. The sample may be empty. It holds
// stored values, from which NumPy's times take an origin or a unit that suits them.
func measureOf(ctx context.Context, v *cf.Variable, sample dtype.Buffer) (measure, error) {
	m := measure{
		decode: func(dst []float64, stored dtype.Buffer) error { return cf.Decode(ctx, v, dst, stored) },
		ticks:  valueTicks, units: unitsOf(v),
	}
	switch v.Array().Type().Kind() {
	case dtype.KindDateTime:
		times := make([]time.Time, min(sample.Len(), 1))
		if err := cf.Decode(ctx, v, times, sample.Slice(0, len(times))); err != nil {
			return m, err
		}
		origin := time.Unix(0, 0)
		if len(times) > 0 && !dtype.IsNaT(times[0]) {
			origin = time.Unix(times[0].Unix(), 0)
		}
		m.decode = decodeAs(ctx, v, dtype.IsNaT, func(t time.Time) float64 {
			return float64(t.Unix()-origin.Unix()) + float64(t.Nanosecond())/1e9
		})
		units, err := cf.ParseTimeUnits("seconds since "+cf.DateOf(origin).String(), cf.ProlepticGregorian)
		m.ticks, m.units = dateTicks(units), ""
		return m, err
	case dtype.KindTimeDelta:
		durations := make([]time.Duration, sample.Len())
		if err := cf.Decode(ctx, v, durations, sample); err != nil {
			return m, err
		}
		var unit time.Duration
		unit, m.units = unitFor(durations)
		m.decode = decodeAs(ctx, v, func(d time.Duration) bool { return d == dtype.NaTDuration },
			func(d time.Duration) float64 { return float64(d) / float64(unit) })
		return m, nil
	}
	if units, err := v.TimeUnits(); err == nil {
		m.ticks, m.units = dateTicks(units), ""
		if c := units.Calendar(); c != cf.Standard && c != cf.ProlepticGregorian {
			m.units = c.String() + " calendar"
		}
	}
	return m, nil
}

func decodeAs[T cf.Value](ctx context.Context, v *cf.Variable, missing func(T) bool, number func(T) float64) func([]float64, dtype.Buffer) error {
	var values []T
	return func(dst []float64, stored dtype.Buffer) error {
		values = slices.Grow(values[:0], len(dst))[:len(dst)]
		err := cf.Decode(ctx, v, values, stored)
		for i, value := range values {
			if dst[i] = number(value); missing(value) {
				dst[i] = math.NaN()
			}
		}
		return err
	}
}

// unitFor returns the unit in which durations read best. For none it is hours.
func unitFor(durations []time.Duration) (time.Duration, string) {
	var longest time.Duration
	for _, d := range durations {
		if d != dtype.NaTDuration {
			longest = max(longest, d.Abs())
		}
	}
	switch {
	case longest > 16*day:
		return day, "days"
	case longest == 0 || longest >= 2*time.Hour:
		return time.Hour, "hours"
	case longest >= 2*time.Minute:
		return time.Minute, "minutes"
	}
	return time.Second, "seconds"
}

// unitsOf returns a variable's units, with a sign for degrees. Those of a pure number are empty.
func unitsOf(v *cf.Variable) string {
	units := strings.TrimSpace(v.Units())
	switch strings.NewReplacer("_", "", " ", "", "degrees", "deg", "degree", "deg").Replace(strings.ToLower(units)) {
	case "1":
		return ""
	case "degc", "celsius", "degcelsius":
		return "°C"
	case "degf", "fahrenheit", "degfahrenheit":
		return "°F"
	case "deg":
		return "°"
	case "degnorth", "degn":
		return "°N"
	case "degeast", "dege":
		return "°E"
	}
	return units
}
