package cf_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/peertest"
	"github.com/gozarr/gozarr/metadata"
)

func number(x float64) dtype.Value { return noError(dtype.ValueOf(dtype.Float64, x)) }

func TestCreatedDatasetsAreXarrays(t *testing.T) {
	type python = map[string]any
	encodings := []struct {
		ours   cf.Encoding
		theirs python
	}{
		{cf.Encoding{}, python{}},
		{cf.Encoding{Type: dtype.Float32, FillValue: number(-9999)}, python{"dtype": "f4"}},
		{cf.Encoding{Type: dtype.Float32, MissingValues: []dtype.Value{number(1e20)}}, python{"dtype": "f4"}},
		{cf.Encoding{Type: dtype.Int16, ScaleFactor: 0.0017, AddOffset: 273.15}, python{"dtype": "i2", "scale_factor": 0.0017, "add_offset": 273.15, "_FillValue": -32768}},
		{cf.Encoding{Type: dtype.Uint8, ScaleFactor: -0.5, AddOffset: 330}, python{"dtype": "u1", "scale_factor": -0.5, "add_offset": 330.0, "_FillValue": 255}},
		{cf.Encoding{Type: dtype.Int8, ScaleFactor: 0.5, AddOffset: 220, FlipSign: true, FillValue: number(250)}, python{"dtype": "u1", "scale_factor": 0.5, "add_offset": 220.0, "_FillValue": 250}},
		{cf.Encoding{Type: dtype.Int32, ScaleFactor: 0.25, MissingValues: []dtype.Value{number(-1), number(-2)}}, python{"dtype": "i4", "scale_factor": 0.25, "_FillValue": -1}},
	}
	ctx, dir, r := t.Context(), t.TempDir(), rand.New(rand.NewPCG(18, 3))
	for i := range 2 * len(encodings) {
		const steps, stations = 20, 50
		calendar, e := cf.Calendar(i%6), encodings[i/2]
		var times, bounds []cf.Date
		var valid []bool
		for step := range steps {
			start := noError(calendar.Date(1999, 2, 27, 0, 0, 0, 0)).Add(time.Duration(step) * 18 * time.Hour)
			times, bounds, valid = append(times, start), append(bounds, start, start.Add(18*time.Hour)), append(valid, step%2 == 0)
		}
		var ids []int
		var names []string
		for id := range stations {
			ids, names = append(ids, id), append(names, fmt.Sprint("Tromsø ", id))
		}
		along := func(dims ...string) []string { return dims }
		ds := noError(cf.Create(ctx, folderStore(t, filepath.Join(dir, fmt.Sprint(i))), "", cf.Spec{
			Format: 2 + i%2, Dimensions: []cf.Dimension{{Name: "nv", Len: 2}},
			Variables: []cf.VariableSpec{
				{Name: "time", Dimensions: along("time"), Data: cf.DataOf(times), Bounds: "time_bnds", Units: []string{"", "d since 1850-1-1", "hours since 1999-01-01T06Z"}[r.IntN(3)]},
				{Name: "time_bnds", Dimensions: along("time", "nv"), Data: cf.DataOf(bounds)},
				{Name: "station", Dimensions: along("station"), Data: cf.DataOf(ids)},
				{Name: "name", Dimensions: along("station"), Data: cf.DataOf(names), Auxiliary: true},
				{Name: "member", Dimensions: along("run"), Data: cf.DataOf([]uint8{1, 2}), Auxiliary: true},
				{Name: "lead", Data: cf.DataOf([]time.Duration{90 * time.Minute}), Auxiliary: true},
				{Name: "crs", Data: cf.DataOf([]int32{0})},
				{Name: "valid", Dimensions: along("time"), Data: cf.DataOf(valid)},
				{Name: "count", Dimensions: along("time"), Encoding: cf.Encoding{Type: dtype.Int16}},
				{Name: "seen", Dimensions: along("time"), Units: "minutes since 2024-01-01"},
				{Name: "field", Dimensions: along("time", "station"), Units: "K", GridMapping: "crs", Encoding: e.ours, Chunks: []int{8, 30},
					Attributes: noError(metadata.NewAttributes(python{"long_name": "temperature"}))},
			},
		}))
		noError(0, cf.Write(ctx, noError(ds.Variable("count")), []int{7}, cf.Nearest("time", times[0])))
		noError(0, cf.Write(ctx, noError(ds.Variable("seen")), []time.Time{time.Date(2024, 2, 29, 6, 0, 0, 0, time.UTC), dtype.NaT()}, cf.Index("time", array.To(2))))

		// The last steps are never written: they are part of one chunk and all of another.
		const written = 14 * stations
		field, singles := make([]float64, steps*stations), make([]float32, written)
		for j := range field {
			field[j] = []float64{230 + 90*r.Float64(), 230 + float64(r.IntN(720))/8, 273.15 + (float64(r.IntN(9000))+0.5)*0.0017, math.NaN()}[r.IntN(4)]
			if j >= written {
				field[j] = math.NaN()
			} else {
				singles[j] = float32(field[j])
			}
		}
		v, goType := noError(noError(ds.Variable("field")).Slice(array.To(14))), []string{"f8", "f4"}[(i+i/2)%2]
		if goType == "f4" {
			noError(0, cf.Write(ctx, v, singles))
		} else {
			noError(0, cf.Write(ctx, v, field[:written]))
		}
		// Attributes are encoded as Python does it, NaN too.
		description := noError(metadata.NewAttributes(python{"Field": field, "GoType": goType, "Calendar": calendar.String(), "Encoding": e.theirs}))
		noError(0, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".json")), []byte(description.String()), 0o600))
	}
	if complaints := peertest.Zarr(t, "testdata/creates.py", dir); len(complaints) > 0 {
		t.Errorf("%s", complaints)
	}
}

