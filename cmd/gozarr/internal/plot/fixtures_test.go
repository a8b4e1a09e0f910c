package plot

import (
	"encoding/json"
	"image"
	"image/color"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
)

// The ends of viridis.
var (
	purple = color.RGBA{68, 1, 84, 255}
	yellow = color.RGBA{253, 231, 37, 255}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fixture is a group in memory, whose variable "v" is drawn.
type fixture struct {
	*testing.T
	group *group.Group
}

func newFixture(t *testing.T) fixture {
	return fixture{t, must(group.Create(t.Context(), must(blobstore.Open(t.Context(), "mem://")), "", group.Spec{}))}
}

// put stores an array, which with one dimension needs no shape.
func put[T any](f fixture, name, dims, attributes string, values []T, shape ...int) {
	spec := array.Spec{Type: must(dtype.Of[T]()), DimensionNames: strings.Fields(dims), Shape: shape}
	if len(spec.DimensionNames) == 1 {
		spec.Shape = []int{len(values)}
	}
	must(0, json.Unmarshal([]byte("{"+attributes+"}"), &spec.Attributes))
	must(0, array.Write(f.Context(), must(f.group.CreateArray(f.Context(), name, spec)), values))
}

func (f fixture) read(decode bool, labels ...string) (Figure, Style) {
	v := must(cf.OpenVariable(f.Context(), f.group, "v"))
	for _, label := range labels {
		v = must(v.Select(f.Context(), must(cf.ParseSelector(label))))
	}
	figure, style, err := Read(f.Context(), v, Options{
		Decode: decode, Progress: func(int64) {}, Unused: func(name string, err error) { f.Errorf("%s: %v", name, err) },
	})
	return must(figure, err), style
}

// area draws a figure, and returns the pixels inside its frame with the origin at the top left.
func area(t *testing.T, f Figure, style Style) *image.RGBA {
	t.Helper()
	picture := mustDraw(t, f, style)
	var size image.Point
	switch f := f.(type) {
	case *heatMap:
		size = f.size
	case *line:
		size = f.size
	}
	for y := range picture.Rect.Dy() {
		for x, run := 0, 0; x < picture.Rect.Dx(); x++ {
			if run++; picture.RGBAAt(x, y) != ink {
				run = 0
			}
			// The frame's top edge ends one pixel past the data. A tick may prolong its start.
			if run >= size.X+2 && picture.RGBAAt(x+1, y) != ink {
				inside := picture.SubImage(image.Rectangle{Max: size}.Add(image.Pt(x-size.X, y+1))).(*image.RGBA)
				inside.Rect = image.Rectangle{Max: size}
				return inside
			}
		}
	}
	t.Fatal("the picture has no frame")
	return nil
}

func labelsOf(ticks []tick) string {
	var labels []string
	for _, t := range oneLine(ticks) {
		labels = append(labels, t.label)
	}
	return strings.Join(labels, ", ")
}

func evenly(first, step float64, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = first + float64(i)*step
	}
	return values
}
