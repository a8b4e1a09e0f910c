package blosclz

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/gozarr/gozarr/internal/compress/lz77"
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
		if in > 0 {
			if in, out = decodeFast(dst, src, in, out); in == len(src) {
				break
			}
		}
		lead := int(src[in])
		if in++; in == 1 || lead < maxRun {
			n := lead%maxRun + 1
			switch {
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

// decodeFast goes on from src[in] and dst[out] by copies of a fixed size, which may write
// too much. It returns both positions when it comes near either end, or to a match that
// is long or invalid.
func decodeFast(dst, src []byte, in, out int) (int, int) {
	// A turn takes a literal run, a match, or one and then the other.
	const inMargin, outMargin = 1 + maxRun + 8, maxRun + longLength + 255 + maxRun
	for in < len(src)-inMargin && out < len(dst)-outMargin {
		next := (*[inMargin]byte)(src[in : in+inMargin])
		if lead := int(next[0]); lead < maxRun {
			copyRun((*[maxRun]byte)(dst[out:out+maxRun]), (*[maxRun]byte)(next[1:]))
			in, out = in+lead+2, out+lead+1
		}
		code := le.Uint64(src[in : in+8])
		lead := int(code & 255)
		if lead < maxRun {
			continue
		}
		length, size := lead>>5+2, 2
		if code >>= 8; length == longLength {
			if code&255 == 255 {
				break
			}
			length, size, code = length+int(code&255), 3, code>>8
		}
		distance := (lead&31)<<8 + int(code&255) + 1
		far := oneIf(distance == farDistance)
		distance += int(bits.ReverseBytes16(uint16(code>>8))) & -far
		if distance > out {
			break
		}
		from, end := out-distance, out+length
		switch {
		case length <= 16 && distance >= length:
			*(*[16]byte)(dst[out : out+16]) = [16]byte(dst[from : from+16])
		case distance >= 16:
			for ; out < end; out, from = out+maxRun, from+maxRun {
				copyRun((*[maxRun]byte)(dst[out:out+maxRun]), (*[maxRun]byte)(dst[from:from+maxRun]))
			}
		case distance > 8:
			for ; out < end; out, from = out+8, from+8 {
				le.PutUint64(dst[out:out+8], le.Uint64(dst[from:from+8]))
			}
		default:
			period := &periods[distance]
			word := le.Uint64(dst[from:from+8]) & period.mask * period.factor
			for step := period.step; out < end; out += 2 * step {
				le.PutUint64(dst[out:out+8], word)
				le.PutUint64(dst[out+step:out+step+8], word)
			}
		}
		in, out = in+size+2*far, end
	}
	return in, out
}

// periods says how to repeat from one to eight bytes. mask selects them, multiplying by
// factor fills a word with them, and that word starts again every step bytes.
var periods = func() (all [9]struct {
	mask, factor uint64
	step         int
}) {
	for n := 1; n <= 8; n++ {
		all[n].mask, all[n].step = 1<<(8*n)-1, 8-8%n
		for i := 0; i < 8; i += n {
			all[n].factor |= 1 << (8 * i)
		}
	}
	return all
}()
