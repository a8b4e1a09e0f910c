package cf_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/metadata"
)

func dayNumbered(n int) time.Time { return time.Date(2024, 1, 1+n, 0, 0, 0, 0, time.UTC) }

// days describes a dataset with some days of 2024, whose temperatures tell their day, their place and a version.
func days(version int, numbers ...int) cf.Spec {
	var times []time.Time
	var kelvin []float64
	for _, n := range numbers {
		times, kelvin = append(times, dayNumbered(n)), append(kelvin, float64(200+n+1000*version), float64(200+n+1000*version)+0.5)
	}
	return cf.Spec{Variables: []cf.VariableSpec{
		{Name: "time", Dimensions: []string{"time"}, Data: cf.DataOf(times), Units: "days since 2024-01-01", Chunks: []int{100}},
		{Name: "lat", Dimensions: []string{"lat"}, Data: cf.DataOf([]float64{50, 51})},
		{Name: "t2m", Dimensions: []string{"time", "lat"}, Data: cf.DataOf(kelvin), Units: "K", Chunks: []int{2, 2},
			Encoding: cf.Encoding{Type: dtype.Int16, ScaleFactor: 0.5, AddOffset: 270}},
	}}
}

func inMemory(spec cf.Spec) *cf.Dataset {
	return noError(cf.Create(context.Background(), blobstore.NewMemory(), "", spec))
}

// contentOf spells every value of a dataset, and the shapes.
func contentOf(ds *cf.Dataset) string {
	var text strings.Builder
	for _, v := range ds.Variables() {
		fmt.Fprintln(&text, v.Name(), v.Shape(), noError(cf.Read[string](context.Background(), v)).Data)
	}
	return text.String()
}

func wantContent(t *testing.T, st *blobstore.Store, path string, want cf.Spec) {
	t.Helper()
	if got, want := contentOf(noError(cf.Open(t.Context(), st, path))), contentOf(inMemory(want)); got != want {
		t.Fatalf("the dataset is\n%swant\n%s", got, want)
	}
}

func TestBadAppendsChangeNothing(t *testing.T) {
	const timeVar, latVar, t2mVar = 0, 1, 2
	changed := func(i int, change func(*cf.VariableSpec)) cf.Spec {
		spec := days(0, 3)
		spec.Variables[t2mVar].Encoding = cf.Encoding{}
		change(&spec.Variables[i])
		return spec
	}
	withData := func(i int, data cf.Data) cf.Spec { return changed(i, func(v *cf.VariableSpec) { v.Data = data }) }
	narrow := withData(latVar, cf.DataOf([]float64{50}))
	narrow.Variables[t2mVar].Data = cf.DataOf([]float64{1})
	st := blobstore.NewMemory()
	noError(cf.Create(t.Context(), st, "", days(0, 0, 1, 2)))
	before := objectsIn(t, st)
	for _, c := range []struct {
		src   cf.Spec
		kind  error
		words string
	}{
		{days(1, 2, 3), gozarr.ErrInvalid, `from 2024-01-03T00:00:00 on, with other values: in "t2m", the source has 1202.0 where the destination has 202.0, at index [2 0]`},
		{days(0, 0, 2, 3), gozarr.ErrInvalid, "overlaps the destination at 2024-01-03"},
		{days(0, -1, 0), gozarr.ErrInvalid, "overlaps the destination at 2024-01-01"},
		{days(0, -1), gozarr.ErrInvalid, "out of order"},
		{days(0, 4, 3), gozarr.ErrInvalid, "out of order"},
		{days(0, 3, 3), gozarr.ErrInvalid, "twice"},
		{withData(latVar, cf.DataOf([]float64{51, 50})), gozarr.ErrInvalid, `"lat" does not have the dimension "time"`},
		{narrow, gozarr.ErrInvalid, "its length is 1 in the source and 2"},
		{withData(t2mVar, cf.DataOf([]float64{0, 1e6})), gozarr.ErrType, "does not fit its packing as int16, which spans -16114 to 16653.5"},
		{withData(t2mVar, cf.DataOf([]float64{0, math.Inf(1)})), gozarr.ErrType, "does not fit"},
		{withData(t2mVar, cf.DataOf([]float64{0, -16114})), gozarr.ErrType, "stands for a missing value"},
		{withData(t2mVar, cf.DataOf([]string{"a", "b"})), gozarr.ErrType, "kind text"},
		{withData(timeVar, cf.DataOf([]time.Time{dayNumbered(3).Add(time.Hour)})), gozarr.ErrType, "not a whole number of days"},
		{withData(timeVar, cf.DataOf([]cf.Date{{}})), gozarr.ErrInvalid, "missing time"},
		{changed(timeVar, func(v *cf.VariableSpec) { v.Calendar = cf.NoLeap }), gozarr.ErrInvalid, "noleap in the source and standard"},
		{changed(t2mVar, func(v *cf.VariableSpec) { v.Units = "degC" }), gozarr.ErrInvalid, `"degC" in the source and "K"`},
		{changed(t2mVar, func(v *cf.VariableSpec) { v.Dimensions, v.Chunks = []string{"lat"}, nil }), gozarr.ErrInvalid, "its dimensions are"},
		{changed(t2mVar, func(v *cf.VariableSpec) { v.Name = "sst" }), gozarr.ErrInvalid, `the source lacks "t2m"`},
		{changed(latVar, func(v *cf.VariableSpec) { v.Name = "y" }), gozarr.ErrInvalid, `"y", which the destination lacks`},
	} {
		_, err := cf.Append(t.Context(), st, "", "time", inMemory(c.src))
		wantError(t, "append", err, c.kind, c.words)
	}
	_, err := cf.Append(t.Context(), st, "", "day", inMemory(days(0, 3)))
	wantError(t, "an unknown dimension", err, gozarr.ErrNotFound, `"time", "lat"`)
	wantError(t, "the store's name", err, gozarr.ErrNotFound, "append to dataset "+st.URL()+": ")
	for words, data := range map[string]map[string]cf.Data{
		"do not make whole steps":   {"time": cf.DataOf([]int{3}), "t2m": cf.DataOf([]float32{1, 2, 3})},
		`"t2m" has 2 steps and "ti`: {"time": cf.DataOf([]int{3}), "t2m": cf.DataOf([]float32{1, 2, 3, 4})},
		`no variable is named "x"`:  {"x": cf.DataOf([]int{3})},
	} {
		if _, err := cf.AppendData(t.Context(), st, "", "time", data); !strings.Contains(fmt.Sprint(err), words) {
			t.Errorf("got %v; want %q", err, words)
		}
	}
	if !maps.Equal(before, objectsIn(t, st)) {
		t.Error("the destination changed")
	}
}

