package cf

import (
	"fmt"
	"math"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/metadata"
)

// An Encoding says how physical values are stored. A stored value that equals FillValue or one of
// MissingValues is missing. Any other stands for stored*ScaleFactor + AddOffset.
type Encoding struct {
	// Type is the array's data type.
	Type dtype.Type
	// FillValue is _FillValue, as a value of Type, or the zero Value. In Zarr v2 it is the array's fill value.
	FillValue dtype.Value
	// MissingValues is missing_value, as values of Type.
	MissingValues []dtype.Value
	// ScaleFactor is scale_factor. Zero means that there is none.
	ScaleFactor float64
	// AddOffset is add_offset.
	AddOffset float64
	// FlipSign is set if _Unsigned says that a signed Type holds unsigned numbers, or the reverse.
	FlipSign bool
	// Bool is set if xarray has marked the numbers as standing for false and true.
	Bool bool

	// zeroScale is set if the array really has a scale_factor of 0, as some packers give a constant field.
	zeroScale bool
}

// Packed reports whether the values are scaled or offset.
func (e Encoding) Packed() bool { return e.scale() != 1 || e.AddOffset != 0 }

func (e Encoding) scale() float64 {
	if e.ScaleFactor == 0 && !e.zeroScale {
		return 1
	}
	return e.ScaleFactor
}

var oppositeSign = map[dtype.Type]dtype.Type{
	dtype.Int8: dtype.Uint8, dtype.Int16: dtype.Uint16, dtype.Int32: dtype.Uint32, dtype.Int64: dtype.Uint64,
	dtype.Uint8: dtype.Int8, dtype.Uint16: dtype.Int16, dtype.Uint32: dtype.Int32, dtype.Uint64: dtype.Int64,
}

// numberType returns the type as which the stored bytes are to be taken.
func (e Encoding) numberType() dtype.Type {
	if flipped, ok := oppositeSign[e.Type]; ok && e.FlipSign {
		return flipped
	}
	return e.Type
}

// masks returns the stored values that are missing.
func (e Encoding) masks() []dtype.Value {
	if e.FillValue.Type() == (dtype.Type{}) {
		return e.MissingValues
	}
	return append([]dtype.Value{e.FillValue}, e.MissingValues...)
}

// encodingOf reads an array's encoding. Only integers and floats have more than a Type.
func encodingOf(m *metadata.Array) (Encoding, error) {
	e, attrs := Encoding{Type: m.Type()}, m.Attributes()
	if !numeric.IsReal(e.Type) {
		return e, nil
	}
	if _, flips := oppositeSign[e.Type]; flips {
		unsigned := textOf(attrs, attrUnsigned)
		e.FlipSign = e.Type.Kind() == dtype.KindInt && unsigned == "true" || e.Type.Kind() == dtype.KindUint && unsigned == "false"
	}
	e.Bool = textOf(attrs, attrDataType) == "bool"
	if m.Format() == 2 && m.HasFill() {
		e.FillValue = m.Fill()
	} else if items := itemsOf(attrs, xarray.FillValue); len(items) > 0 {
		e.FillValue = e.parseMask(items[0])
	}
	for _, item := range itemsOf(attrs, xarray.MissingValue) {
		if mask := e.parseMask(item); mask.Type() == e.Type {
			e.MissingValues = append(e.MissingValues, mask)
		}
	}
	scale, scaled, err := numberOf(attrs, attrScaleFactor)
	if err != nil {
		return e, err
	}
	e.ScaleFactor, e.zeroScale = scale, scaled && scale == 0
	e.AddOffset, _, err = numberOf(attrs, attrAddOffset)
	return e, err
}

// parseMask returns the stored value that an attribute names, or the zero Value if no stored value
// can equal it. Under _Unsigned, -1 and 255 name the same byte.
func (e Encoding) parseMask(item jsondoc.Value) dtype.Value {
	for _, t := range []dtype.Type{e.Type, e.numberType()} {
		if mask := xarray.DecodeMask(item, t); mask.Type() == t {
			mask, _ = e.Type.ValueFromBytes(mask.Bytes())
			return mask
		}
	}
	return dtype.Value{}
}

// numberOf reads an attribute that is a finite number, or a list of one.
func numberOf(attrs metadata.Attributes, key string) (x float64, present bool, err error) {
	items := itemsOf(attrs, key)
	if len(items) == 0 {
		return 0, false, nil
	}
	if len(items) > 1 || items[0].IsNull() || items[0].Unmarshal(&x) != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		raw, _ := attrs.Raw(key)
		found := fmt.Sprintf("%.60q", raw)
		if text, isText := jsondoc.Value(raw).Text(); isText {
			found = fmt.Sprintf("the text %.60q", text)
		}
		return 0, false, fmt.Errorf("%w: the attribute %s is %s, and must be a finite number", gozarr.ErrCorrupt, key, found)
	}
	return x, true, nil
}
