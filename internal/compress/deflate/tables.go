package deflate

import (
	"math/bits"
	"slices"
	"sync"
)

const maxCodeLength = 15

// code is a canonical Huffman code.
type code struct {
	counts [maxCodeLength + 1]uint16
	// symbols is in the order of the codewords: by length, and then by value.
	symbols [288]uint16
}

// init reports whether the lengths make a code. As in zlib, only one with a single
// one-bit codeword, or none, may be incomplete.
func (c *code) init(lengths []uint8) bool {
	c.counts = [maxCodeLength + 1]uint16{}
	for _, length := range lengths {
		c.counts[length&maxCodeLength]++
	}
	var next [maxCodeLength + 1]uint16
	used, space := 0, 0
	for length := 1; length <= maxCodeLength; length++ {
		next[length] = uint16(used)
		used += int(c.counts[length])
		space += int(c.counts[length]) << (maxCodeLength - length)
	}
	for symbol, length := range lengths {
		if length != 0 {
			c.symbols[next[length&maxCodeLength]] = uint16(symbol)
			next[length&maxCodeLength]++
		}
	}
	return space == 1<<maxCodeLength || used == 0 || used == 1 && c.counts[1] == 1
}

// decode returns the symbol at the low end of stream, or one past any alphabet.
func (c *code) decode(stream uint64) (symbol int, length uint) {
	// word is the codeword so far, less the first codeword of its length.
	word, index := 0, 0
	for length = 1; length <= maxCodeLength; length++ {
		word, stream = word<<1|int(stream&1), stream>>1
		n := int(c.counts[length])
		if word < n {
			return int(c.symbols[index+word]), length
		}
		word, index = word-n, index+n
	}
	return len(c.symbols), 0
}

// each visits the codewords of up to limit bits, shortest first, in stream order.
func (c *code) each(limit uint, visit func(symbol int, word uint32, length uint)) {
	word, symbols := uint16(0), c.symbols[:]
	for length := uint(1); length <= limit; length++ {
		word <<= 1
		for _, symbol := range symbols[:c.counts[length]] {
			visit(int(symbol), uint32(bits.Reverse16(word)>>(16-length)), length)
			word++
		}
		symbols = symbols[c.counts[length]:]
	}
}

// lengthRange returns the least length of a symbol, and how many bits add to it.
func lengthRange(symbol int) (base int, extra uint) {
	switch i := symbol - (endOfBlock + 1); {
	case i < 4:
		return 3 + i, 0
	case symbol == lengthSymbols-1:
		return maxMatch, 0
	default:
		return 3 + (4+i%4)<<(i/4-1), uint(i/4 - 1)
	}
}

// distanceRange is like [lengthRange].
func distanceRange(symbol int) (base int, extra uint) {
	if symbol < 2 {
		return 1 + symbol, 0
	}
	return 1 + (2+symbol%2)<<(symbol/2-1), uint(symbol/2 - 1)
}

// The fast loop looks up the next bits of the stream in two tables. The low six bits
// of an entry say how many of them it uses.
//
// An ordinary entry of the first table is a literal, two literals, a short match's
// length, or a literal and such a length. Bytes 1 and 2 hold the literals, the next
// two bits count them, and the top six are the length. An entry with longFlag alone
// is any other length: byte 1 counts its extra bits, and the top half is its base.
//
// An entry of the second table uses a distance's codeword and extra bits. Byte 1 is
// the length of the codeword, and the top half is the base.
const (
	maxTableBits = 12
	distanceBits = 10

	noMatchFlag = 0x40
	longFlag    = 0x80
	// unusual entries are left to the plain step.
	unusual = longFlag | noMatchFlag

	oneLiteral  = 1 << 24
	lengthShift = 26

	shortMatch = 32
	maxMatch   = 258
)

// blockCodes is the two codes of a block, and their tables.
type blockCodes struct {
	literalTable      [1 << maxTableBits]uint32
	distanceTable     [1 << distanceBits]uint32
	literalMask       uint64
	literal, distance code
}

