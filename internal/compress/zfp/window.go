package zfp

import "encoding/binary"

// windowBytes is a power of two with room for the longest block.
const windowBytes = 4096

// A window is the bytes from the start of a block. Its fixed size spares the readers of bits
// all checks of bounds. Bits are numbered from the lowest of each byte.
type window [windowBytes + 16]byte

// peek returns at least 57 bits from a position, and zeros above them.
func (w *window) peek(position uint) uint64 {
	return binary.LittleEndian.Uint64(w[position/8%windowBytes:]) >> (position % 8)
}

// peek64 returns 64 bits from a position.
func (w *window) peek64(position uint) uint64 {
	i, shift := position/8%windowBytes, position%8
	return binary.LittleEndian.Uint64(w[i:])>>shift | binary.LittleEndian.Uint64(w[i+1:])<<(8-shift)
}

// A cursor is a position in a stream, in bits.
type cursor struct {
	data     []byte
	position int

	// tail is a copy of the data from the byte tailStart, followed by zeros. It serves the last blocks.
	tail      [2 * len(window{})]byte
	tailStart int
	inTail    bool
}

// window returns the bytes at the position, which must not be past the end of the data,
// and the position within them.
func (c *cursor) window() (*window, uint) {
	i, bit := c.position>>3, uint(c.position&7)
	if len(c.data)-i >= len(window{}) {
		return (*window)(c.data[i:]), bit
	}
	if !c.inTail {
		copy(c.tail[:], c.data[i:])
		c.tailStart, c.inTail = i, true
	}
	return (*window)(c.tail[i-c.tailStart:]), bit
}
