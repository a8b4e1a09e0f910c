package cf

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
)

// The spellings of a day, each followed by the rest of the text. The first that matches is taken.
var (
	compactDay = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)($|[T _Z].*)`)                               // 20240229
	namedDay   = regexp.MustCompile(`^(\d\d?)[- ]([A-Z]{3})[- ](\d{4})($|\D.*)`)                      // 29-FEB-2024
	numericDay = regexp.MustCompile(`^([-+]?\d{1,9})(?:[-/](\d\d?)(?:[-/](\d\d?)($|\D.*))?)?$`)       // 2024-2-29
	clockText  = regexp.MustCompile(`^(?:T|_| +)(\d\d?)(?::?(\d\d?)(?::?(\d\d?)(?:\.(\d*))?)?)?(.*)`) // T06:00:00.5
	zoneText   = regexp.MustCompile(`^ *(?:Z|UTC|GMT)? *(?:([-+ ])(\d\d?)(?::?(\d\d))?)?(?: *UTC)?$`) // UTC, -6:00

	monthNames = strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")
)

// ParseDate reads a date of a calendar, and returns the first and the last nanosecond of the
// period that it names: "2024" is a year, "2024-02" a month, "2024-02-29T06" an hour.
//
// It takes ISO 8601, and what the units of real files have: "1-1-1 0:0:0.0", "2024/02/29",
// "20240229T0600", "29-FEB-2024", and after the day a zone such as "Z", "UTC", "+05:30" or
// "-6:00". The result is in UTC. A day that the calendar lacks is an error.
func ParseDate(text string, calendar Calendar) (first, last Date, err error) {
	fields, fraction, zone, ok := splitDate(strings.ToUpper(strings.TrimSpace(text)))
	if !ok {
		return Date{}, Date{}, fmt.Errorf("%w: %.60q is not a date such as 2024, 2024-02-29 or 2024-02-29T06:00", gozarr.ErrInvalid, text)
	}
	f := [6]int{0, 1, 1}
	copy(f[:], fields)
	fraction = fraction[:min(len(fraction), 9)]
	nanos, _ := strconv.Atoi((fraction + "000000000")[:9])
	if first, err = calendar.Date(f[0], f[1], f[2], f[3], f[4], f[5], nanos); err != nil {
		return Date{}, Date{}, err
	}
	if len(fields) <= 2 {
		month := 12
		if len(fields) == 2 {
			month = f[1]
		}
		for day := 31; last.IsZero(); day-- {
			last, _ = calendar.Date(f[0], month, day, 23, 59, 59, nanosPerSecond-1)
		}
		return first, last, nil
	}
	period := [...]time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}[len(fields)-3]
	for range fraction {
		period /= 10
	}
	first = first.Add(-zone)
	if last = first.Add(period - 1); last.IsZero() {
		return Date{}, Date{}, fmt.Errorf("%w: the year of %.60q has more than nine digits in UTC", gozarr.ErrInvalid, text)
	}
	return first, last, nil
}

// splitDate returns as many of year, month, day, hour, minute and second as the text has, the
// digits after the second's point, and how far the zone is ahead of UTC.
func splitDate(text string) (fields []int, fraction string, zone time.Duration, ok bool) {
	parts := compactDay.FindStringSubmatch(text)
	if named := namedDay.FindStringSubmatch(text); named != nil && slices.Contains(monthNames, named[2]) {
		parts = []string{text, named[3], strconv.Itoa(slices.Index(monthNames, named[2]) + 1), named[1], named[4]}
	}
	if parts == nil {
		parts = numericDay.FindStringSubmatch(text)
	}
	// A number such as 202402 is more likely a mistake than a year.
	if parts == nil || parts[2] == "" && len(strings.TrimLeft(parts[1], "+-")) > 5 {
		return nil, "", 0, false
	}
	digits, rest := parts[1:4:4], parts[4]
	if clock := clockText.FindStringSubmatch(rest); clock != nil {
		digits, fraction, rest = append(digits, clock[1:4]...), clock[4], clock[5]
	}
	for _, field := range digits {
		if n, err := strconv.Atoi(field); err == nil {
			fields = append(fields, n)
		}
	}
	offset := zoneText.FindStringSubmatch(rest)
	if offset == nil {
		return nil, "", 0, false
	}
	hours, _ := strconv.Atoi(offset[2])
	minutes, _ := strconv.Atoi(offset[3])
	zone = time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute
	if offset[1] == "-" {
		zone = -zone
	}
	// Some files end in " 0:00". Any other offset needs its sign.
	return fields, fraction, zone, hours < 24 && minutes < 60 && (offset[1] != " " || zone == 0)
}
