//go:build !amd64 || purego

package checksum

// Adler32 returns the sum of RFC 1950.
func Adler32(b []byte) uint32 { return adler(b, adlerSumsPortable) }
