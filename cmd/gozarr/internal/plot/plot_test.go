package plot

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func axis(n int) Axis { return Axis{Label: "x", Len: n, Index: func(i int) int { return i }} }

func mustDraw(t *testing.T, f Figure, style Style) *image.RGBA {
	t.Helper()
	picture, err := f.Draw(style)
	if err != nil {
		t.Fatal(err)
	}
	return picture.(*image.RGBA)
}

// extent returns the box around the pixels of one colour left of x.
func extent(picture *image.RGBA, colour color.RGBA, before int) (box image.Rectangle) {
	for y := range picture.Bounds().Dy() {
		for x := range min(before, picture.Bounds().Dx()) {
			if picture.RGBAAt(x, y) == colour {
				box = box.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return box
}

func TestHeatMapPutsTheFirstRowOnTop(t *testing.T) {
	h := NewHeatMap(axis(2), axis(2))
	h.Add([]int{1, 0}, []float64{10, 5})
	h.Add([]int{0, 0}, []float64{0, math.NaN()})
	picture := mustDraw(t, h, Style{})
	lowest := extent(picture, color.RGBA{68, 1, 84, 255}, areaHeight)
	highest := extent(picture, color.RGBA{253, 231, 37, 255}, areaHeight)
	if lowest.Size() != image.Pt(areaHeight/2, areaHeight/2) || highest != lowest.Add(image.Pt(0, areaHeight/2)) {
		t.Errorf("0 covers %v and 10 covers %v", lowest, highest)
	}
	if got := picture.RGBAAt(lowest.Max.X+9, lowest.Min.Y+9); got != noValue {
		t.Errorf("NaN is drawn as %v", got)
	}
}

func TestHeatMapCellsAreMeans(t *testing.T) {
	const rows, columns = 1301, 1999
	random := rand.New(rand.NewPCG(1, 2))
	h := NewHeatMap(axis(rows), axis(columns)).(*heatMap)
	sums, counts := make([]float64, len(h.cells)), make([]float64, len(h.cells))
	values := make([]float64, columns)
	for _, y := range random.Perm(rows) {
		for x := range values {
			values[x] = random.Float64()
			i := y*h.rows.count()/rows*h.columns.count() + x*h.columns.count()/columns
			sums[i], counts[i] = sums[i]+values[x], counts[i]+1
		}
		cut := random.IntN(columns)
		h.Add([]int{y, cut}, values[cut:])
		h.Add([]int{y, 0}, values[:cut])
	}
	for i, c := range h.cells {
		if want := sums[i] / counts[i]; !(math.Abs(c.mean-want) < 1e-12) {
			t.Fatalf("cell %d is %v, want %v", i, c.mean, want)
		}
	}
}

func TestLineKeepsASpike(t *testing.T) {
	values := make([]float64, 100_000)
	values[75_000] = 1
	l := NewLine(axis(len(values)))
	l.Add([]int{0}, values)
	if box := extent(mustDraw(t, l, Style{}), lineColour, math.MaxInt); box.Dy() < lineAreaHeight*9/10 {
		t.Errorf("the line covers only %v", box)
	}
}

func TestAwkwardValuesAreDrawn(t *testing.T) {
	one := 1.0
	for _, values := range [][]float64{
		{math.NaN()}, {0}, {7, 7}, {math.Inf(1), 1}, {-math.MaxFloat64, math.MaxFloat64}, {math.MaxFloat64},
		{0, math.SmallestNonzeroFloat64}, {math.SmallestNonzeroFloat64}, {1, math.Nextafter(1, 2)}, {1e18, 1e18 + 4096},
	} {
		for _, style := range []Style{{}, {Min: &one}, {Max: &one}} {
			l, h := NewLine(axis(len(values))), NewHeatMap(axis(1<<62), axis(len(values)))
			l.Add([]int{0}, values)
			h.Add([]int{1 << 61, 0}, values)
			for _, f := range []Figure{l, h} {
				if size := mustDraw(t, f, style).Bounds().Size(); size.X > 2*areaWidth {
					t.Errorf("%v: the picture is %v", values, size)
				}
			}
		}
	}
}

func TestTickLabels(t *testing.T) {
	labels := func(ticks []tick) (out []string) {
		for _, t := range ticks {
			out = append(out, t.label)
		}
		return out
	}
	backwards := Axis{Len: 25, Index: func(i int) int { return 100 - 2*i }}
	for _, c := range []struct {
		ticks []tick
		want  []string
	}{
		{valueTicks(span{-0.25, 0.6}, 5), []string{"-0.2", "0", "0.2", "0.4", "0.6"}},
		{valueTicks(span{273.1, 291}, 4), []string{"275", "280", "285", "290"}},
		{valueTicks(span{0, 1.2e-8}, 3), []string{"0", "5.0e-09", "1.0e-08"}},
		{Axis{Len: 33, Index: func(i int) int { return 32 - i }}.ticks(4), []string{"30", "20", "10", "0"}},
		{Axis{Len: 33, Index: func(i int) int { return 7 + i }}.ticks(4), []string{"10", "20", "30"}},
		{backwards.ticks(3), []string{"100", "80", "60"}},
	} {
		if got := labels(c.ticks); !slices.Equal(got, c.want) {
			t.Errorf("labels are %q, want %q", got, c.want)
		}
	}
}
