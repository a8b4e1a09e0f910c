package plot

import (
	"bytes"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	north = `"units": "degrees_north"`
	east  = `"units": "degrees_east"`
)

func wantBox(t *testing.T, what string, got, want image.Rectangle) {
	t.Helper()
	if d := got.Min.Sub(want.Min); !d.In(image.Rect(-1, -1, 2, 2)) || !got.Max.Sub(want.Max).In(image.Rect(-1, -1, 2, 2)) {
		t.Errorf("%s covers %v, want %v", what, got, want)
	}
}

// One field gives one picture, however it is stored: its north-east corner is the highest.
func TestMapsHaveNorthUpAndEastRight(t *testing.T) {
	var first []byte
	for _, lons := range [][]float64{
		{-20, -10, 0, 10}, {10, 0, -10, -20}, {340, 350, 0, 10}, {10, 0, 350, 340}, {0, 10, 340, 350}, {340, 350, 360, 370}, {350, 10, 340, 0},
	} {
		for _, lats := range [][]float64{{-10, 0, 10}, {10, 0, -10}, {0, 10, -10}} {
			for _, dims := range []string{"lat lon", "lon lat"} {
				values, shape := make([]float64, 12), []int{3, 4}
				for i, lat := range lats {
					for j, lon := range lons {
						at := i*4 + j
						if dims == "lon lat" {
							at, shape = j*3+i, []int{4, 3}
						}
						values[at] = 10*lat + math.Remainder(lon, 360)
					}
				}
				f := newFixture(t)
				put(f, "lat", "lat", north, lats)
				put(f, "lon", "lon", east, lons)
				put(f, "v", dims, "", values, shape...)
				figure, style := f.read(false)
				if first != nil {
					if !bytes.Equal(mustDraw(t, figure, style).Pix, first) {
						t.Errorf("(%s) at %v and %v gives another picture", dims, lats, lons)
					}
					continue
				}
				first = mustDraw(t, figure, style).Pix
				data := area(t, figure, style)
				wantBox(t, "the north-east", extent(data, yellow, math.MaxInt), image.Rect(640, 0, 853, 213))
				wantBox(t, "the south-west", extent(data, purple, math.MaxInt), image.Rect(0, 427, 213, 640))
				ticks := figure.(*heatMap).x.ticks(4)
				if got := labelsOf(ticks); got != "20°W, 10°W, 0°, 10°E" || ticks[0].at != 0.125 {
					t.Errorf("the ticks are %s, from %v", got, ticks[0].at)
				}
			}
		}
	}
}

func TestABoxAcrossTheSeamIsInOnePiece(t *testing.T) {
	f := newFixture(t)
	put(f, "lon", "lon", east, evenly(0, 10, 36))
	put(f, "v", "lon", "", evenly(0, 10, 36))
	for label, want := range map[string]string{"lon=-70..40": "60°W, 30°W, 0°, 30°E", "lon=-180..180": "180°, 90°W, 0°, 90°E", "lon=0..360": "0°, 90°E, 180°, 90°W"} {
		figure, _ := f.read(false, label)
		if got := labelsOf(figure.(*line).x.ticks(4)); got != want {
			t.Errorf("%s has the ticks %s, want %s", label, got, want)
		}
	}
}

func TestUnevenLevelsLieWhereTheyBelong(t *testing.T) {
	// The cells' edges are at 50, 150, 450 and 950, so the last level has five ninths of the height.
	for attributes, want := range map[string]image.Rectangle{
		`"units": "hPa"`:                   image.Rect(0, 231, 900, 520),
		`"units": "m", "positive": "down"`: image.Rect(0, 231, 900, 520),
		`"standard_name": "depth"`:         image.Rect(0, 231, 900, 520),
		`"units": "m", "positive": "up"`:   image.Rect(0, 0, 900, 289),
	} {
		f := newFixture(t)
		put(f, "z", "z", attributes, []float64{100, 200, 700})
		put(f, "lat", "lat", north, []float64{0, 1})
		put(f, "v", "lat z", "", []float64{1, 2, 3, 1, 2, 3}, 2, 3)
		figure, style := f.read(false)
		wantBox(t, attributes, extent(area(t, figure, style), yellow, math.MaxInt), want)

		// A profile's least value is on the left, at the first level.
		figure, style = f.read(false, "lat=0")
		y := 640 * 50 / 900
		if want.Min.Y == 0 {
			y = 640 - y
		}
		if !image.Pt(18, y).In(extent(area(t, figure, style), lineColour, 22)) {
			t.Errorf("%s: the profile does not start at height %d", attributes, y)
		}
	}
}

