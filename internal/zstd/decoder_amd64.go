//go:build !purego

package zstd

import (
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/gozarr/internal/lz77"
)

// overrun is how far past its end a copy of literals may read, or any copy write.
const overrun = 32

// A decoder holds what one block of a frame passes to the next.
type decoder struct {
	tables   [3]stateTable
	hasTable [3]bool
	huffman  huffmanTable
	recent   [3]int // distances, newest first
	window   int    // the longest distance allowed
	progress

	literals [maxBlockSize + overrun]byte
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// decodeOwn decodes a frame that [Bound] has passed, and stops after the block that brings
// it to enough bytes. Whatever is unusual or wrong makes it report false, so that a
// library decides on it and words the error.
func decodeOwn(dst, src []byte, enough int) (n int, ok bool) {
	if !lz77.HasKernels() || le.Uint32(src) != frameMagic || src[descriptorAt]&(dictionaryFlags|reservedFlag) != 0 {
		return 0, false
	}
	flags := src[descriptorAt]
	at, sizeBytes := headerSize(flags)
	declared := declaredSize(src[at-sizeBytes : at])
	window := declared
	if flags&singleSegment == 0 {
		descriptor := src[descriptorAt+1]
		window = uint64(8+descriptor&7) << (7 + descriptor>>3)
	}
	if declared > uint64(len(dst)) || window > 1<<31 {
		return 0, false
	}
	largest := min(int(window), maxBlockSize)

	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.hasTable, d.huffman.log, d.recent, d.out = [3]bool{}, 0, [3]int{1, 4, 8}, 0
	d.window = int(window)
	var hash xxhash.Digest
	hash.Reset()
	for last := false; !last; {
		if d.out >= enough {
			return d.out, true
		}
		b, start := blockAt(src, at), d.out
		if b.size > largest || !d.block(dst, src, b) || d.out-start > largest {
			return 0, false
		}
		if flags&checksumFlag != 0 {
			_, _ = hash.Write(dst[start:d.out])
		}
		last, at = b.last, b.end
	}
	if flags&checksumFlag != 0 {
		if le.Uint32(src[at:]) != uint32(hash.Sum64()) {
			return 0, false
		}
		at += 4
	}
	return d.out, at == len(src) && (sizeBytes == 0 || uint64(d.out) == declared)
}

func (d *decoder) block(dst, src []byte, b block) bool {
	switch {
	case b.kind == compressedBlock:
		literals, at := d.readLiterals(src[:b.end:len(src)], b.start)
		return at > 0 && d.runSequences(dst, src[:b.end], at, literals)
	case b.size > len(dst)-d.out:
		return false
	case b.kind == rawBlock:
		copy(dst[d.out:], src[b.start:b.end])
	default:
		fill(dst[d.out:][:b.size], src[b.start])
	}
	d.out += b.size
	return true
}

func fill(dst []byte, value byte) {
	if value == 0 || len(dst) == 0 {
		clear(dst)
		return
	}
	dst[0] = value
	lz77.Repeat(dst, 1, 1, len(dst)-1)
}

// wordAt returns eight bytes, with zeros for those past the end.
func wordAt(src []byte, at int) uint64 {
	if at+8 <= len(src) {
		return le.Uint64(src[at:])
	}
	var word [8]byte
	copy(word[:], src[min(at, len(src)):])
	return le.Uint64(word[:])
}
