//go:build !amd64 || purego

package checksum

import "hash/adler32"

// Adler32 returns the sum of RFC 1950.
func Adler32(b []byte) uint32 { return adler32.Checksum(b) }
