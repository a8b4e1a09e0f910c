//go:build !purego

package lz4

import "github.com/gozarr/gozarr/internal/compress/lz77"

const (
	// The decoder reads and writes in whole vectors, so it leaves the last bytes of
	// both buffers to the plain loop.
	inputMargin  = 48
	outputMargin = 80

	// A block ends with at least this many literals.
	lastLiterals = 5 //nolint:unused // The assembly uses it.
	// The encoder looks for no match in the last bytes of its input.
	searchMargin = 40 //nolint:unused // The assembly uses it.
	// That loss is negligible from this length on.
	minFastInput = 4 << 10

	hashBits = 13
)

// A repeat has the operands of two byte shuffles whose union is 32 bytes of a match. A shuffle
// stays within its half of a vector, so one takes the source as it lies, and the other
// its first 16 bytes in both halves.
type repeat struct{ fromSecondHalf, fromFirstHalf [32]byte }

// repeats has the repeat of each distance. That of 32 serves all longer ones.
var repeats = func() (repeats [33]repeat) {
	const zero = 0x80 // makes a shuffle give 0
	for distance := 1; distance < len(repeats); distance++ {
		r := &repeats[distance]
		for i := range r.fromFirstHalf {
			if from := byte(i % distance); from < 16 {
				r.fromFirstHalf[i], r.fromSecondHalf[i] = from, zero
			} else {
				r.fromFirstHalf[i], r.fromSecondHalf[i] = zero, from-16
			}
		}
	}
	return repeats
}()

func (p *Progress) advanceFast(dst, src []byte, want int) (done bool) {
	if !lz77.HasKernels() {
		return p.advanceWhole(dst, src, want)
	}
	p.read, p.Written = decodeAVX2(dst, src, p.read, p.Written, min(want, len(dst)-outputMargin), &lz77.Patterns, &repeats)
	return false
}

// decodeAVX2 decodes whole sequences while out is below stop, and returns where it
// is. It stops before a sequence that is damaged or comes near the end of a buffer.
//
//go:noescape
func decodeAVX2(dst, src []byte, in, out, stop int, patterns *[16]lz77.Pattern, repeats *[33]repeat) (newIn, newOut int)

func encodeFast(dst, src []byte, acceleration int) (int, error) {
	// Stores overrun by up to a vector, which Bound has room for once the last
	// searchMargin bytes are set aside.
	if !lz77.HasKernels() || len(src) < minFastInput {
		return encodePortable(dst, src, acceleration)
	}
	var seen [1 << hashBits]uint16
	in, out := encodeAVX2(dst, src, &seen, acceleration)
	literals := src[in:]
	block := append(dst[:out], byte(min(len(literals), 15)<<4))
	if len(literals) >= 15 {
		block = lz77.AppendLength(block, len(literals)-15)
	}
	return len(append(block, literals...)), nil
}

// encodeAVX2 writes all sequences but the last, and returns how much it read and
// wrote. seen holds the low 16 bits of the last position of each hash. Each miss
// lengthens the search's step by growth/32.
//
//go:noescape
func encodeAVX2(dst, src []byte, seen *[1 << hashBits]uint16, growth int) (in, out int)
