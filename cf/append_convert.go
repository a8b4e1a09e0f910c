package cf

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// commonKind returns the kind of values through which one variable's can become another's, or
// says why they would not mean the same there.
func commonKind(from, to *source) (Kind, error) {
	for _, s := range []*source{from, to} {
		if s.encodingErr != nil {
			return 0, s.encodingErr
		}
	}
	isDuration := func(s *source) bool { return s.kind == KindDuration || s.step > 0 }
	switch {
	case from.kind == KindDate && to.kind == KindDate:
		if a, b := from.calendar(), to.calendar(); a != b && (!a.gregorian() || !b.gregorian()) {
			return 0, fmt.Errorf("%w: its calendar is %s in the source and %s in the destination", gozarr.ErrInvalid, a, b)
		}
		return KindDate, nil
	case isDuration(from) && isDuration(to) && (from.step != to.step || to.step == 0):
		return KindDuration, nil
	case from.units != "" && to.units != "" && !sameUnits(from, to):
		return 0, fmt.Errorf("%w: its units are %.60q in the source and %.60q in the destination", gozarr.ErrInvalid, from.units, to.units)
	case isDuration(from) && isDuration(to):
		return KindNumber, nil
	case from.kind != to.kind:
		return 0, fmt.Errorf("%w: its values are of the kind %s in the source and %s in the destination", gozarr.ErrType, from.kind, to.kind)
	}
	if a, b := namesIn(from.attrs, "flag_meanings"), namesIn(to.attrs, "flag_meanings"); len(a) > 0 && len(b) > 0 && !slices.Equal(a, b) {
		return 0, fmt.Errorf("%w: its flag_meanings differ between the source and the destination", gozarr.ErrInvalid)
	}
	for _, key := range []string{"flag_values", "flag_masks"} {
		a, inSource := from.attrs.Raw(key)
		if b, ok := to.attrs.Raw(key); ok && inSource && !sameAttribute(a, b) {
			return 0, fmt.Errorf("%w: its %s differ between the source and the destination", gozarr.ErrInvalid, key)
		}
	}
	return to.kind, nil
}

// sameUnits reports whether two variables' units are common spellings of one unit.
func sameUnits(a, b *source) bool {
	inDegrees := a.axis == b.axis && (a.axis == AxisLatitude || a.axis == AxisLongitude)
	return inDegrees || a.step == b.step && a.step > 0 || plainUnits(a.units) == plainUnits(b.units)
}

func plainUnits(units string) string {
	switch strings.ToLower(units) {
	case "kelvin", "degk", "deg_k", "degree_k", "degrees_k":
		return "K"
	case "celsius", "degc", "deg_c", "degree_c", "degrees_c", "degree_celsius", "degrees_celsius", "°c":
		return "degC"
	case "percent":
		return "%"
	}
	return strings.NewReplacer("**", "", "^", "").Replace(strings.Join(strings.Fields(units), " "))
}

// storedAlike reports whether the same stored elements mean the same in two variables of a common kind.
func storedAlike(a, b *source) bool {
	x, y := a.encoding, b.encoding
	return x.Type == y.Type && x.FlipSign == y.FlipSign && x.Bool == y.Bool && x.scale() == y.scale() && x.AddOffset == y.AddOffset &&
		slices.EqualFunc(x.masks(), y.masks(), dtype.Value.Equal) &&
		a.timeUnits == b.timeUnits && a.step == b.step && a.elementsPerValue() == b.elementsPerValue()
}

// valuesAtOnce is how many values are converted or compared in one go. That takes several float64s for each.
const valuesAtOnce = 1 << 14

