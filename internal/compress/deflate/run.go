package deflate

import "github.com/gozarr/gozarr/internal/compress/lz77"

// outputMargin is the room that one round needs: the literals of two entries, a short
// match, and the overrun of a vector that starts at the match's last byte.
const outputMargin = 4 + shortMatch + 32

// runPortable is the fast loop. One refill has the bits for an entry of literals (12),
// a length (17) and a distance (23).
func (f *inflater) runPortable() {
	dst, src, c := f.dst, f.src, f.blockCodes
	in, out, bits, count := f.in, f.out, f.bits, f.count
	for in+8 <= len(src) && out+outputMargin <= len(dst) {
		bits |= le.Uint64(src[in:in+8]) << (count & 63)
		in += int(63-count) >> 3
		count |= 56

		entry := c.literalTable[bits&c.literalMask%(1<<maxTableBits)]
		if entry&unusual == noMatchFlag {
			bits, count = bits>>(entry&63), count-uint(entry&63)
			le.PutUint16(dst[out:out+2], uint16(entry>>8))
			out += int(entry / oneLiteral & 3)
			entry = c.literalTable[bits&c.literalMask%(1<<maxTableBits)]
		}
		length := int(entry >> lengthShift)
		if entry&longFlag == 0 {
			bits, count = bits>>(entry&63), count-uint(entry&63)
			le.PutUint16(dst[out:out+2], uint16(entry>>8))
			out += int(entry / oneLiteral & 3)
			if entry&noMatchFlag != 0 {
				continue
			}
		} else if entry&noMatchFlag == 0 && out+outputMargin+maxMatch <= len(dst) {
			extra := entry >> 8 & 63
			bits >>= entry & 63
			length = int(entry>>16) + int(bits&(1<<extra-1))
			bits, count = bits>>extra, count-uint(entry&63+extra)
		} else {
			break
		}

		entry = c.distanceTable[bits%(1<<distanceBits)]
		distance := int(entry>>16) + int(bits&(1<<(entry&63)-1)>>(entry>>8&63))
		if entry&longFlag != 0 || distance > out {
			f.pending = length
			break
		}
		bits, count = bits>>(entry&63), count-uint(entry&63)
		if length <= 16 && distance >= length {
			*(*[16]byte)(dst[out : out+16]) = [16]byte(dst[out-distance : out-distance+16])
		} else {
			lz77.Repeat(dst, out, distance, length)
		}
		out += length
	}
	f.in, f.out, f.bits, f.count = in, out, bits, count
}
