package metadata

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// The attributes that xarray gives a meaning.
const (
	dimensionsAttribute = "_ARRAY_DIMENSIONS"
	maskAttribute       = "_FillValue"
	secondMaskAttribute = "missing_value"
)

func (s ArraySpec) withV3Mask() (ArraySpec, error) {
	if s.DimensionNames == nil {
		s.DimensionNames, _ = parseNames(s.Attributes.members.Get(dimensionsAttribute), len(s.Shape))
	}
	if s.DimensionNames == nil {
		return s, nil
	}
	s.Attributes = s.Attributes.Without(dimensionsAttribute)
	if !s.Type.Numeric() { // xarray fails on any other _FillValue.
		return s, nil
	}
	attribute := s.Attributes.members.Get(maskAttribute)
	mask := decodeMask(attribute, s.Type)
	if given(s.Fill) {
		// xarray prefers the fill value to the attribute, but other readers do not.
		plain, second := encodeMask(mask, plainFloat), s.Attributes.members.Get(secondMaskAttribute)
		switch {
		case attribute.IsNull(), sameMask(mask, s.Fill), sameMask(mask, decodeMask(second, s.Type)):
		case plain != nil && second == nil:
			s.Attributes = s.Attributes.with(secondMaskAttribute, plain)
		default:
			return s, unsupportedf("the attribute %s (%.40s) differs from the fill value %v, which takes its place in Zarr v3, and cannot become %s; rename or remove it",
				maskAttribute, string(attribute), s.Fill, secondMaskAttribute)
		}
		mask = s.Fill
	}
	if v := encodeMask(mask, packedFloat); v != nil {
		s.Attributes = s.Attributes.with(maskAttribute, v)
	}
	return s, nil
}

// sameMask compares by spelling, in which all NaNs are one.
func sameMask(a, b dtype.Value) bool {
	plain := encodeMask(a, plainFloat)
	return plain != nil && string(plain) == string(encodeMask(b, plainFloat))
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
		mask = decodeMask(s.Attributes.members.Get(maskAttribute), s.Type)
	}
	plain := encodeMask(mask, plainFloat)
	if sameMask(mask, s.Fill) {
		s.Attributes = s.Attributes.Without(maskAttribute)
		return s
	}
	if s.Fill.Equal(s.Type.Zero()) {
		s.Fill = dtype.Value{}
	}
	switch {
	case plain == nil:
	case given(s.Fill) && s.Attributes.members.Get(secondMaskAttribute) == nil:
		s.Attributes = s.Attributes.Without(maskAttribute).with(secondMaskAttribute, plain)
	default:
		s.Attributes = s.Attributes.with(maskAttribute, plain)
	}
	return s
}

// packedFloat is xarray's v3 spelling of a little-endian float64.
func packedFloat(b []byte) jsondoc.Value { return jsondoc.Text(base64.StdEncoding.EncodeToString(b)) }

func plainFloat(b []byte) jsondoc.Value {
	v, _ := marshalAttribute(math.Float64frombits(binary.LittleEndian.Uint64(b))) // Every float encodes.
	return v
}

// encodeMask spells a value of a numeric type, or returns nil if none is given.
func encodeMask(mask dtype.Value, float func([]byte) jsondoc.Value) jsondoc.Value {
	if !given(mask) {
		return nil
	}
	switch mask.Type().Kind() {
	case dtype.KindFloat:
		return float(converted(mask, dtype.Float64).Bytes())
	case dtype.KindComplex:
		parts := converted(mask, dtype.Complex128).Bytes()
		return jsondoc.Values(float(parts[:8]), float(parts[8:]))
	}
	v, _ := compacted(mask.FillJSON(3, dtype.LittleEndian))
	return v
}

// decodeMask reads either spelling of a _FillValue, and returns the zero Value for
// anything else, which is then left as it is.
func decodeMask(v jsondoc.Value, t dtype.Type) dtype.Value {
	parts, ok := listed(v)
	if !ok {
		return dtype.Value{}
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
		return converted(mask, t)
	}
	mask, err := t.ParseFill(v.Strict().Raw(), 3, dtype.LittleEndian)
	if err != nil {
		return dtype.Value{}
	}
	return mask
}

// converted returns v in another numeric type, or the zero Value if it does not fit.
func converted(v dtype.Value, t dtype.Type) dtype.Value {
	src, dst := dtype.NewBuffer(v.Type(), []int{1}), dtype.NewBuffer(t, []int{1})
	src.Fill(v)
	if dtype.Convert(dst, src) != nil {
		return dtype.Value{}
	}
	return dst.At(0)
}