func TestBadSpecsCreateNothing(t *testing.T) {
	one := func(v cf.VariableSpec) cf.Spec {
		if v.Name == "" {
			v.Name = "v"
		}
		return cf.Spec{Variables: []cf.VariableSpec{{Name: "x", Dimensions: []string{"x"}, Data: cf.DataOf([]int{1, 2})}, v}}
	}
	noon := cf.DataOf([]time.Time{time.Date(2024, 2, 29, 12, 1, 0, 0, time.UTC)})
	for _, c := range []struct {
		v     cf.VariableSpec
		kind  error
		words string
	}{
		{cf.VariableSpec{Name: "x"}, gozarr.ErrInvalid, "two variables"},
		{cf.VariableSpec{Name: "a/b"}, gozarr.ErrInvalid, "cannot be the name"},
		{cf.VariableSpec{Name: "a b", Auxiliary: true}, gozarr.ErrInvalid, "with a space"},
		{cf.VariableSpec{Dimensions: []string{"y"}}, gozarr.ErrInvalid, `"y" has no length`},
		{cf.VariableSpec{Dimensions: []string{"x"}, Data: cf.DataOf([]int{1})}, gozarr.ErrBounds, "1 values for the shape [2]"},
		{cf.VariableSpec{Bounds: "b"}, gozarr.ErrInvalid, `refers to "b"`},
		{cf.VariableSpec{Attributes: noError(metadata.NewAttributes(map[string]any{"scale_factor": 2}))}, gozarr.ErrInvalid, "scale_factor"},
		{cf.VariableSpec{Encoding: cf.Encoding{ScaleFactor: 2}}, gozarr.ErrInvalid, "need a Type"},
		{cf.VariableSpec{Encoding: cf.Encoding{Type: dtype.Int8, ScaleFactor: math.NaN()}}, gozarr.ErrInvalid, "finite"},
		{cf.VariableSpec{Encoding: cf.Encoding{Type: dtype.Int8, FillValue: number(-9999)}}, gozarr.ErrType, "does not fit int8"},
		{cf.VariableSpec{Encoding: cf.Encoding{Type: dtype.Float32, FlipSign: true}}, gozarr.ErrInvalid, "do not apply"},
		{cf.VariableSpec{Encoding: cf.Encoding{Type: dtype.Int8}, Data: cf.DataOf([]float64{1.5})}, gozarr.ErrType, "1.5 does not fit int8"},
		{cf.VariableSpec{Encoding: cf.Encoding{Type: dtype.Float32}, Data: cf.DataOf([]int{1<<24 + 1})}, gozarr.ErrType, "16777217 does not fit float32"},
		{cf.VariableSpec{Units: "months since 2000-01-01"}, gozarr.ErrUnsupported, "months"},
		{cf.VariableSpec{Units: "ns since 2000-01-01", Calendar: cf.NoLeap}, gozarr.ErrUnsupported, "nanoseconds only"},
		{cf.VariableSpec{Data: noon, Calendar: cf.NoLeap}, gozarr.ErrInvalid, "no day 2024-02-29"},
		{cf.VariableSpec{Data: noon, Units: "K"}, gozarr.ErrInvalid, "cannot take dates"},
		{cf.VariableSpec{Data: noon, Units: "days since 1850-01-01", Encoding: cf.Encoding{Type: dtype.Float32}}, gozarr.ErrType, "would read as 2024-02-29T12:00:00"},
		{cf.VariableSpec{Data: noon, Units: "seconds since 1850-01-01", Encoding: cf.Encoding{Type: dtype.Int32}}, gozarr.ErrType, "does not fit int32"},
		{cf.VariableSpec{Data: cf.DataOf([]cf.Date{noError(cf.Day360.Date(1, 1, 1, 0, 0, 0, 0))}), Calendar: cf.NoLeap}, gozarr.ErrType, "360_day calendar"},
	} {
		st := blobstore.NewMemory()
		_, err := cf.Create(t.Context(), st, "", one(c.v))
		if wantError(t, "create", err, c.kind, c.words); len(objectsIn(t, st)) > 0 {
			t.Errorf("%v, after writing", err)
		}
	}
}

func TestWriteIsAllOrNothingAndIsSeen(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	ds := noError(cf.Create(ctx, st, "", days(0, 0, 1, 2)))
	t2m, times, before := noError(ds.Variable("t2m")), noError(ds.Variable("time")), objectsIn(t, st)
	wantError(t, "too hot", cf.Write(ctx, t2m, []float64{1, 2, 3, 4, 1e9, 6}), gozarr.ErrType, "1000000000.0 does not fit")
	wantError(t, "too few", cf.Write(ctx, t2m, []float64{1}), gozarr.ErrBounds, "1 values for a selection of 6")
	wantError(t, "no mask", cf.Write(ctx, noError(inMemory(cf.Spec{Variables: []cf.VariableSpec{{Name: "n", Data: cf.DataOf([]int{1})}}}).Variable("n")),
		[]float64{math.NaN()}), gozarr.ErrType, "no _FillValue")
	if !maps.Equal(before, objectsIn(t, st)) {
		t.Error("something was written")
	}
	noError(0, cf.Write(ctx, times, []time.Time{dayNumbered(9)}, cf.Nearest("time", dayNumbered(2))))
	noError(0, cf.Write(ctx, t2m, []float32{209, 209.5}, cf.Nearest("time", "2024-01-10")))
	wantContent(t, st, "", days(0, 0, 1, 9))
}