func TestAppendRefusesDocumentsThatDisagree(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	ds := noError(cf.Create(ctx, st, "", days(0, 0)))
	noError(0, noError(ds.Variable("time")).Array().Resize(ctx, []int{2}))
	_, err := cf.Append(ctx, st, "", "time", inMemory(days(0, 5)))
	wantError(t, "a stale copy", err, gozarr.ErrConflict, `does not match the array "time"`)
	noError(0, ds.Group().Consolidate(ctx))
	_, err = cf.Append(ctx, st, "", "time", inMemory(days(0, 5)))
	wantError(t, "two lengths", err, gozarr.ErrCorrupt, `"t2m" has the length 1 and "time" has 2`)
	for _, record := range []string{"", "{}", `{"id":"A","state":"committed"}`, `{"id":"A","state":"committed","to":3,"axes":{"../x":0}}`} {
		noError(0, st.Put(ctx, "__gozarr_append", []byte(record)))
		_, err = cf.Append(ctx, st, "", "time", inMemory(days(0, 5)))
		wantError(t, record, err, gozarr.ErrCorrupt, "not the record of an append")
	}
}

func TestAppendTakesSubsetsAndValues(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	noError(cf.Create(ctx, st, "", days(0)))
	all := inMemory(days(0, 0, 1, 2, 3, 4, 5))
	for _, c := range []struct {
		sel  cf.Selector
		want cf.Appended
	}{
		{cf.Nearest("time", dayNumbered(0)), cf.Appended{Added: 1, Len: 1}},
		{cf.Index("time", array.Indices(0, 2, 3)), cf.Appended{Added: 2, Present: 1, Len: 3}},
		{cf.Nearest("time", dayNumbered(2)), cf.Appended{Present: 1, Len: 3}},
	} {
		if got, err := cf.Append(ctx, st, "", "time", noError(all.Subset(ctx, nil, c.sel))); got != c.want || err != nil {
			t.Errorf("%v: %+v, %v", c.sel, got, err)
		}
	}
	data := map[string]cf.Data{"time": cf.DataOf([]time.Time{dayNumbered(7)}), "t2m": cf.DataOf([]float32{207.1, 207.4})}
	for _, added := range []int{1, 0} {
		if got, err := cf.AppendData(ctx, st, "", "time", data); got.Added != added || err != nil {
			t.Errorf("%+v, %v", got, err)
		}
	}
	wantContent(t, st, "", days(0, 0, 2, 3, 7))
}

func TestAppendTakesFractionsOfDaysForWholeHours(t *testing.T) {
	hourly := func(units string, from, to int) cf.Spec {
		var times []time.Time
		for hour := from; hour < to; hour++ {
			times = append(times, dayNumbered(0).Add(time.Duration(hour)*time.Hour))
		}
		return cf.Spec{Variables: []cf.VariableSpec{{Name: "time", Dimensions: []string{"time"}, Data: cf.DataOf(times), Units: units}}}
	}
	for _, units := range []string{"days since 1850-01-01", "days since 1-1-1"} {
		st := blobstore.NewMemory()
		noError(cf.Create(t.Context(), st, "", hourly("hours since 2024-01-01", 0, 1)))
		noError(cf.Append(t.Context(), st, "", "time", inMemory(hourly(units, 1, 48))))
		wantContent(t, st, "", hourly("hours since 2024-01-01", 0, 48))
	}
}

