package convention

import (
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/metadata"
)

// xarrayMasks keeps the cells that xarray takes for missing the same in both versions of Zarr.
// Package metadata has already done what can be done without touching a chunk.
type xarrayMasks struct{ None }

func (xarrayMasks) Convert(c *Conversion) error {
	from := c.From.Array
	if from == nil || !isVariable(c) {
		return nil
	}
	if from.Format() == 3 && c.To.Format() == 2 && !keepsMasks(from, c.To.Array) {
		refill(c)
	}
	warnOfMasks(c)
	if from.Format() != c.To.Format() {
		warnOfAttributes(c)
	}
	if fill, missing, found := variableOf(c.To.Array).Conflict(); found {
		c.Warnf(gozarr.WarnIncompatible, "xarray can read the array but not save it again, since it has both the _FillValue %s and the missing_value %s; remove one of them from the variable's encoding first",
			fill, missing)
	}
	return nil
}

// isVariable reports whether the source has dimension names, of which xarray takes even a null. A
// scalar has none in v3, so all that shows it to be part of a dataset is a group around it.
func isVariable(c *Conversion) bool {
	if c.From.Array.DimensionNames() != nil {
		return true
	}
	return c.From.Format() == 3 && len(c.From.Array.Shape()) == 0 && c.Source.Parent(c.From).Group != nil
}

func attribute(m *metadata.Array, name string) jsondoc.Value {
	raw, _ := m.Attributes().Raw(name)
	return jsondoc.Value(raw)
}

func variableOf(m *metadata.Array) xarray.Variable {
	v := xarray.Variable{
		Format: m.Format(), Type: m.Type(), Fill: m.Spec().Fill,
		FillValue: attribute(m, xarray.FillValue), MissingValue: attribute(m, xarray.MissingValue),
	}
	if m.HasFill() && v.Fill.Type() != v.Type && v.Type == dtype.String {
		v.Fill, _ = dtype.ValueOf(dtype.String, "0") // zarr-python 2's default, as zarr-python 3 reads it.
	}
	return v
}

// keepsMasks reports whether xarray masks the same values in a copy, and can save it.
func keepsMasks(from, to *metadata.Array) bool {
	_, _, conflict := variableOf(to).Conflict()
	return !conflict && slices.Equal(variableOf(from).Masked(), variableOf(to).Masked())
}

// refill gives a v2 copy another fill value, since that of the v3 source would be taken for a
// mask: the source's _FillValue, as xarray itself would write it, or else none.
func refill(c *Conversion) {
	from := c.From.Array
	source := variableOf(from)
	var best *metadata.Array
	for _, fill := range []dtype.Value{maskOf(from), {}} {
		spec := from.Spec()
		spec.Fill = fill
		converted, err := spec.ToFormat(2)
		if err != nil {
			continue
		}
		spec = c.To.Array.Spec()
		spec.Fill, spec.Attributes = fill, converted.Attributes
		m, err := metadata.NewArray(spec)
		if err != nil || !slices.Equal(source.Masked(), variableOf(m).Masked()) {
			continue
		}
		if keepsMasks(from, m) {
			best = m
			break
		}
		// Where the source's own two marks conflict, only the masked values can be kept.
		if best == nil && !slices.Equal(source.Masked(), variableOf(c.To.Array).Masked()) {
			best = m
		}
	}
	if best != nil && (!FillChanges(from, best) || c.CanStoreEveryChunk != nil && c.CanStoreEveryChunk()) {
		c.To.Array = best
	}
}

// maskOf returns the attribute _FillValue in the type of an array of numbers, or the zero Value.
func maskOf(m *metadata.Array) dtype.Value {
	if !m.Type().Numeric() {
		return dtype.Value{}
	}
	return xarray.DecodeMask(attribute(m, xarray.FillValue), m.Type())
}

