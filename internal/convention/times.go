package convention

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/metadata"
)

// The steps and the calendars that xarray decodes, by itself or through cftime. A step of more than
// one letter may also be plural.
var (
	timeSteps = []string{
		"nanosecond", "microsecond", "microsec", "millisecond", "millisec", "msec", "ms",
		"second", "sec", "s", "minute", "min", "hour", "hr", "h", "day", "d",
	}
	// Months and years have one length only in these calendars.
	calendarSteps = map[string]string{"360_day": "month", "365_day": "common_year", "noleap": "common_year"}
	calendars     = []string{"standard", "gregorian", "proleptic_gregorian", "julian", "noleap", "365_day", "all_leap", "366_day", "360_day"}
)

// faultOfTimes says why xarray cannot decode an array's times, or returns "". It takes any units
// with "since" in them for times. The date is only checked for a digit, since pandas reads many forms.
func faultOfTimes(m *metadata.Array) string {
	units, _ := attribute(m, "units").Text()
	step, date, isTime := strings.Cut(units, "since")
	if !isTime || m.DimensionNames() == nil {
		return ""
	}
	calendar, given := attribute(m, "calendar").Text()
	if calendar = strings.ToLower(calendar); !given {
		calendar = "standard"
	}
	step = strings.ToLower(strings.TrimSpace(step))
	isStep := func(name string) bool { return name != "" && (step == name || len(name) > 1 && step == name+"s") }
	knownStep := slices.ContainsFunc(timeSteps, isStep) || isStep(calendarSteps[calendar])
	if knownStep && slices.Contains(calendars, calendar) && strings.ContainsAny(date, "0123456789") {
		return ""
	}
	return fmt.Sprintf("it cannot decode the units %.80q in the calendar %.80q, and needs decode_times=False", units, calendar)
}