func TestNothingIsDrawnAcrossAHole(t *testing.T) {
	f := newFixture(t)
	put(f, "time", "time", `"units": "days since 2000-01-01"`, []float64{0, 1, 2, 7, 8})
	put(f, "v", "time member", "", evenly(0, 1, 10), 5, 2)
	figure, style := f.read(false)
	wantBox(t, "the hole", extent(area(t, figure, style), noValue, math.MaxInt), image.Rect(300, 0, 700, 520))
	figure, style = f.read(false, "member=0")
	if box := extent(area(t, figure, style), lineColour, 740); box.Max.X < 250 || box.Max.X > 255 {
		t.Errorf("the line before the hole covers %v", box)
	}
}

// The naive model: a pixel that holds no centre shows the nearest one.
func TestGridsAgreeWithTheNearestCentre(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		centres, pixels := make([]float64, 2+random.IntN(300)), 50+random.IntN(200)
		for i := range centres {
			centres[i] = math.Pow(random.Float64(), 3)
		}
		g := newGrid(centres, 1, span{0, 1}, valueTicks)
		if slices.Contains(holesIn(differences(g.sorted)), true) {
			continue
		}
		b := g.bins(len(centres), pixels)
		for pixel, bin := range b.under {
			nearest, distance := 0, math.Inf(1)
			for i, centre := range centres {
				if d := math.Abs(g.extent.fraction(centre)*float64(pixels) - float64(pixel) - 0.5); d < distance {
					nearest, distance = i, d
				}
			}
			if want := b.at(nearest); bin != want {
				t.Fatalf("pixel %d of %d shows bin %d, want %d, for %v", pixel, pixels, bin, want, centres)
			}
		}
	}
}

func TestALongCoordinateIsSampled(t *testing.T) {
	const n = 2*maxCentres + 5
	f, times, values := newFixture(t), evenly(0, 1, n), make([]float32, n)
	for i := range times {
		times[i] *= times[i]
	}
	values[n/2] = 1
	put(f, "t", "t", "", times)
	put(f, "v", "t", "", values)
	figure, style := f.read(false)
	if kept := len(figure.(*line).x.grid.centres); kept > maxCentres {
		t.Errorf("%d values of the coordinate are kept", kept)
	}
	top := area(t, figure, style).SubImage(image.Rect(0, 0, 900, 200)).(*image.RGBA)
	if spike := extent(top, lineColour, math.MaxInt); spike.Min.X < 223 || spike.Max.X > 227 {
		t.Errorf("the spike covers %v, and belongs a quarter of the way along", spike)
	}
}

func TestCurvilinearMapsAreNeitherUpsideDownNorMirrored(t *testing.T) {
	// A polar grid, seen from above, has the longitudes rising anticlockwise.
	polar := func(x, y float64) (lat, lon float64) {
		return 90 - math.Hypot(x, y), math.Atan2(y, x) * 180 / math.Pi
	}
	sheared := func(x, y float64) (lat, lon float64) { return 40 + y + x/5, math.Mod(360+x-y/5, 360) }
	for layout := range 16 {
		var lats, lons, values []float64
		for i := range 64 {
			x, y := float64(i%8)-3.5, float64(i/8)-3.5
			if layout&1 > 0 {
				x = -x
			}
			if layout&2 > 0 {
				y = -y
			}
			if layout&4 > 0 {
				x, y = y, x
			}
			lat, lon := sheared(x, y)
			if layout&8 > 0 {
				lat, lon = polar(x, y)
			}
			lats, lons, values = append(lats, lat), append(lons, lon), append(values, 0)
			// Three corners, anticlockwise from the top right.
			values[i] = map[[2]float64]float64{{3.5, 3.5}: 1, {-3.5, 3.5}: math.NaN(), {-3.5, -3.5}: -1}[[2]float64{x, y}]
		}
		f := newFixture(t)
		put(f, "lat", "j i", north, lats, 8, 8)
		put(f, "lon", "j i", east, lons, 8, 8)
		put(f, "v", "j i", `"coordinates": "lat lon"`, values, 8, 8)
		figure, style := f.read(false)
		data := area(t, figure, style)
		a, b, c := extent(data, yellow, 999).Min, extent(data, noValue, 999).Min, extent(data, purple, 999).Min
		if u, v := b.Sub(a), c.Sub(b); u.X*v.Y-u.Y*v.X >= 0 || layout < 8 && a != image.Pt(560, 0) {
			t.Errorf("layout %d has the corners at %v, %v and %v", layout, a, b, c)
		}
	}
}

