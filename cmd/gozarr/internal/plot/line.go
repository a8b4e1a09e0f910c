package plot

import (
	"image"
	"image/color"
	"math"

	"golang.org/x/image/vector"
)

const lineAreaHeight = 440

var (
	lineColour = color.RGBA{0x1f, 0x66, 0xb0, 0xff}
	gridColour = color.RGBA{0xe8, 0xe8, 0xe8, 0xff}
)

type line struct {
	x       Axis
	columns bins
	spans   []span // low > high where there is no value
}

// NewLine returns a figure that joins the values. Where they share a column of
// pixels it shows their whole range, so that no spike is lost.
func NewLine(x Axis) Figure {
	l := &line{x: x, columns: newBins(x.Len, areaWidth)}
	l.spans = make([]span, l.columns.count)
	for i := range l.spans {
		l.spans[i] = span{math.Inf(1), math.Inf(-1)}
	}
	return l
}

func (l *line) Add(position []int, values []float64) {
	for column, n := range l.columns.runs(position[0], len(values)) {
		for _, v := range values[:n] {
			l.spans[column].include(v)
		}
		values = values[n:]
	}
}

func (l *line) Fill(start, shape []int, value float64) {
	for column := range l.columns.runs(start[0], shape[0]) {
		l.spans[column].include(value)
	}
}

func (s *span) include(v float64) {
	if finite(v) {
		s.low, s.high = min(s.low, v), max(s.high, v)
	}
}

func (l *line) Draw(style Style) (image.Image, error) {
	face, err := newFace()
	if err != nil {
		return nil, err
	}
	low, high := math.Inf(1), math.Inf(-1)
	for _, s := range l.spans {
		low, high = min(low, s.low), max(high, s.high)
	}
	if pad := high/25 - low/25; low < high && finite(low-pad) && finite(high+pad) {
		low, high = low-pad, high+pad
	}
	scale := style.scale(low, high)
	f := frame{
		title: style.Title, xLabel: l.x.Label, yLabel: style.ValueLabel,
		xTicks: l.x.ticks(l.x.ticksAcross(areaWidth)), yTicks: flipped(valueTicks(scale, 9)),
	}
	c := newCanvas(face, image.Pt(areaWidth, lineAreaHeight), f)
	for _, t := range f.yTicks {
		y := along(t.at, c.area.Min.Y, c.area.Max.Y)
		c.fill(image.Rect(c.area.Min.X, y, c.area.Max.X, y+1), gridColour)
	}

	// Values far off the scale are drawn a little way off it, to keep coordinates small.
	height := func(v float64) float32 { return float32((1 - min(max(scale.fraction(v), -4), 5)) * lineAreaHeight) }
	has := func(i int) bool { return i >= 0 && i < len(l.spans) && l.spans[i].low <= l.spans[i].high }
	pen := vector.NewRasterizer(areaWidth, lineAreaHeight)
	pitch := float32(areaWidth) / float32(len(l.spans))
	for i, s := range l.spans {
		if !has(i) {
			continue
		}
		x := (float32(i) + 0.5) * pitch
		radius := float32(0.8)
		if pitch >= 12 || !has(i-1) && !has(i+1) {
			radius = 2.5
		}
		stroke(pen, x, height(s.low), x, height(s.high), radius)
		if has(i - 1) {
			// Join the nearest points of the two ranges.
			before := l.spans[i-1]
			from := min(max(s.low, before.low), before.high)
			stroke(pen, x-pitch, height(from), x, height(min(max(from, s.low), s.high)), 0.8)
		}
	}
	pen.Draw(c.RGBA, c.area, image.NewUniform(lineColour), image.Point{})
	return c.RGBA, nil
}

// stroke adds a segment with square ends. Every one winds the same way, so that
// overlaps add up and do not cancel.
func stroke(pen *vector.Rasterizer, x0, y0, x1, y1, radius float32) {
	dx, dy := radius, float32(0)
	if length := float32(math.Hypot(float64(x1-x0), float64(y1-y0))); length > 0 {
		dx, dy = (x1-x0)/length*radius, (y1-y0)/length*radius
	}
	pen.MoveTo(x0-dx+dy, y0-dy-dx)
	pen.LineTo(x1+dx+dy, y1+dy-dx)
	pen.LineTo(x1+dx-dy, y1+dy+dx)
	pen.LineTo(x0-dx-dy, y0-dy+dx)
	pen.ClosePath()
}
