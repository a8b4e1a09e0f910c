// Package checksum computes the 32-bit sums that codecs store.
package checksum

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

// low16 selects the low half of each 32 bits.
const low16 = 0x0000FFFF0000FFFF

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// CRC32C returns the CRC of RFC 3720.
func CRC32C(b []byte) uint32 { return crc32.Checksum(b, castagnoli()) }

// Fletcher32 returns HDF5's Fletcher sum: over big-endian words, an odd last byte
// being the high half of one, in ones' complement arithmetic.
func Fletcher32(b []byte) uint32 {
	// reduce keeps a nonzero multiple of 65535 apart from zero.
	reduce := func(sum uint64) uint64 {
		if sum == 0 {
			return 0
		}
		return (sum-1)%0xFFFF + 1
	}
	// The words are read as little-endian. Swapping a word's bytes multiplies it by 256
	// modulo 65535, so it is enough to do that to the two sums at the end.
	var low, high uint64
	for len(b) >= 32 {
		n := min(len(b)&^31, 2048) // keeps each half of earlier below 2^32
		// Each of these holds two 32-bit sums, one for each pair of words in eight bytes.
		// earlier adds up what pairs was before each eight, and odd takes the second words.
		var pairs, earlier, odd uint64
		add := func(w uint64) {
			second := w >> 16 & low16
			earlier += pairs
			pairs += w&low16 + second
			odd += second
		}
		blocks := unsafecast.Slice[[4]uint64](b[:n])
		for i := range blocks {
			add(blocks[i][0])
			add(blocks[i][1])
			add(blocks[i][2])
			add(blocks[i][3])
		}
		total := func(w uint64) uint64 { return w&0xFFFFFFFF + w>>32 }
		within := 4*total(pairs) - 2*(pairs>>32) - total(odd) // by the weights 4, 3, 2 and 1
		low, high, b = reduce(low+total(pairs)), reduce(high+low*uint64(n/2)+4*total(earlier)+within), b[n:]
	}
	for ; len(b) >= 2; b = b[2:] {
		low += uint64(binary.LittleEndian.Uint16(b))
		high += low
	}
	if len(b) == 1 {
		low += uint64(b[0])
		high += low
	}
	return uint32(reduce(high<<8)<<16 | reduce(low<<8))
}

// Lookup3 returns Bob Jenkins's hashlittle.
func Lookup3(data []byte, seed uint32) uint32 {
	a := 0xDEADBEEF + uint32(len(data)) + seed
	b, c := a, a
	if len(data) == 0 {
		return c
	}
	le := binary.LittleEndian
	mix := func(x, y, z uint32, turn int) (_, _, _ uint32) {
		return y, z + y, (x - z) ^ bits.RotateLeft32(z, turn)
	}
	for ; len(data) > 12; data = data[12:] {
		a, b, c = a+le.Uint32(data), b+le.Uint32(data[4:]), c+le.Uint32(data[8:])
		a, b, c = mix(a, b, c, 4)
		a, b, c = mix(a, b, c, 6)
		a, b, c = mix(a, b, c, 8)
		a, b, c = mix(a, b, c, 16)
		a, b, c = mix(a, b, c, 19)
		a, b, c = mix(a, b, c, 4)
	}
	var last [12]byte
	copy(last[:], data)
	a, b, c = a+le.Uint32(last[:]), b+le.Uint32(last[4:]), c+le.Uint32(last[8:])
	// Each step changes the word after the one changed last, starting with c.
	a, b, c = c, a, b
	for _, turn := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		a, b, c = b, c, (a^c)-bits.RotateLeft32(c, turn)
	}
	return c
}
