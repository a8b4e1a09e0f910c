package render

import (
	"slices"
	"strings"

	"github.com/gozarr/gozarr/internal/shapes"
)

const (
	// wholeUpTo is the number of elements up to which a preview shows all, as in NumPy.
	wholeUpTo = 1000
	// edge is how many positions a preview shows at each end of a long axis.
	edge = 3
	// maxCellWidth bounds one element of an abbreviated preview, in columns.
	maxCellWidth = 200
	ellipsis     = "..."
)

// Corners returns the positions along each axis that a preview of a shape shows, or
// nil if it shows them all.
func Corners(shape []int) [][]int {
	if shapes.Count(shape) <= wholeUpTo {
		return nil
	}
	shown := make([]int, len(shape))
	for axis, length := range shape {
		shown[axis] = min(length, 2*edge)
	}
	// With many axes the corners are too many as well, so the outer axes give way.
	for _, fewer := range []int{2, 1} {
		for axis := 0; axis < len(shape)-2 && shapes.Count(shown) > wholeUpTo/4; axis++ {
			shown[axis] = min(shown[axis], fewer)
		}
	}
	corners := make([][]int, len(shape))
	for axis, n := range shown {
		for i := range n {
			if i >= (n+1)/2 {
				i += shape[axis] - n
			}
			corners[axis] = append(corners[axis], i)
		}
	}
	return corners
}

// Preview lays elements out for a terminal, in brackets and aligned as NumPy does.
// The pieces hold the [Corners] of the shape, or all of it if those are nil.
func Preview(v Values, corners [][]int, columns int) (string, error) {
	if slices.Contains(v.Shape, 0) {
		return "[]\n", nil
	}
	p, element := preview{shape: v.Shape, corners: corners, columns: columns}, v.unlessSpelled(AppendText)
	for piece, err := range v.Pieces {
		if err != nil {
			return "", err
		}
		for i := range piece.Len() {
			cell := string(element(nil, piece, i))
			if corners != nil {
				cell = Shorten(cell, maxCellWidth)
			}
			p.cells = append(p.cells, cell)
		}
	}
	if v.Type.Numeric() {
		align(p.cells)
	}
	p.block(0)
	return p.out.String() + "\n", nil
}

// align pads numbers to one width, with their decimal points in line.
func align(cells []string) {
	point := func(cell string) int {
		if i := strings.IndexByte(cell, '.'); i >= 0 && !strings.HasSuffix(cell, ")") {
			return i
		}
		return len(cell)
	}
	before, after := 0, 0
	for _, cell := range cells {
		before, after = max(before, point(cell)), max(after, len(cell)-point(cell))
	}
	for i, cell := range cells {
		cells[i] = strings.Repeat(" ", before-point(cell)) + cell + strings.Repeat(" ", after-len(cell)+point(cell))
	}
}

type preview struct {
	shape   []int
	corners [][]int
	columns int

	cells  []string // those not yet printed
	out    strings.Builder
	column int
}

func (p *preview) block(axis int) {
	if axis == len(p.shape) {
		p.write(p.cells[0])
		p.cells = p.cells[1:]
		return
	}
	p.write("[")
	count, next := p.shape[axis], 0
	if p.corners != nil {
		count = len(p.corners[axis])
	}
	for i := range count {
		if p.corners != nil && p.corners[axis][i] != next {
			p.separate(axis, ellipsis)
			p.write(ellipsis)
			next = p.corners[axis][i]
		}
		if next++; i > 0 {
			p.separate(axis, p.cells[0])
		}
		p.block(axis + 1)
	}
	if next < p.shape[axis] {
		p.separate(axis, ellipsis)
		p.write(ellipsis)
	}
	p.write("]")
}

// separate comes before each item but the first along an axis.
func (p *preview) separate(axis int, coming string) {
	inner := len(p.shape) - 1 - axis
	if inner == 0 && p.column+1+Width(coming)+len(p.shape) <= p.columns {
		p.write(" ")
		return
	}
	p.out.WriteString(strings.Repeat("\n", min(max(inner, 1), 2)))
	p.column = 0
	p.write(strings.Repeat(" ", axis+1))
}

func (p *preview) write(s string) {
	p.out.WriteString(s)
	p.column += Width(s)
}
