// Package bytestest makes inputs and buffers for tests of compressors.
package bytestest

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
)

// Sample returns n bytes in stretches of a few kinds: noise of large, small and
// skewed alphabets, counters, runs, and repeats at every scale of distance and length.
func Sample(rng *rand.Rand, n int) []byte {
	b := make([]byte, 0, n)
	kinds := [3]int{rng.IntN(7), rng.IntN(7), rng.IntN(7)}
	longest := 1 + rng.IntN(17)
	for len(b) < n {
		length := min(Scaled(rng, longest), n-len(b))
		kind, distance, value := kinds[rng.IntN(3)], min(Scaled(rng, 17), len(b)), rng.Uint32()
		for i := range length {
			var c byte
			switch {
			case kind == 0:
				c = byte(rng.Uint32())
			case kind == 1:
				c = byte(rng.IntN(3))
			case kind == 2:
				c = byte(rng.ExpFloat64() * 6)
			case kind == 3:
				c = byte((value + uint32(i/4)) >> (i % 4 * 8))
			case kind == 4 || distance == 0:
				c = byte(value)
			default:
				c = b[len(b)-distance]
			}
			b = append(b, c)
		}
	}
	return b
}

// Labels returns an image of squares with the given side, each of one value that takes
// size bytes, up to 8. Its rows have width elements, and it has at least n bytes.
func Labels(size, side, width, n int) (image []byte) {
	for label := uint64(1); len(image) < n; {
		var row []byte
		for x := range width {
			if x%side == 0 {
				label = label * 48271 % (1<<31 - 1)
			}
			row = binary.LittleEndian.AppendUint64(row, label%200)[:len(row)+size]
		}
		image = append(image, bytes.Repeat(row, side)...)
	}
	return image
}

// Scaled returns a number from 1 to 1<<bits, each power of two being as likely.
func Scaled(rng *rand.Rand, bits int) int { return 1 + rng.IntN(1<<rng.IntN(bits+1)) }

// Damage returns a copy of b that is cut short, lengthened or changed in a few bytes.
func Damage(rng *rand.Rand, b []byte) []byte {
	b = bytes.Clone(b)
	switch kind := rng.IntN(8); {
	case kind == 0 || len(b) == 0:
		return binary.LittleEndian.AppendUint32(b, rng.Uint32())
	case kind == 1:
		return b[:rng.IntN(len(b))]
	}
	for range 1 + rng.IntN(3) {
		b[rng.IntN(min(len(b), Scaled(rng, 20)))] = [...]byte{0, 255, byte(rng.Uint32())}[rng.IntN(3)]
	}
	return b
}

// A Fence is memory with, where the system allows, a page that cannot be touched on
// each side. Assembly that strays from a slice of it crashes the test.
type Fence struct {
	memory []byte
	turn   int
}

// Get returns n bytes that lie against the end, or every fourth time the start.
func (f *Fence) Get(n int) []byte {
	if f.turn++; f.turn%4 == 0 {
		return f.memory[:n:n]
	}
	return f.memory[len(f.memory)-n:]
}

// Copy is like [Fence.Get], and fills the result from b.
func (f *Fence) Copy(b []byte) []byte { return append(f.Get(len(b))[:0], b...) }