// fixedLengths returns the lengths of the two codes of a fixed block.
func fixedLengths() (literals, distances []uint8) {
	run := func(length uint8, n int) []uint8 { return slices.Repeat([]uint8{length}, n) }
	return slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8)), run(5, 32)
}

var fixedCodes = sync.OnceValue(func() *blockCodes {
	c := new(blockCodes)
	literals, distances := fixedLengths()
	c.literal.init(literals)
	c.distance.init(distances)
	new(tableBuilder).fill(c, 10)
	return c
})

// An item is a table entry, and the bits that select it.
type item struct{ word, entry uint32 }

// tableBuilder sorts entries by how many bits select them.
type tableBuilder struct {
	literals, lengths, others [maxTableBits + 1][]item
}

// fill builds the tables for the codes of c. Each is built one bit wider at a time:
// what it holds so far is doubled, and then the entries that need that bit go in.
func (b *tableBuilder) fill(c *blockCodes, width uint) {
	for n := range b.literals {
		b.literals[n], b.lengths[n], b.others[n] = b.literals[n][:0], b.lengths[n][:0], b.others[n][:0]
	}
	c.literal.each(width, func(symbol int, word uint32, n uint) {
		if symbol < endOfBlock {
			b.literals[n] = append(b.literals[n], item{word, uint32(n) | noMatchFlag | uint32(symbol)<<8 | oneLiteral})
		} else if symbol > endOfBlock && symbol < lengthSymbols {
			b.addLength(symbol, word, n, width)
		}
	})
	table := &c.literalTable
	table[0], c.literalMask = unusual, 1<<width-1
	for n := uint(1); n <= width; n++ {
		copy(table[1<<(n-1):], table[:1<<(n-1)])
		for _, items := range [...][]item{b.literals[n], b.lengths[n], b.others[n]} {
			for _, it := range items {
				table[it.word%(1<<maxTableBits)] = it.entry
			}
		}
		for lead := uint(1); lead < n; lead++ {
			pair(table, b.literals[lead], b.literals[n-lead], b.lengths[n-lead], lead)
		}
	}

	c.distanceTable[0] = unusual
	filled := 1
	widen := func(size int) {
		for ; filled < size; filled *= 2 {
			copy(c.distanceTable[filled:], c.distanceTable[:filled])
		}
	}
	c.distance.each(distanceBits, func(symbol int, word uint32, n uint) {
		if widen(1 << n); symbol < distanceSymbols {
			base, extra := distanceRange(symbol)
			c.distanceTable[word] = uint32(n+extra) | uint32(n)<<8 | uint32(base)<<16
		}
	})
	widen(len(c.distanceTable))
}

func (b *tableBuilder) addLength(symbol int, word uint32, n, width uint) {
	base, extra := lengthRange(symbol)
	if n+extra > width || base+1<<extra-1 > shortMatch {
		b.others[n] = append(b.others[n], item{word, uint32(n) | longFlag | uint32(extra)<<8 | uint32(base)<<16})
		return
	}
	for more := range uint32(1) << extra {
		b.lengths[n+extra] = append(b.lengths[n+extra], item{word | more<<n, uint32(n+extra) | (uint32(base)+more)<<lengthShift})
	}
}

// pair enters each of the leading literals, of lead bits, followed by each of the
// literals and lengths.
func pair(table *[1 << maxTableBits]uint32, leading, literals, lengths []item, lead uint) {
	if len(leading) == 0 {
		return
	}
	follow := func(word, addend uint32) {
		for _, first := range leading {
			table[(first.word|word)%(1<<maxTableBits)] = first.entry + addend
		}
	}
	for _, it := range literals {
		follow(it.word<<lead, it.entry&63+it.entry&0xFF00<<8+oneLiteral)
	}
	for _, it := range lengths {
		follow(it.word<<lead, it.entry-noMatchFlag)
	}
}
