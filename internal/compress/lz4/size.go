package lz4

import "github.com/gozarr/gozarr/internal/compress/lz77"

// DecodedSize adds up the lengths in a block. For a damaged block it returns some number
// within [MaxRatio], and [Decode] finds the damage.
func DecodedSize(src []byte) (size int) {
	in := 0
	length := func(nibble byte) (n int) {
		if nibble == 15 {
			n, in = lz77.ReadLength(src, in)
		}
		return n + int(nibble)
	}
	for in < len(src) {
		token := src[in]
		in++
		literals := length(token >> 4)
		if literals >= len(src)-in { // The last sequence has no match.
			return size + max(len(src)-in, 0)
		}
		in += literals + 2
		size += literals + length(token&15) + minMatch
	}
	return size
}
