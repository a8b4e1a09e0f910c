package plot

import (
	"image"
	"image/color"
	"math"
)

// viridis holds evenly spaced colours of the public-domain map of that name, by
// Stéfan van der Walt and Nathaniel Smith. Its lightness rises steadily.
var viridis = [...][3]float64{
	{68, 1, 84}, {72, 40, 120}, {62, 73, 137}, {49, 104, 142}, {38, 130, 142},
	{31, 158, 137}, {53, 183, 121}, {110, 206, 88}, {181, 222, 43}, {253, 231, 37},
}

var noValue = color.RGBA{0xe4, 0xe4, 0xe4, 0xff}

func colourAt(fraction float64) color.RGBA {
	at := min(max(fraction, 0), 1) * float64(len(viridis)-1)
	i := min(int(at), len(viridis)-2)
	mix := func(channel int) uint8 {
		return uint8(math.Round(viridis[i][channel] + (viridis[i+1][channel]-viridis[i][channel])*(at-float64(i))))
	}
	return color.RGBA{mix(0), mix(1), mix(2), 0xff}
}

type heatMap struct {
	y, x          Axis
	size          image.Point
	rows, columns bins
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

// NewHeatMap returns a figure with the first row on top and a colour bar. Where
// values share a pixel it shows their mean.
func NewHeatMap(y, x Axis) Figure {
	// Elements are square, unless that would make the picture a sliver.
	scale := min(areaWidth/float64(x.Len), areaHeight/float64(y.Len))
	size := image.Pt(max(int(math.Round(scale*float64(x.Len))), areaWidth/3), max(int(math.Round(scale*float64(y.Len))), areaHeight/3))
	h := &heatMap{y: y, x: x, size: size, rows: newBins(y.Len, size.Y), columns: newBins(x.Len, size.X)}
	h.cells = make([]cell, h.rows.count*h.columns.count)
	return h
}

func (h *heatMap) Add(position []int, values []float64) {
	row := h.cells[h.rows.of(position[0])*h.columns.count:]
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
			h.cells[row*h.columns.count+column].add(value, float64(height)*float64(width))
		}
	}
}

func (h *heatMap) Draw(style Style) (image.Image, error) {
	face, err := newFace()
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
	down := min(h.size.Y/(2*lineHeight), 10)
	barTicks := flipped(valueTicks(scale, down))
	const barGap, barWidth = 20, 20
	barLabels := barGap + barWidth + tickLength + gap
	f := frame{
		title: style.Title, xLabel: h.x.Label, yLabel: h.y.Label,
		xTicks: h.x.ticks(h.x.ticksAcross(h.size.X)), yTicks: h.y.ticks(down),
		right: barLabels + widest(face, barTicks) + gap + lineHeight,
	}
	c := newCanvas(face, h.size, f)
	for y := range h.size.Y {
		row := h.cells[y*h.rows.count/h.size.Y*h.columns.count:]
		for x := range h.size.X {
			colour := noValue
			if cell := row[x*h.columns.count/h.size.X]; cell.count > 0 {
				colour = colourAt(scale.fraction(cell.mean))
			}
			c.SetRGBA(c.area.Min.X+x, c.area.Min.Y+y, colour)
		}
	}

	bar := image.Rect(c.area.Max.X+barGap, c.area.Min.Y, c.area.Max.X+barGap+barWidth, c.area.Max.Y)
	c.outline(bar)
	for y := range bar.Dy() {
		c.fill(image.Rect(bar.Min.X, bar.Min.Y+y, bar.Max.X, bar.Min.Y+y+1), colourAt(1-float64(y)/float64(bar.Dy()-1)))
	}
	for _, t := range barTicks {
		y := along(t.at, bar.Min.Y, bar.Max.Y)
		c.fill(image.Rect(bar.Max.X, y, bar.Max.X+tickLength+1, y+1), ink)
		c.text(t.label, c.area.Max.X+barLabels, y)
	}
	c.upright(style.ValueLabel, c.area.Max.X+f.right-lineHeight)
	return c.RGBA, nil
}