func TestAppendWithoutACoordinateKnowsARepeatByItsValues(t *testing.T) {
	rows := func(values ...int64) cf.Spec {
		return cf.Spec{Variables: []cf.VariableSpec{{Name: "id", Dimensions: []string{"obs"}, Data: cf.DataOf(values)}}}
	}
	st := blobstore.NewMemory()
	noError(cf.Create(t.Context(), st, "", rows(1<<62)))
	for i, value := range []int64{1<<62 + 1, 1<<62 + 1, 1 << 62} {
		var warnings []gozarr.Warning
		got := noError(cf.Append(t.Context(), st, "", "obs", inMemory(rows(value)), cf.WithWarnings(func(w gozarr.Warning) { warnings = append(warnings, w) })))
		if repeats := i % 2; got.Present != repeats || len(warnings) != repeats {
			t.Errorf("append %d: %+v, %v", i, got, warnings)
		}
	}
	wantContent(t, st, "", rows(1<<62, 1<<62+1, 1<<62))
}

func TestAppendChecksNumbersOfTimeAndWarnsOfAnotherProjection(t *testing.T) {
	spec := func(radius any, times ...float64) cf.Spec {
		return cf.Spec{Variables: []cf.VariableSpec{
			{Name: "time", Dimensions: []string{"time"}, Data: cf.DataOf(times), GridMapping: "crs"},
			{Name: "crs", Data: cf.DataOf(times[:1]), Attributes: noError(metadata.NewAttributes(map[string]any{"earth_radius": radius}))},
		}}
	}
	st, warnings := blobstore.NewMemory(), ""
	warn := cf.WithWarnings(func(w gozarr.Warning) { warnings += w.String() })
	noError(cf.Create(t.Context(), st, "", spec(6371, 3, 2)))
	_, err := cf.Append(t.Context(), st, "", "time", inMemory(spec(6371, 2.5)))
	wantError(t, "a time between others", err, gozarr.ErrInvalid, "2.5 after 2.0")
	if noError(cf.Append(t.Context(), st, "", "time", inMemory(spec(6371.0, 1)), warn)); warnings != "" {
		t.Error(warnings)
	}
	if noError(cf.Append(t.Context(), st, "", "time", inMemory(spec(6378, 0)), warn)); !strings.Contains(warnings, `crs: the grid mapping's "earth_radius"`) {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestAppendKnowsARepeatUnderALossyCodec(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	g := noError(group.Create(ctx, st, "", group.Spec{}))
	noError(g.CreateArray(ctx, "x", array.Spec{Shape: []int{0}, Type: dtype.Int64, DimensionNames: []string{"x"}}))
	codecs := noError(metadata.ParseCodecs([]byte(`[{"name":"numcodecs.bitround","configuration":{"keepbits":2}},{"name":"bytes","configuration":{"endian":"little"}}]`)))
	noError(g.CreateArray(ctx, "y", array.Spec{Shape: []int{0}, Type: dtype.Float32, Codecs: codecs, DimensionNames: []string{"x"}}))
	for _, added := range []int{1, 0} {
		if got, err := cf.AppendData(ctx, st, "", "x", map[string]cf.Data{"x": cf.DataOf([]int{1}), "y": cf.DataOf([]float32{1.1})}); got.Added != added || err != nil {
			t.Errorf("%+v, %v", got, err)
		}
	}
	if got := noError(array.Read[float32](ctx, noError(array.Open(ctx, st, "y")))).Data; !slices.Equal(got, []float32{1}) {
		t.Errorf("y is %v", got)
	}
}

// A DataTree stores a coordinate that groups share only in the group above them, and xarray refuses
// one whose lengths differ.
func TestAppendWarnsOfAnInheritedCoordinate(t *testing.T) {
	ctx := t.Context()
	series := func(values ...float64) cf.Spec {
		return cf.Spec{Variables: []cf.VariableSpec{{Name: "sst", Dimensions: []string{"time"}, Data: cf.DataOf(values)}}}
	}
	for want, root := range []cf.Spec{days(0, 0, 1, 2), days(0, 0, 1)} { // The first has grown already.
		st := blobstore.NewMemory()
		noError(cf.Create(ctx, st, "", root))
		noError(cf.Create(ctx, st, "sea", series(1, 2)))
		var said []gozarr.Warning
		noError(cf.Append(ctx, st.Sub("sea"), "", "time", inMemory(series(3)), cf.WithWarnings(func(w gozarr.Warning) { said = append(said, w) })))
		if len(said) != want || want > 0 && !strings.Contains(said[0].Message, `"time" lies in a group above`) {
			t.Errorf("got %v, want %d warnings", said, want)
		}
	}
}
