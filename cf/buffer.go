package cf

import (
	"context"
	"time"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// DecodedType returns the data type that [DecodeBuffer] gives. For numbers it is the one that xarray gives.
//
//   - Packed numbers are float64.
//   - Numbers that may be missing are float32 if that holds them all, and otherwise float64.
//   - Integers that cannot be missing stay integers, or become bools if xarray has marked them so.
//   - Numbers that stand for durations are timedelta64 in nanoseconds.
//   - Numbers that stand for dates are strings, as are netCDF's arrays of characters.
//   - Any other type stays as it is.
func (v *Variable) DecodedType() dtype.Type {
	e := v.encoding
	switch size := e.Type.Size(); {
	case v.spelled:
		return dtype.String
	case !numeric.IsReal(e.Type):
		return e.Type
	case v.kind == KindDate:
		return dtype.String
	case v.kind == KindDuration:
		nanoseconds, _ := dtype.TimeDelta("ns", 1)
		return nanoseconds
	case e.Packed():
		return dtype.Float64
	case len(e.masks()) == 0 && e.Bool:
		return dtype.Bool
	case len(e.masks()) == 0:
		return e.numberType()
	case size <= 2 || e.Type == dtype.Float32:
		return dtype.Float32
	}
	return dtype.Float64
}

// DecodeBuffer is [Decode] for a program that learns types only at run time. The result is flat, and has
// [Variable.DecodedType]. Where decoding changes no bytes, it shares them with stored.
func DecodeBuffer(ctx context.Context, v *Variable, stored dtype.Buffer) (dtype.Buffer, error) {
	t, count := v.DecodedType(), stored.Len()/max(v.elementsPerValue(), 1)
	switch {
	case v.encodingErr != nil:
		return dtype.Buffer{}, v.fail(v.encodingErr)
	case stored.Type == v.array.Type() && t == v.encoding.numberType() && !v.encoding.Packed() && len(v.encoding.masks()) == 0:
		stored.Type, stored.Shape = t, []int{count}
		return stored, nil
	}
	decoded := dtype.NewBuffer(t, []int{count})
	switch t {
	case dtype.Float32:
		return decoded, Decode(ctx, v, unsafecast.Slice[float32](decoded.Bytes), stored)
	case dtype.Float64:
		return decoded, Decode(ctx, v, unsafecast.Slice[float64](decoded.Bytes), stored)
	case dtype.String:
		return decoded, Decode(ctx, v, decoded.Items, stored)
	case dtype.Bool:
		flags := make([]float64, count)
		err := Decode(ctx, v, flags, stored)
		for i, flag := range flags {
			decoded.Bytes[i] = byte(flag)
		}
		return decoded, err
	}
	return decoded, Decode(ctx, v, unsafecast.Slice[time.Duration](decoded.Bytes), stored)
}
