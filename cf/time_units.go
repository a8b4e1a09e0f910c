package cf

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
)

// TimeUnits turn the numbers of a time variable into dates and back. They are its attributes
// units, such as "days since 1850-01-01", and calendar. The zero value is not valid.
type TimeUnits struct {
	step  time.Duration
	epoch Date
	// viaNumPy is set if xarray decodes these units with NumPy, and not with cftime.
	viaNumPy bool
}

// A timeStep is a unit of time. Its first name is the usual one, and each name also has a plural.
type timeStep struct {
	length time.Duration
	names  []string
}

const (
	dayStep   = 24 * time.Hour
	monthStep = 30 * dayStep
	yearStep  = 365 * dayStep
)

var timeSteps = []timeStep{
	{time.Nanosecond, []string{"nanosecond", "nanosec", "nsec", "ns"}},
	{time.Microsecond, []string{"microsecond", "microsec", "usec", "us"}},
	{time.Millisecond, []string{"millisecond", "millisec", "msec", "ms"}},
	{time.Second, []string{"second", "sec", "s"}},
	{time.Minute, []string{"minute", "min"}},
	{time.Hour, []string{"hour", "hr", "h"}},
	{dayStep, []string{"day", "d"}},
	{monthStep, []string{"month"}},
	{yearStep, []string{"common_year"}},
}

// findStep returns the unit that has a name, in the singular or the plural.
func findStep(name string) (_ timeStep, found bool) {
	singular := strings.TrimSuffix(name, "s")
	for _, step := range timeSteps {
		if slices.Contains(step.names, name) || len(singular) > 1 && slices.Contains(step.names, singular) {
			return step, true
		}
	}
	return timeStep{}, false
}

// splitTimeUnits cuts "UNIT since DATE" in two, and reports whether units has that form.
func splitTimeUnits(units string) (step, epoch string, ok bool) {
	words := strings.Fields(units)
	if len(words) < 3 || !strings.EqualFold(words[1], "since") {
		return "", "", false
	}
	return strings.ToLower(words[0]), strings.Join(words[2:], " "), true
}

// ParseTimeUnits reads "UNIT since DATE". The unit is from nanoseconds to days, singular, plural
// or abbreviated, and the date is one that [ParseDate] takes. Months are a unit only in the
// 360_day calendar, and common_years only in noleap: elsewhere they have no one length.
func ParseTimeUnits(units string, calendar Calendar) (TimeUnits, error) {
	name, epoch, ok := splitTimeUnits(units)
	if !ok {
		return TimeUnits{}, fmt.Errorf(`%w: units %.80q are not of the form "days since 1850-01-01"`, gozarr.ErrInvalid, units)
	}
	step, found := findStep(name)
	if !found || step.length == monthStep && calendar != Day360 || step.length == yearStep && calendar != NoLeap {
		return TimeUnits{}, fmt.Errorf("%w time units %.80q in the %s calendar: the unit must be from nanoseconds to days, or months in 360_day, or common_years in noleap",
			gozarr.ErrUnsupported, units, calendar)
	}
	first, _, err := ParseDate(epoch, calendar)
	if err != nil {
		return TimeUnits{}, fmt.Errorf("time units %.80q: %w", units, err)
	}
	return TimeUnits{step.length, first, strings.TrimSuffix(name, "s") == step.names[0] && first.fitsNumPy()}, nil
}

// fitsNumPy reports whether a datetime64[ns] can hold the date.
func (d Date) fitsNumPy() bool {
	since := d.Sub(Date{})
	return d.present && d.calendar.gregorian() && since != math.MinInt64 && since != math.MaxInt64
}

// Calendar returns the calendar of the dates.
func (u TimeUnits) Calendar() Calendar { return u.epoch.calendar }

// Epoch returns the date of the number 0.
func (u TimeUnits) Epoch() Date { return u.epoch }

// Step returns the time from one whole number to the next.
func (u TimeUnits) Step() time.Duration { return u.step }

// String returns the units in their usual spelling, such as "days since 1850-01-01 00:00:00".
func (u TimeUnits) String() string {
	return stepName(u.step) + " since " + strings.Replace(u.epoch.String(), "T", " ", 1)
}

// stepName returns the usual name of a unit, in the plural.
func stepName(length time.Duration) string {
	for _, step := range timeSteps {
		if step.length == length {
			return step.names[0] + "s"
		}
	}
	return ""
}

// FromInt returns the date of a whole number, exactly. The smallest int64, which is how xarray
// stores NaT, gives the zero Date.
func (u TimeUnits) FromInt(n int64) (Date, error) {
	if n == math.MinInt64 {
		return Date{}, nil
	}
	var date Date
	var ok bool
	if u.step >= time.Second {
		high, low := bits.Mul64(uint64(max(n, -n)), uint64(u.step/time.Second))
		date, ok = u.epoch.add(n*int64(u.step/time.Second), 0)
		ok = ok && high == 0 && low <= math.MaxInt64
	} else if u.step > 0 {
		perSecond := int64(time.Second / u.step)
		date, ok = u.epoch.add(n/perSecond, n%perSecond*int64(u.step))
	}
	if !ok {
		return Date{}, fmt.Errorf("%w: %d %s is beyond the range of dates", gozarr.ErrType, n, u)
	}
	return date, nil
}

