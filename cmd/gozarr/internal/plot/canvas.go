package plot

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"

	"golang.org/x/image/font"
	"golang.org/x/image/math/fixed"
)

const (
	fontSize   = 15
	titleSize  = 18
	lineHeight = 20
	tickLength = 5
	gap        = 6
	margin     = 16
)

var (
	ink   = color.RGBA{0x22, 0x22, 0x22, 0xff}
	faint = color.RGBA{0x55, 0x55, 0x55, 0xff}
	paper = color.RGBA{0xff, 0xff, 0xff, 0xff}
)

// A canvas is a picture with a title and labelled axes around the area of the data.
type canvas struct {
	*image.RGBA
	face font.Face
	area image.Rectangle
}

// frame is what surrounds the data.
type frame struct {
	Style
	xLabel, yLabel string
	xTicks, yTicks []tick // fractions from the left and from the top
	right          int    // pixels kept free beside the data
}

func newCanvas(face font.Face, size image.Point, f frame) (*canvas, error) {
	yLabelAt := margin
	left := margin + lineHeight + gap + widest(face, f.yTicks) + gap + tickLength
	// How far the labels along the bottom reach to each side of their ticks, and down.
	overhang, below := widest(face, f.xTicks)/2, lineHeight
	if slices.ContainsFunc(f.xTicks, func(t tick) bool { return t.upright }) {
		overhang, below = lineHeight/2, widest(face, f.xTicks)+gap
	} else if slices.ContainsFunc(f.xTicks, func(t tick) bool { return t.note != "" }) {
		below += lineHeight
	}
	if f.report {
		left = max(left, margin+overhang)
	}
	width := left + size.X + max(f.right, overhang) + margin
	titleFace := face
	if f.report {
		var err error
		if titleFace, err = newFace(titleSize); err != nil {
			return nil, err
		}
		// A narrow picture gets wider margins, up to the width of the others, before its title is cut.
		extra := max(min(textWidth(titleFace, f.Title)+2*margin, areaWidth)-width, 0)
		yLabelAt, left, width = yLabelAt+extra/2, left+extra/2, width+extra
	}
	details := wrap(face, f.Details, width-2*margin)
	area := image.Rectangle{Max: size}.Add(image.Pt(left, margin+(1+len(details))*lineHeight+2*gap))
	height := area.Max.Y + tickLength + below + lineHeight + gap + margin
	c := &canvas{image.NewRGBA(image.Rect(0, 0, width, height)), face, area}
	c.fill(c.Bounds(), paper)
	c.outline(area)

	if f.report {
		heading := canvas{c.RGBA, titleFace, area}
		heading.centred(fitStart(titleFace, f.Title, width-2*margin), margin+lineHeight/2-2, ink)
	} else {
		c.centred(fitEnd(face, f.Title, width-2*margin), margin+lineHeight/2, ink)
	}
	for i, line := range details {
		c.centred(line, margin+(i+1)*lineHeight+lineHeight/2+2, faint)
	}
	for _, t := range f.xTicks {
		x, y := along(t.at, area.Min.X, area.Max.X), area.Max.Y+tickLength+2+lineHeight/2
		c.fill(image.Rect(x, area.Max.Y, x+1, area.Max.Y+tickLength+1), ink)
		if t.upright {
			c.turned(t.label, x-lineHeight/2, area.Max.Y+tickLength+gap+c.width(t.label))
			continue
		}
		c.text(t.label, x-c.width(t.label)/2, y)
		c.text(t.note, x-c.width(t.note)/2, y+lineHeight)
	}
	for _, t := range f.yTicks {
		y := along(t.at, area.Min.Y, area.Max.Y)
		c.fill(image.Rect(area.Min.X-tickLength-1, y, area.Min.X, y+1), ink)
		c.text(t.label, area.Min.X-tickLength-gap-c.width(t.label), y)
	}
	xLabel := fitEnd(face, f.xLabel, area.Dx())
	c.text(xLabel, (area.Min.X+area.Max.X-c.width(xLabel))/2, height-margin-lineHeight/2)
	c.upright(f.yLabel, yLabelAt)
	return c, nil
}

// along returns the pixel at a fraction of the way through [from, to).
func along(fraction float64, from, to int) int {
	return min(from+int(math.Max(fraction, 0)*float64(to-from)), to-1)
}

func widest(face font.Face, ticks []tick) int {
	width := 0
	for _, t := range ticks {
		width = max(width, textWidth(face, t.label), textWidth(face, t.note))
	}
	return width
}

func (c *canvas) width(s string) int { return textWidth(c.face, s) }

func (c *canvas) fill(r image.Rectangle, colour color.RGBA) {
	draw.Draw(c.RGBA, r, image.NewUniform(colour), image.Point{}, draw.Src)
}

// outline draws just outside r.
func (c *canvas) outline(r image.Rectangle) {
	c.fill(r.Inset(-1), ink)
	c.fill(r, paper)
}

// text draws s from x, with its middle at height y.
func (c *canvas) text(s string, x, y int) { c.textIn(ink, s, x, y) }

func (c *canvas) textIn(colour color.RGBA, s string, x, y int) {
	d := font.Drawer{Dst: c.RGBA, Src: image.NewUniform(colour), Face: c.face, Dot: fixed.P(x, y+fontSize/3+1)}
	d.DrawString(drawable(c.face, s))
}

// centred draws s over the middle of the data, as far as the margins allow.
func (c *canvas) centred(s string, y int, colour color.RGBA) {
	x := (c.area.Min.X + c.area.Max.X - c.width(s)) / 2
	c.textIn(colour, s, min(max(x, margin), c.Bounds().Dx()-margin-c.width(s)), y)
}

// upright draws s from bottom to top, centred beside the data.
func (c *canvas) upright(s string, x int) {
	s = fitEnd(c.face, s, c.Bounds().Dy()-2*margin)
	c.turned(s, x, (c.area.Min.Y+c.area.Max.Y+c.width(s))/2)
}

// turned draws s upwards from a height, in the column of one line that starts at x.
func (c *canvas) turned(s string, x, bottom int) {
	width := c.width(s)
	flat := canvas{RGBA: image.NewRGBA(image.Rect(0, 0, width, lineHeight)), face: c.face}
	flat.fill(flat.Bounds(), paper)
	flat.text(s, 0, lineHeight/2-1)
	for i := range width {
		for j := range lineHeight {
			c.SetRGBA(x+j, bottom-i, flat.RGBAAt(i, j))
		}
	}
}
