package codec

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/numeric"
)

func init() {
	register("scale_offset", newScaleOffset, Traits{Kind: ArrayToArray})
}

func newScaleOffset(s *settings, in Spec) (Codec, error) {
	t := in.Type
	if !numeric.IsReal(t) {
		return nil, invalidf("the data type is %s, want an integer or a float", t)
	}
	offsetJSON, scaleJSON := s.take("offset"), s.take("scale")
	// The specification has readers refuse members that they do not know.
	if err := s.finish(); err != nil {
		return nil, err
	}
	if scaleJSON == nil {
		scaleJSON = json.RawMessage("1")
	}
	offset, err := parseScalar(t, offsetJSON)
	if err != nil {
		return nil, fmt.Errorf("offset: %w", err)
	}
	scale, err := parseScalar(t, scaleJSON)
	if err != nil {
		return nil, fmt.Errorf("scale: %w", err)
	}
	f := filter{decoded: inputType(in), encoded: inputType(in)}
	if format := numeric.Format(t); format != nil {
		offset, scale := format.Decode(offset), format.Decode(scale)
		if offsetJSON == nil {
			offset = 0 // Even for a format that has no zero.
		}
		if scale == 0 || !(max(math.Abs(offset), math.Abs(scale)) <= math.MaxFloat64) {
			return nil, invalidf("offset is %v and scale is %v; both must be finite, and scale not 0", offset, scale)
		}
		f.keeps = keepsRange
		f.encode = func(dst, src dtype.Buffer) error {
			return numeric.MapFloats(dst, src, func(x []float64, _ int) { numeric.Affine(x, offset, scale, format) })
		}
		f.decode = func(dst, src dtype.Buffer) error {
			return numeric.MapFloats(dst, src, func(x []float64, _ int) { numeric.UndoAffine(x, offset, scale, format) })
		}
	} else {
		if scale == 0 {
			return nil, invalidf("scale is 0")
		}
		values := numeric.RangeOf(t)
		c := integerScaleOffset{values, values.Integer(offset), values.Integer(scale)}
		f.encode, f.decode = c.encode, c.decode
	}
	f.out = in
	if f.out.Fill, err = mapValue(in.Fill, t, f.encode); err != nil {
		return nil, invalidf("fill value: %v", err)
	}
	return &arrayFilter{f}, nil
}

// parseScalar returns the bits of a real number that is written as a fill value is.
func parseScalar(t dtype.Type, raw json.RawMessage) (uint64, error) {
	v, err := t.ParseFill(raw, 3, dtype.LittleEndian)
	if err != nil {
		return 0, err
	}
	return numeric.Load(v.Bytes(), t.Size(), 0), nil
}

// integerScaleOffset is exact: every step must give a value of the type.
type integerScaleOffset struct {
	values        numeric.Range
	offset, scale numeric.Integer
}

func (c integerScaleOffset) encode(dst, src dtype.Buffer) error {
	size := src.Type.Size()
	for i := range src.Len() {
		shifted, shiftExact := c.values.Integer(numeric.Load(src.Bytes, size, i)).Add(c.offset.Negated())
		scaled, scaleExact := shifted.Mul(c.scale)
		if !shiftExact || !scaleExact || !c.values.Holds(shifted) || !c.values.Holds(scaled) {
			return unstorablef("%s does not fit in %s once offset and scaled", src.At(i), src.Type)
		}
		numeric.Store(dst.Bytes, size, i, c.values.Wrap(scaled))
	}
	return nil
}

func (c integerScaleOffset) decode(dst, src dtype.Buffer) error {
	size := src.Type.Size()
	for i := range src.Len() {
		shifted, scaleExact := c.values.Integer(numeric.Load(src.Bytes, size, i)).Div(c.scale)
		x, shiftExact := shifted.Add(c.offset)
		if !shiftExact || !scaleExact || !c.values.Holds(shifted) || !c.values.Holds(x) {
			return unstorablef("%s is not the offset and scaled form of any %s", src.At(i), src.Type)
		}
		numeric.Store(dst.Bytes, size, i, c.values.Wrap(x))
	}
	return nil
}
