//go:build !purego

package zstd

import "math/bits"

// A backStream reads bits from the end of a stream to its start (RFC 8878, section 4.1).
// It is the number of bits, from the start of the frame, that are not yet read. Headers
// put at least eight bytes before any stream, so a whole word can always be loaded.
type backStream int

// openBackStream starts the stream that lies in src[start:end].
func openBackStream(src []byte, start, end int) (s backStream, ok bool) {
	if start >= end || end > len(src) || src[end-1] == 0 {
		return 0, false
	}
	return backStream(8*end - 9 + bits.Len8(src[end-1])), true
}

// peek returns the next n bits, up to 56. The stream must not have passed its start.
func (s backStream) peek(src []byte, n uint) int {
	word := le.Uint64(src[s>>3-7 : s>>3+1])
	return int(word << (8 - s&7) >> 1 >> ((63 - n) & 63))
}

// A state of a decoding table has, from its low end:
//   - a byte for how many bits lead to the next state,
//   - a byte for the sum of those and its value's bits,
//   - two bytes for the first of the next states,
//   - a byte for how many bits are added to its value, and
//   - three bytes for its least value.
type state uint64

const widthShift, leastShift = 32, 40

func newSymbol(least int, width uint8) state {
	return state(least)<<leastShift | state(width)<<widthShift | state(width)<<8
}

type stateTable struct {
	states [1 << maxTableLog]state
	log    uint
}

// moves has the part of a state that does not depend on its symbol. In a table of 1<<log
// states, the first of a symbol with share n has that at 2<<log + n, and the others follow.
var moves = func() (m [4 << maxTableLog]state) {
	for log := range maxTableLog + 1 {
		for n := 1; n < 2<<log; n++ {
			width := log + 1 - bits.Len(uint(n))
			m[2<<log+n] = state((n<<width-1<<log)<<16 | width<<8 | width)
		}
	}
	return m
}()

// backSteps has, by log, the inverse of the step with which [spread] goes through a table.
var backSteps = func() (steps [maxTableLog + 1]int) {
	for log := minTableLog; log <= maxTableLog; log++ {
		for size := 1 << log; steps[log]*spreadStep(size)%size != 1; {
			steps[log]++
		}
	}
	return steps
}()

func (t *stateTable) build(shares []int16, log uint, symbols *[maxSymbols]state) {
	var next [maxSymbols]uint32
	for symbol, share := range shares {
		next[symbol] = 2<<log + uint32(max(share, 1))
	}
	t.log = log
	// Unless a share is -1, spreading passes over no state. The owner of each can then be
	// read straight from the line, which saves a pass over the table.
	var line symbolLine
	if line.fill(shares) == 1<<log {
		fillStates(t, (*[1 << maxTableLog]uint8)(line[:]), backSteps[log], &next, symbols, &moves)
		return
	}
	var owners [1 << maxTableLog]uint8
	spread(&owners, shares, log)
	fillStates(t, &owners, 1, &next, symbols, &moves)
}

// fillStates gives state i to the symbol at i*step of owners, modulo the table's size.
// next has each symbol's place in moves, and is used up. It runs on any amd64 processor,
// as it must to build the predefined tables when the program starts.
//
//go:noescape
func fillStates(t *stateTable, owners *[1 << maxTableLog]uint8, step int, next *[maxSymbols]uint32, symbols *[maxSymbols]state, moves *[4 << maxTableLog]state)

// read builds the table that is described at a position, and returns the position after
// the description, or 0 if it is damaged.
func (t *stateTable) read(src []byte, at int, maxLog uint, count int, symbols *[maxSymbols]state) int {
	log := uint(wordAt(src, at)&15) + minTableLog
	if log > maxLog {
		return 0
	}
	var shares [maxSymbols]int16
	symbol, bit := 0, 8*at+4
	for most := uint32(1)<<log + 1; most > 1; symbol++ {
		if symbol >= count {
			return 0
		}
		// Values up to most are possible, and the smallest take one bit less than the rest.
		word, n := uint32(wordAt(src, bit>>3)>>(bit&7)), bits.Len32(most)-1
		half := uint32(1) << (n & 31)
		short, value := 2*half-1-most, word&(half-1)
		long := uint32(int32(short-1-value) >> 31) // all ones or zero
		value += (half - short) & -(word >> (n & 31) & 1) & long
		bit += n + int(long&1)
		share := int16(value) - 1
		shares[symbol%maxSymbols], most = share, most-uint32(max(share, -share))
		for zeros := 3; share == 0 && zeros == 3; bit += 2 {
			zeros = int(wordAt(src, bit>>3) >> (bit & 7) & 3)
			symbol += zeros
		}
	}
	if bit > 8*len(src) {
		return 0
	}
	t.build(shares[:symbol], log, symbols)
	return (bit + 7) / 8
}