// FillChanges reports whether an absent chunk reads differently in a copy, which therefore has to
// store the chunks that its source leaves out. All NaNs count as one.
func FillChanges(from, to *metadata.Array) bool {
	return from.Format() != to.Format() && !from.Fill().Equal(to.Fill()) && (!from.Type().Numeric() || !xarray.SameMask(from.Fill(), to.Fill()))
}

func warnOfMasks(c *Conversion) {
	before, after := variableOf(c.From.Array).Masked(), variableOf(c.To.Array).Masked()
	if slices.Equal(before, after) {
		return
	}
	if numeric.IsTime(c.To.Array.Type()) {
		c.Warnf(gozarr.WarnMeaningChanged, "xarray shows the fill value of an array of times (%v) as the attribute _FillValue in Zarr v2, and not in v3; the values are the same",
			c.To.Array.Fill())
		return
	}
	reason := "Zarr v3 has no mask for this data type that xarray reads"
	switch t := c.To.Array.Type(); {
	case c.From.Array.HasFill() && c.From.Array.Spec().Fill.Type() != t:
		reason = "the source's fill value is the number 0, which is no text"
	case c.To.Format() == 2:
		reason = "in Zarr v2 the fill value is a mask, and another fill value would need every absent chunk to be stored"
	case t.Numeric():
		reason = "the source's _FillValue is spelled as text, which xarray reads as a number only in Zarr v3"
	case xarray.IsText(t):
		reason = "no attribute of Zarr v3 can say the same"
	}
	c.Warnf(gozarr.WarnMeaningChanged, "xarray masks %s in the source, but %s in the result: %s", listMasks(before), listMasks(after), reason)
}

func listMasks(masks []string) string {
	const most = 4
	switch {
	case len(masks) == 0:
		return "nothing"
	case len(masks) > most:
		return strings.Join(masks[:most], ", ") + " and more"
	}
	return strings.Join(masks, " and ")
}

// warnOfAttributes tells of attributes that do not come through a change of version.
func warnOfAttributes(c *Conversion) {
	from, to := c.From.Array, c.To.Array
	if to.Format() == 2 {
		if names := from.Attributes().Keys(); slices.ContainsFunc(names, xarray.Hides) {
			c.Warnf(gozarr.WarnMeaningChanged, "xarray hides the attribute %q in Zarr v2, as it does every name that starts with _nc",
				names[slices.IndexFunc(names, xarray.Hides)])
		}
		if old, names := attribute(from, xarray.Dimensions), attribute(to, xarray.Dimensions); old != nil && !jsondoc.Same(old, names) {
			c.Warnf(gozarr.WarnLeftOut, "the attribute %s (%s) gives way to the dimension names %s, which xarray reads in the source", xarray.Dimensions, old, names)
		}
		return
	}
	old, kept := attribute(from, xarray.FillValue), attribute(to, xarray.FillValue)
	missing := attribute(to, xarray.MissingValue)
	switch mask := maskOf(from); {
	case old.IsNull(), missing != nil && jsondoc.Same(old, missing):
	case !from.HasFill() && from.Type().Numeric() && (kept == nil || mask.Type() != dtype.Type{}):
	case from.HasFill() && from.Type().Numeric() && xarray.SameMask(mask, from.Fill()):
	case !from.HasFill() && kept != nil: // If xarray refuses it, the check of the result says so.
	case !from.HasFill() && !slices.Equal(variableOf(from).Masked(), variableOf(to).Masked()): // warnOfMasks has told of it.
	case from.Type().Numeric():
		c.Warnf(gozarr.WarnLeftOut, "the attribute _FillValue (%s) gives way to the fill value %v, which is what xarray masks in the source; a reader that goes by the attribute no longer masks %[1]s",
			old, from.Fill())
	default:
		c.Warnf(gozarr.WarnLeftOut, "the attribute _FillValue (%s) is left out, since xarray cannot open a v3 array of %s that has one", old, from.Type())
	}
}
