package convention

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/metadata"
)

// SpellAttributes returns attributes that are to be set on an array, with any _FillValue among
// them in the form that xarray needs for the array's version. It may be given in the form of
// either. A value that an array of numbers cannot hold is [gozarr.ErrType]. The warnings tell of
// those of the attributes that xarray will refuse or ignore.
func SpellAttributes(ctx context.Context, m *metadata.Array, set metadata.Attributes) (metadata.Attributes, []gozarr.Warning, error) {
	set, warnings, err := spellFillValue(m, set)
	if err != nil {
		return set, nil, err
	}
	trial := set
	if names, ok := m.Attributes().Raw(xarray.Dimensions); ok && m.DimensionNames() != nil {
		if _, replaced := set.Raw(xarray.Dimensions); !replaced {
			trial, _ = set.With(xarray.Dimensions, names) // It was valid where it came from.
		}
	}
	refused, err := Known.Warnings(ctx, NewHierarchy([]Node{{Node: metadata.Node{Array: m.WithAttributes(trial)}}}))
	return set, append(warnings, refused...), err
}

func spellFillValue(m *metadata.Array, set metadata.Attributes) (_ metadata.Attributes, warnings []gozarr.Warning, _ error) {
	raw, given := set.Raw(xarray.FillValue)
	if !given || !m.Type().Numeric() {
		return set, nil, nil
	}
	v := jsondoc.Value(raw)
	// Python prints these two in a way that is not JSON.
	if text, isText := v.Text(); isText {
		if x, err := strconv.ParseFloat(text, 64); err == nil && (math.IsNaN(x) || math.IsInf(x, 0)) {
			v, _ = jsondoc.Marshal(x, func(any) jsondoc.Value { return nil }) // Every float encodes.
		}
	}
	if _, isList := v.List(); m.Type().Kind() == dtype.KindComplex && !isList {
		v = jsondoc.Values(v, jsondoc.Int(0))
	}
	mask := xarray.DecodeMask(v, m.Type())
	overflows := isFinite(v) && !isFinite(xarray.EncodeMask(mask, 2)) && m.Type().Kind() == dtype.KindFloat
	if mask.Type() == (dtype.Type{}) || overflows {
		return set, nil, fmt.Errorf("%w: the %s %s is no value of %s", gozarr.ErrType, xarray.FillValue, jsondoc.Value(raw), m.Type())
	}
	if m.Format() == 2 && m.HasFill() && !xarray.SameMask(mask, m.Fill()) {
		warnings = append(warnings, gozarr.Warning{Kind: gozarr.WarnMeaningChanged, Message: fmt.Sprintf(
			"in Zarr v2 xarray masks the array's fill value (%v) and ignores the attribute %s; to have it mask %v too, set %s",
			m.Fill(), xarray.FillValue, mask, xarray.MissingValue)})
	}
	// The value is rounded to the array's type, or it would equal no cell of a float32.
	set, err := set.With(xarray.FillValue, xarray.EncodeMask(mask, m.Format()).Raw())
	return set, warnings, err
}
