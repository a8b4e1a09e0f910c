package cf

import (
	"slices"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A Variable is an array with named dimensions and coordinates, or a selected part of one. It holds
// no values: see [Read]. It never changes, and is safe for concurrent use.
type Variable struct {
	*source
	dataset *Dataset
	// own holds what [Variable.Slice] has picked along the axes that the dataset's picks cannot cover:
	// those with no name, or with the name of another. It is nil, or has the zero Pick for any other axis.
	own []array.Pick
}

// Name returns the array's name in its group.
func (v *Variable) Name() string { return v.name }

// Dimensions returns a name for each axis that the selection keeps. It is "" if the array gives none.
func (v *Variable) Dimensions() []string {
	dims := make([]string, 0, len(v.dims))
	for axis, p := range v.picks() {
		if !p.Dropped {
			dims = append(dims, v.dims[axis])
		}
	}
	return dims
}

// Shape returns the length of each of [Variable.Dimensions].
func (v *Variable) Shape() []int {
	shape := make([]int, 0, len(v.dims))
	for _, p := range v.picks() {
		if !p.Dropped {
			shape = append(shape, p.Len)
		}
	}
	return shape
}

// Len returns the number of selected values.
func (v *Variable) Len() int { return shapes.Count(v.Shape()) }

// Array returns the whole array, whose reads give stored values.
func (v *Variable) Array() *array.Array { return v.array }

// Indices returns the selection, with one selector for each axis of [Variable.Array].
func (v *Variable) Indices() []array.Selector {
	indices := make([]array.Selector, 0, len(v.dims)+1)
	for _, p := range v.picks() {
		indices = append(indices, p.Selector())
	}
	if v.spelled || v.padded {
		indices = append(indices, array.All())
	}
	return indices
}

// Attributes returns the array's attributes. If the selection drops a dimension of a data variable,
// that dimension's coordinate has become a scalar one, and is added to "coordinates".
func (v *Variable) Attributes() metadata.Attributes {
	names := namesIn(v.attrs, attrCoordinates)
	for axis, p := range v.picks() {
		c := v.dataset.source(v.dims[axis])
		if p.Dropped && v.isData() && c != nil && c.isCoordinate && !slices.Contains(names, c.name) {
			names = append(names, c.name)
		}
	}
	return withCoordinates(v.attrs, names)
}

// Units returns the attribute units, or "". Bounds without it have those of their coordinate.
func (v *Variable) Units() string { return v.units }

// Kind says what the decoded values are.
func (v *Variable) Kind() Kind { return v.kind }

// Axis says what the variable measures, if it is a coordinate in space or time.
func (v *Variable) Axis() Axis { return v.axis }

// Encoding returns how the values are stored. It fails if scale_factor or add_offset is not a number.
func (v *Variable) Encoding() (Encoding, error) {
	e := v.encoding
	e.MissingValues = slices.Clone(e.MissingValues)
	return e, v.fail(v.encodingErr)
}

// TimeUnits returns the units and the calendar of numbers that stand for dates, or says why there are none.
func (v *Variable) TimeUnits() (TimeUnits, error) { return v.timeUnits, v.fail(v.timeErr) }

// Calendar returns the calendar of a variable of [KindDate].
func (v *Variable) Calendar() Calendar { return v.calendar() }

func (s *source) calendar() Calendar {
	if s.timeErr != nil {
		return ProlepticGregorian
	}
	return s.timeUnits.Calendar()
}

// Coordinates returns the matching part of each coordinate of the variable. Those of its dimensions come
// first, in their order. As in xarray, a coordinate of the dataset counts if the variable has all its dimensions.
func (v *Variable) Coordinates() []*Variable {
	coordinates := v.dataset.views(v.hasCoordinate)
	place := func(c *Variable) int {
		if c.isDimensionCoordinate() {
			return slices.Index(v.dims, c.name)
		}
		return len(v.dims)
	}
	slices.SortStableFunc(coordinates, func(a, b *Variable) int { return place(a) - place(b) })
	return coordinates
}

// Coordinate returns one of [Variable.Coordinates]. If there is none of that name, the error wraps
// [gozarr.ErrNotFound] and lists the names.
func (v *Variable) Coordinate(name string) (*Variable, error) {
	if c := v.dataset.source(name); c != nil && v.hasCoordinate(c) {
		return v.dataset.view(c), nil
	}
	return nil, v.fail(unknownName("coordinate", name, namesOf(v.Coordinates())))
}

func (v *Variable) hasCoordinate(c *source) bool {
	return c.isCoordinate && c.liesWithin(v.dims) && !slices.ContainsFunc(c.dims, v.isSlicedApart)
}

// isSlicedApart reports whether several axes have a dimension, and one of them has been sliced on its
// own. No one part of a coordinate matches them then.
func (v *Variable) isSlicedApart(dim string) bool {
	for axis := range v.own {
		if v.dims[axis] == dim && v.hasOwnPick(axis) {
			return true
		}
	}
	return false
}

func (v *Variable) hasOwnPick(axis int) bool { return v.own != nil && v.own[axis].Rank > 0 }

// liesWithin reports whether all the source's dimensions are among these.
func (s *source) liesWithin(dims []string) bool {
	return !slices.ContainsFunc(s.dims, func(dim string) bool { return dim == "" || !slices.Contains(dims, dim) })
}

// Bounds returns the matching part of the variable that the attribute bounds or climatology names, or nil.
func (v *Variable) Bounds() *Variable { return v.related([]string{v.boundsName()}) }

// GridMapping returns the variable whose attributes describe the projection, or nil. Of several it is the first.
func (v *Variable) GridMapping() *Variable { return v.related(v.gridMappingNames()) }

func (v *Variable) related(names []string) *Variable {
	for _, name := range names {
		if s := v.dataset.source(name); s != nil {
			return v.dataset.view(s)
		}
	}
	return nil
}

// picks returns what is selected along each of the source's dimensions. The caller must not change it.
func (v *Variable) picks() []array.Pick {
	picks := make([]array.Pick, len(v.dims))
	for axis, dim := range v.dims {
		p, selected := v.dataset.picks[dim]
		if v.hasOwnPick(axis) {
			p = v.own[axis]
		} else if !selected {
			p = wholePick(v.shape[axis])
		}
		p.Axis = axis
		picks[axis] = p
	}
	return picks
}

// isSoleName reports whether an axis has a name, and no other axis has it.
func (s *source) isSoleName(axis int) bool {
	dim := s.dims[axis]
	return dim != "" && !slices.Contains(s.dims[:axis], dim) && !slices.Contains(s.dims[axis+1:], dim)
}

func wholePick(length int) array.Pick { return array.Pick{Rank: 1, Len: length, Step: 1} }

func isWhole(p array.Pick, length int) bool {
	return p.Len == length && p.List == nil && p.Step == 1 && !p.Dropped
}
