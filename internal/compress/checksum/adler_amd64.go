//go:build !purego

package checksum

import "golang.org/x/sys/cpu"

// Adler32 returns the sum of RFC 1950.
func Adler32(b []byte) uint32 {
	if cpu.X86.HasAVX2 {
		return adler(b, adlerSumsVector)
	}
	return adler(b, adlerSumsPortable)
}

func adlerSumsVector(b []byte) (sum, weighted uint32) { return adlerSums(b, &adlerWeights) }

var adlerWeights = [32]byte{32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1}

// adlerSums returns the sum of b, which is one or more whole vectors, and the sum of
// each byte times its distance from the end.
//
//go:noescape
func adlerSums(b []byte, weights *[32]byte) (sum, weighted uint32)
