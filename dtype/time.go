package dtype

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"time"
)

// NaTDuration is the time.Duration that stands for a missing timedelta64. As an
// int64, it is also the tick count of NaT in both time types.
const NaTDuration time.Duration = math.MinInt64

// Real times lie within maxSeconds of 1970, about 73 billion years, and NaT outside.
const (
	maxSeconds = 1 << 61
	natSeconds = -1 << 62
	natTicks   = math.MinInt64
)

// NaT returns the time.Time that stands for a missing datetime64 ("not a time").
// No other element reads as this time. The zero time.Time is not NaT: it is the
// first instant of the year 1.
func NaT() time.Time { return time.Unix(natSeconds, 0).UTC() }

// IsNaT reports whether t is [NaT].
func IsNaT(t time.Time) bool { return t.Equal(NaT()) }

// A timeUnit is seconds/perSecond seconds long.
type timeUnit struct {
	name, plural       string
	seconds, perSecond int64
	months             int64 // in a calendar unit
}

// A year as a duration is the Gregorian mean of 365.2425 days, as in NumPy.
var timeUnits = []*timeUnit{
	{"Y", "years", 31556952, 1, 12},
	{"M", "months", 31556952 / 12, 1, 1},
	{"W", "weeks", 7 * 86400, 1, 0},
	{"D", "days", 86400, 1, 0},
	{"h", "hours", 3600, 1, 0},
	{"m", "minutes", 60, 1, 0},
	{"s", "seconds", 1, 1, 0},
	{"ms", "milliseconds", 1, 1e3, 0},
	{"us", "microseconds", 1, 1e6, 0},
	{"ns", "nanoseconds", 1, 1e9, 0},
	{"ps", "picoseconds", 1, 1e12, 0},
	{"fs", "femtoseconds", 1, 1e15, 0},
	{"as", "attoseconds", 1, 1e18, 0},
	{"generic", "generic time units", 0, 1, 0},
}

func (u *timeUnit) generic() bool { return u.seconds == 0 }

// suffix returns the unit as it follows "datetime64".
func (u *timeUnit) suffix(scale int) string {
	switch {
	case scale != 1:
		return "[" + strconv.Itoa(scale) + u.name + "]"
	case u.generic():
		return ""
	}
	return "[" + u.name + "]"
}

// DateTime returns NumPy's datetime64 type, which counts ticks of scale units since
// 1970. The unit is one of Y, M, W, D, h, m, s, ms, us, ns, ps, fs, as and generic.
func DateTime(unit string, scale int) (Type, error) { return timeType(KindDateTime, unit, scale) }

// TimeDelta returns NumPy's timedelta64 type. See [DateTime] for the units.
func TimeDelta(unit string, scale int) (Type, error) { return timeType(KindTimeDelta, unit, scale) }

func timeType(kind Kind, unit string, scale int) (Type, error) {
	name := "datetime64"
	if kind == KindTimeDelta {
		name = "timedelta64"
	}
	if scale < 1 || scale > math.MaxInt32 {
		return Type{}, invalidf("data type %s: the scale factor %d is not between 1 and %d", name, scale, math.MaxInt32)
	}
	if unit == "\u03bcs" || unit == "\u00b5s" { // Greek mu, and the micro sign.
		unit = "us"
	}
	for _, u := range timeUnits {
		if u.name == unit {
			return intern(description{name: name + u.suffix(scale), kind: kind, size: 8, unit: u, scale: scale}), nil
		}
	}
	return Type{}, invalidf("data type %s: unknown time unit %q", name, excerpt(unit))
}

// TimeUnit returns the length of a time type's tick, and "" and 0 for other types.
func (t Type) TimeUnit() (unit string, scale int) {
	if d := t.describe(); d.unit != nil {
		return d.unit.name, d.scale
	}
	return "", 0
}

// multiply returns a*b for a positive b, and whether that fits.
func multiply(a, b int64) (int64, bool) {
	magnitude := uint64(a)
	if a < 0 {
		magnitude = -magnitude
	}
	high, low := bits.Mul64(magnitude, uint64(b))
	return a * b, high == 0 && low <= math.MaxInt64
}

