package cf

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
)

// A Label is a value of a coordinate. A string is read as the coordinate requires: as a number, a date
// of its calendar, a duration such as "6h" or "1d12h", or text. A short date such as "2024-02" stands
// for its whole period. A time.Time or a Date is taken by its year, month, day and time in UTC.
type Label interface {
	int | int64 | float32 | float64 | string | time.Time | Date | time.Duration
}

// A Selector picks along one dimension, by the values of a coordinate that has that one dimension.
// A dimension without a coordinate is selected by its indices. The zero Selector is not valid.
type Selector struct {
	name string
	form form
	// labels holds a float64, an int64, a string, a Date or a time.Duration for each label. A range
	// has two, of which an open end is nil.
	labels []any
	// text is all that followed the "=" of a parsed selector.
	text      string
	positions array.Selector
}

type form uint8

const (
	formNearest form = iota + 1
	formRange
	formList
	formIndex
)

// Nearest picks the value that is nearest to a label, and drops the dimension. Of two that are as near it
// picks the greater. A label more than one step outside the coordinate's range is an error. Text must match exactly.
//
// A short date picks all of its period, and an empty period is an error. As in xarray, it drops the
// dimension only if it is as precise as the coordinate: a day does so on dates that are all at midnight.
// A value that the coordinate has several times picks them all.
func Nearest[L Label](name string, label L) Selector {
	return Selector{name: name, form: formNearest, labels: plainLabels(label)}
}

// Between picks every value between two bounds, both included, in stored order. The coordinate must
// ascend or descend, and the bounds may come in either order. On a longitude it picks the arc
// eastward from the first bound to the second, across the seam if need be.
func Between[L Label](name string, from, to L) Selector {
	return Selector{name: name, form: formRange, labels: plainLabels(from, to)}
}

// AtLeast is [Between] with no upper bound.
func AtLeast[L Label](name string, from L) Selector {
	return Selector{name: name, form: formRange, labels: append(plainLabels(from), nil)}
}

// AtMost is [Between] with no lower bound.
func AtMost[L Label](name string, to L) Selector {
	return Selector{name: name, form: formRange, labels: append([]any{nil}, plainLabels(to)...)}
}

// In picks exactly these values, in this order. Each must be there.
func In[L Label](name string, labels ...L) Selector {
	return Selector{name: name, form: formList, labels: plainLabels(labels...)}
}

// Index picks along a dimension by position, and reads no coordinate.
func Index(dimension string, positions array.Selector) Selector {
	return Selector{name: dimension, form: formIndex, positions: positions}
}

func plainLabels[L Label](labels ...L) []any {
	plain := make([]any, len(labels))
	for i, label := range labels {
		switch label := any(label).(type) {
		case int:
			plain[i] = int64(label)
		case float32:
			plain[i] = fmt.Sprint(label) // 0.1 means 0.1, even on a coordinate of float64.
		case time.Time:
			plain[i] = DateOf(label)
		default:
			plain[i] = label
		}
	}
	return plain
}

var threeDots = regexp.MustCompile(`\d\.\.\.\d`)

// ParseSelector reads NAME=WHERE. Whether a label is valid shows when the selector is used.
//
//	lat=51.5        Nearest
//	lat=-35..65     Between
//	lat=..65        AtMost
//	time=2024-02..  AtLeast
//	level=500,850   In; "level=500," is a list of one
//
// On a coordinate of text, WHERE is first looked for as it stands, so "city=Paris, TX" finds that city.
// In a list, such a name is quoted as in CSV.
func ParseSelector(text string) (Selector, error) {
	name, where, ok := strings.Cut(text, "=")
	s := Selector{name: strings.TrimSpace(name), form: formNearest, text: where}
	where = strings.TrimSpace(where)
	// In "1...5" the third dot could belong to either number.
	if !ok || s.name == "" || where == "" || where == ".." || threeDots.MatchString(where) {
		return Selector{}, fmt.Errorf("%w: selector %.80q is not of the form NAME=VALUE, NAME=FROM..TO or NAME=A,B,C", gozarr.ErrInvalid, text)
	}
	parts := []string{where}
	if strings.Contains(where, ",") {
		s.form, parts = formList, splitList(strings.TrimSuffix(where, ","))
	} else if from, to, ok := strings.Cut(where, ".."); ok {
		s.form, parts = formRange, []string{from, to}
	}
	for _, part := range parts {
		if part = strings.TrimSpace(part); part == "" && s.form == formRange {
			s.labels = append(s.labels, nil)
		} else {
			s.labels = append(s.labels, part)
		}
	}
	return s, nil
}

// splitList splits at the commas outside double quotes, or at all of them if the text is not one line of CSV.
func splitList(text string) []string {
	r := csv.NewReader(strings.NewReader(text))
	r.TrimLeadingSpace = true
	if lines, err := r.ReadAll(); err == nil && len(lines) == 1 {
		return lines[0]
	}
	return strings.Split(text, ",")
}

// Name returns the name of the coordinate or dimension.
func (s Selector) Name() string { return s.name }

// String returns the selector as [ParseSelector] spells it. One from [Index] has no such spelling.
func (s Selector) String() string {
	if s.text != "" {
		return s.name + "=" + s.text
	}
	parts := make([]string, len(s.labels))
	for i, label := range s.labels {
		if label != nil {
			parts[i] = fmt.Sprint(label)
		}
		if s.form == formList && strings.ContainsAny(parts[i], `,"`) {
			parts[i] = `"` + strings.ReplaceAll(parts[i], `"`, `""`) + `"`
		}
	}
	switch {
	case s.form == formIndex:
		return s.name + " by index"
	case s.form == formRange:
		return s.name + "=" + strings.Join(parts, "..")
	case s.form == formList && len(parts) == 1:
		return s.name + "=" + parts[0] + ","
	}
	return s.name + "=" + strings.Join(parts, ",")
}
