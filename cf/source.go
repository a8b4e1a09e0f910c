package cf

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/metadata"
)

// A source is one array and what its metadata means. Every selection of a variable shares it.
// Only the caches change once the dataset is open.
type source struct {
	name  string
	array *array.Array
	attrs metadata.Attributes
	dims  []string // "" where the array gives no name
	shape []int

	// spelled is set if the array has one more axis, of so many characters, which spells strings.
	spelled    bool
	characters int
	// padded is set if the array has an axis of length 1, and stands for a scalar.
	padded bool

	isCoordinate  bool
	isGridMapping bool
	boundsOf      *source

	kind        Kind
	axis        Axis
	cyclic      bool // the values are degrees around a circle
	units       string
	encoding    Encoding
	encodingErr error
	timeUnits   TimeUnits
	timeErr     error
	step        time.Duration // of units such as "hours", or else 0

	stored lazy[dtype.Buffer] // all the values of a coordinate
	dates  lazy[[]Date]       // the same decoded, which for fractions of a day is slow
	index  lazy[*index]
}

func newSource(name string, a *array.Array) *source {
	s := &source{name: name, array: a, attrs: a.Attributes(), dims: a.Metadata().DimensionNames(), shape: a.Shape()}
	if len(s.dims) != len(s.shape) {
		s.dims = make([]string, len(s.shape))
	}
	// netCDF stores a scalar as one element along a dimension of this name.
	if slices.Equal(s.dims, []string{"_scalar_"}) && s.shape[0] == 1 {
		s.dims, s.shape, s.padded = nil, nil, true
	}
	return s
}

func (s *source) isDimensionCoordinate() bool { return len(s.dims) == 1 && s.dims[0] == s.name }

func (s *source) isData() bool { return !s.isCoordinate && !s.isGridMapping && s.boundsOf == nil }

func isCharacter(t dtype.Type) bool { return t.Kind() == dtype.KindFixedBytes && t.Size() == 1 }

func (s *source) boundsName() string {
	return strings.TrimSpace(cmp.Or(textOf(s.attrs, attrBounds), textOf(s.attrs, "climatology")))
}

// gridMappingNames reads both forms of the attribute: "crs", and "osgb: x y wgs84: lat lon".
func (s *source) gridMappingNames() []string {
	roles, names := rolesIn(s.attrs, attrGridMapping)
	if roles != nil {
		return roles
	}
	return names
}

// companions returns the names of the variables, other than coordinates, without which this one
// cannot be placed on the earth.
func (s *source) companions() []string {
	_, terms := rolesIn(s.attrs, "formula_terms")
	_, measures := rolesIn(s.attrs, "cell_measures")
	return slices.Concat([]string{s.boundsName()}, s.gridMappingNames(), terms, measures)
}

// inherited returns a text attribute. Bounds that lack it have their coordinate's.
func (s *source) inherited(key string) string {
	if _, own := s.attrs.Raw(key); !own && s.boundsOf != nil {
		return textOf(s.boundsOf.attrs, key)
	}
	return textOf(s.attrs, key)
}

// calendarName spells even an attribute that is not text, such as 360, so that it is not taken for absent.
func (s *source) calendarName() string {
	if s.boundsOf != nil && len(itemsOf(s.attrs, attrCalendar)) == 0 {
		s = s.boundsOf
	}
	items := itemsOf(s.attrs, attrCalendar)
	if len(items) == 0 {
		return ""
	}
	if name, isText := items[0].Text(); isText {
		return name
	}
	return string(items[0])
}

// interpret works out what the values mean. Attributes that make no sense fail only the reads that need them.
func (s *source) interpret() {
	t := s.array.Type()
	s.units = s.inherited(attrUnits)
	s.encoding, s.encodingErr = encodingOf(s.array.Metadata())
	s.timeErr = fmt.Errorf("%w: it holds %s and not dates", gozarr.ErrType, t)
	switch t.Kind() {
	case dtype.KindDateTime:
		s.kind = KindDate
		s.timeErr = fmt.Errorf("%w: it holds %s, and so has no time units", gozarr.ErrType, t)
	case dtype.KindTimeDelta:
		s.kind = KindDuration
	case dtype.KindString, dtype.KindFixedString, dtype.KindFixedBytes:
		s.kind = KindText
	case dtype.KindBool:
		s.kind = KindNumber
	}
	if numeric.IsReal(t) {
		s.kind = KindNumber
		var calendar Calendar
		if calendar, s.timeErr = ParseCalendar(s.calendarName()); s.timeErr == nil {
			s.timeUnits, s.timeErr = ParseTimeUnits(s.units, calendar)
		}
		s.step = stepNamed(s.units)
		if s.timeErr == nil {
			s.kind = KindDate
		} else if s.step > 0 && strings.HasPrefix(textOf(s.attrs, attrDataType), "timedelta64") {
			s.kind = KindDuration
		}
	}
	s.axis, s.cyclic = s.findAxis()
}

// valuesIn returns a range of some stored values, in the same memory.
func (s *source) valuesIn(stored dtype.Buffer, from, to int) dtype.Buffer {
	return stored.Slice(from*s.elementsPerValue(), to*s.elementsPerValue())
}

// spell decodes one of some stored values, for an error.
func (s *source) spell(ctx context.Context, stored dtype.Buffer, i int) string {
	text, value := make([]string, 1), s.valuesIn(stored, i, i+1)
	if decode(ctx, s, text, value) != nil {
		return value.At(0).String()
	}
	if s.kind == KindText {
		return fmt.Sprintf("%.60q", text[0])
	}
	return text[0]
}

// fail names the variable in an error.
func (s *source) fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("variable %q: %w", s.name, err)
}
