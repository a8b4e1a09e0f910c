package cf_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cf"
)

// oddCoordinates holds coordinates of every kind, each with its own dimension.
func oddCoordinates(t testing.TB) *cf.Dataset {
	g := memoryGroup()
	addWeather(g)
	east := `"units": "degrees_east"`
	addArray(g, "centred", "centred", east, evenly[float64](-180, 60, 6))
	addArray(g, "closed", "closed", east, evenly[float64](0, 90, 5))
	addArray(g, "halo", "halo", east, evenly[float64](-90, 90, 7))
	addArray(g, "padded", "padded", "", []string{"Oslo  ", "Oslo S", "A, B  ", "Rio", "Rio   "})
	addArray(g, "name", "position", `"coordinates": "name"`, []string{"Oslo", "Rio", "Lima"})
	addArray(g, "westward", "westward", east, evenly[float64](270, -90, 4))
	addArray(g, "region", "region", east, []float32{289.9, 290, 290.1, 290.2})
	addArray(g, "region64", "region64", east, []float64{289.8, 289.9, 290, 290.1})
	addArray(g, "cut", "cut", east, []float64{340, 350, 0, 10, 20})
	addArray(g, "ships", "ships", east, []float64{10, 200, 30, 120})
	addArray(g, "decimal", "decimal", "", []float32{51.1, 51.2, 51.3, 51.4})
	addArray(g, "level", "level", "", []int32{1000, 850, 500, 200})
	addArray(g, "shuffled", "shuffled", "", []float64{3, 1, 2, 1})
	addArray(g, "gappy", "gappy", "", []float64{1, math.NaN(), 3})
	addArray(g, "cell", "cell", "", []uint64{1<<63 + 1, 1<<63 + 2, 1<<63 + 3})
	addArray(g, "none", "none", "", []float64{})
	addArray(g, "packed", "packed", `"scale_factor": 0.5, "add_offset": 10`, []int16{0, 1, 2})
	addArray(g, "city", "city", "", []string{"Oslo", "Paris, TX", "Paris", "7"})
	addArray(g, "model", "model", `"units": "days since 2000-02-28", "calendar": "360_day"`, evenly[float64](0.5, 1, 4))
	addArray(g, "reform", "reform", `"units": "days since 1582-10-03"`, evenly[int32](0, 1, 4))
	addArray(g, "months", "months", `"units": "months since 1960-01-01"`, evenly[float64](0.5, 1, 3))
	addArray(g, "nanos", "nanos", `"units": "nanoseconds since 1970-01-01"`, []int64{1700000000e9, 1700000000e9 + 1})
	addArray(g, "hours", "hours", `"units": "hours"`, []int32{0, 6, 36})
	addArray(g, "lead", "lead", "", []time.Duration{0, 90 * time.Minute, 48 * time.Hour})
	addArray(g, "bare", "position", "", []int32{10, 11, 12})
	addArray(g, "wave", "wave", "", []complex64{1})
	return noError(cf.FromGroup(t.Context(), g))
}

// selected spells the labels that a selector picks: in brackets, unless it drops the dimension.
func selected(t *testing.T, ds *cf.Dataset, sel cf.Selector) (string, error) {
	subset, err := ds.Subset(t.Context(), nil, sel)
	if err != nil {
		return "", err
	}
	labels, err := cf.Read[string](t.Context(), noError(subset.Variable(strings.Replace(sel.Name(), "position", "bare", 1))))
	text := strings.NewReplacer("T00:00:00", "", ".0 ", " ").Replace(strings.Join(labels.Data, " ") + " ")
	if text = strings.TrimSpace(text); len(labels.Shape) > 0 {
		text = "[" + text + "]"
	}
	return text, err
}

