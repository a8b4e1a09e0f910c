package cf

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// encodedAttributes change how values are read, so Create writes them itself.
var encodedAttributes = []string{
	xarray.Dimensions, xarray.FillValue, xarray.MissingValue,
	attrScaleFactor, attrAddOffset, attrUnsigned, attrUnits, attrCalendar, attrDataType,
}

// chooseTimeUnits fills in the units and the calendar that some dates or durations need.
func (v *VariableSpec) chooseTimeUnits(data ...Data) {
	step := time.Second
	refine := func(d time.Duration) {
		for d%step != 0 {
			step /= 1000
		}
	}
	for _, d := range data {
		for _, date := range d.dates {
			if _, err := date.forCalendar(v.Calendar); err != nil && v.Calendar == Standard {
				v.Calendar = date.calendar
			}
			refine(time.Duration(date.nanos))
		}
		for _, duration := range d.durations {
			if duration != dtype.NaTDuration {
				refine(duration)
			}
		}
	}
	if v.Units != "" || !v.Data.given || numeric.IsTime(v.Encoding.Type) {
		return
	}
	switch v.Data.kind {
	case KindDate:
		v.Units = stepName(step) + " since 1970-01-01"
	case KindDuration:
		v.Units = stepName(step)
	}
}

// arraySpec works out the array that stores the variable.
func (v VariableSpec) arraySpec(shape []int, format int) (spec array.Spec, err error) {
	for _, key := range encodedAttributes {
		if _, ok := v.Attributes.Raw(key); ok {
			return spec, fmt.Errorf("%w: the attribute %s is made from the variable's other fields, and cannot be given", gozarr.ErrInvalid, key)
		}
	}
	v.chooseTimeUnits(v.Data)
	attrs := attributeWriter{Attributes: v.Attributes}
	units, err := v.timeUnits()
	if err != nil {
		return spec, err
	}
	step := stepNamed(v.Units)
	switch {
	case units.step > 0:
		attrs.set(attrUnits, strings.TrimSuffix(units.String(), " 00:00:00"))
		attrs.set(attrCalendar, v.Calendar.String())
	case v.Data.kind == KindDuration && v.Data.given && step > 0:
		attrs.set(attrUnits, stepName(step))
		attrs.set(attrDataType, "timedelta64[ns]")
	case v.Units != "":
		attrs.set(attrUnits, v.Units)
	}
	if v.Bounds != "" {
		attrs.set(attrBounds, v.Bounds)
	}
	if v.GridMapping != "" {
		attrs.set(attrGridMapping, v.GridMapping)
	}
	e := v.Encoding
	if e.Type == (dtype.Type{}) {
		if e.Packed() {
			return spec, fmt.Errorf("%w: packed values need a Type to be stored as", gozarr.ErrInvalid)
		}
		e.Type = v.defaultType(units, step)
	}
	complete := (v.Data.given || shapes.Count(shape) == 0) && !v.Data.hasMissing()
	if e, err = e.withMasks(complete); err != nil {
		return spec, err
	}
	e.addAttributes(&attrs, cmp.Or(format, 3))
	// Times are likely to be appended to, and readers fetch all of them: they should stay in few chunks.
	const timesPerChunk = 1 << 14
	if units.step > 0 && len(shape) == 1 && shape[0] < timesPerChunk && v.Chunks == nil && v.Shards == nil {
		v.Chunks = []int{timesPerChunk}
	}
	return array.Spec{
		Shape: shape, Type: e.Type, Chunks: v.Chunks, Shards: v.Shards, Format: format, Fill: e.FillValue,
		Compression: v.Compression, Attributes: attrs.Attributes, DimensionNames: append([]string{}, v.Dimensions...),
	}, attrs.err
}

// timeUnits returns the zero TimeUnits if the units are not those of dates. It refuses any that xarray cannot decode.
func (v VariableSpec) timeUnits() (TimeUnits, error) {
	if _, _, ok := splitTimeUnits(v.Units); !ok && !strings.Contains(v.Units, "since") {
		return TimeUnits{}, nil
	}
	units, err := ParseTimeUnits(v.Units, v.Calendar)
	if err == nil && (units.step < time.Microsecond || units.epoch.nanos%1000 != 0) && !units.epoch.fitsNumPy() {
		err = fmt.Errorf("%w: xarray reads nanoseconds only in Gregorian dates from 1678 to 2261, and the units are %q in the %s calendar",
			gozarr.ErrUnsupported, v.Units, v.Calendar)
	}
	return units, err
}

