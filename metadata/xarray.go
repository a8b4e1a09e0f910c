package metadata

import (
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/convention/nczarr"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/numeric"
)

// withV3Marks gives a spec that was in v2 the dimension names and masks that xarray looks for in v3.
func (s ArraySpec) withV3Marks() ArraySpec {
	if s.DimensionNames == nil {
		s.DimensionNames, _ = parseNames(s.Attributes.members.Get(xarray.Dimensions), len(s.Shape))
	}
	if s.DimensionNames != nil {
		s.Attributes = s.withV3Mask().Without(xarray.Dimensions)
		s.hidden = jsondoc.Object{}
		for name, v := range s.Attributes.members.All() {
			if xarray.Hides(name) {
				s.hidden.Set(name, v)
			}
		}
		for name := range s.hidden.All() {
			s.Attributes = s.Attributes.Without(name)
		}
	}
	if !given(s.Fill) && numeric.IsTime(s.Type) {
		s.Fill = nullFill(s.Type)
	}
	return s
}

// withV3Mask returns the attributes that mask in v3 what the spec masks in v2.
func (s ArraySpec) withV3Mask() Attributes {
	attribute, missing := s.Attributes.members.Get(xarray.FillValue), s.Attributes.members.Get(xarray.MissingValue)
	without := s.Attributes.Without(xarray.FillValue)
	if !s.Type.Numeric() {
		// xarray cannot open a v3 array of another type that has a _FillValue, but masks a missing_value.
		if !xarray.IsText(s.Type) || !missing.IsNull() {
			return without
		}
		if given(s.Fill) {
			attribute = xarray.EncodeText(s.Fill)
		}
		if _, ok := attribute.Text(); !ok {
			return without
		}
		return without.with(xarray.MissingValue, attribute)
	}
	mask := s.Fill
	if !given(mask) {
		mask = xarray.ExactMask(attribute, s.Type)
	}
	switch {
	// A null, or a NaN on integers, masks nothing, and xarray cannot open a v3 array that has one.
	case s.isNeedlessNaN(mask), !given(mask) && (attribute.IsNull() || string(attribute.Strict()) == `"NaN"`):
		return without
	case !given(mask):
		return s.Attributes
	}
	return s.Attributes.with(xarray.FillValue, xarray.EncodeMask(mask, 3))
}

// isNeedlessNaN reports whether a _FillValue is NaN beside a missing_value that is not. It would
// mask nothing, and keep xarray from saving the variable.
func (s ArraySpec) isNeedlessNaN(mask dtype.Value) bool {
	others := xarray.Variable{Type: s.Type, MissingValue: s.Attributes.members.Get(xarray.MissingValue)}
	return xarray.IsNaN(mask) && len(others.Masked()) > 0
}

// withV2Marks gives a spec that was in v3 the dimension names and masks that xarray looks for in
// v2, as far as it can without changing what an absent chunk reads as.
func (s ArraySpec) withV2Marks() ArraySpec {
	if len(s.Shape) == 0 {
		s.DimensionNames = []string{} // xarray stores none for a scalar in v3, and needs them in v2.
	}
	if !given(s.Fill) {
		s.Fill = s.Type.Zero()
	}
	if s.keepsNullFill() {
		s.Fill = dtype.Value{}
	}
	if s.DimensionNames != nil {
		s.Fill, s.Attributes = s.withV2Mask()
	}
	for name, v := range s.hidden.All() {
		if s.Attributes.members.Get(name) == nil {
			s.Attributes = s.Attributes.with(name, v)
		}
	}
	s.hidden = jsondoc.Object{}
	return s
}

// withV2Mask returns the fill value and attributes that mask in v2 what the spec masks in v3.
func (s ArraySpec) withV2Mask() (dtype.Value, Attributes) {
	fill, attributes := s.Fill, s.Attributes
	mask, missing := xarray.ExactMask(attributes.members.Get(xarray.FillValue), s.Type), attributes.members.Get(xarray.MissingValue)
	if xarray.SameMask(mask, fill) {
		// netCDF masks only the attribute, which it spells like the fill value.
		if spelled, err := fill.FillJSON(2, s.ByteOrder); err == nil && nczarr.Declares(s.hidden, xarray.FillValue) {
			return fill, attributes.with(xarray.FillValue, jsondoc.Value(spelled))
		}
		return fill, attributes.Without(xarray.FillValue)
	}
	if s.isNeedlessNaN(mask) {
		mask, attributes = dtype.Value{}, attributes.Without(xarray.FillValue)
	}
	if given(fill) && xarray.IsText(s.Type) && missing != nil && jsondoc.Same(missing, xarray.EncodeText(fill)) {
		return fill, attributes.Without(xarray.MissingValue)
	}
	if fill.Equal(nullFill(s.Type)) {
		fill = dtype.Value{}
	}
	switch plain := xarray.EncodeMask(mask, 2); {
	case plain == nil:
		return fill, attributes
	case given(fill) && missing == nil && !xarray.IsNaN(mask): // The fill value would override _FillValue.
		return fill, attributes.Without(xarray.FillValue).with(xarray.MissingValue, plain)
	default:
		return fill, attributes.with(xarray.FillValue, plain)
	}
}
