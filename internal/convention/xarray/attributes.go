// Package xarray holds what xarray's way of storing a dataset in Zarr adds to the format: the
// attributes that it gives a meaning, and how it spells them. It lies beneath package metadata.
package xarray

import (
	"encoding/base64"
	"encoding/binary"
	"math"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/numeric"
)

// The attributes that xarray gives a meaning.
const (
	Dimensions   = "_ARRAY_DIMENSIONS"
	FillValue    = "_FillValue"
	MissingValue = "missing_value"
)

// SameMask reports whether two numbers mask the same cells. All NaNs are one.
func SameMask(a, b dtype.Value) bool {
	plain := EncodeMask(a, 2)
	return plain != nil && string(plain) == string(EncodeMask(b, 2))
}

// EncodeMask spells a number as the attribute _FillValue of a Zarr version. In v3 a float is
// the base64 of a little-endian float64. The v2 spelling is a plain number, and is also that of
// missing_value in both versions. The zero Value gives nil.
func EncodeMask(mask dtype.Value, format int) jsondoc.Value {
	if mask.Type() == (dtype.Type{}) {
		return nil
	}
	float := plainFloat
	if format == 3 {
		float = packedFloat
	}
	switch mask.Type().Kind() {
	case dtype.KindFloat:
		return float(numeric.ValueAs(mask, dtype.Float64).Bytes())
	case dtype.KindComplex:
		parts := numeric.ValueAs(mask, dtype.Complex128).Bytes()
		return jsondoc.Values(float(parts[:8]), float(parts[8:]))
	}
	raw, _ := mask.FillJSON(3, dtype.LittleEndian)
	v, _ := jsondoc.Parse(raw)
	return v
}

func packedFloat(b []byte) jsondoc.Value { return jsondoc.Text(base64.StdEncoding.EncodeToString(b)) }

func plainFloat(b []byte) jsondoc.Value {
	x := math.Float64frombits(binary.LittleEndian.Uint64(b))
	v, _ := jsondoc.Marshal(x, func(any) jsondoc.Value { return nil }) // Every float encodes.
	return v
}

// DecodeMask reads either spelling of a _FillValue as a value of a numeric type. It returns the
// zero Value for anything else.
func DecodeMask(v jsondoc.Value, t dtype.Type) dtype.Value {
	if v.IsNull() || v[0] == '{' || v.Len() > 2 {
		return dtype.Value{}
	}
	parts, isList := v.List()
	if !isList {
		parts = []jsondoc.Value{v}
	}
	var packed []byte
	for _, part := range parts {
		text, _ := part.Text()
		if b, err := base64.StdEncoding.DecodeString(text); err == nil && len(b) == 8 {
			packed = append(packed, b...)
		}
	}
	wide := map[dtype.Kind]dtype.Type{dtype.KindFloat: dtype.Float64, dtype.KindComplex: dtype.Complex128}[t.Kind()]
	if len(packed) > 0 && len(packed) == wide.Size() {
		mask, _ := wide.ValueFromBytes(packed)
		return numeric.ValueAs(mask, t)
	}
	mask, err := t.ParseFill(v.Strict().Raw(), 3, dtype.LittleEndian)
	if err != nil {
		return dtype.Value{}
	}
	return mask
}
