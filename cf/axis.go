package cf

import (
	"slices"
	"strings"
)

// An Axis is the direction in space or time that a coordinate measures.
type Axis uint8

// The axes. A rotated pole's grid_longitude and grid_latitude are AxisX and AxisY, as are the
// coordinates of a projection.
const (
	AxisNone Axis = iota
	AxisLongitude
	AxisLatitude
	AxisX
	AxisY
	AxisVertical
	AxisTime
)

// String returns the axis's name in lower case, such as "latitude".
func (a Axis) String() string {
	return nameAt([]string{"none", "longitude", "latitude", "x", "y", "vertical", "time"}, int(a))
}

// A Kind says what a variable's decoded values are.
type Kind uint8

// The kinds.
const (
	// KindOther is any type that the conventions do not decode, such as complex numbers.
	KindOther Kind = iota
	// KindNumber includes bools, and times whose units give no dates: see [Variable.TimeUnits].
	KindNumber
	// KindDate is datetime64, and numbers with units such as "days since 1850-01-01".
	KindDate
	// KindDuration is timedelta64, and the numbers that xarray writes for it.
	KindDuration
	// KindText is strings, and netCDF's arrays of characters.
	KindText
)

// String returns the kind's name in lower case, such as "date".
func (k Kind) String() string {
	return nameAt([]string{"other", "number", "date", "duration", "text"}, int(k))
}

func nameAt(names []string, i int) string {
	if i >= len(names) {
		return "unknown"
	}
	return names[i]
}

// findAxis goes by the units, standard_name, axis and positive, as chapter 4 of the conventions
// does. Failing those it goes by the usual names, as much data has no attributes at all.
func (s *source) findAxis() (axis Axis, cyclic bool) {
	if _, _, since := splitTimeUnits(s.units); since || s.kind == KindDate {
		return AxisTime, false
	}
	if s.kind != KindNumber {
		return AxisNone, false
	}
	units := strings.ToLower(strings.TrimSpace(s.units))
	direction, inDegrees := strings.CutPrefix(units, "degree")
	direction = strings.TrimLeft(strings.TrimPrefix(direction, "s"), "_ ")
	maybeDegrees := inDegrees && direction == "" || units == "" || units == "deg"
	standard, letter, name := s.inherited("standard_name"), strings.ToUpper(s.inherited("axis")), strings.ToLower(s.name)
	switch {
	case standard == "grid_longitude":
		return AxisX, maybeDegrees || inDegrees
	case standard == "grid_latitude":
		return AxisY, false
	case inDegrees && (direction == "east" || direction == "e"),
		maybeDegrees && (standard == "longitude" || name == "lon" || name == "longitude"):
		return AxisLongitude, true
	case inDegrees && (direction == "north" || direction == "n"),
		maybeDegrees && (standard == "latitude" || name == "lat" || name == "latitude"):
		return AxisLatitude, false
	case letter == "T" || standard == "time":
		return AxisTime, false
	case letter == "Z" || s.inherited("positive") != "",
		s.isCoordinate && slices.Contains([]string{"pa", "hpa", "mbar", "millibar", "millibars"}, units):
		return AxisVertical, false
	case letter == "X" || standard == "projection_x_coordinate" || letter == "" && name == "x":
		return AxisX, false
	case letter == "Y" || standard == "projection_y_coordinate" || letter == "" && name == "y":
		return AxisY, false
	}
	return AxisNone, false
}
