// Package blosclz reads and writes BloscLZ, Blosc's own compressor.
//
// A stream is a row of literal runs and matches, each led by one byte. If its top
// three bits are zero, the other five count the literals that follow, less one.
// Otherwise the three give a match's length and the five the high bits of its
// distance; any more length bytes follow, and then the distance's low byte. A
// stream starts and ends with literals, and its first three bits mean nothing.
package blosclz

import "encoding/binary"

// MaxRatio bounds how many bytes one byte of a stream decodes to.
const MaxRatio = 255

const (
	maxRun = 32
	// A distance from farDistance on is written as that, and then the rest in two bytes.
	farDistance = 1 << 13
	maxDistance = farDistance + 0xFFFF
	// A length from longLength on is written as that, and then the rest in more bytes.
	longLength = 9
)

var le = binary.LittleEndian

// oneIf turns a condition into a number. It replaces branches that depend on the data,
// which the processor would often guess wrongly.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// copyRun copies as many bytes as the longest literal run has, by moves that need no call.
// The second 16 bytes are read after the first are written.
func copyRun(dst, src *[maxRun]byte) {
	*(*[16]byte)(dst[:]) = [16]byte(src[:])
	*(*[16]byte)(dst[16:]) = [16]byte(src[16:])
}
