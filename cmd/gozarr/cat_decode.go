package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/shapes"
)

// decodeLength values are decoded at a time, so that decoding adds little to a stream's memory.
const decodeLength = 1 << 15

// decodeToPrint decodes the stored values of a variable for the formats that are text.
func decodeToPrint(ctx context.Context, v *cf.Variable, stored render.Values) render.Values {
	if v.Kind() != cf.KindDate && v.Kind() != cf.KindDuration {
		return decodeWith(v, stored, v.DecodedType(), func(block dtype.Buffer) (dtype.Buffer, error) { return cf.DecodeBuffer(ctx, v, block) })
	}
	times := decodeWith(v, stored, dtype.String, func(block dtype.Buffer) (dtype.Buffer, error) {
		texts := dtype.NewBuffer(dtype.String, []int{block.Len()})
		return texts, cf.Decode(ctx, v, texts.Items, block)
	})
	times.Spelled = true
	return times
}

// decodeToExport decodes them for the binary formats. Numbers that stand for dates become datetime64 in
// the finest unit that holds them all, or else text, and are read once more to find out which.
func decodeToExport(ctx context.Context, v *cf.Variable, stored render.Values) (render.Values, error) {
	values := decodeWith(v, stored, v.DecodedType(), func(block dtype.Buffer) (dtype.Buffer, error) { return cf.DecodeBuffer(ctx, v, block) })
	if v.Kind() != cf.KindDate || values.Type != dtype.String || v.Calendar() != cf.Standard && v.Calendar() != cf.ProlepticGregorian {
		return values, nil
	}
	for _, unit := range []string{"ns", "us", "s"} {
		t, _ := dtype.DateTime(unit, 1)
		times := decodeWith(v, stored, t, func(block dtype.Buffer) (dtype.Buffer, error) { return decodeDateTimes(ctx, v, t, block) })
		if err := drain(times.Pieces); !errors.Is(err, gozarr.ErrType) {
			return times, err
		}
	}
	return values, nil
}

// decodeDateTimes gives [gozarr.ErrType] if a datetime64 type cannot hold one of the dates exactly.
func decodeDateTimes(ctx context.Context, v *cf.Variable, t dtype.Type, stored dtype.Buffer) (dtype.Buffer, error) {
	times, encoded := make([]time.Time, stored.Len()), dtype.NewBuffer(t, []int{stored.Len()})
	binding, err := dtype.Bind[time.Time](t)
	if err == nil {
		err = cf.Decode(ctx, v, times, stored)
	}
	if err == nil {
		err = binding.Encode(encoded, times)
	}
	return encoded, err
}

func drain(pieces render.Pieces) error {
	for _, err := range pieces {
		if err != nil {
			return err
		}
	}
	return nil
}

// joinsCharacters reports whether the array's last axis spells strings, and so is not one of the variable's.
func joinsCharacters(v *cf.Variable) bool {
	return v.Kind() == cf.KindText && v.DecodedType() != v.Array().Type()
}

// decodeWith passes stored values through a function that gives type t, in blocks of whole values.
func decodeWith(v *cf.Variable, stored render.Values, t dtype.Type, decode func(dtype.Buffer) (dtype.Buffer, error)) render.Values {
	shape, pieces, blockLength := stored.Shape, stored.Pieces, decodeLength
	if last := len(shape) - 1; joinsCharacters(v) {
		if shape[last] == 0 {
			return stored
		}
		pieces, blockLength = shapes.WholeRows(pieces, shape[last]), shape[last]*shapes.CeilDiv(decodeLength, shape[last])
		shape = shape[:last]
	}
	return render.Values{Type: t, Shape: shape, Pieces: func(yield func(dtype.Buffer, error) bool) {
		for piece, err := range pieces {
			if err != nil {
				yield(piece, err)
				return
			}
			for from := 0; from < piece.Len(); from += blockLength {
				if decoded, err := decode(piece.Slice(from, min(from+blockLength, piece.Len()))); !yield(decoded, err) || err != nil {
					return
				}
			}
		}
	}}
}

// warnOfUndecoded says so if a variable has time units, but decodes to numbers, or if its _Unsigned
// is spelled in a way that xarray passes over. netCDF stores "true" without the quotes.
func (a *app) warnOfUndecoded(v *cf.Variable) {
	if _, err := v.TimeUnits(); v.Kind() == cf.KindNumber && strings.Contains(strings.ToLower(v.Units()), " since ") {
		a.notef("warning: %v; its values are given as numbers", err)
	}
	meant := map[dtype.Kind]string{dtype.KindInt: "true", dtype.KindUint: "false"}[v.Array().Type().Kind()]
	raw, _ := v.Attributes().Raw("_Unsigned")
	if e, err := v.Encoding(); err == nil && !e.FlipSign && meant != "" && strings.EqualFold(strings.Trim(string(raw), `"`), meant) {
		a.notef("warning: variable %q is read as %s, as xarray reads it, since its _Unsigned is %s and not the text %q", v.Name(), e.Type, raw, meant)
	}
}

// warnOfRounding passes on the decoded values of a variable. It says so, once, if they are 64-bit integers
// that have become floats too large to tell one from the next.
func (a *app) warnOfRounding(v *cf.Variable, values render.Values) render.Values {
	pieces, watching := values.Pieces, mayRound(v)
	values.Pieces = func(yield func(dtype.Buffer, error) bool) {
		for piece, err := range pieces {
			for i := 0; watching && err == nil && i < piece.Len(); i++ {
				if math.Abs(math.Float64frombits(numeric.Load(piece.Bytes, 8, i))) >= exactIntegers {
					a.notef("warning: %s", roundingWarning(v))
					watching = false
				}
			}
			if !yield(piece, err) {
				return
			}
		}
	}
	return values
}

// exactIntegers is the size from which a float64 may stand for more than one integer.
const exactIntegers = 1 << 53

// mayRound reports whether 64-bit integers become floats only because some may be missing.
func mayRound(v *cf.Variable) bool {
	e, _ := v.Encoding()
	return numeric.IsInteger(e.Type) && e.Type.Size() == 8 && !e.Packed() && v.DecodedType() == dtype.Float64
}

func roundingWarning(v *cf.Variable) string {
	return fmt.Sprintf("variable %q: as floats, integers beyond 2^53 are rounded; without --decode they are exact", v.Name())
}
