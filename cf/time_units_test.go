package cf_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

func timeUnits(t testing.TB, units, calendarName string) cf.TimeUnits {
	t.Helper()
	calendar, err := cf.ParseCalendar(calendarName)
	if err != nil {
		t.Fatal(err)
	}
	u, err := cf.ParseTimeUnits(units, calendar)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

type timeCase struct {
	Units, Calendar string
	Int             int64
	Float           float64
	IsFloat         bool
}

func randomTimeCases(t *testing.T, n int) (cases []timeCase) {
	r := rand.New(rand.NewPCG(18, 1))
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	for range n {
		c := timeCase{Calendar: pick("standard", "gregorian", "Standard", "proleptic_gregorian", "julian", "noleap", "365_day", "all_leap", "366_day", "360_day")}
		step := pick("days", "day", "d", "Days", "hours", "hour", "hr", "hrs", "h", "minutes", "min", "mins", "seconds", "second", "sec", "secs", "s", "milliseconds", "ms", "msec", "microseconds")
		if special := map[string]string{"360_day": "months", "noleap": "common_years"}[c.Calendar]; special != "" && r.IntN(4) == 0 {
			step = special
		}
		c.Units = step + " since " + pick("1-1-1", "0001-01-01 00:00:00", "1582-10-04", "1582-10-15 12:00", "1700-02-28T06:30:00Z", "1850-1-1 0:0:0",
			"1900-01-01 00:00:0.0", "1970-01-01T00:00:00+05:30", "1970-01-01 00:00:00 -06:00", "1970-01-01 00:00:00 UTC", "2000-01-01 12:00:00.5", "2300-01-01", "-0100-03-01")
		// xarray passes integers to cftime as floats, so they must be exact as such.
		span := time.Duration(r.Int64N(int64(250*365*24*time.Hour))) >> []int{0, 0, 8, 16}[r.IntN(4)]
		steps := float64(span) / float64(timeUnits(t, c.Units, c.Calendar).Step())
		if steps < 1e12 && r.IntN(4) == 0 {
			steps *= 30
		}
		if r.IntN(3) == 0 {
			steps = -steps
		}
		c.Int = int64(steps)
		// cftime multiplies in the processor's long double, and we follow that of amd64.
		c.IsFloat = r.IntN(2) == 0 && runtime.GOARCH == "amd64"
		c.Float = []float64{steps, math.Round(steps*24) / 24, float64(float32(steps)), math.Round(steps) + r.NormFloat64()*1e-11, math.Round(steps) + r.NormFloat64()*1e-6}[r.IntN(5)]
		cases = append(cases, c)
	}
	return cases
}

func TestTimesAgreeWithXarrayAndCftime(t *testing.T) {
	cases := randomTimeCases(t, 4000)
	for _, units := range []string{"nanoseconds since 1970-01-01", "nanoseconds since 2001-02-03 04:05:06.123456789"} {
		cases = append(cases, timeCase{Units: units, Calendar: "proleptic_gregorian", Int: 1_700_000_000_123_456_789})
	}
	for _, epoch := range []string{"19700101", "1970/01/02", "15-JAN-1901 00:00:00", "1850", "1850-02", "1970-01-01 06", "1970-01-01T06Z", "19700101T063000", "1992-10-8 15:15:42.5 -6:00", "2019-05-01 00:00:00 0:00", "1970-01-01 00:00:00 +0100"} {
		cases = append(cases, timeCase{Units: "hours since " + epoch, Calendar: "standard", Int: 1000})
	}
	file := filepath.Join(t.TempDir(), "cases.json")
	data, _ := json.Marshal(cases)
	if err := os.WriteFile(file, data, 0o600); err != nil {
		t.Fatal(err)
	}
	var wanted []struct {
		Date string
		Back *float64
	}
	if err := json.Unmarshal(peertest.Zarr(t, "testdata/times.py", file), &wanted); err != nil || len(wanted) != len(cases) {
		t.Fatal(len(wanted), err)
	}
	for i, c := range cases {
		u := timeUnits(t, c.Units, c.Calendar)
		date, err := u.FromInt(c.Int)
		if c.IsFloat {
			date, err = u.FromFloat(c.Float)
		} else if back, err := u.ToInt(date); back != c.Int || err != nil {
			t.Errorf("%+v came back as %d, %v", c, back, err)
		}
		if err != nil || date.String() != wanted[i].Date {
			t.Errorf("%+v is %v, %v; xarray has %s", c, date, err, wanted[i].Date)
		}
		if back, err := u.ToFloat(date); err != nil || wanted[i].Back != nil && back != *wanted[i].Back {
			t.Errorf("%+v came back as %v, %v; cftime has %v", c, back, err, wanted[i].Back)
		}
	}
}

func TestTimeUnitsRefuse(t *testing.T) {
	for _, c := range []struct {
		units    string
		calendar cf.Calendar
		want     error
	}{
		{"K", cf.Standard, gozarr.ErrInvalid},
		{"days since", cf.Standard, gozarr.ErrInvalid},
		{"days since the flood", cf.Standard, gozarr.ErrInvalid},
		{"hour since 0000-01-01 00:00:00", cf.Standard, gozarr.ErrInvalid},
		{"days since 2000-02-29", cf.NoLeap, gozarr.ErrInvalid},
		{"months since 2000-01-01", cf.Standard, gozarr.ErrUnsupported},
		{"years since 2000-01-01", cf.Day360, gozarr.ErrUnsupported},
		{"common_years since 2000-01-01", cf.AllLeap, gozarr.ErrUnsupported},
		{"ds since 2000-01-01", cf.Standard, gozarr.ErrUnsupported},
	} {
		if _, err := cf.ParseTimeUnits(c.units, c.calendar); !errors.Is(err, c.want) {
			t.Errorf("%q in %v: %v", c.units, c.calendar, err)
		}
	}
	days := timeUnits(t, "days since 2000-01-01", "")
	for _, x := range []float64{math.Inf(1), 9.96921e36, -1e17, 1e12 + 0.5} {
		if date, err := days.FromFloat(x); !errors.Is(err, gozarr.ErrType) {
			t.Errorf("%v days gave %v, %v", x, date, err)
		}
	}
	if n, err := days.ToInt(days.Epoch().Add(time.Hour)); !errors.Is(err, gozarr.ErrType) {
		t.Errorf("an hour is %d days, %v", n, err)
	}
	if n, err := timeUnits(t, "nanoseconds since 1-1-1", "").ToInt(days.Epoch()); !errors.Is(err, gozarr.ErrType) {
		t.Errorf("2000 years are %d nanoseconds, %v", n, err)
	}
}

func FuzzTimeUnits(f *testing.F) {
	f.Add("days since 1850-01-01", uint8(0), int64(60000), 0.1)
	f.Add("ns since -1-12-30T23:59:59.9 -6:00", uint8(2), int64(math.MaxInt64), -1e18)
	f.Add("months since 999999999-1", uint8(5), int64(12), 11.5)
	f.Fuzz(func(t *testing.T, units string, calendar uint8, n int64, x float64) {
		u, err := cf.ParseTimeUnits(units, cf.Calendar(calendar))
		if err != nil {
			return
		}
		if again, err := cf.ParseTimeUnits(u.String(), u.Calendar()); err != nil || again.Epoch() != u.Epoch() || again.Step() != u.Step() {
			t.Fatalf("%q is spelled %q, which gives %v, %v", units, u, again, err)
		}
		if date, err := u.FromInt(n); err == nil {
			if back, err := u.ToInt(date); back != n || err != nil {
				t.Fatalf("%d %s is %v, which gives %d, %v", n, u, date, back, err)
			}
		}
		if date, err := u.FromFloat(x); err == nil {
			if back, err := u.ToFloat(date); err != nil || math.Abs(back-x) > math.Abs(x)*1e-15+1e3/float64(u.Step()) {
				t.Fatalf("%v %s is %v, which gives %v, %v", x, u, date, back, err)
			}
		}
	})
}
