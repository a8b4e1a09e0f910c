// Package checksum computes the 32-bit sums that codecs store.
package checksum

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"
)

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
	var low, high uint64
	for len(b) > 0 {
		run := b[:min(len(b), 1<<20)] // high stays below 2^55
		b = b[len(run):]
		for ; len(run) >= 2; run = run[2:] {
			low += uint64(binary.BigEndian.Uint16(run))
			high += low
		}
		if len(run) == 1 {
			low += uint64(run[0]) << 8
			high += low
		}
		low, high = reduce(low), reduce(high)
	}
	return uint32(high<<16 | low)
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
		for _, turn := range [...]int{4, 6, 8, 16, 19, 4} {
			a, b, c = mix(a, b, c, turn)
		}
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
