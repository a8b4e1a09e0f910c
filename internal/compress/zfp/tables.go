package zfp

import "math/bits"

// The tables here replace the branches of reading a plane bit by bit, which a processor cannot predict.

const stepBits = 9

// A step is what stepBits bits hold, from a flag on, if neither the block's bits nor its
// coefficients run out meanwhile.
type step struct {
	ones    uint8 // the plane's bits, from the first inactive coefficient on
	advance uint8 // how many coefficients become active; more than any word has if the first 1 is out of reach
	length  uint8 // the bits read
	last    bool  // whether they end with a flag of 0
}

var steps = func() (table [1 << stepBits]step) {
	for code := range table {
		s := &table[code]
		for rest := uint(code); s.length < stepBits; rest = uint(code) >> s.length {
			if s.last = rest&1 == 0; s.last {
				s.length++
			}
			if s.last || rest == 1 {
				break
			}
			n := uint8(bits.TrailingZeros(rest - 1))
			s.advance, s.length = s.advance+n, s.length+n+1
			s.ones |= 1 << (s.advance - 1)
		}
		if s.length == 0 {
			s.advance = 255
		}
	}
	return table
}()

// longestLinePlane is the most bits that a plane of 4 coefficients takes: four flags and three ones.
const longestLinePlane = 7

// A linePlane is a whole plane of 4 coefficients.
type linePlane struct {
	row, active, length uint8 // its bits, the active coefficients after it, and the bits read
	_                   uint8 // A size of 4 is quicker to index.
}

// linePlanes is indexed by the number of active coefficients, and then by the next bits with a 1
// set above them. Fewer than longestLinePlane bits mean that the block has no more.
var linePlanes = func() (table [8][2 << longestLinePlane]linePlane) {
	for before := range uint8(5) {
		for code := 1; code < len(table[before]); code++ {
			left := uint8(bits.Len(uint(code)) - 1)
			p := linePlane{active: before, length: min(before, left)}
			p.row = uint8(code) & (1<<p.length - 1)
			next := func() bool {
				p.length++
				return code>>(p.length-1)&1 != 0
			}
			for p.active < 4 && p.length < left && next() {
				for p.active < 3 && p.length < left && !next() {
					p.active++
				}
				p.row |= 1 << p.active
				p.active++
			}
			table[before][code] = p
		}
	}
	return table
}()
