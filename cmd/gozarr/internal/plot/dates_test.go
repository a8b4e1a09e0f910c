package plot

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/gozarr/cf"
)

func TestDateTicks(t *testing.T) {
	for _, c := range []struct {
		calendar cf.Calendar
		units    string
		length   float64
		want     string
	}{
		{cf.Standard, "milliseconds since 2024-01-01 12:00:00", 800, "2024-01-01 12:00:00.0, 12:00:00.2, 12:00:00.4, 12:00:00.6, 12:00:00.8"},
		{cf.Standard, "seconds since 2024-01-01 12:00:10", 60, "2024-01-01 12:00:15, 12:00:30, 12:00:45, 12:01:00"},
		{cf.Standard, "minutes since 2023-12-31 23:48", 20, "2023-12-31 23:50, 23:55, 2024-01-01 00:00, 00:05"},
		{cf.NoLeap, "hours since 2024-02-28 07:00", 24, "2024-02-28 12:00, 18:00, 2024-03-01 00:00, 06:00"},
		{cf.AllLeap, "days since 2023-02-27", 3, "2023-02-27, 2023-02-28, 2023-02-29, 2023-03-01"},
		{cf.Standard, "days since 1582-10-02", 4, "1582-10-02, 1582-10-03, 1582-10-04, 1582-10-15, 1582-10-16"},
		{cf.Standard, "days since 2024-01-20", 22, "2024-01-21, 2024-01-26, 2024-02-01, 2024-02-06, 2024-02-11"},
		{cf.Day360, "days since 1999-11-15", 360, "2000-01, 2000-04, 2000-07, 2000-10"},
		{cf.Julian, "days since 1850-06-01", 365 * 200, "1900, 1950, 2000, 2050"},
		{cf.NoLeap, "days since 0001-01-01", 365 * 8000, "2000, 4000, 6000, 8000"},
		{cf.ProlepticGregorian, "days since -2100-01-01", 365 * 4500, "-2000, -1000, 0, 1000, 2000"},
		{cf.Standard, "days since -2100-01-01", 365 * 4500, "-2000, -1000, 1, 1000, 2000"},
		{cf.Julian, "days since -0001-07-01", 400, "-0001-07, -0001-10, 0001-01, 0001-04, 0001-07"},
	} {
		if got := labelsOf(dateTicks(must(cf.ParseTimeUnits(c.units, c.calendar)))(span{0, c.length}, 5)); got != c.want {
			t.Errorf("%v %s, %s: the ticks are %s, want %s", c.length, c.units, c.calendar, got, c.want)
		}
	}
}

// From a second to thirty millennia, labels name the dates at which they stand, and do not touch.
func TestDateTicksStandAtTheirDates(t *testing.T) {
	random, face := rand.New(rand.NewPCG(5, 6)), must(newFace(fontSize))
	for range 600 {
		units := must(cf.ParseTimeUnits("seconds since 1500-01-01", cf.Calendar(random.IntN(6))))
		start := math.Round(random.Float64() * 2e10)
		s := span{start, start + math.Pow(10, 12*random.Float64())}
		ticks := Axis{grid: &grid{extent: s, ticks: dateTicks(units)}}.ticksAlong(face, areaWidth)
		if len(ticks) < 2 || len(ticks) > 14 {
			t.Errorf("%v has the ticks %s", s, labelsOf(ticks))
		}
		date := ""
		for i, tick := range ticks {
			if tick.note != "" {
				date = tick.note + "T"
			}
			first, _, err := cf.ParseDate(date+tick.label, units.Calendar())
			if err != nil || math.Abs(s.fraction(must(units.ToFloat(first)))-tick.at) > 1e-4 {
				t.Fatalf("%s%s stands at %v of %v, %s: %v", date, tick.label, tick.at, s, units.Calendar(), err)
			}
			if i > 0 && (tick.at-ticks[i-1].at)*areaWidth < float64(textWidth(face, tick.label)) {
				t.Errorf("the labels %s overlap", labelsOf(ticks))
			}
		}
	}
}
