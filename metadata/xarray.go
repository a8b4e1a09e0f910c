package metadata

import (
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/convention/xarray"
)

func (s ArraySpec) withV3Mask() (ArraySpec, error) {
	if s.DimensionNames == nil {
		s.DimensionNames, _ = parseNames(s.Attributes.members.Get(xarray.Dimensions), len(s.Shape))
	}
	if s.DimensionNames == nil {
		return s, nil
	}
	s.Attributes = s.Attributes.Without(xarray.Dimensions)
	if !s.Type.Numeric() { // xarray fails on any other _FillValue.
		return s, nil
	}
	attribute := s.Attributes.members.Get(xarray.FillValue)
	mask := xarray.DecodeMask(attribute, s.Type)
	if given(s.Fill) {
		// xarray prefers the fill value to the attribute, but other readers do not.
		plain, second := xarray.EncodeMask(mask, 2), s.Attributes.members.Get(xarray.MissingValue)
		switch {
		case attribute.IsNull(), xarray.SameMask(mask, s.Fill), xarray.SameMask(mask, xarray.DecodeMask(second, s.Type)):
		case plain != nil && second == nil:
			s.Attributes = s.Attributes.with(xarray.MissingValue, plain)
		default:
			return s, unsupportedf("the attribute %s (%.40s) differs from the fill value %v, which takes its place in Zarr v3, and cannot become %s; rename or remove it",
				xarray.FillValue, string(attribute), s.Fill, xarray.MissingValue)
		}
		mask = s.Fill
	}
	if v := xarray.EncodeMask(mask, 3); v != nil {
		s.Attributes = s.Attributes.with(xarray.FillValue, v)
	}
	return s, nil
}

func (s ArraySpec) withV2Mask() ArraySpec {
	if len(s.Shape) == 0 {
		s.DimensionNames = []string{} // xarray stores none for a scalar in v3, and needs them in v2.
	}
	if !given(s.Fill) {
		s.Fill = s.Type.Zero()
	}
	// zarr-python reads a null fill value of a time as NaT, not as zero.
	isTime := s.Type.Kind() == dtype.KindDateTime || s.Type.Kind() == dtype.KindTimeDelta
	if isTime || s.DimensionNames == nil || slices.Contains(s.DimensionNames, "") {
		return s
	}
	var mask dtype.Value
	if s.Type.Numeric() {
		mask = xarray.DecodeMask(s.Attributes.members.Get(xarray.FillValue), s.Type)
	}
	plain := xarray.EncodeMask(mask, 2)
	if xarray.SameMask(mask, s.Fill) {
		s.Attributes = s.Attributes.Without(xarray.FillValue)
		return s
	}
	if s.Fill.Equal(s.Type.Zero()) {
		s.Fill = dtype.Value{}
	}
	switch {
	case plain == nil:
	case given(s.Fill) && s.Attributes.members.Get(xarray.MissingValue) == nil:
		s.Attributes = s.Attributes.Without(xarray.FillValue).with(xarray.MissingValue, plain)
	default:
		s.Attributes = s.Attributes.with(xarray.FillValue, plain)
	}
	return s
}