func TestAxesOfOtherCoordinates(t *testing.T) {
	noon := time.Date(2024, 2, 28, 12, 0, 0, 0, time.UTC)
	for want, store := range map[string]func(fixture){
		"n: Oslo, Tromsø, Bergen": func(f fixture) { put(f, "n", "n", "", []string{"Oslo", "Tromsø", "Bergen"}) },
		"other: a, b, c":          func(f fixture) { put(f, "other", "n", "", []string{"a", "b", "c"}) },
		"n: 1042, 17, 90000001":   func(f fixture) { put(f, "n", "n", "", []int64{1042, 17, 90000001}) },
		"n: 1 m, NaN, 3 m":        func(f fixture) { put(f, "n", "n", `"units": "m"`, []float64{1, math.NaN(), 3}) },
		"n: 5, 5, 5":              func(f fixture) { put(f, "n", "n", "", []float64{5, 5, 5}) },
		"n: 1, 2, 3":              func(f fixture) { put(f, "n", "n", "", []int32{1, 2, 3}) },
		"n (index): 0, 1, 2":      func(f fixture) { put(f, "other", "", "", []int32{1}) },
		"n (hours): 0, 5, 10, 15": func(f fixture) { put(f, "n", "n", "", []time.Duration{0, 6 * time.Hour, 12 * time.Hour}) },
		"n (km): 2, 4, 6":         func(f fixture) { put(f, "n", "n", `"units": "km", "scale_factor": 0.5`, []int16{4, 8, 12}) },
		"n: 2024-02-28, 2024-02-29, 2024-03-01, 2024-03-02": func(f fixture) {
			put(f, "n", "n", "", []time.Time{noon, noon.Add(day), noon.Add(2 * day)})
		},
		"n (360_day calendar): 2024-02-29, 2024-02-30, 2024-03-01": func(f fixture) {
			put(f, "n", "n", `"units": "days since 2024-02-29", "calendar": "360_day"`, []int32{0, 1, 2})
		},
	} {
		f := newFixture(t)
		store(f)
		put(f, "v", "n", `"coordinates": "other"`, []float64{1, 2, 3})
		figure, _ := f.read(false)
		x := figure.(*line).x
		if got := x.Label + ": " + labelsOf(x.ticks(5)); got != want {
			t.Errorf("the axis is %q, want %q", got, want)
		}
	}
}

func TestAFewLongNamesAreAllShown(t *testing.T) {
	a := axis(12)
	a.names = slices.Repeat([]string{"Bergen Florida observatory"}, a.Len)
	if ticks := a.ticksAlong(must(newFace(fontSize)), areaWidth); len(ticks) != a.Len || !ticks[0].upright {
		t.Errorf("the ticks are %v", ticks)
	}
}