// convert turns count values that one variable stores into those that another does. It may change stored.
func convert(ctx context.Context, from, to *source, kind Kind, stored dtype.Buffer, count int) (dtype.Buffer, error) {
	if storedAlike(from, to) {
		return stored, nil
	}
	converted := dtype.NewBuffer(to.encoding.Type, []int{count * to.elementsPerValue()})
	for start := 0; start < count; start += valuesAtOnce {
		end := min(start+valuesAtOnce, count)
		part, err := convertPart(ctx, from, to, kind, from.valuesIn(stored, start, end), end-start)
		if err != nil {
			return converted, err
		}
		place := to.valuesIn(converted, start, end)
		copy(place.Bytes, part.Bytes)
		copy(place.Items, part.Items)
	}
	return converted, nil
}

func convertPart(ctx context.Context, from, to *source, kind Kind, stored dtype.Buffer, count int) (dtype.Buffer, error) {
	var data Data
	var err error
	switch {
	case kind == KindDate:
		data, err = decodeData[Date](ctx, from, stored, count)
		if from.timeErr == nil && !from.isWholeNumbers() && to.isWholeNumbers() {
			for i, d := range data.dates {
				data.dates[i] = to.timeUnits.snap(d, from.timeUnits)
			}
		}
	case kind == KindDuration:
		data, err = decodeData[time.Duration](ctx, from, stored, count)
	case kind == KindText:
		data, err = decodeData[string](ctx, from, stored, count)
	case kind != KindNumber:
		converted := dtype.NewBuffer(to.encoding.Type, []int{count})
		return converted, dtype.Convert(converted, stored)
	case from.isWholeNumbers():
		data = from.integerData(stored)
	case from.encoding.Type == dtype.Float32 && !from.encoding.Packed():
		data, err = decodeData[float32](ctx, from, stored, count)
	default:
		data, err = decodeData[float64](ctx, from, stored, count)
	}
	if err != nil {
		return stored, err
	}
	return to.encode(ctx, data)
}

func decodeData[T Value](ctx context.Context, s *source, stored dtype.Buffer, count int) (Data, error) {
	values := make([]T, count)
	err := decode(ctx, s, values, stored)
	return DataOf(values), err
}

// integerData keeps integers as they are, since a float64 may not hold them. It clears the missing ones.
func (s *source) integerData(stored dtype.Buffer) Data {
	d := Data{given: true, len: stored.Len(), kind: KindNumber, numbers: stored, missing: make([]bool, stored.Len())}
	d.numbers.Type = s.encoding.numberType()
	integerAt := s.integerReader(stored)
	for i := range d.missing {
		n, present := integerAt(i)
		if d.missing[i] = !present || s.kind == KindDuration && n.Negative && n.Abs == 1<<63; d.missing[i] {
			clear(s.bytesOf(stored, i))
		}
	}
	return d
}

// storeLike encodes values as the variable does, and returns a variable that means the same and
// has them in a scratch store. Its length along a dimension is whatever their number implies.
func (v *Variable) storeLike(ctx context.Context, scratch *blobstore.Store, dimension string, data Data) (*source, error) {
	shape := slices.Clone(v.shape)
	if axis := slices.Index(v.dims, dimension); axis >= 0 {
		shape[axis] = 1
		shape[axis] = data.len / max(shapes.Count(shape), 1)
	}
	if !data.given || shapes.Count(shape) != data.len {
		return nil, fmt.Errorf("%w: %d values do not make whole steps along %q of the dimensions %q, whose shape is %v", gozarr.ErrBounds, data.len, dimension, v.dims, v.shape)
	}
	stored, err := v.encode(ctx, data)
	if err != nil {
		return nil, err
	}
	spec := array.Spec{Shape: shape, Type: stored.Type, Compression: "none"}
	if v.spelled {
		spec.Shape = append(slices.Clone(shape), v.characters)
	}
	a, err := array.Create(ctx, scratch, v.name, spec)
	if err != nil {
		return nil, err
	}
	return &source{
		name: v.name, array: a, dims: v.dims, shape: shape, spelled: v.spelled, characters: v.characters,
		kind: v.kind, units: v.units, encoding: v.encoding, timeUnits: v.timeUnits, timeErr: v.timeErr, step: v.step,
	}, a.WriteBuffer(ctx, stored)
}
