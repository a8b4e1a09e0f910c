//go:build !purego

package zstd

import (
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/gozarr/internal/compress/lz77"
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
// it to enough bytes. Here and below, whatever is unusual or wrong is reported as false,
// so that a library decides on it and words the error.
func decodeOwn(dst, src []byte, enough int) (n int, ok bool) {
	flags := src[descriptorAt]
	if !lz77.HasKernels() || le.Uint32(src) != frameMagic || flags&(dictionaryFlags|reservedFlag) != 0 {
		return 0, false
	}
	window := windowSize(src)
	declared, sized := contentSize(src)
	if window > 1<<31 || declared > uint64(len(dst)) {
		return 0, false
	}
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.hasTable, d.huffman.log = [3]bool{}, 0
	d.recent, d.window, d.out = [3]int{1, 4, 8}, int(window), 0

	summed := flags&checksumFlag != 0
	var hash xxhash.Digest
	hash.Reset()
	largest := min(d.window, maxBlockSize)
	at, _ := headerSize(flags)
	for last := false; !last; {
		start := d.out
		if start >= enough {
			return start, true
		}
		b := blockAt(src, at)
		if b.size > largest || !d.block(dst, src, b) || d.out-start > largest {
			return 0, false
		}
		if summed {
			_, _ = hash.Write(dst[start:d.out])
		}
		at, last = b.end, b.last
	}
	if summed {
		if le.Uint32(src[at:]) != uint32(hash.Sum64()) {
			return 0, false
		}
		at += 4
	}
	return d.out, at == len(src) && (!sized || uint64(d.out) == declared)
}

// block decodes one block to dst[d.out:].
func (d *decoder) block(dst, src []byte, b block) bool {
	switch {
	case b.kind == compressedBlock:
		literals, at := d.readLiterals(dst[d.out:], src[:b.end:len(src)], b.start)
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
