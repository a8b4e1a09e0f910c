package plot

import (
	"image"
	"image/color"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/vector"

	"github.com/gozarr/gozarr/cf"
)

const (
	lineAreaHeight = 440
	profileWidth   = 480
)

var (
	lineColour = color.RGBA{0x1f, 0x66, 0xb0, 0xff}
	gridColour = color.RGBA{0xe8, 0xe8, 0xe8, 0xff}
)

type line struct {
	x       Axis
	profile bool // the axis is drawn vertically, and the values across
	size    image.Point
	columns bins
	spans   []span // low > high where there is no value
}

// NewLine returns a figure that joins the values. Where they share a column of
// pixels it shows their whole range, so that no spike is lost. Along a height or a depth it is
// an upright profile.
func NewLine(x Axis) Figure {
	l := &line{x: x, profile: x.grid != nil && (x.direction == cf.AxisVertical || !x.upwards)}
	if l.profile {
		l.size, l.columns = image.Pt(profileWidth, areaHeight), x.bins(areaHeight)
	} else {
		l.size, l.columns = image.Pt(areaWidth, lineAreaHeight), x.bins(areaWidth)
	}
	l.spans = make([]span, l.columns.count())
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
	face, err := newFace(fontSize)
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
	c, err := l.newCanvas(face, style, scale)
	if err != nil {
		return nil, err
	}
	pen := vector.NewRasterizer(l.size.X, l.size.Y)
	l.trace(pen, scale)
	pen.Draw(c.RGBA, c.area, image.NewUniform(lineColour), image.Point{})
	return c.RGBA, nil
}

// newCanvas draws the frame, and a faint line at each tick of the values.
func (l *line) newCanvas(face font.Face, style Style, scale span) (*canvas, error) {
	f := frame{Style: style}
	if l.profile {
		f.yLabel, f.yTicks = l.x.Label, l.x.ticksBeside(l.size.Y)
		f.xLabel = style.valueLabel(face, l.size.X)
		f.xTicks = sideBySide(face, l.size.X, 9, func(most int) []tick { return style.ticks(scale, most) })
	} else {
		f.xLabel, f.xTicks = l.x.Label, l.x.ticksAlong(face, l.size.X)
		f.yLabel, f.yTicks = style.valueLabel(face, l.size.Y), flipped(oneLine(style.ticks(scale, 9)))
	}
	c, err := newCanvas(face, l.size, f)
	if err != nil {
		return nil, err
	}
	if l.profile {
		for _, t := range f.xTicks {
			x := along(t.at, c.area.Min.X, c.area.Max.X)
			c.fill(image.Rect(x, c.area.Min.Y, x+1, c.area.Max.Y), gridColour)
		}
		return c, nil
	}
	for _, t := range f.yTicks {
		y := along(t.at, c.area.Min.Y, c.area.Max.Y)
		c.fill(image.Rect(c.area.Min.X, y, c.area.Max.X, y+1), gridColour)
	}
	return c, nil
}

// point returns where a value is drawn, at so many pixels along the axis.
func (l *line) point(at float32, v float64, scale span) (x, y float32) {
	// Values far off the scale are drawn a little way off it, to keep coordinates small.
	fraction := min(max(scale.fraction(v), -4), 5)
	if !l.profile {
		return at, float32((1 - fraction) * float64(l.size.Y))
	}
	if l.x.upwards {
		at = float32(l.size.Y) - at
	}
	return float32(fraction * float64(l.size.X)), at
}

func (l *line) trace(pen *vector.Rasterizer, scale span) {
	segment := func(at0 float32, v0 float64, at1 float32, v1 float64, radius float32) {
		x0, y0 := l.point(at0, v0, scale)
		x1, y1 := l.point(at1, v1, scale)
		stroke(pen, x0, y0, x1, y1, radius)
	}
	has := func(i int) bool { return i >= 0 && i < len(l.spans) && l.spans[i].low <= l.spans[i].high }
	joined := func(i int) bool { return has(i-1) && has(i) && l.columns.places[i].reach > 0 }
	few := len(l.spans)*12 <= len(l.columns.under)
	for i, s := range l.spans {
		if !has(i) {
			continue
		}
		p := l.columns.places[i]
		radius := float32(0.8)
		if few || !joined(i) && !joined(i+1) {
			radius = 2.5
		}
		segment(p.centre, s.low, p.centre, s.high, radius)
		if joined(i) {
			// Join the nearest points of the two ranges.
			before := l.spans[i-1]
			from := min(max(s.low, before.low), before.high)
			segment(p.centre-p.reach, from, p.centre, min(max(from, s.low), s.high), 0.8)
		}
	}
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
