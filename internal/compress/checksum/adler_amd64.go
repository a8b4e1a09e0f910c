//go:build !purego

package checksum

import (
	"hash/adler32"

	"golang.org/x/sys/cpu"
)

// Adler32 returns the sum of RFC 1950.
func Adler32(b []byte) uint32 {
	if !cpu.X86.HasAVX2 {
		return adler32.Checksum(b)
	}
	const modulus = 65521
	low, high := uint64(1), uint64(0)
	for len(b) >= 32 {
		n := min(len(b)&^31, 4096) // keeps the weighted sum below 2^32
		sum, weighted := adlerSums(b[:n], &adlerWeights)
		low, high, b = (low+uint64(sum))%modulus, (high+low*uint64(n)+uint64(weighted))%modulus, b[n:]
	}
	for _, c := range b {
		low += uint64(c)
		high += low
	}
	return uint32(high%modulus<<16 | low%modulus)
}

var adlerWeights = [32]byte{32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1}

// adlerSums returns the sum of b, which is one or more whole vectors, and the sum of
// each byte times its distance from the end.
//
//go:noescape
func adlerSums(b []byte, weights *[32]byte) (sum, weighted uint32)
