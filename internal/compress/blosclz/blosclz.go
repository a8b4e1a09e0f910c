// Package blosclz reads and writes BloscLZ, Blosc's own compressor.
//
// A stream is a row of literal runs and matches, each led by one byte. If its top
// three bits are zero, the other five count the literals that follow, less one.
// Otherwise the three give a match's length and the five the high bits of its
// distance; any more length bytes follow, and then the distance's low byte. A
// stream starts and ends with literals, and its first three bits mean nothing.
package blosclz

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/gozarr/gozarr/internal/compress/lz77"
)

// MaxRatio bounds how many bytes one byte of a stream decodes to.
const MaxRatio = 255

const (
	maxRun = 32
	// A distance from farDistance on is written as that, and then the rest in two bytes.
	farDistance = 1 << 13
	maxDistance = farDistance + 0xFFFF
	// A length from longLength on is written as that, and then the rest in more bytes.
	longLength = 9
)

var (
	errTruncated = errors.New("BloscLZ stream ends too soon")
	errTooLong   = errors.New("BloscLZ stream holds more bytes than declared")
	errDistance  = errors.New("BloscLZ match starts outside the stream")
)

// Decode decodes a stream that must fill dst exactly.
func Decode(dst, src []byte) error {
	out := 0
	for in := 0; in < len(src); {
		lead := int(src[in])
		if in++; in == 1 || lead < maxRun {
			n := lead%maxRun + 1
			switch {
			case len(src)-in >= maxRun && len(dst)-out >= maxRun:
				*(*[maxRun]byte)(dst[out:]) = [maxRun]byte(src[in:])
			case n > len(src)-in:
				return errTruncated
			case n > len(dst)-out:
				return errTooLong
			default:
				copy(dst[out:], src[in:in+n])
			}
			in, out = in+n, out+n
			continue
		}

		length := lead>>5 + 2
		if length == longLength {
			length, in = lz77.ReadLength(src, in)
			length += longLength
		}
		if in >= len(src) {
			return errTruncated
		}
		distance := (lead&31)<<8 + int(src[in]) + 1
		if in++; distance == farDistance {
			if len(src)-in < 2 {
				return errTruncated
			}
			distance += int(binary.BigEndian.Uint16(src[in:]))
			in += 2
		}
		switch {
		case distance > out:
			return errDistance
		case length <= 16 && distance >= length && len(dst)-out >= 16:
			*(*[16]byte)(dst[out:]) = [16]byte(dst[out-distance:])
		case length > len(dst)-out:
			return errTooLong
		default:
			lz77.Repeat(dst, out, distance, length)
		}
		out += length
	}
	if out < len(dst) {
		return errTruncated
	}
	return nil
}

const hashBits = 14

type table [1 << hashBits]uint32

var tables = sync.Pool{New: func() any { return new(table) }}

// Bound returns the most that [Append] adds for n bytes.
func Bound(n int) int { return n + n/maxRun + 1 }

// Append appends the stream for src, which is shorter than 4 GiB. Higher levels,
// from 1 to 9, search longer in data that does not seem to compress.
func Append(dst, src []byte, level int) []byte {
	seen := tables.Get().(*table)
	defer tables.Put(seen)
	clear(seen[:])
	word := func(at int) uint32 { return binary.LittleEndian.Uint32(src[at : at+4]) }
	slot := func(at int) *uint32 { return &seen[word(at)*0x9E3779B1>>(32-hashBits)] }

	patience := uint(4 + level/2)
	end := len(src) - 1 // the last byte is always a literal
	pending := 0
	for at := 1; at+8 < end; {
		s := slot(at)
		from := int(*s)
		*s = uint32(at)
		length := 0
		if at-from <= maxDistance && word(from) == word(at) {
			length = 4 + lz77.CommonPrefix(src[from+4:], src[at+4:end])
		}
		// A match must pay for itself and for restarting the literals.
		if length == 0 || length < 6 && at-from >= farDistance {
			at += 1 + (at-pending)>>patience
			continue
		}
		for at > pending && from > 0 && src[at-1] == src[from-1] {
			at, from, length = at-1, from-1, length+1
		}
		dst = appendMatch(appendLiterals(dst, src[pending:at]), at-from, length)
		at += length
		pending = at
		if at+4 < end {
			*slot(at - 2), *slot(at - 1) = uint32(at-2), uint32(at-1)
		}
	}
	return appendLiterals(dst, src[pending:])
}

func appendLiterals(dst, literals []byte) []byte {
	for len(literals) > 0 {
		n := min(len(literals), maxRun)
		dst = append(append(dst, byte(n-1)), literals[:n]...)
		literals = literals[n:]
	}
	return dst
}

func appendMatch(dst []byte, distance, length int) []byte {
	near := min(distance, farDistance) - 1
	dst = append(dst, byte((min(length, longLength)-2)<<5|near>>8))
	if length >= longLength {
		dst = lz77.AppendLength(dst, length-longLength)
	}
	dst = append(dst, byte(near))
	if distance >= farDistance {
		dst = binary.BigEndian.AppendUint16(dst, uint16(distance-farDistance))
	}
	return dst
}
