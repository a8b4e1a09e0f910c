package plot

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

const (
	fontSize   = 15
	lineHeight = 20
	tickLength = 5
	gap        = 6
	margin     = 16
)

var (
	ink   = color.RGBA{0x22, 0x22, 0x22, 0xff}
	paper = color.RGBA{0xff, 0xff, 0xff, 0xff}
)

func newFace() (font.Face, error) {
	parsed, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return nil, err
	}
	return opentype.NewFace(parsed, &opentype.FaceOptions{Size: fontSize, DPI: 72, Hinting: font.HintingFull})
}

// A canvas is a picture with a title and labelled axes around the area of the data.
type canvas struct {
	*image.RGBA
	face font.Face
	area image.Rectangle
}

// frame is what surrounds the data.
type frame struct {
	title, xLabel, yLabel string
	xTicks, yTicks        []tick // fractions from the left and from the top
	right                 int    // pixels kept free beside the data
}

func newCanvas(face font.Face, size image.Point, f frame) *canvas {
	left := margin + lineHeight + gap + widest(face, f.yTicks) + gap + tickLength
	top := margin + lineHeight + 2*gap
	area := image.Rectangle{Max: size}.Add(image.Pt(left, top))
	width := area.Max.X + max(f.right, widest(face, f.xTicks)/2) + margin
	height := area.Max.Y + tickLength + 2*lineHeight + gap + margin
	c := &canvas{image.NewRGBA(image.Rect(0, 0, width, height)), face, area}
	c.fill(c.Bounds(), paper)
	c.outline(area)

	title := c.fit(f.title, width-2*margin)
	c.text(title, min(max((area.Min.X+area.Max.X-c.width(title))/2, margin), width-margin-c.width(title)), margin+lineHeight/2)
	for _, t := range f.xTicks {
		x := along(t.at, area.Min.X, area.Max.X)
		c.fill(image.Rect(x, area.Max.Y, x+1, area.Max.Y+tickLength+1), ink)
		c.text(t.label, x-c.width(t.label)/2, area.Max.Y+tickLength+2+lineHeight/2)
	}
	for _, t := range f.yTicks {
		y := along(t.at, area.Min.Y, area.Max.Y)
		c.fill(image.Rect(area.Min.X-tickLength-1, y, area.Min.X, y+1), ink)
		c.text(t.label, area.Min.X-tickLength-gap-c.width(t.label), y)
	}
	xLabel := c.fit(f.xLabel, area.Dx())
	c.text(xLabel, (area.Min.X+area.Max.X-c.width(xLabel))/2, height-margin-lineHeight/2)
	c.upright(f.yLabel, margin)
	return c
}

// along returns the pixel at a fraction of the way through [from, to).
func along(fraction float64, from, to int) int {
	return min(from+int(math.Max(fraction, 0)*float64(to-from)), to-1)
}

func widest(face font.Face, ticks []tick) int {
	width := 0
	for _, t := range ticks {
		width = max(width, font.MeasureString(face, t.label).Ceil())
	}
	return width
}

func (c *canvas) width(s string) int { return font.MeasureString(c.face, s).Ceil() }

// fit drops the start of s, since the end of a path says most.
func (c *canvas) fit(s string, width int) string {
	runes := []rune(s)
	runes = runes[max(len(runes)-width, 0):]
	for s = string(runes); len(runes) > 0 && c.width(s) > width; s = "…" + string(runes) {
		runes = runes[1:]
	}
	return s
}

func (c *canvas) fill(r image.Rectangle, colour color.RGBA) {
	draw.Draw(c.RGBA, r, image.NewUniform(colour), image.Point{}, draw.Src)
}

// outline draws just outside r.
func (c *canvas) outline(r image.Rectangle) {
	c.fill(r.Inset(-1), ink)
	c.fill(r, paper)
}

// text draws s from x, with its middle at height y.
func (c *canvas) text(s string, x, y int) {
	d := font.Drawer{Dst: c.RGBA, Src: image.NewUniform(ink), Face: c.face, Dot: fixed.P(x, y+fontSize/3+1)}
	d.DrawString(s)
}

// upright draws s from bottom to top, centred beside the data.
func (c *canvas) upright(s string, x int) {
	s = c.fit(s, c.Bounds().Dy()-2*margin)
	width := c.width(s)
	flat := canvas{RGBA: image.NewRGBA(image.Rect(0, 0, width, lineHeight)), face: c.face}
	flat.fill(flat.Bounds(), paper)
	flat.text(s, 0, lineHeight/2-1)
	bottom := (c.area.Min.Y + c.area.Max.Y + width) / 2
	for i := range width {
		for j := range lineHeight {
			c.SetRGBA(x+j, bottom-i, flat.RGBAAt(i, j))
		}
	}
}
