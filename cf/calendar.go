package cf

import (
	"fmt"
	"strings"

	"github.com/gozarr/gozarr"
)

// A Calendar is one of the calendars of the CF conventions. The zero value is Standard, which
// is also what a variable without a calendar attribute uses.
type Calendar uint8

// The calendars. Standard and Julian have no year 0: the year before 1 is -1.
const (
	// Standard is Julian up to 1582-10-04, and Gregorian from the next day, 1582-10-15.
	Standard Calendar = iota
	// ProlepticGregorian is Gregorian in all years. It is the calendar of time.Time.
	ProlepticGregorian
	// Julian has a leap year every four years.
	Julian
	// NoLeap has 365 days in every year.
	NoLeap
	// AllLeap has 366 days in every year.
	AllLeap
	// Day360 has 30 days in every month.
	Day360
)

var calendarNames = [...]string{"standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"}

// ParseCalendar reads a calendar attribute, in any case. It also knows the aliases gregorian,
// 365_day and 366_day. The empty name is Standard.
func ParseCalendar(name string) (Calendar, error) {
	plain := strings.ToLower(strings.TrimSpace(name))
	switch plain {
	case "", "gregorian":
		return Standard, nil
	case "365_day":
		return NoLeap, nil
	case "366_day":
		return AllLeap, nil
	}
	for c, known := range calendarNames {
		if plain == known {
			return Calendar(c), nil
		}
	}
	return 0, fmt.Errorf("%w calendar %.40q: the calendars are %s", gozarr.ErrUnsupported, name, strings.Join(calendarNames[:], ", "))
}

// String returns the name that the calendar attribute takes.
func (c Calendar) String() string {
	if !c.known() {
		return fmt.Sprintf("Calendar(%d)", uint8(c))
	}
	return calendarNames[c]
}

func (c Calendar) known() bool { return int(c) < len(calendarNames) }

// gregorian reports whether the calendar's dates of today are those of time.Time.
func (c Calendar) gregorian() bool { return c == Standard || c == ProlepticGregorian }

func (c Calendar) hasYearZero() bool { return c != Standard && c != Julian }

// Days are numbered from 1970-01-01. Julian and Standard count from the Gregorian day of that
// name, so that the two halves of Standard join up.
const (
	reformDay = -141427 // 1582-10-15

	gregorianYearZero = -719528 // the day of 0000-01-01
	julianYearZero    = -719530
)

// yearStart returns the number of a year's first day. Here every calendar has a year 0, and c
// is not Standard.
func (c Calendar) yearStart(year int64) int64 {
	switch c {
	case NoLeap:
		return (year - 1970) * 365
	case AllLeap:
		return (year - 1970) * 366
	case Day360:
		return (year - 1970) * 360
	case Julian:
		return julianYearZero + year*365 + floorDiv(year+3, 4)
	}
	return gregorianYearZero + year*365 + floorDiv(year+3, 4) - floorDiv(year+99, 100) + floorDiv(year+399, 400)
}

// daysBefore returns how many days of a year of that length precede a month, from 1 to 13.
func daysBefore(month int, yearLength int64) int64 {
	if yearLength == 360 {
		return int64(month-1) * 30
	}
	days := [...]int64{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}[month-1]
	if month > 2 {
		days += yearLength - 365
	}
	return days
}

// dayNumber numbers a day, and reports whether the calendar has it.
func (c Calendar) dayNumber(year, month, day int) (int64, bool) {
	if month < 1 || month > 12 || day < 1 || day > 31 || year < -maxYear || year > maxYear || year == 0 && !c.hasYearZero() {
		return 0, false
	}
	if c == Standard {
		if n, ok := ProlepticGregorian.dayNumber(year, month, day); ok && n >= reformDay {
			return n, true
		}
		n, ok := Julian.dayNumber(year, month, day)
		return n, ok && n < reformDay
	}
	y := int64(year)
	if y < 0 && !c.hasYearZero() {
		y++
	}
	start := c.yearStart(y)
	length := c.yearStart(y+1) - start
	inYear := daysBefore(month, length) + int64(day-1)
	return start + inYear, inYear < daysBefore(month+1, length)
}

// dayOf is the inverse of dayNumber.
func (c Calendar) dayOf(n int64) (year int64, month, day int) {
	if c == Standard {
		c = ProlepticGregorian
		if n < reformDay {
			c = Julian
		}
	}
	// Every calendar repeats after 400 years. Its mean year gives a guess that is off by one at most.
	year = floorDiv((n-c.yearStart(0))*400, c.yearStart(400)-c.yearStart(0))
	if n < c.yearStart(year) {
		year--
	} else if n >= c.yearStart(year+1) {
		year++
	}
	start := c.yearStart(year)
	length, inYear := c.yearStart(year+1)-start, n-start
	month = int(inYear/31) + 1
	if inYear >= daysBefore(month+1, length) {
		month++
	}
	if year <= 0 && !c.hasYearZero() {
		year--
	}
	return year, month, int(inYear-daysBefore(month, length)) + 1
}

// floorDiv divides by a positive number, rounding down.
func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
