package metadata

import (
	"encoding/binary"
	"fmt"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/convention/nczarr"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/numeric"
)

// parseFill sets the fill value once the data type is known.
func (m *Array) parseFill() (err error) {
	stored := m.doc.Get("fill_value")
	fill := stored.Strict()
	if len(fill) != len(stored) {
		m.doc = m.doc.With("fill_value", fill)
	}
	switch {
	case !m.dataType.Known():
	case m.fillIsNull():
		m.fill = nullFill(m.dataType)
	default:
		if m.format == 2 && m.dataType.Kind() == dtype.KindFixedBytes {
			fill = nczarr.StandardFill(m.doc, m.attributes.members)
		}
		if m.fill, err = m.dataType.ParseFill(fill.Raw(), m.format, m.order); err != nil {
			return inField("fill_value", err)
		}
	}
	return nil
}

// fillIsNull also takes R's spellings of null, where they cannot be a value.
func (m *Array) fillIsNull() bool {
	v := m.doc.Get("fill_value")
	return v.IsNull() || v.IsEmpty() && m.dataType.Numeric()
}

// fillIsPlaceholder reports whether an xarray variable of text has the fill value 0, which
// zarr-python 2 gave every array. It reads as "", but spelled so it would mask every empty text.
func (m *Array) fillIsPlaceholder() bool {
	return m.format == 2 && xarray.IsText(m.dataType) && string(m.doc.Get("fill_value")) == "0" && m.DimensionNames() != nil
}

// nullFill returns what an absent chunk holds if the fill value is null. The specification leaves
// that open, but zarr-python leaves out chunks of this value, and so it is what they held.
func nullFill(t dtype.Type) dtype.Value {
	if !numeric.IsTime(t) {
		return t.Zero()
	}
	nat, _ := t.ValueFromBytes(binary.LittleEndian.AppendUint64(nil, 1<<63)) // Any ticks are valid.
	return nat
}

// keepsNullFill reports whether the spec comes from a v3 array with a null fill value, and has no
// other. That is how GDAL says that a raster has no nodata value, although v3 does not allow it.
func (s ArraySpec) keepsNullFill() bool {
	return s.origin != nil && s.origin.format == 3 && s.origin.doc.Get("fill_value") != nil &&
		s.origin.fillIsNull() && s.origin.dataType.Numeric() && s.Fill.Equal(s.origin.fill)
}

// keepsRealFill reports whether the spec comes from a v2 array of complex numbers whose fill value is
// one real number, and has no other. GDAL writes it so, and reads no pair.
func (s ArraySpec) keepsRealFill() bool {
	if s.origin == nil || s.origin.format != 2 || s.Type.Kind() != dtype.KindComplex || !given(s.Fill) {
		return false
	}
	stored := s.origin.doc.Get("fill_value")
	return s.origin.HasFill() && stored[0] != '[' && stored[0] != '{' && s.Fill.Equal(s.origin.fill)
}

// withBytesSpelled returns a v2 document in which the type and the fill value of fixed-length
// bytes are spelled for the readers of the array that the spec came from.
func (s ArraySpec) withBytesSpelled(doc jsondoc.Object) (jsondoc.Object, error) {
	if s.Type.Kind() != dtype.KindFixedBytes {
		return doc, nil
	}
	var spellings []jsondoc.Value
	if o := s.origin; o != nil && o.format == 2 && o.dataType == s.Type {
		if nczarr.IsChar(o.doc) {
			doc = doc.With("dtype", o.doc.Get("dtype"))
		}
		if given(s.Fill) && nczarr.FillIsPlain(o.doc, o.attributes.members) {
			spellings = append(spellings, o.doc.Get("fill_value"))
		}
	}
	if !given(s.Fill) {
		return doc, nil
	}
	// Under netCDF's marks base64 may read as plain text, so each spelling is read back.
	for _, fill := range append(spellings, doc.Get("fill_value"), nczarr.PlainFill(s.Fill.Bytes())) {
		spelled := doc.With("fill_value", fill)
		standard := nczarr.StandardFill(spelled, s.Attributes.members)
		if read, err := s.Type.ParseFill(standard.Raw(), 2, s.ByteOrder); err == nil && read.Equal(s.Fill) {
			return spelled, nil
		}
	}
	return doc, fmt.Errorf("the fill value %v is not text, which that of a netCDF array must be", s.Fill)
}
