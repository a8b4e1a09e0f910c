package cf_test

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/cf"
)

func TestParseDateGivesItsPeriod(t *testing.T) {
	const end = "T23:59:59.999999999"
	for _, c := range []struct {
		text        string
		calendar    cf.Calendar
		first, last string
	}{
		{"2024", cf.Standard, "2024-01-01T00:00:00", "2024-12-31" + end},
		{"2024", cf.Day360, "2024-01-01T00:00:00", "2024-12-30" + end},
		{"2024-02", cf.Standard, "2024-02-01T00:00:00", "2024-02-29" + end},
		{"2024-02", cf.NoLeap, "2024-02-01T00:00:00", "2024-02-28" + end},
		{"2023-2", cf.AllLeap, "2023-02-01T00:00:00", "2023-02-29" + end},
		{"1900-02", cf.Julian, "1900-02-01T00:00:00", "1900-02-29" + end},
		{"1500-02", cf.Standard, "1500-02-01T00:00:00", "1500-02-29" + end},
		{"1582-10-04", cf.Standard, "1582-10-04T00:00:00", "1582-10-04" + end},
		{"-1", cf.Julian, "-0001-01-01T00:00:00", "-0001-12-31" + end},
		{"20240230", cf.Day360, "2024-02-30T00:00:00", "2024-02-30" + end},
		{"2024-02-29t06", cf.Standard, "2024-02-29T06:00:00", "2024-02-29T06:59:59.999999999"},
		{"2024-03-01 00:30+01:00", cf.NoLeap, "2024-02-28T23:30:00", "2024-02-28T23:30:59.999999999"},
		{"2024-02-29T06:00:01.25Z", cf.Standard, "2024-02-29T06:00:01.25", "2024-02-29T06:00:01.259999999"},
	} {
		first, last, err := cf.ParseDate(c.text, c.calendar)
		if err != nil || first.String() != c.first || last.String() != c.last {
			t.Errorf("%q in %v is %v to %v, %v", c.text, c.calendar, first, last, err)
		}
	}
	for calendar, texts := range map[cf.Calendar][]string{
		cf.Standard: {"", "noon", "1582-10-10", "0000", "2023-02-29", "1700-02-29", "2024-13", "202402", "2024022906", "2024-02-29T24:00", "2024-02-29T06:00:60", "2024-02-29 06:00 EST", "2024-02-29 06:00 6:00", "2024-02-29T", "2024-02-29x"},
		cf.NoLeap:   {"2024-02-29"},
		cf.Day360:   {"2024-01-31"},
		99:          {"2024"},
	} {
		for _, text := range texts {
			if first, _, err := cf.ParseDate(text, calendar); !errors.Is(err, gozarr.ErrInvalid) {
				t.Errorf("%q in %v is %v, %v", text, calendar, first, err)
			}
		}
	}
}

func TestDatesAgreeWithPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(18, 2))
	reform := time.Date(1582, 10, 15, 0, 0, 0, 0, time.UTC)
	for range 20000 {
		want := time.Unix(r.Int64N(2e11)-1e11, r.Int64N(1e9)).UTC()
		date := cf.DateOf(want)
		year, month, day := date.Date()
		hour, minute, second := date.Clock()
		if got := time.Date(year, time.Month(month), day, hour, minute, second, date.Nanosecond(), time.UTC); !got.Equal(want) {
			t.Fatalf("%v became %v", want, date)
		}
		step := time.Duration(r.Int64() - r.Int64())
		later := date.Add(step)
		if later != cf.DateOf(want.Add(step)) || later.Sub(date) != step || later.Compare(date) != want.Add(step).Compare(want) {
			t.Fatalf("%v and %v give %v", date, step, later)
		}
		standard, _ := date.In(cf.Standard)
		if got, ok := standard.Time(); ok == want.Before(reform) || ok && (!got.Equal(want) || standard.Compare(date) != 0) {
			t.Fatalf("%v in the standard calendar is %v, %v", want, got, ok)
		}
	}
}

func FuzzParseDate(f *testing.F) {
	for i, text := range []string{"2024", "1582-10", "1-1-1 0:0:0.0", "20240229T0600Z", "29-feb-2024 6:00 -6:00", "-999999999-01-01T00+23"} {
		f.Add(text, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, calendar uint8) {
		first, last, err := cf.ParseDate(text, cf.Calendar(calendar))
		if err != nil {
			return
		}
		if first.IsZero() || first.Compare(last) > 0 || last.Sub(first) >= 366*24*time.Hour {
			t.Fatalf("%q is %v to %v", text, first, last)
		}
		for _, date := range []cf.Date{first, last} {
			if again, _, err := cf.ParseDate(date.String(), date.Calendar()); again != date {
				t.Fatalf("%v is read as %v, %v", date, again, err)
			}
		}
	})
}
