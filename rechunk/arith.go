package rechunk

import (
	"math"
	"math/bits"

	"github.com/gozarr/gozarr/internal/shapes"
)

// Planning uses integers only, so that every machine arrives at the same plan. The
// operands are never negative, and a result too large for an int becomes huge.
const huge = math.MaxInt

// mulDiv returns a*b/c rounded down, for b no greater than c.
func mulDiv(a, b, c int) int {
	high, low := bits.Mul64(uint64(a), uint64(b))
	quotient, _ := bits.Div64(high, low, uint64(c))
	return int(quotient)
}

// ratioLess reports whether a/b < c/d.
func ratioLess(a, b, c, d int) bool {
	leftHigh, leftLow := bits.Mul64(uint64(a), uint64(d))
	rightHigh, rightLow := bits.Mul64(uint64(c), uint64(b))
	return leftHigh < rightHigh || leftHigh == rightHigh && leftLow < rightLow
}

func lcm(a, b int) int {
	divisor, rest := a, b
	for rest != 0 {
		divisor, rest = rest, divisor%rest
	}
	return shapes.Mul(a/divisor, b)
}

// smaller returns the lesser length of a and b along each axis.
func smaller(a, b []int) []int {
	lengths := make([]int, len(a))
	for axis := range a {
		lengths[axis] = min(a[axis], b[axis])
	}
	return lengths
}

// countTiles returns how many tiles it takes to cover each axis of a shape.
func countTiles(shape, tile []int) []int {
	counts := make([]int, len(shape))
	for axis := range shape {
		counts[axis] = shapes.CeilDiv(shape[axis], tile[axis])
	}
	return counts
}

// unravel returns the coordinates of the nth cell, in C order, of a grid.
func unravel(n int, counts []int) []int {
	coords := make([]int, len(counts))
	for axis := len(counts) - 1; axis >= 0; axis-- {
		coords[axis], n = n%counts[axis], n/counts[axis]
	}
	return coords
}

// ravel is the reverse of unravel.
func ravel(coords, counts []int) int {
	n := 0
	for axis, coord := range coords {
		n = n*counts[axis] + coord
	}
	return n
}
