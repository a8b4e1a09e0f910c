// Package lz77 holds the steps that the decompressors and compressors have in common.
package lz77

import (
	"encoding/binary"
	"math/bits"
)

// Repeat writes dst[at:at+length] from the bytes that lie distance before them,
// which may overlap them. The distance is from 1 to at.
func Repeat(dst []byte, at, distance, length int) {
	from, end := at-distance, at+length
	for at < end {
		at += copy(dst[at:end], dst[from:at])
	}
}

// CommonPrefix counts the bytes at the start of b that a, which is no shorter, has too.
func CommonPrefix(a, b []byte) int {
	n := 0
	for ; n+8 <= len(b); n += 8 {
		if diff := binary.LittleEndian.Uint64(a[n:n+8]) ^ binary.LittleEndian.Uint64(b[n:n+8]); diff != 0 {
			return n + bits.TrailingZeros64(diff)/8
		}
	}
	for n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// AppendLength appends n as bytes that sum to it, all but the last being 255.
func AppendLength(dst []byte, n int) []byte {
	for ; n >= 255; n -= 255 {
		dst = append(dst, 255)
	}
	return append(dst, byte(n))
}

// ReadLength reads what [AppendLength] wrote at src[at:], and returns the position
// after it, which is past len(src) if src ends too soon.
func ReadLength(src []byte, at int) (n, next int) {
	for ; at < len(src); at++ {
		n += int(src[at])
		if src[at] != 255 {
			break
		}
	}
	return n, at + 1
}