func TestTitlesAndUnits(t *testing.T) {
	f := newFixture(t)
	put(f, "time", "time", `"units": "hours since 2024-02-29"`, []int32{0, 6})
	put(f, "lat", "lat", north, []float32{-33.9, 51.5})
	put(f, "height", "", `"units": "m"`, []float32{1.1})
	put(f, "v", "time member lat x", `"standard_name": "air_temperature", "units": "degC", "coordinates": "height",
		"scale_factor": 0.5, "add_offset": 10, "missing_value": 7`, []int16{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 7, 0, 0}, 2, 2, 2, 2)
	for decode, want := range map[bool]struct {
		label  string
		values []span
	}{
		false: {"air temperature (packed, as stored)", []span{{4, 4}, {7, 7}}},
		true:  {"air temperature (°C)", []span{{12, 12}, {math.Inf(1), math.Inf(-1)}}},
	} {
		figure, style := f.read(decode, "time=2024-02-29T06", "member=1", "lat=-34")
		const title = "Air temperature; time = 2024-02-29 06:00; member: index 1; lat = 33.9°S; height = 1.1 m"
		if got := style.Title + "; " + strings.Join(style.Details, "; "); got != title {
			t.Errorf("the title is %q, want %q", got, title)
		}
		if got := figure.(*line).spans; style.ValueLabel != want.label || !slices.Equal(got, want.values) {
			t.Errorf("the values are %v, labelled %q; want %v", got, style.ValueLabel, want)
		}
	}
}

func TestDecodedTimesHaveDatesOnTheirScale(t *testing.T) {
	f := newFixture(t)
	put(f, "v", "n", `"units": "days since 2001-01-01"`, []float64{0, 800})
	for decode, want := range map[bool]string{false: "0, 500", true: "2001, 2002, 2003"} {
		if _, style := f.read(decode); labelsOf(style.ticks(span{0, 800}, 3)) != want {
			t.Errorf("the ticks are %s, want %s", labelsOf(style.ticks(span{0, 800}, 3)), want)
		}
	}
}

func TestAwkwardCoordinatesAreDrawn(t *testing.T) {
	for _, centres := range [][]float64{
		{-math.MaxFloat64, math.MaxFloat64}, {0, math.SmallestNonzeroFloat64}, {1, math.Nextafter(1, 2)}, {1e300, 2e300}, {0, 1e-290},
		{0, math.Inf(1)}, {0, 360}, {90, 90}, {-1e11, 1e11}, {0, 1e-12},
	} {
		for _, attributes := range []string{"", north, east, `"units": "hPa"`, `"units": "days since 2000-01-01"`} {
			f := newFixture(t)
			put(f, "a", "a", attributes, centres)
			put(f, "lon", "lon", east, []float64{0, 1})
			put(f, "v", "a lon", "", []float64{0, 0, 1, 1}, 2, 2)
			if strings.Contains(attributes, "since") && !(centres[1] < 1e300) {
				continue // These are no dates, which is a warning.
			}
			figure, style := f.read(false)
			if data := area(t, figure, style); extent(data, yellow, 999).Empty() && extent(data, purple, 999).Empty() && centres[1] != 360 {
				t.Errorf("%v with {%s}: no value is drawn", centres, attributes)
			}
		}
	}
}

func TestMissingCoordinatesLeaveNorthUpAndDepthDown(t *testing.T) {
	for attributes, highestOnTop := range map[string]bool{north: true, `"units": "millibars"`: false} {
		for _, y := range [][]float64{{10, math.NaN(), 30}, {30, math.NaN(), 10}} {
			f := newFixture(t)
			put(f, "y", "y", attributes, y)
			put(f, "v", "y x", "", []float64{y[0], y[0], 20, 20, y[2], y[2]}, 3, 2)
			figure, style := f.read(false)
			if got := area(t, figure, style).RGBAAt(5, 5) == yellow; got != highestOnTop {
				t.Errorf("%s at %v: the highest is on top: %t", attributes, y, got)
			}
		}
	}
}

func TestADateInACaptionHidesTheErrorOfAFloat(t *testing.T) {
	for hours, want := range map[float64]string{347921.16666667163: "17:10", 347921.16666666: "17:10", 347921 + 0.25/3600: "17:00:00.25"} {
		f := newFixture(t)
		put(f, "time", "time", `"units": "hours since 1970-01-01"`, []float64{hours})
		put(f, "v", "time x", "", []float64{1, 2}, 1, 2)
		if _, style := f.read(false); style.Details[0] != "time = 2009-09-09 "+want {
			t.Errorf("%v hours give %q, want %s", hours, style.Details, want)
		}
	}
}
