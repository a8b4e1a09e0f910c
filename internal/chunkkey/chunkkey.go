// Package chunkkey spells chunk keys for packages metadata and keyencoding.
package chunkkey

import "strconv"

// Append appends a chunk's key. A prefixed key is one of the "default" encoding,
// and any other is one of the "v2" encoding.
func Append(dst []byte, prefixed bool, separator byte, coords []int) []byte {
	if prefixed {
		dst = append(dst, 'c')
	} else if len(coords) == 0 {
		return append(dst, '0')
	}
	for i, c := range coords {
		if prefixed || i > 0 {
			dst = append(dst, separator)
		}
		dst = strconv.AppendInt(dst, int64(c), 10)
	}
	return dst
}
