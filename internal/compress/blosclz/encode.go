package blosclz

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/gozarr/gozarr/internal/compress/lz77"
)

const hashBits = 14

type table [1 << hashBits]uint32

var tables = sync.Pool{New: func() any { return new(table) }}

// Bound returns the most that [Append] adds for n bytes.
func Bound(n int) int { return n + n/maxRun + 1 }

// Append appends the stream for src, which is shorter than 4 GiB. Higher levels,
// from 1 to 9, search longer in data that does not seem to compress. Spare
// capacity of dst may be overwritten.
func Append(dst, src []byte, level int) []byte {
	seen := tables.Get().(*table)
	defer tables.Put(seen)
	clear(seen[:])
	dst = slices.Grow(dst, Bound(len(src)))

	patience := uint(4 + level/2)
	end := len(src) - 1 // the last byte is always a literal
	pending := 0
	for {
		at, from, diff := seen.find(src, pending, patience)
		if at+8 >= end {
			return appendLiterals(dst, src[pending:])
		}
		length := bits.TrailingZeros64(diff) / 8
		if diff == 0 {
			length += lz77.CommonPrefix(src[from+8:], src[at+8:end])
		}
		after := at + length
		if after+4 < end {
			last := le.Uint64(src[after-4 : after+4])
			seen[hash(last>>16)], seen[hash(last>>24)] = uint32(after-2), uint32(after-1)
		}
		for from > 0 && oneIf(src[at-1] == src[from-1])&oneIf(at > pending) != 0 {
			at, from = at-1, from-1
		}

		// The usual literals and match are written by moves of a fixed size, into spare capacity.
		const room = 1 + maxRun + 8
		literals, distance := at-pending, at-from
		length = after - at
		if n := len(dst); uint(literals) <= maxRun && length < longLength+255 && n+room <= cap(dst) && pending+maxRun <= len(src) {
			out := (*[room]byte)(dst[n : n+room])
			out[0] = byte(literals - 1)
			copyRun((*[maxRun]byte)(out[1:]), (*[maxRun]byte)(src[pending:pending+maxRun]))
			literals += oneIf(literals > 0)
			code, size := shortMatch(distance, length)
			le.PutUint64(out[literals:], code)
			dst = dst[:n+literals+size]
		} else {
			dst = appendMatch(appendLiterals(dst, src[pending:at]), distance, length)
		}
		pending = after
	}
}

// hash takes the low four bytes of a word.
func hash(word uint64) uint32 { return uint32(word) * 0x9E3779B1 >> (32 - hashBits) }

// find returns the first match that it sees from pending on, and the exclusive or of its
// first eight bytes with those of its source. If there is none, at is within nine bytes
// of the end or past it.
func (seen *table) find(src []byte, pending int, patience uint) (at, from int, diff uint64) {
	for at = max(pending, 1); at < len(src)-9; at += 1 + (at-pending)>>(patience&63) {
		word := le.Uint64(src[at : at+8])
		slot := &seen[hash(word)]
		from, *slot = int(*slot), uint32(at)
		diff = word ^ le.Uint64(src[from:from+8])
		// A match must pay for itself and for restarting the literals, so a far one needs
		// six bytes and a near one four.
		needed := uint64(1<<32 - 1)
		if at-from >= farDistance {
			needed = 1<<48 - 1
		}
		if diff&needed == 0 && at-from <= maxDistance {
			break
		}
	}
	return at, from, diff
}

// shortMatch is [appendMatch] without branches, for a match with at most one more length
// byte. It returns the bytes as a little-endian word, and how many of them count.
func shortMatch(distance, length int) (code uint64, size int) {
	near, long := min(distance, farDistance)-1, oneIf(length >= longLength)
	rest := near&255 | int(bits.ReverseBytes16(uint16(distance-farDistance)))<<8
	if length >= longLength {
		rest = rest<<8 | (length - longLength)
	}
	return uint64((min(length, longLength)-2)<<5|near>>8) | uint64(rest)<<8, 2 + long + 2*oneIf(distance >= farDistance)
}

func appendLiterals(dst, literals []byte) []byte {
	for ; len(literals) >= maxRun && len(dst)+maxRun < cap(dst); literals = literals[maxRun:] {
		n := len(dst)
		dst = dst[:n+1+maxRun]
		dst[n] = maxRun - 1
		copyRun((*[maxRun]byte)(dst[n+1:]), (*[maxRun]byte)(literals))
	}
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
