package plot

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/gozarr/gozarr/cf"
)

const (
	day   = 24 * time.Hour
	month = 30*day + 10*time.Hour + 30*time.Minute // on average
)

// dateTicks returns a ticker that puts ticks at round dates of the units' calendar. Numbers that
// are too large to be dates stay numbers.
func dateTicks(units cf.TimeUnits) ticker {
	return func(s span, most int) []tick {
		first, firstErr := units.FromFloat(s.low)
		_, lastErr := units.FromFloat(s.high)
		if firstErr != nil || lastErr != nil {
			return valueTicks(s, most)
		}
		next, spell := roundDates(first, s.width()*units.Step().Seconds()/float64(most))
		var ticks []tick
		// Most of the candidates may lie before the span, or be days that the month lacks.
		for i, before := 0, ""; i < 4*most+64; i++ {
			date := next(i)
			x, err := units.ToFloat(date)
			if err != nil || date.IsZero() || x < s.low {
				continue
			} else if x > s.high {
				break
			}
			t := tick{at: s.fraction(x)}
			if t.label, t.note = spell(date); t.note == before {
				t.note = ""
			} else {
				before = t.note
			}
			ticks = append(ticks, t)
		}
		return ticks
	}
}

// roundDates returns a rising series of round dates, about so many seconds apart or more, that starts
// at or shortly before a date. Those that the calendar lacks are zero. It also returns their spelling:
// a label, and for a time of day the day.
func roundDates(from cf.Date, seconds float64) (next func(i int) cf.Date, spell func(cf.Date) (label, note string)) {
	y, m, _ := from.Date()
	dateOf := func(y, m, d int) cf.Date {
		date, _ := from.Calendar().Date(y+(m-1)/12, (m-1)%12+1, d, 0, 0, 0, 0)
		return date
	}
	// dayWithout spells a day with so many characters cut from its end.
	dayWithout := func(n int) func(cf.Date) (string, string) {
		return func(d cf.Date) (string, string) {
			text, _, _ := strings.Cut(d.String(), "T")
			return text[:len(text)-n], ""
		}
	}
	if step := clockStep(seconds); step > 0 {
		start := from.Add(-timeOfDay(from) % step)
		return func(i int) cf.Date { return start.Add(time.Duration(i) * step) },
			func(d cf.Date) (string, string) { return spellClock(d, step) }
	}
	for _, days := range []int{1, 2, 5, 10, 15} {
		if seconds <= float64(days)*day.Seconds() {
			// Each month starts afresh, and only single days go on to the 31st.
			perMonth := 31 / days
			return func(i int) cf.Date { return dateOf(y, m+i/perMonth, 1+i%perMonth*days) }, dayWithout(0)
		}
	}
	for _, months := range []int{1, 2, 3, 6} {
		if seconds <= float64(months)*month.Seconds() {
			return func(i int) cf.Date { return dateOf(y, 1+i*months, 1) }, dayWithout(len("-01"))
		}
	}
	years := int(math.Round(roundStep(max(seconds/(12*month).Seconds(), 1))))
	return func(i int) cf.Date {
			year := (y/years + i) * years
			if year == 0 && years > 2 && dateOf(0, 1, 1).IsZero() {
				year = 1 // The calendar has no year 0.
			}
			return dateOf(year, 1, 1)
		}, func(d cf.Date) (string, string) {
			year, _, _ := d.Date()
			return fmt.Sprint(year), ""
		}
}

// clockStep returns the least round part of a day that lasts so many seconds, or 0 if there is none.
func clockStep(seconds float64) time.Duration {
	if seconds <= 1 {
		return time.Duration(math.Round(roundStep(max(seconds*1e9, 1))))
	}
	for _, unit := range []time.Duration{time.Second, time.Minute} {
		for _, n := range []time.Duration{1, 2, 5, 10, 15, 30} {
			if seconds <= (n * unit).Seconds() {
				return n * unit
			}
		}
	}
	for _, n := range []time.Duration{1, 2, 3, 6, 12} {
		if seconds <= (n * time.Hour).Seconds() {
			return n * time.Hour
		}
	}
	return 0
}

func timeOfDay(d cf.Date) time.Duration {
	hour, minute, second := d.Clock()
	return time.Duration((hour*60+minute)*60+second)*time.Second + time.Duration(d.Nanosecond())
}

// spellClock returns the time of day with the digits that a step needs, and the day.
func spellClock(d cf.Date, step time.Duration) (clock, date string) {
	layout := "15:04"
	if step%time.Minute != 0 {
		layout += ":05"
	}
	for unit := time.Second; step%unit != 0; unit /= 10 {
		if unit == time.Second {
			layout += "."
		}
		layout += "0"
	}
	date, _, _ = strings.Cut(d.String(), "T")
	return time.Time{}.Add(timeOfDay(d)).Format(layout), date
}

// spellDate leaves out a time of midnight, and seconds that are zero.
func spellDate(d cf.Date) string {
	date, clock, _ := strings.Cut(d.String(), "T")
	if d.IsZero() {
		return d.String()
	} else if timeOfDay(d) == 0 {
		return date
	}
	return date + " " + strings.TrimSuffix(clock, ":00")
}