func TestSelectorsPickTheirLabels(t *testing.T) {
	ds := oddCoordinates(t)
	for text, want := range map[string]string{
		"lat=51.5": "60", "lat=45": "60", "lat=120": "90", "lat=-35..65": "[60 30 0 -30]", "lat=65..-35": "[60 30 0 -30]",
		"lat=..-60": "[-60 -90]", " lat = 60 .. ": "[90 60]", "lat=0,90,0": "[0 90 0]", "lat=30,": "[30]",

		"lon=-70..40": "[300 330 0 30]", "lon=290..40": "[300 330 0 30]", "lon=-1": "0", "lon=350": "0", "lon=-31": "330",
		"lon=-30,360": "[330 0]", "lon=30..30": "[30]", "lon=300..": "[300 330]",
		"centred=100..250": "[120 -180 -120]", "centred=100..-110": "[120 -180 -120]", "centred=179": "-180",
		"centred=0..360": "[0 60 120 -180 -120 -60]", "centred=-180..180": "[-180 -120 -60 0 60 120]",
		"closed=0..360": "[0 90 180 270 360]", "closed=-100..100": "[270 360 0 90]", "closed=360": "360",
		"closed=0..100": "[0 90]", "closed=200..360": "[270 360]", "halo=0..90": "[0 90]", "lat=\u221235..0": "[0 -30]",
		"westward=-100..100": "[90 0 270]", "region=-70.1..-69.9": "[289.9 290 290.1]", "region=-69.75": "290.2",
		"region64=-70.2..-70.1": "[289.8 289.9]", "region64=-70.1,": "[289.9]",
		"cut=-10..10": "[350 0 10]", "cut=357": "0", "cut=29": "20", "cut=-29": "340", "ships=-170": "200",

		"decimal=51.1..51.3": "[51.1 51.2 51.3]", "decimal=51.4,51.2": "[51.4 51.2]", "decimal=51.5": "51.4",
		"level=500,850": "[500 850]", "level=499.5..850": "[850 500]", "level=1e3": "1000", "packed=10.5..": "[10.5 11]",
		"shuffled=2.2": "2", "shuffled=1.1": "[1 1]", "shuffled=3,2": "[3 2]", "gappy=2.5": "3", "height=2": "2",
		"cell=9223372036854775810": "9223372036854775810", "cell=..9223372036854775809": "[9223372036854775809]",

		"city=Oslo": "Oslo", "city=Paris, TX": "Paris, TX", "city=Paris, Oslo": "[Paris Oslo]", "city=7": "7",
		`city=Oslo, "Paris, TX"`: "[Oslo Paris, TX]", cf.In("city", "Paris, TX", "7").String(): "[Paris, TX 7]",
		"padded=Oslo": "Oslo", "padded=A, B": "A, B", "padded=Oslo,Rio": "[Oslo   Rio]",

		"time=2024-02-29": "2024-02-29", "time=2024-02-28..2024-03": "[2024-02-28 2024-02-29]", "time=2024-01-02T13:00": "2024-01-03",
		"time=2024-01-03..2024-01-02": "[2024-01-02 2024-01-03]", "time=2024-01-05,2024-01-01": "[2024-01-05 2024-01-01]",
		"time=2024-01-02T01:00+01:00": "2024-01-02", "model=2000-02-30": "[2000-02-30T12:00:00]", "model=2000-03": "[2000-03-01T12:00:00]",
		"reform=1582-10-04..": "[1582-10-04 1582-10-15 1582-10-16]", "months=1..2": "[1.5]",
		"nanos=2023-11-14T22:13:20.000000001": "2023-11-14T22:13:20.000000001",

		"hours=1d12h": "36", "hours=5": "6", "lead=1.5 hours": "1h30m0s", "lead=1h..2d": "[1h30m0s 48h0m0s]", "lead=0": "0s",
		"position=1": "11", "position=1..9": "[11 12]", "position=..1": "[10 11]", "position=2,0": "[12 10]",
	} {
		if got, err := selected(t, ds, noError(cf.ParseSelector(text))); got != want || err != nil {
			t.Errorf("%s picks %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestSelectorsTakeGoValues(t *testing.T) {
	ds := oddCoordinates(t)
	day := time.Date(2024, 1, 2, 1, 0, 0, 0, time.FixedZone("", 3600))
	for _, c := range []struct {
		sel  cf.Selector
		want string
	}{
		{cf.Nearest("time", day), "2024-01-02"},
		{cf.Between("time", day, day.AddDate(0, 0, 1)), "[2024-01-02 2024-01-03]"},
		{cf.AtLeast("model", time.Date(2000, 3, 1, 0, 0, 0, 0, time.UTC)), "[2000-03-01T12:00:00]"},
		{cf.Nearest("model", noError(cf.Day360.Date(2000, 2, 30, 3, 0, 0, 0))), "2000-02-30T12:00:00"},
		{cf.AtMost("lead", 2*time.Hour), "[0s 1h30m0s]"},
		{cf.In("level", 200, 1000), "[200 1000]"},
		{cf.In("region64", float32(289.9)), "[289.9]"},
		{cf.In("city", "Paris, TX"), "[Paris, TX]"},
		{cf.Index("lat", array.At(-1)), "-90"},
		{cf.Index("lon", array.All().Step(-6)), "[330 150]"},
	} {
		if got, err := selected(t, ds, c.sel); got != c.want || err != nil {
			t.Errorf("%s picks %s, %v; want %s", c.sel, got, err, c.want)
		}
	}
}

func wantError(t *testing.T, what string, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("%s: got %v; want %v with %q", what, err, kind, words)
	}
}

func TestBadSelectionsSayWhy(t *testing.T) {
	ds := oddCoordinates(t)
	for _, c := range []struct {
		text  string
		kind  error
		words string
	}{
		{"position=Oslo", gozarr.ErrInvalid, `a coordinate along it: there are "name"`},
		{"lat=30:60", gozarr.ErrInvalid, "FROM..TO"},
		{"padded=Osl", gozarr.ErrBounds, "no value"},
		{"latitude=1", gozarr.ErrNotFound, `"lat", "lead", "level", "lon"`},
		{"t2m=1", gozarr.ErrNotFound, "no dimension or coordinate"},
		{"time=2023-02-29", gozarr.ErrInvalid, "standard calendar has no day 2023-02-29"},
		{"model=2000-01-31..", gozarr.ErrInvalid, "360_day calendar has no day"},
		{"reform=1582-10-10", gozarr.ErrInvalid, "has no day"},
		{"time=soon", gozarr.ErrInvalid, "not a date"},
		{"time=2024-03", gozarr.ErrBounds, "empty"},
		{"time=2024-03-01", gozarr.ErrBounds, "nearest value is 2024-02-29"},
		{"time=2024-03-01T00:01", gozarr.ErrBounds, "more than a step outside"},
		{"months=1960-02", gozarr.ErrUnsupported, "months since"},
		{"lat=121", gozarr.ErrBounds, "more than a step outside the grid: the coordinate runs from 90"},
		{"lat=1..2", gozarr.ErrBounds, "empty"},
		{"lat=nan", gozarr.ErrInvalid, "finite number"},
		{"lat=1..2..3", gozarr.ErrInvalid, "finite number"},
		{"lat=0,,30", gozarr.ErrInvalid, "finite number"},
		{"lon=5000", gozarr.ErrBounds, "outside"},
		{"lon=1..2", gozarr.ErrBounds, "empty"},
		{"region=0", gozarr.ErrBounds, "outside"},
		{"region=-69.6", gozarr.ErrBounds, "outside"},
		{"cut=31", gozarr.ErrBounds, "runs from 340"},
		{"height=10", gozarr.ErrBounds, "one value is 2"},
		{"none=1", gozarr.ErrBounds, "no values"},
		{"level=500,700", gozarr.ErrBounds, "nearest value is 850"},
		{"shuffled=1..2", gozarr.ErrInvalid, "monotonic"},
		{"ships=0..100", gozarr.ErrInvalid, "monotonic"},
		{"gappy=1..", gozarr.ErrInvalid, "missing value (NaN, or its fill value) at index 1"},
		{"area=3", gozarr.ErrUnsupported, `2 dimensions ["lat" "lon"]`},
		{"city=Rome", gozarr.ErrBounds, `"Oslo", "Paris"`},
		{"lead=6", gozarr.ErrInvalid, "duration"},
		{"position=3", gozarr.ErrBounds, "below 3"},
		{"position=0.5", gozarr.ErrInvalid, "no coordinate"},
		{"wave=1", gozarr.ErrUnsupported, "complex64"},
	} {
		_, err := selected(t, ds, noError(cf.ParseSelector(c.text)))
		wantError(t, c.text, err, c.kind, c.words)
	}
	for _, text := range []string{"", "lat", "=1", "lat=", "lat=..", "lat=1...5"} {
		_, err := cf.ParseSelector(text)
		wantError(t, text, err, gozarr.ErrInvalid, "NAME=FROM..TO")
	}
	t2m := noError(ds.Variable("t2m"))
	_, err := t2m.Select(t.Context(), cf.Nearest("level", 500))
	wantError(t, "another variable's dimension", err, gozarr.ErrNotFound, `there are "area", "height", "lat", "lon", "time"`)
	_, err = t2m.Select(t.Context(), cf.AtLeast("lat", 0), cf.AtMost("lat", 30))
	wantError(t, "two selectors", err, gozarr.ErrInvalid, "twice")
	_, err = t2m.Select(t.Context(), cf.Selector{})
	wantError(t, "the zero selector", err, gozarr.ErrInvalid, "no name")
	_, err = t2m.Select(t.Context(), cf.In[int]("lat"))
	wantError(t, "an empty list", err, gozarr.ErrBounds, "empty")
	_, err = t2m.Select(t.Context(), cf.Nearest("time", 3))
	wantError(t, "a number for a date", err, gozarr.ErrInvalid, "not a date")
	_, err = ds.Subset(t.Context(), []string{"t2m", "sst"})
	wantError(t, "an unknown variable", err, gozarr.ErrNotFound, `"t2m", "time"`)
}

func TestSliceCombinesWithLabels(t *testing.T) {
	t2m := noError(weatherDataset().Variable("t2m"))
	north := noError(t2m.Select(t.Context(), cf.Nearest("lat", 60)))
	part := noError(cf.Read[float64](t.Context(), noError(north.Slice(array.At(1))), cf.In("lon", 30)))
	if want := 250 + 0.01*(84+12+1); len(part.Data) != 1 || math.Abs(part.Data[0]-want) > 1e-9 {
		t.Errorf("got %v, want %v", part.Data, want)
	}
	bounds := noError(cf.Read[string](t.Context(), noError(part.Variable.Coordinate("time")).Bounds()))
	if want := []string{"2024-01-02T00:00:00", "2024-01-02T12:00:00"}; !slices.Equal(bounds.Data, want) {
		t.Errorf("the bounds are %v", bounds.Data)
	}
	_, err := north.Slice(array.All(), array.At(0))
	wantError(t, "a dimension that is gone", err, gozarr.ErrInvalid, "twice")
}

func TestAxesThatShareANameOrHaveNone(t *testing.T) {
	g := memoryGroup()
	addArray(g, "x", "x", "", []int32{10, 20, 30})
	addArray(g, "covariance", "x x", "", evenly[int32](0, 1, 9), 3, 3)
	addArray(g, "unnamed", "", "", evenly[int32](0, 1, 9), 3, 3)
	ds := noError(cf.FromGroup(t.Context(), g))
	covariance := noError(ds.Variable("covariance"))
	if got := noError(cf.Read[string](t.Context(), covariance, cf.In("x", 30, 10))).Data; strings.Join(got, "") != "8620" {
		t.Errorf("a label picks %v along both axes", got)
	}
	for _, v := range ds.DataVariables() {
		column := noError(noError(v.Slice(array.From(1))).Slice(array.All(), array.At(2)))
		if got := noError(cf.Read[string](t.Context(), column)).Data; strings.Join(got, "") != "58" || len(column.Coordinates()) > 0 {
			t.Errorf("a column of %s is %v, with the coordinates %q", v.Name(), got, variableNames(column.Coordinates()))
		}
	}
	_, err := noError(covariance.Slice(array.At(0))).Select(t.Context(), cf.Nearest("x", 10))
	wantError(t, "a label after a slice", err, gozarr.ErrInvalid, "twice")
}

func TestSubsetKeepsWhatItsVariablesNeed(t *testing.T) {
	ds := oddCoordinates(t)
	subset := noError(ds.Subset(t.Context(), []string{"t2m"}, parseSelectors("time=2024-01-03", "lon=-70..40")...))
	var got []string
	for _, v := range subset.Variables() {
		coordinates, _ := v.Attributes().Raw("coordinates")
		got = append(got, fmt.Sprint(v.Name(), v.Dimensions(), noError(v.Array().SelectionShape(v.Indices()...)), string(coordinates)))
	}
	want := []string{"area[lat lon] [7 4]", "crs[] []", "height[] []", "lat[lat] [7]", "lon[lon] [4]",
		`t2m[lat lon] [7 4]"height time"`, "time[] []", "time_bnds[nv] [2]"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	// Only a variable that was left out said that area is a coordinate.
	if coordinates, _ := subset.Attributes().Raw("coordinates"); string(coordinates) != `"area"` {
		t.Errorf("the group's coordinates are %s", coordinates)
	}
	if got := fmt.Sprint(subset.Dimensions()); got != "[{lat 7} {lon 4} {nv 2}]" {
		t.Errorf("the dimensions are %s", got)
	}
}

func FuzzParseSelector(f *testing.F) {
	for _, text := range []string{"lat=51.5", "lon=-70..40", "cut=1e308..-1e308", "time=2024-02..", "level=500,850", "city=a..b", "lead=1d12h", "position=..1e30"} {
		f.Add(text)
	}
	ds := oddCoordinates(f)
	f.Fuzz(func(t *testing.T, text string) {
		sel, err := cf.ParseSelector(text)
		if err != nil {
			wantError(t, text, err, gozarr.ErrInvalid, "")
			return
		}
		if again, err := cf.ParseSelector(sel.String()); err != nil || again.String() != sel.String() {
			t.Errorf("%q is spelled %q, which gives %q, %v", text, sel, again, err)
		}
		subset, err := ds.Subset(t.Context(), nil, sel)
		if err != nil {
			return
		}
		for _, v := range subset.Variables() {
			shape, err := v.Array().SelectionShape(v.Indices()...)
			if err != nil || !slices.Equal(shape, v.Shape()) || v.Len() == 0 && v.Name() != "none" {
				t.Errorf("%q gives %s the shape %v; its indices give %v, %v", text, v.Name(), v.Shape(), shape, err)
			}
		}
	})
}
