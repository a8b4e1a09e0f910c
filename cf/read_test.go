package cf_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

var pointQuery = parseSelectors("lat=51.5", "lon=-0.1", "time=2024-02")

func remoteWeather(t *testing.T, format int, consolidated bool) *faultstore.Faults {
	objects := faultstore.New(true)
	g := noError(group.Create(t.Context(), objects.Open(nil), "", group.Spec{Format: format}))
	addWeather(g)
	if consolidated {
		noError(0, g.Consolidate(t.Context()))
	}
	return objects
}

func TestAColdPointQueryMakesFewRequests(t *testing.T) {
	for _, format := range []int{2, 3} {
		var others atomic.Int64
		st := remoteWeather(t, format, true).Open(func(op faultstore.Op) error {
			if !op.After && !strings.HasPrefix(op.Key, "t2m/c/") && !strings.HasPrefix(op.Key, "t2m/0") {
				others.Add(1)
			}
			return nil
		})
		t2m := noError(noError(cf.Open(t.Context(), st, "")).Variable("t2m"))
		query := func() int64 {
			series := noError(cf.Read[float32](t.Context(), t2m, pointQuery...))
			if times := noError(cf.ReadCoordinate[time.Time](t.Context(), series.Variable, "time")); len(times) != 29 || len(series.Data) != 29 {
				t.Errorf("%d times and %d values", len(times), len(series.Data))
			}
			return others.Swap(0)
		}
		if cold, warm := query(), query(); cold > 8 || cold < 4 || warm != 0 {
			t.Errorf("v%d: %d requests beside the data when cold, and %d when warm", format, cold, warm)
		}
	}
}

