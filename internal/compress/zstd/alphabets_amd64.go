//go:build !purego

package zstd

import "math/bits"

// Finite state entropy coding is described in RFC 8878, section 4.1.
const (
	minTableLog = 5
	maxTableLog = 9
	// maxSymbols is no less than any alphabet of sequence codes.
	maxSymbols = 64

	minLength = 3 // of a match
)

// The ways in which a block gives its literals, and the table of an alphabet.
const (
	rawLiterals, runLiterals, huffmanLiterals, treelessLiterals = 0, 1, 2, 3
	predefinedMode, oneSymbolMode, tableMode, repeatMode        = 0, 1, 2, 3
)

// A scale cuts values into ranges, each with a code.
type scale struct {
	// widths has the number of bits that tell a code's values apart.
	widths [maxSymbols]uint8
	// Larger values than small has are coded by their bit length plus bias.
	small [128]uint8
	bias  uint8
}

// newScale takes how many codes stand for one value, and the widths of those after
// them up to the first of the ranges that double in size. Every range starts at a
// multiple of its size, so the low bits of a value are its place in it.
func newScale(exact int, widths ...uint8) (s scale) {
	known := exact + copy(s.widths[exact:], widths)
	for code := known; code < maxSymbols; code++ {
		s.widths[code] = s.widths[code-1] + 1
	}
	code := 0
	for value := 0; value < len(s.small); code++ {
		for range 1 << s.widths[code] {
			s.small[value] = uint8(code)
			value++
		}
	}
	s.bias = uint8(code - bits.Len(uint(len(s.small))))
	return s
}

var (
	literalsScale = newScale(16, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6)
	lengthScale   = newScale(32, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7)
)

// The three alphabets, in the order of their descriptions.
const literalsAlphabet, offsetAlphabet, lengthAlphabet = 0, 1, 2

var alphabets = [3]struct {
	symbols               int
	maxLog, predefinedLog uint
	predefined            []int16
}{
	{36, maxTableLog, 6, []int16{4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1}},
	{32, maxTableLog - 1, 5, []int16{1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1}},
	{53, maxTableLog, 6, []int16{
		1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
		1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
	}},
}

// A symbolLine has each symbol as many times as its share, in order, and room for an overrun.
type symbolLine [1<<maxTableLog + 8]uint8

// fill leaves out symbols whose share is -1, and returns the length of the line.
func (line *symbolLine) fill(shares []int16) (dealt int) {
	const everyByte = 0x0101010101010101
	for symbol, share := range shares {
		for n, word := 0, uint64(symbol)*everyByte; n < int(share); n += 8 {
			le.PutUint64(line[dealt+n:], word)
		}
		dealt += max(int(share), 0)
	}
	return dealt
}

func spreadStep(size int) int { return size/2 + size/8 + 3 }

// spread gives each of 1<<log states its symbol. The shares add up to that many, and a
// share of -1 is one state at the end of the table.
func spread(owners *[1 << maxTableLog]uint8, shares []int16, log uint) {
	var line symbolLine
	dealt, size := line.fill(shares), 1<<log
	at, next, step := 0, 0, spreadStep(size)
	for range size {
		owners[at&(len(owners)-1)] = line[next&(len(owners)-1)]
		next -= (at - dealt) >> 63 // States at the end are passed over.
		at = (at + step) & (size - 1)
	}
	for symbol := 0; size > dealt; symbol++ {
		if shares[symbol] < 0 {
			size--
			owners[size] = uint8(symbol)
		}
	}
}
