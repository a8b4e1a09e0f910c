// Package shapes is arithmetic on array shapes. Sizes come from stored metadata,
// so they saturate at math.MaxInt, where any limit refuses them, and never wrap.
package shapes

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/gozarr/gozarr/dtype"
)

// MaxAllocation is the ceiling on limits that users raise. No machine has this much
// memory, and a saturated size stays above it.
const MaxAllocation = 1 << 47

// Mul multiplies two non-negative numbers.
func Mul(a, b int) int {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	if hi != 0 || lo > math.MaxInt {
		return math.MaxInt
	}
	return int(lo)
}

// Add adds two non-negative numbers.
func Add(a, b int) int { return a + min(b, math.MaxInt-a) }

// Count returns the number of elements in a shape.
func Count(shape []int) int {
	n := 1
	for _, length := range shape {
		n = Mul(n, length)
	}
	return n
}

// ExactCount is [Count] without saturation.
func ExactCount(shape []int) *big.Int {
	product := big.NewInt(1)
	for _, length := range shape {
		product.Mul(product, big.NewInt(int64(length)))
	}
	return product
}

// CeilDiv divides a non-negative number by a positive one, rounding up.
func CeilDiv(a, b int) int {
	if a == 0 {
		return 0
	}
	return (a-1)/b + 1
}

// Strides returns the distance in elements between neighbours along each axis, in C order.
func Strides(shape []int) []int {
	strides := make([]int, len(shape))
	n := 1
	for axis := len(shape) - 1; axis >= 0; axis-- {
		strides[axis] = n
		n = Mul(n, shape[axis])
	}
	return strides
}

// Next advances index to its successor in C order, and reports false after the last.
func Next(index, shape []int) bool {
	for axis := len(index) - 1; axis >= 0; axis-- {
		if index[axis]++; index[axis] < shape[axis] {
			return true
		}
		index[axis] = 0
	}
	return false
}

// Width returns the memory that one element takes in a [dtype.Buffer], not counting
// the content of a variable-length one.
func Width(t dtype.Type) int {
	const stringHeader = 16
	if t.Variable() {
		return stringHeader
	}
	return t.Size()
}