// FromFloat returns the date of a number, rounded as xarray does: cut to the nanosecond where it
// gives a datetime64, and rounded to the microsecond where it uses cftime. NaN gives the zero Date.
func (u TimeUnits) FromFloat(x float64) (Date, error) {
	if math.IsNaN(x) {
		return Date{}, nil
	}
	if nanos := x * float64(u.step); u.viaNumPy && math.Abs(nanos) < 1<<63 {
		if date := u.epoch.Add(time.Duration(nanos)); date.fitsNumPy() {
			return date, nil
		}
	}
	if math.Abs(x) < 1<<63 && u.step > 0 {
		if x == math.Trunc(x) || u.step < time.Microsecond {
			return u.FromInt(int64(x))
		}
		// Halves and eighths of a day, which most models use, need no rounding.
		perStep := float64(u.step.Microseconds())
		if micros := float64(x * perStep); micros == math.Trunc(micros) && math.Abs(micros) < 1<<63 && math.FMA(x, perStep, -micros) == 0 {
			return TimeUnits{step: time.Microsecond, epoch: u.epoch}.FromInt(int64(micros))
		}
		seconds, micros := new(big.Int).DivMod(u.roundToMicroseconds(x), big.NewInt(1e6), new(big.Int))
		if date, ok := u.epoch.add(seconds.Int64(), micros.Int64()*1000); ok && seconds.IsInt64() {
			return date, nil
		}
	}
	return Date{}, fmt.Errorf("%w: %v %s is beyond the range of dates", gozarr.ErrType, x, u)
}

// roundToMicroseconds follows cftime, which multiplies with a 64-bit mantissa and rounds half to
// even. With units of a second or more, it takes a time that is less than a microsecond from a
// whole second for that second.
func (u TimeUnits) roundToMicroseconds(x float64) *big.Int {
	product := new(big.Float).SetPrec(64).SetInt64(u.step.Microseconds())
	product.Mul(product, big.NewFloat(math.Abs(x)))
	micros, _ := product.Int(nil)
	fraction := product.Sub(product, new(big.Float).SetInt(micros))
	half := fraction.Cmp(big.NewFloat(0.5))
	up := half > 0 || half == 0 && micros.Bit(0) == 1
	if u.step >= time.Second {
		switch new(big.Int).Mod(micros, big.NewInt(1e6)).Int64() {
		case 0:
			up = false
		case 999_999:
			up = fraction.Sign() > 0
		}
	}
	if up {
		micros.Add(micros, big.NewInt(1))
	}
	if x < 0 {
		micros.Neg(micros)
	}
	return micros
}

// steps returns the exact number that stands for a date, which is first put in the units' calendar.
func (u TimeUnits) steps(d Date) (*big.Rat, error) {
	if u.step <= 0 {
		return nil, fmt.Errorf("%w: the time units are not set", gozarr.ErrInvalid)
	}
	d, err := d.In(u.Calendar())
	if err != nil {
		return nil, err
	}
	nanos := big.NewInt(d.seconds - u.epoch.seconds)
	nanos.Mul(nanos, big.NewInt(nanosPerSecond))
	nanos.Add(nanos, big.NewInt(int64(d.nanos-u.epoch.nanos)))
	return new(big.Rat).SetFrac(nanos, big.NewInt(int64(u.step))), nil
}

// ToInt is the inverse of FromInt. A date between two whole numbers is an error. A date of
// another calendar is converted by [Date.In].
func (u TimeUnits) ToInt(d Date) (int64, error) {
	if d.IsZero() {
		return math.MinInt64, nil
	}
	n, err := u.steps(d)
	switch {
	case err != nil:
		return 0, err
	case !n.IsInt():
		return 0, fmt.Errorf("%w: %s is not a whole number of %s", gozarr.ErrType, d, u)
	case !n.Num().IsInt64() || n.Num().Int64() == math.MinInt64:
		return 0, fmt.Errorf("%w: %s is more %s than an int64 holds", gozarr.ErrType, d, u)
	}
	return n.Num().Int64(), nil
}

// ToFloat returns the number nearest to a date, or NaN for the zero Date. A date of another
// calendar is converted by [Date.In].
func (u TimeUnits) ToFloat(d Date) (float64, error) {
	if d.IsZero() {
		return math.NaN(), nil
	}
	n, err := u.steps(d)
	if err != nil {
		return 0, err
	}
	x, _ := n.Float64()
	return x, nil
}
