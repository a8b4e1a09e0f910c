package plot

import (
	"image"
	"math"
)

type heatMap struct {
	y, x          Axis // as drawn
	transposed    bool // the data's rows are drawn as columns
	size          image.Point
	rows, columns bins // of the data
	cells         []cell
}

type cell struct{ mean, count float64 }

func (c *cell) add(v, times float64) {
	if finite(v) {
		// A running mean cannot overflow, and keeps a constant exact.
		c.count += times
		weight := times / c.count
		c.mean += v*weight - c.mean*weight
	}
}

// NewHeatMap returns a figure with a colour bar. The first row is on top, unless the axes
// have directions of their own. Where values share a pixel it shows their mean.
func NewHeatMap(rows, columns Axis) Figure {
	h := &heatMap{y: rows, x: columns, transposed: rows.belongsAcross(columns)}
	if h.transposed {
		h.y, h.x = columns, rows
	}
	h.size = image.Pt(areaFor(h.y, h.x))
	h.rows, h.columns = h.y.bins(h.size.Y), h.x.bins(h.size.X)
	if h.transposed {
		h.rows, h.columns = h.columns, h.rows
	}
	h.cells = make([]cell, h.rows.count()*h.columns.count())
	return h
}

func (h *heatMap) Add(position []int, values []float64) {
	row := h.cells[h.rows.at(position[0])*h.columns.count():]
	for column, n := range h.columns.runs(position[1], len(values)) {
		for _, v := range values[:n] {
			row[column].add(v, 1)
		}
		values = values[n:]
	}
}

func (h *heatMap) Fill(start, shape []int, value float64) {
	for row, height := range h.rows.runs(start[0], shape[0]) {
		for column, width := range h.columns.runs(start[1], shape[1]) {
			h.cells[row*h.columns.count()+column].add(value, float64(height)*float64(width))
		}
	}
}

// under returns the cell that a pixel of the area shows.
func (h *heatMap) under(x, y int) cell {
	if h.x.leftwards {
		x = h.size.X - 1 - x
	}
	if h.y.upwards {
		y = h.size.Y - 1 - y
	}
	if h.transposed {
		x, y = y, x
	}
	row, column := h.rows.under[y], h.columns.under[x]
	if row == noBin || column == noBin {
		return cell{}
	}
	return h.cells[row*h.columns.count()+column]
}

func (h *heatMap) Draw(style Style) (image.Image, error) {
	face, err := newFace(fontSize)
	if err != nil {
		return nil, err
	}
	low, high := math.Inf(1), math.Inf(-1)
	for _, c := range h.cells {
		if c.count > 0 {
			low, high = min(low, c.mean), max(high, c.mean)
		}
	}
	scale := style.scale(low, high)
	colours := style.Colours.colours()
	if colours.centred {
		scale = style.centredScale(low, high)
	}
	barTicks := flipped(oneLine(style.ticks(scale, min(h.size.Y/(2*lineHeight), 10))))
	const barGap, barWidth = 20, 20
	barLabels := barGap + barWidth + tickLength + gap
	f := frame{
		Style: style, xLabel: h.x.Label, yLabel: h.y.Label,
		xTicks: h.x.ticksAlong(face, h.size.X), yTicks: h.y.ticksBeside(h.size.Y),
		right: barLabels + widest(face, barTicks) + gap + lineHeight,
	}
	c, err := newCanvas(face, h.size, f)
	if err != nil {
		return nil, err
	}
	anyMissing := false
	for y := range h.size.Y {
		for x := range h.size.X {
			colour := colours.missing
			if cell := h.under(x, y); cell.count > 0 {
				colour = style.Colours.at(scale.fraction(cell.mean), scale)
			} else {
				anyMissing = true
			}
			c.SetRGBA(c.area.Min.X+x, c.area.Min.Y+y, colour)
		}
	}

	bar := image.Rect(c.area.Max.X+barGap, c.area.Min.Y, c.area.Max.X+barGap+barWidth, c.area.Max.Y)
	c.outline(bar)
	for y := range bar.Dy() {
		c.fill(image.Rect(bar.Min.X, bar.Min.Y+y, bar.Max.X, bar.Min.Y+y+1), style.Colours.at(1-float64(y)/float64(bar.Dy()-1), scale))
	}
	for _, t := range barTicks {
		y := along(t.at, bar.Min.Y, bar.Max.Y)
		c.fill(image.Rect(bar.Max.X, y, bar.Max.X+tickLength+1, y+1), ink)
		c.text(t.label, c.area.Max.X+barLabels, y)
	}
	if anyMissing && (style.report || colours != viridis) {
		y := c.Bounds().Dy() - margin - lineHeight/2
		key := image.Rect(bar.Min.X, y-gap, bar.Max.X, y+gap)
		c.outline(key)
		c.fill(key, colours.missing)
		c.text("missing", key.Max.X+gap, y)
	}
	c.upright(style.valueLabel(face, h.size.Y), c.area.Max.X+f.right-lineHeight)
	return c.RGBA, nil
}