func floorDivide(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

// split returns a number of ticks as seconds and nanoseconds, if that is exact.
func (d *description) split(ticks int64) (seconds, nanos int64, ok bool) {
	if d.unit.generic() {
		return 0, 0, ticks == 0
	}
	tick, perSecond := d.unit.seconds*int64(d.scale), d.unit.perSecond
	var fraction int64
	if units, ok := multiply(ticks, tick); ok {
		seconds, fraction = floorDivide(units, perSecond)
	} else {
		whole := new(big.Int).Mul(big.NewInt(ticks), big.NewInt(tick))
		whole, rest := whole.DivMod(whole, big.NewInt(perSecond), new(big.Int))
		if !whole.IsInt64() {
			return 0, 0, false
		}
		seconds, fraction = whole.Int64(), rest.Int64()
	}
	if perSecond <= 1e9 {
		return seconds, fraction * (1e9 / perSecond), true
	}
	return seconds, fraction / (perSecond / 1e9), fraction%(perSecond/1e9) == 0
}

// join undoes split, if the result is a whole number of ticks.
func (d *description) join(seconds, nanos int64) (ticks int64, ok bool) {
	if d.unit.generic() {
		return 0, seconds == 0 && nanos == 0
	}
	tick, perSecond := d.unit.seconds*int64(d.scale), d.unit.perSecond
	fraction := nanos * (perSecond / 1e9)
	if perSecond < 1e9 {
		if nanos%(1e9/perSecond) != 0 {
			return 0, false
		}
		fraction = nanos / (1e9 / perSecond)
	}
	if units, ok := multiply(seconds, perSecond); ok && units <= math.MaxInt64-perSecond {
		return (units + fraction) / tick, (units+fraction)%tick == 0
	}
	units := new(big.Int).Mul(big.NewInt(seconds), big.NewInt(perSecond))
	units, rest := units.QuoRem(units.Add(units, big.NewInt(fraction)), big.NewInt(tick), new(big.Int))
	return units.Int64(), units.IsInt64() && rest.Sign() == 0 && units.Int64() != natTicks
}

func (t Type) timeOf(ticks int64) (time.Time, error) {
	switch d := t.d; {
	case ticks == natTicks:
		return NaT(), nil
	case d.unit.months > 0:
		months, ok := multiply(ticks, d.unit.months*int64(d.scale))
		if years, month := floorDivide(months, 12); ok && max(years, -years) < maxSeconds/(366*86400) {
			return time.Date(1970+int(years), time.January+time.Month(month), 1, 0, 0, 0, 0, time.UTC), nil
		}
	default:
		if seconds, nanos, ok := d.split(ticks); ok && seconds >= -maxSeconds && seconds <= maxSeconds {
			return time.Unix(seconds, nanos).UTC(), nil
		}
	}
	return time.Time{}, mismatchf("%d ticks of %s do not fit in a time.Time; use int64", ticks, t)
}

func (t Type) ticksOfTime(at time.Time) (int64, error) {
	switch d, seconds := t.d, at.Unix(); {
	case seconds < -maxSeconds || seconds > maxSeconds:
		if IsNaT(at) {
			return natTicks, nil
		}
	case d.unit.months > 0:
		year, month, _ := at.UTC().Date()
		ticks := (int64(year-1970)*12 + int64(month-time.January)) / (d.unit.months * int64(d.scale))
		if back, err := t.timeOf(ticks); err == nil && back.Equal(at) {
			return ticks, nil
		}
	default:
		if ticks, ok := d.join(seconds, int64(at.Nanosecond())); ok {
			return ticks, nil
		}
	}
	return 0, mismatchf("%s is out of range or between two ticks of %s", at.Format(time.RFC3339Nano), t)
}

func (t Type) durationOf(ticks int64) (time.Duration, error) {
	if ticks == natTicks {
		return NaTDuration, nil
	}
	if seconds, nanos, ok := t.d.split(ticks); ok {
		if total, ok := nanosecondDelta.d.join(seconds, nanos); ok {
			return time.Duration(total), nil
		}
	}
	return 0, mismatchf("%d ticks of %s do not fit in a time.Duration; use int64", ticks, t)
}

func (t Type) ticksOfDuration(duration time.Duration) (int64, error) {
	if duration == NaTDuration {
		return natTicks, nil
	}
	if ticks, ok := t.d.join(floorDivide(int64(duration), 1e9)); ok {
		return ticks, nil
	}
	return 0, mismatchf("%v is out of range or between two ticks of %s", duration, t)
}

// The natural types of time.Time and time.Duration.
var (
	nanosecondTime, _  = DateTime("ns", 1)
	nanosecondDelta, _ = TimeDelta("ns", 1)
)