func (v VariableSpec) defaultType(units TimeUnits, step time.Duration) dtype.Type {
	isFraction := func(d Date) bool { _, err := units.ToInt(d); return err != nil }
	isPart := func(d time.Duration) bool { return step == 0 || d != dtype.NaTDuration && d%step != 0 }
	switch {
	case !v.Data.given && units.step == 0:
		return dtype.Float64
	case v.Data.given && v.Data.kind == KindNumber:
		return v.Data.numbers.Type
	case v.Data.given && v.Data.kind == KindText:
		return dtype.String
	case slices.ContainsFunc(v.Data.dates, isFraction), slices.ContainsFunc(v.Data.durations, isPart):
		return dtype.Float64
	}
	return dtype.Int64
}

// withMasks checks an encoding, converts its masks to its type, and adds the default fill value.
// complete says that no value will be missing.
func (e Encoding) withMasks(complete bool) (Encoding, error) {
	_, flips := oppositeSign[e.Type]
	switch isFinite := math.Abs(e.ScaleFactor)+math.Abs(e.AddOffset) <= math.MaxFloat64; {
	case !isFinite:
		return e, fmt.Errorf("%w: ScaleFactor and AddOffset must be finite", gozarr.ErrInvalid)
	case !flips && (e.FlipSign || e.Bool), !numeric.IsReal(e.Type) && (e.Packed() || len(e.masks()) > 0):
		return e, fmt.Errorf("%w: its encoding has fields that do not apply to %s", gozarr.ErrInvalid, e.Type)
	case numeric.IsTime(e.Type):
		e.FillValue, _ = e.Type.ValueFromBytes(DataOf([]int64{math.MinInt64}).numbers.Bytes)
		return e, nil
	}
	masks := slices.Clone(e.masks())
	for i, given := range masks {
		if masks[i] = numeric.ValueAs(given, e.Type); masks[i].Type() != e.Type {
			masks[i], _ = e.Type.ValueFromBytes(numeric.ValueAs(given, e.numberType()).Bytes())
		}
		if masks[i].Type() != e.Type {
			return e, fmt.Errorf("%w: the missing value %s does not fit %s", gozarr.ErrType, given, e.Type)
		}
	}
	e.MissingValues = masks[len(masks)-len(e.MissingValues):]
	switch {
	case len(masks) > 0:
		e.FillValue = masks[0]
	case e.Type.Kind() == dtype.KindFloat:
		e.FillValue = nanOf(e.Type)
	case numeric.IsInteger(e.Type) && !e.Bool && (e.Packed() || !complete):
		integers, extreme := numeric.RangeOf(e.numberType()), make([]byte, e.Type.Size())
		numeric.Store(extreme, len(extreme), 0, integers.Wrap(integers.Limit(integers.Signed)))
		e.FillValue, _ = e.Type.ValueFromBytes(extreme)
	}
	return e, nil
}

// addAttributes spells the encoding. In v2 the array's fill value stands for _FillValue.
func (e Encoding) addAttributes(attrs *attributeWriter, format int) {
	if format == 3 && numeric.IsReal(e.FillValue.Type()) {
		attrs.set(xarray.FillValue, json.RawMessage(xarray.EncodeMask(e.FillValue, 3)))
	}
	var missing []jsondoc.Value
	for _, mask := range e.MissingValues {
		missing = append(missing, xarray.EncodeMask(mask, 2))
	}
	if len(missing) == 1 {
		attrs.set(xarray.MissingValue, json.RawMessage(missing[0]))
	} else if len(missing) > 1 {
		attrs.set(xarray.MissingValue, json.RawMessage(jsondoc.Values(missing...)))
	}
	if e.Packed() {
		attrs.set(attrScaleFactor, e.scale())
		attrs.set(attrAddOffset, e.AddOffset)
	}
	if e.FlipSign {
		attrs.set(attrUnsigned, fmt.Sprint(e.Type.Kind() == dtype.KindInt))
	}
	if e.Bool {
		attrs.set(attrDataType, "bool")
	}
}

// An attributeWriter adds attributes, and keeps the first error.
type attributeWriter struct {
	metadata.Attributes
	err error
}

func (w *attributeWriter) set(key string, value any) {
	if w.err == nil {
		w.Attributes, w.err = w.With(key, value)
	}
}
