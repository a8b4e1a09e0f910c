package inspect

import (
	"bytes"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/metadata"
)

// NoDataValues returns the values that stand for "no data" in an array of numbers, in its data
// type. As in xarray they are the attributes _FillValue and missing_value, and a v2 fill value.
// But a fill value of zero is most writers' default, and is not among them. Nor is NaN.
// Other arrays have none, and so has nil, which is the Array of a group's [metadata.Node].
func NoDataValues(m *metadata.Array) (markers []dtype.Value) {
	if m == nil || !m.Type().Numeric() {
		return nil
	}
	t := m.Type()
	if m.Format() == 2 && !m.Fill().Equal(t.Zero()) {
		markers = append(markers, m.Fill())
	}
	for _, key := range []string{xarray.FillValue, xarray.MissingValue} {
		raw, _ := m.Attributes().Raw(key)
		values, isList := jsondoc.Value(raw).List()
		if !isList {
			values = []jsondoc.Value{jsondoc.Value(raw)}
		}
		for _, value := range values {
			if v := xarray.DecodeMask(value, t); v.Type() == t && !value.IsEmpty() {
				markers = append(markers, v)
			}
		}
	}
	// NaN is left out anyway, and counted as what it is.
	return slices.DeleteFunc(markers, func(v dtype.Value) bool { return v.String() == "nan" })
}

// A mask holds the values that a summary leaves out.
type mask []dtype.Value

// hides reports whether one element of a buffer is masked.
func (m mask) hides(values dtype.Buffer, i int) bool {
	size := values.Type.Size()
	for _, v := range m {
		if bytes.Equal(values.Bytes[i*size:][:size], v.Bytes()) {
			return true
		}
	}
	return false
}

// remove drops the masked elements of a buffer, in place.
func (m mask) remove(values dtype.Buffer) dtype.Buffer {
	if len(m) == 0 {
		return values
	}
	kept, size := values.Bytes[:0], values.Type.Size()
	for i := range values.Len() {
		if !m.hides(values, i) {
			kept = append(kept, values.Bytes[i*size:][:size]...)
		}
	}
	return dtype.Buffer{Type: values.Type, Bytes: kept}
}
