// Package order decides which rows a loader delivers, in which order and to which
// rank. Everything here is a pure function, and saved loader states depend on each
// result staying as it is.
package order

import (
	"math/bits"

	"github.com/gozarr/gozarr/internal/numeric"
)

// rounds is more than the four that large domains need: a Feistel network over a few
// bits mixes slowly.
const rounds = 12

// Permutation is a pseudo-random order of [0, n), held in constant memory. It is a
// Feistel network over the next even number of bits, applied again until the result
// is below n, which takes under four passes on average.
type Permutation struct {
	n    uint64
	half uint // bits in each half
	keys [rounds]uint64
}

// NewPermutation returns the permutation of [0, n) that key selects.
func NewPermutation(n int, key uint64) *Permutation {
	p := &Permutation{n: uint64(n), half: max(2, uint(bits.Len64(uint64(max(n-1, 0)))+1)/2)}
	for i := range p.keys {
		p.keys[i] = Key(key, uint64(i))
	}
	return p
}

// At returns the value at a position in [0, n).
func (p *Permutation) At(position int) int {
	mask := uint64(1)<<p.half - 1
	left, right := uint64(position)>>p.half, uint64(position)&mask
	for {
		for _, key := range &p.keys {
			// Adding, unlike the usual exclusive or, reaches odd permutations too.
			left, right = right, (left+numeric.Mix(right^key))&mask
		}
		if x := left<<p.half | right; x < p.n {
			return int(x)
		}
	}
}

// position undoes At.
func (p *Permutation) position(value int) int {
	mask := uint64(1)<<p.half - 1
	left, right := uint64(value)>>p.half, uint64(value)&mask
	for {
		for i := rounds - 1; i >= 0; i-- {
			left, right = (right-numeric.Mix(left^p.keys[i]))&mask, left
		}
		if x := left<<p.half | right; x < p.n {
			return int(x)
		}
	}
}

// Key derives an unrelated key for each value of part.
func Key(key, part uint64) uint64 {
	return numeric.Mix(numeric.Mix(key+numeric.Golden) ^ part)
}
