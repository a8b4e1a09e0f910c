// Package plot draws one or two dimensions of numbers as a line or a heat map. The
// numbers are reduced to pixels as they arrive, so any amount fits in memory.
package plot

import (
	"image"
	"math"

	"golang.org/x/image/font"
)

// The largest area of data, in pixels.
const (
	areaWidth  = 900
	areaHeight = 640
	// sectionHeight is for a heat map whose axes measure different things.
	sectionHeight = 520
)

// Style holds what a picture shows besides the data.
type Style struct {
	Title string
	// Details go under the title, as many as fit in two lines.
	Details    []string
	ValueLabel string
	// Min and Max fix the ends of the value scale; nil follows the data.
	Min, Max *float64
	Colours  ColourMap

	units      string // replace a ValueLabel that is too long for its place
	valueTicks ticker // nil for plain numbers
	report     bool   // the title is prose and not a path, and the colour of missing values is explained
}

// valueLabel returns the label for a scale that is so many pixels long.
func (s Style) valueLabel(face font.Face, length int) string {
	if s.units != "" && textWidth(face, s.ValueLabel) > length {
		return s.units
	}
	return s.ValueLabel
}

func (s Style) ticks(scale span, most int) []tick {
	if s.valueTicks == nil {
		return valueTicks(scale, most)
	}
	return s.valueTicks(scale, most)
}

// Figure collects values and draws them. Those that are not finite leave gaps.
type Figure interface {
	// Add takes consecutive values along the last axis, from a position with one
	// coordinate per axis. Each position comes once, in any order.
	Add(position []int, values []float64)
	// Fill is Add for a box whose values are all the same.
	Fill(start, shape []int, value float64)
	Draw(Style) (image.Image, error)
}

func finite(v float64) bool { return v-v == 0 }

// scale returns the span to draw, given the data's extremes (low > high if it has none).
func (s Style) scale(low, high float64) span {
	if low > high {
		low, high = 0, 1
	}
	if s.Min != nil {
		low, high = *s.Min, max(high, *s.Min)
	}
	if s.Max != nil {
		low, high = min(low, *s.Max), *s.Max
	}
	if low == high {
		pad := math.Abs(low) / 20
		if pad == 0 {
			pad = 1
		}
		if s.Min == nil {
			low = max(low-pad, -math.MaxFloat64)
		}
		if s.Max == nil {
			high = min(high+pad, math.MaxFloat64)
		}
	}
	return span{low, high}
}
