// Package lz4 reads and writes the LZ4 block format.
package lz4

import (
	"errors"

	"github.com/pierrec/lz4/v4"

	"github.com/gozarr/gozarr/internal/compress/lz77"
)

// MaxRatio bounds how many bytes one byte of a block decodes to.
const MaxRatio = 255

const minMatch = 4

var (
	errTruncated = errors.New("LZ4 block ends too soon")
	errTooLong   = errors.New("LZ4 block holds more bytes than declared")
	errOffset    = errors.New("LZ4 match starts outside the block")
)

// Progress is how far a block has been decoded. The zero value is its start.
type Progress struct {
	read int
	// Written counts the bytes of the destination that are final.
	Written int
}

// Decode decodes a block that must fill dst exactly.
func Decode(dst, src []byte) error {
	var p Progress
	return p.Advance(dst, src, len(dst))
}

// Advance decodes until at least want bytes of dst are final, and checks the end of
// the block if that is all of them. Every call takes the same dst, as long as the
// decoded block, and may overwrite any of it that is not final yet. Once all is
// final, Advance must not be called again.
func (p *Progress) Advance(dst, src []byte, want int) error {
	if p.advanceFast(dst, src, want) {
		return nil
	}
	return p.advancePlain(dst, src, want)
}

// advanceWhole has the library decode the whole block, which beats the plain loop
// over any large part of it. If that fails, the plain loop finds the cause.
func (p *Progress) advanceWhole(dst, src []byte, want int) (done bool) {
	if p.Written > 0 || want < len(dst)/4 || len(dst) == 0 {
		return false
	}
	if n, err := lz4.UncompressBlock(src, dst[:len(dst):len(dst)]); err != nil || n != len(dst) {
		return false
	}
	p.read, p.Written = len(src), len(dst)
	return true
}

func (p *Progress) advancePlain(dst, src []byte, want int) error {
	in, out := p.read, p.Written
	for out < want || out == len(dst) {
		if in >= len(src) {
			return errTruncated
		}
		token := int(src[in])
		in++
		literals, length := token>>4, token&15+minMatch
		if literals == 15 {
			literals, in = lz77.ReadLength(src, in)
			literals += 15
		}
		if literals > len(src)-in {
			return errTruncated
		}
		if literals > len(dst)-out {
			return errTooLong
		}
		copy(dst[out:], src[in:in+literals])
		in, out = in+literals, out+literals
		if out == len(dst) {
			if in < len(src) {
				return errTooLong
			}
			break
		}

		if len(src)-in < 2 {
			return errTruncated
		}
		offset := int(src[in]) | int(src[in+1])<<8
		in += 2
		if length == 15+minMatch {
			length, in = lz77.ReadLength(src, in)
			length += 15 + minMatch
		}
		switch {
		case in > len(src):
			return errTruncated
		case offset == 0 || offset > out:
			return errOffset
		case length > len(dst)-out:
			return errTooLong
		}
		lz77.Repeat(dst, out, offset, length)
		out += length
	}
	p.read, p.Written = in, out
	return nil
}
