package shuffle

import (
	"math/bits"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

// Swap reverses the bytes of each whole element of b in place. size is 2, 4 or 8.
func Swap(b []byte, size int) {
	// The fields of a struct come one at a time, and are too short to repay a kernel.
	if len(b) >= 64 {
		b = b[swapVector(b, size):]
	}
	swapPortable(b, size)
}

func swapPortable(b []byte, size int) {
	blocks := unsafecast.Slice[[4]uint64](b)
	rest := b[32*len(blocks):]
	switch size {
	case 2:
		swap := func(w uint64) uint64 { return w&low8<<8 | w>>8&low8 }
		for i := range blocks {
			w := &blocks[i]
			w[0], w[1], w[2], w[3] = swap(w[0]), swap(w[1]), swap(w[2]), swap(w[3])
		}
		for ; len(rest) >= 2; rest = rest[2:] {
			rest[0], rest[1] = rest[1], rest[0]
		}
	case 4:
		swap := func(w uint64) uint64 { return bits.RotateLeft64(bits.ReverseBytes64(w), 32) }
		for i := range blocks {
			w := &blocks[i]
			w[0], w[1], w[2], w[3] = swap(w[0]), swap(w[1]), swap(w[2]), swap(w[3])
		}
		for ; len(rest) >= 4; rest = rest[4:] {
			le.PutUint32(rest, bits.ReverseBytes32(le.Uint32(rest)))
		}
	default:
		for i := range blocks {
			w := &blocks[i]
			w[0], w[1] = bits.ReverseBytes64(w[0]), bits.ReverseBytes64(w[1])
			w[2], w[3] = bits.ReverseBytes64(w[2]), bits.ReverseBytes64(w[3])
		}
		for ; len(rest) >= 8; rest = rest[8:] {
			le.PutUint64(rest, bits.ReverseBytes64(le.Uint64(rest)))
		}
	}
}
