package cf

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
)

const (
	maxYear        = 999_999_999
	secondsPerDay  = 86400
	nanosPerSecond = 1_000_000_000
)

// A Date is a day and a time of day in one calendar, to the nanosecond, in UTC. Years have at
// most nine digits. The zero Date is a missing time, which NumPy calls NaT. Dates of one
// calendar can be compared with ==.
type Date struct {
	seconds  int64 // since the start of day number 0
	nanos    int32
	calendar Calendar
	present  bool
}

// Date returns a date of the calendar. Unlike [time.Date] it normalises nothing: a day or time
// that the calendar lacks is an error.
func (c Calendar) Date(year, month, day, hour, minute, second, nanosecond int) (Date, error) {
	n, ok := c.dayNumber(year, month, day)
	if !ok || !c.known() {
		return Date{}, fmt.Errorf("%w: the %s calendar has no day %s", gozarr.ErrInvalid, c, formatDay(year, month, day))
	}
	if min(hour, minute, second, nanosecond) < 0 || hour > 23 || minute > 59 || second > 59 || nanosecond >= nanosPerSecond {
		return Date{}, fmt.Errorf("%w: there is no time of day %s", gozarr.ErrInvalid, formatClock(hour, minute, second, nanosecond))
	}
	return Date{n*secondsPerDay + int64(hour*3600+minute*60+second), int32(nanosecond), c, true}, nil
}

// DateOf returns t in UTC, as a date of the proleptic Gregorian calendar. A time beyond the
// years that a Date has gives the zero Date.
func DateOf(t time.Time) Date {
	d, _ := Date{calendar: ProlepticGregorian}.add(t.Unix(), int64(t.Nanosecond()))
	return d
}

// IsZero reports whether the date is missing.
func (d Date) IsZero() bool { return !d.present }

// Calendar returns the calendar that the date belongs to.
func (d Date) Calendar() Calendar { return d.calendar }

// Date returns the year, the month from 1 to 12, and the day of the month. All are 0 for the zero Date.
func (d Date) Date() (year, month, day int) {
	if !d.present {
		return 0, 0, 0
	}
	y, month, day := d.calendar.dayOf(floorDiv(d.seconds, secondsPerDay))
	return int(y), month, day
}

// Clock returns the time of day.
func (d Date) Clock() (hour, minute, second int) {
	s := d.secondOfDay()
	return s / 3600, s / 60 % 60, s % 60
}

func (d Date) secondOfDay() int {
	return int(d.seconds - floorDiv(d.seconds, secondsPerDay)*secondsPerDay)
}

// Nanosecond returns the fraction of the second.
func (d Date) Nanosecond() int { return int(d.nanos) }

// Time returns the date as a time.Time in UTC. It reports false unless the date is proleptic
// Gregorian, or standard and on or after 1582-10-15. For the others, see [Date.In].
func (d Date) Time() (time.Time, bool) {
	if !d.present || !d.calendar.gregorian() || d.calendar == Standard && d.seconds < reformDay*secondsPerDay {
		return time.Time{}, false
	}
	return time.Unix(d.seconds, int64(d.nanos)).UTC(), true
}

// In returns the date with the same year, month, day and time in another calendar, or an error
// if that calendar lacks the day. The zero Date stays as it is.
func (d Date) In(c Calendar) (Date, error) {
	if !d.present || d.calendar == c {
		return d, nil
	}
	year, month, day := d.Date()
	hour, minute, second := d.Clock()
	return c.Date(year, month, day, hour, minute, second, d.Nanosecond())
}

// Compare returns -1, 0 or 1 as d is before, at or after e. Dates of different calendars are
// compared by year, month, day and time. The zero Date comes before all others.
func (d Date) Compare(e Date) int {
	switch {
	case !d.present && !e.present:
		return 0
	case !d.present:
		return -1
	case !e.present:
		return 1
	case d.calendar == e.calendar:
		return cmp.Or(cmp.Compare(d.seconds, e.seconds), cmp.Compare(d.nanos, e.nanos))
	}
	dYear, dMonth, dDay := d.Date()
	eYear, eMonth, eDay := e.Date()
	return cmp.Or(cmp.Compare(dYear, eYear), cmp.Compare(dMonth, eMonth), cmp.Compare(dDay, eDay),
		cmp.Compare(d.secondOfDay(), e.secondOfDay()), cmp.Compare(d.nanos, e.nanos))
}

// Add returns the date that is later by a duration, in the same calendar. It returns the zero
// Date if d is that, or if the year would have more than nine digits.
func (d Date) Add(duration time.Duration) Date {
	if !d.present {
		return d
	}
	later, _ := d.add(int64(duration/time.Second), int64(duration%time.Second))
	return later
}

// Sub returns the duration from e to d, which must be of one calendar. As with [time.Time.Sub],
// more than about 292 years gives the largest or the smallest duration.
func (d Date) Sub(e Date) time.Duration {
	return time.Unix(d.seconds, int64(d.nanos)).Sub(time.Unix(e.seconds, int64(e.nanos)))
}

// add moves the date, and reports whether the result is within the years that a Date has.
func (d Date) add(seconds, nanos int64) (Date, bool) {
	if seconds > math.MaxInt64/2 || seconds < math.MinInt64/2 {
		return Date{}, false
	}
	carry := floorDiv(nanos, nanosPerSecond)
	nanos = nanos%nanosPerSecond + int64(d.nanos)
	if nanos < int64(d.nanos) {
		nanos += nanosPerSecond
	}
	seconds += d.seconds + carry + nanos/nanosPerSecond
	// Only a date that may be near the limit needs its year worked out.
	if safe := int64(maxYear-2000) * 360 * secondsPerDay; seconds > safe || seconds < -safe {
		if year, _, _ := d.calendar.dayOf(floorDiv(seconds, secondsPerDay)); year > maxYear || year < -maxYear {
			return Date{}, false
		}
	}
	return Date{seconds, int32(nanos % nanosPerSecond), d.calendar, true}, true
}

// String returns the date as 2024-02-30T06:00:00, with a fraction of a second if it has one.
// The zero Date is NaT.
func (d Date) String() string {
	if !d.present {
		return "NaT"
	}
	hour, minute, second := d.Clock()
	return formatDay(d.Date()) + "T" + formatClock(hour, minute, second, d.Nanosecond())
}

// MarshalJSON gives the date's String, or null for the zero Date.
func (d Date) MarshalJSON() ([]byte, error) {
	if !d.present {
		return []byte("null"), nil
	}
	return []byte(`"` + d.String() + `"`), nil
}

func formatDay(year, month, day int) string {
	if year < 0 {
		return fmt.Sprintf("%05d-%02d-%02d", year, month, day)
	}
	return fmt.Sprintf("%04d-%02d-%02d", year, month, day)
}

func formatClock(hour, minute, second, nanosecond int) string {
	text := fmt.Sprintf("%02d:%02d:%02d", hour, minute, second)
	if nanosecond == 0 {
		return text
	}
	return text + strings.TrimRight(fmt.Sprintf(".%09d", nanosecond), "0")
}
