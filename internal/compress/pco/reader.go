package pco

import (
	"encoding/binary"
	"slices"
)

// A reader takes bits from a stream, lowest first. Reading past the end is allowed and gives
// arbitrary bits, so that loops need to check [reader.overrun] only now and then.
type reader struct {
	src []byte
	pos uint64 // in bits
	// tail is empty, or a copy of src from the byte tailStart on, with room for a window after it.
	tail      []byte
	tailStart int
}

// windowBytes is more than one variable's share of a batch, which is at most 256 × (14 + 64) bits.
const windowBytes = 1 << 12

// A window is the next bytes of the stream. Its fixed size spares the loops their bounds checks.
type window [windowBytes + 16]byte

// loadBits is the least number of bits that [window.load] gives.
const loadBits = 57

// load returns the bits from a position on.
func (w *window) load(pos uint) uint64 {
	i := pos / 8 % windowBytes
	return binary.LittleEndian.Uint64(w[i:i+8]) >> (pos % 8)
}

// window returns the bytes from the reader's position on, and that position within them.
// The caller reports how far it got with [reader.advance].
func (r *reader) window() (*window, uint) {
	const size = len(window{})
	rest, pos := r.rest(), uint(r.pos%8)
	if len(rest) >= size {
		return (*window)(rest), pos
	}
	start := len(r.src) - len(rest)
	if len(r.tail) == 0 {
		r.tail, r.tailStart = slices.Grow(r.tail, 2*size)[:2*size], start
		copy(r.tail, rest)
	}
	return (*window)(r.tail[start-r.tailStart:]), pos
}

// advance moves to a position within the last window.
func (r *reader) advance(pos uint) { r.pos = r.pos&^7 + uint64(pos) }

func (r *reader) overrun() bool { return r.pos > 8*uint64(len(r.src)) }

// rest returns the stream from the byte that holds the next bit.
func (r *reader) rest() []byte { return r.src[min(r.pos/8, uint64(len(r.src))):] }

// read returns the next n bits, up to 64.
func (r *reader) read(n uint) uint64 {
	if n > loadBits {
		low := r.read(32)
		return low | r.read(n-32)<<32
	}
	var next [8]byte
	copy(next[:], r.rest())
	value := binary.LittleEndian.Uint64(next[:]) >> (r.pos % 8)
	r.pos += uint64(n)
	return value & lowBits(n)
}

// take returns the next n bytes of an aligned stream, or as many as there are.
func (r *reader) take(n int) []byte {
	rest := r.rest()
	r.pos += 8 * uint64(n)
	return rest[:min(n, len(rest))]
}

// align skips the zeros that fill the present byte.
func (r *reader) align() error {
	if r.read(uint(-r.pos%8)) != 0 {
		return corruptf("the padding in byte %d is not zero", r.pos/8-1)
	}
	return nil
}

// lowBits returns a mask of the lowest n bits, up to 64.
func lowBits(n uint) uint64 { return 1<<n - 1 }

// topBit returns the highest bit of an integer of the given width, which is the middle of its range.
func topBit(width uint) uint64 { return 1 << (width - 1) }
