package zstd

import (
	"iter"
	"math/bits"
)

// probes yields places all over src, which has at least 64 bytes.
func probes(src []byte) iter.Seq[*[32]byte] {
	return func(yield func(*[32]byte) bool) {
		for i := range uint64(min(max(len(src)/128, 32), 128)) {
			// Multiples of the golden ratio fall in step with no length of row.
			at, _ := bits.Mul64(i*0x9E3779B97F4A7C15, uint64(len(src)-32))
			if !yield((*[32]byte)(src[at:])) {
				return
			}
		}
	}
}

// changes has a zero byte for each of eight that recurs after a lag.
func changes(b *[32]byte, lag int) uint64 { return le.Uint64(b[:]) ^ le.Uint64(b[lag:]) }

// runShare returns about what share of the elements of src equal the next, as in labels and masks.
func runShare(src []byte) float64 {
	found, all := 0, 0
	for b := range probes(src) {
		if all++; uint16(changes(b, 1)) == 0 || uint16(changes(b, 2)) == 0 || changes(b, 3)<<40 == 0 ||
			uint32(changes(b, 4)) == 0 || changes(b, 8) == 0 || [16]byte(b[:]) == [16]byte(b[16:]) {
			found++
		}
	}
	return float64(found) / float64(all)
}