func TestACoordinateIsReadOnceAndItsFailureIsForgotten(t *testing.T) {
	var reads atomic.Int64
	broken := errors.New("broken")
	started, release := make(chan struct{}), make(chan struct{})
	st := remoteWeather(t, 3, true).Open(func(op faultstore.Op) error {
		if op.After || !strings.Contains(op.Key, "/c") {
			return nil
		}
		if op.Key != "lat/c/0" {
			t.Errorf("%s was read for nothing", op.Key)
		}
		if reads.Add(1) > 1 {
			return nil
		}
		close(started)
		<-release
		return broken
	})
	t2m := noError(noError(cf.Open(t.Context(), st, "")).Variable("t2m"))
	selectWith := func(ctx context.Context, want error) {
		if _, err := t2m.Select(ctx, cf.Nearest("lat", 0)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	selectWith(cancelled, context.Canceled)
	var callers sync.WaitGroup
	callers.Go(func() { selectWith(t.Context(), broken) })
	<-started
	selectWith(cancelled, context.Canceled) // It must not wait for the read that hangs.
	for range 8 {
		callers.Go(func() { selectWith(t.Context(), nil) })
	}
	close(release)
	callers.Wait()
	if reads.Load() != 2 {
		t.Errorf("%d reads; want one that fails and one more", reads.Load())
	}
}

func TestOpenVariableNeedsNoListing(t *testing.T) {
	st := remoteWeather(t, 3, false).Open(func(op faultstore.Op) error {
		if strings.HasPrefix(op.Key, "land/") {
			t.Errorf("%s %q", op.Kind, op.Key)
		}
		if op.Kind == "list" {
			return gozarr.ErrUnsupported
		}
		return nil
	})
	t2m := noError(cf.OpenVariable(t.Context(), noError(group.Open(t.Context(), st, "")), "t2m"))
	var axes []string
	for _, c := range t2m.Coordinates() {
		axes = append(axes, c.Name()+":"+c.Axis().String())
	}
	bounds := t2m.Coordinates()[0].Bounds()
	got := fmt.Sprint(axes, " ", t2m.GridMapping().Name(), " ", bounds.Kind(), " ", bounds.Units())
	if want := "[time:time lat:latitude lon:longitude height:vertical] crs date days since 2024-01-01"; got != want {
		t.Errorf("got %s", got)
	}
}

// The documents are as netCDF-C's ncgen writes them, less the types of the attributes.
func TestNetCDFScalarsAndCharactersAreCoordinates(t *testing.T) {
	st := memoryStore()
	put := func(key, data string) { noError(0, st.Put(t.Context(), key, []byte(data))) }
	add := func(name, shape, numpyType, fill, dims, attributes, chunk string) {
		put(name+"/.zarray", fmt.Sprintf(`{"zarr_format": 2, "shape": [%s], "dtype": %q, "chunks": [%[1]s], "fill_value": %[3]s, "order": "C", "compressor": null, "filters": null}`, shape, numpyType, fill))
		put(name+"/.zattrs", fmt.Sprintf(`{%s"_nczarr_array": {"dimension_references": [%s], "storage": "chunked"}}`, attributes, dims))
		put(name+"/0"+strings.Repeat(".0", strings.Count(shape, ",")), chunk)
	}
	put(".zgroup", `{"zarr_format": 2}`)
	add("height", "1", "<f4", "9.96921e+36", "", `"_ARRAY_DIMENSIONS": ["_scalar_"], `, "\x00\x00\x00\x40")
	add("name", "2,4", ">S1", `""`, `"/station", "/length"`, "", "OsloRio\x00")
	add("t", "2", "<i2", "-999", `"/station"`, `"scale_factor": 0.5, "coordinates": "name height", `, "\x19\xfc\x03\x00")
	v := noError(noError(cf.Open(t.Context(), st, "")).Variable("t"))
	rio := noError(cf.Read[float64](t.Context(), v, parseSelectors("name=Rio", "height=2")...))
	height := noError(cf.Read[float64](t.Context(), noError(rio.Variable.Coordinate("height"))))
	if got := fmt.Sprint(rio.Block, height.Block, noError(cf.Read[float64](t.Context(), v)).Data); got != "{[1.5] []} {[2] []} [NaN 1.5]" {
		t.Errorf("got %s", got)
	}
}

// The lengths lie around those at which unpacking in place changes its way.
func TestUnpackingInPlaceLosesNothing(t *testing.T) {
	for _, n := range []int{1, 1024, 1025, 4099, 300_001} {
		checkUnpacking[int8](t, n)
		checkUnpacking[uint16](t, n)
		checkUnpacking[int32](t, n)
		checkUnpacking[float64](t, n)
	}
}

func checkUnpacking[S int8 | uint16 | int32 | float64](t *testing.T, n int) {
	stored := make([]S, n)
	for i := range stored {
		stored[i] = S(i % 127)
	}
	g := memoryGroup()
	addArray(g, "v", "i", `"scale_factor": 0.25, "add_offset": -3, "missing_value": 5`, stored)
	v := noError(cf.OpenVariable(t.Context(), g, "v"))
	want := func(i int) float64 {
		if stored[i] == 5 {
			return math.NaN()
		}
		return float64(stored[i])/4 - 3
	}
	if err := errors.Join(checkValues(t, v, want), checkValues(t, v, func(i int) float32 { return float32(want(i)) })); err != nil {
		t.Errorf("%d of %T: %v", n, stored[0], err)
	}
}

func readError[T cf.Value](t *testing.T, ds *cf.Dataset, name string) error {
	_, err := cf.Read[T](t.Context(), noError(ds.Variable(name)))
	return err
}

func TestBadReadsSayWhy(t *testing.T) {
	g := memoryGroup()
	addWeather(g)
	addArray(g, "worded", "i", `"scale_factor": "0.1"`, []int16{1})
	addArray(g, "huge", "i", "", []float64{1e300})
	addArray(g, "name", "i", "", []string{"a"})
	addArray(g, "model", "i", `"units": "days since 2000-01-01", "calendar": "noleap"`, []int32{1})
	addArray(g, "lunar", "i", `"units": "days since 2000-01-01", "calendar": "lunar"`, []int32{1})
	addArray(g, "numbered", "i", `"units": "days since 2000-01-01", "calendar": 360`, []int32{1})
	addArray(g, "far", "i", `"units": "days since 2000-01-01"`, []float64{9.97e36})
	addArray(g, "short", "lat", "", []float32{1, 2})
	noError(g.CreateArray(t.Context(), "vast", array.Spec{Type: dtype.Int8, Shape: []int{1 << 30, 1 << 30}, Chunks: []int{9, 9}}))
	ds := noError(cf.FromGroup(t.Context(), g))
	wantError(t, "scale", readError[float64](t, ds, "worded"), gozarr.ErrCorrupt, `"worded": corrupt: the attribute scale_factor is the text "0.1",`)
	wantError(t, "overflow", readError[float32](t, ds, "huge"), gozarr.ErrType, "float32")
	wantError(t, "text", readError[float64](t, ds, "name"), gozarr.ErrType, "not real numbers")
	wantError(t, "calendar", readError[time.Time](t, ds, "model"), gozarr.ErrType, "noleap")
	wantError(t, "unknown calendar", readError[cf.Date](t, ds, "lunar"), gozarr.ErrUnsupported, "lunar")
	wantError(t, "calendar as a number", readError[cf.Date](t, ds, "numbered"), gozarr.ErrUnsupported, `"360"`)
	wantError(t, "date", readError[cf.Date](t, ds, "far"), gozarr.ErrType, "beyond the range")
	wantError(t, "kelvin as dates", readError[cf.Date](t, ds, "t2m"), gozarr.ErrInvalid, `units "K"`)
	wantError(t, "kelvin as durations", readError[time.Duration](t, ds, "t2m"), gozarr.ErrType, `units "K"`)
	wantError(t, "lengths", readError[float32](t, ds, "short"), gozarr.ErrCorrupt, `length 2 in "short" and 7 in`)
	wantError(t, "size", readError[float32](t, ds, "vast"), gozarr.ErrTooLarge, "stream")
	t2m := noError(ds.Variable("t2m"))
	wantError(t, "slice", cf.ReadInto(t.Context(), t2m, make([]float32, 28), pointQuery...), gozarr.ErrBounds, "selection of 29")
	noError(0, t2m.Array().Resize(t.Context(), []int{3, 7, 12}))
	wantError(t, "shrunk", readError[string](t, ds, "t2m"), gozarr.ErrConflict, "shrunk")
	wantError(t, "buffer", cf.Decode(t.Context(), t2m, make([]float32, 1), dtype.NewBuffer(dtype.Int16, []int{2})), gozarr.ErrBounds, "2 stored")
}

// netCDF's rule, and not xarray's, which would show these as data.
func TestMissingValuesAreTakenInTheStoredType(t *testing.T) {
	g := memoryGroup()
	addArray(g, "rounded", "i", `"missing_value": -999.9`, []float32{-999.9, 1})
	addArray(g, "unsigned", "i", `"missing_value": -1, "_Unsigned": "true"`, []int8{-1, 1})
	for _, v := range noError(cf.FromGroup(t.Context(), g)).Variables() {
		if got := noError(cf.Read[float64](t.Context(), v)).Data; !math.IsNaN(got[0]) || got[1] != 1 {
			t.Errorf("%s is %v", v.Name(), got)
		}
	}
}

func benchmarkVariable(b *testing.B, chunks []int) *cf.Variable {
	g := memoryGroup()
	addArray(g, "time", "time", `"units": "days since 2024-01-01"`, evenly[int32](0, 1, 366))
	addArray(g, "lat", "lat", "", evenly[float32](90, -1, 181))
	addArray(g, "lon", "lon", "", evenly[float32](0, 1, 360))
	spec := array.Spec{Type: dtype.Int16, Shape: []int{366, 181, 360}, Chunks: chunks, DimensionNames: []string{"time", "lat", "lon"}}
	noError(0, spec.Attributes.UnmarshalJSON([]byte(`{"scale_factor": 0.01, "add_offset": 270, "_FillValue": -32768}`)))
	noError(0, array.Write(b.Context(), noError(g.CreateArray(b.Context(), "t2m", spec)), evenly[int16](0, 1, 366*181*360)))
	return noError(cf.OpenVariable(b.Context(), g, "t2m"))
}

func BenchmarkPointSeries(b *testing.B) {
	t2m := benchmarkVariable(b, []int{366, 8, 8})
	for b.Loop() {
		series := noError(cf.Read[float32](b.Context(), t2m, pointQuery...))
		noError(cf.ReadCoordinate[cf.Date](b.Context(), series.Variable, "time"))
	}
}

func BenchmarkWholeVariable(b *testing.B) {
	t2m := benchmarkVariable(b, []int{8, 181, 360})
	b.SetBytes(int64(t2m.Len()) * 8)
	for b.Loop() {
		noError(cf.Read[float64](b.Context(), t2m))
	}
}
