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
	at       int    // of the next block
	finished bool
	progress

	literals [maxBlockSize + overrun]byte
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// begin readies d for a frame that [Bound] has passed. Here and below, whatever is unusual
// or wrong is reported as false, so that a library decides on it and words the error.
func (d *decoder) begin(src []byte) bool {
	if !lz77.HasKernels() || le.Uint32(src) != frameMagic || src[descriptorAt]&(dictionaryFlags|reservedFlag) != 0 {
		return false
	}
	window := windowSize(src)
	d.hasTable, d.huffman.log, d.recent, d.out = [3]bool{}, 0, [3]int{1, 4, 8}, 0
	d.at, _ = headerSize(src[descriptorAt])
	d.window, d.finished = int(window), false
	return window <= 1<<31
}

// next decodes one block to dst[d.out:].
func (d *decoder) next(dst, src []byte) bool {
	b, start, largest := blockAt(src, d.at), d.out, min(d.window, maxBlockSize)
	d.at, d.finished = b.end, b.last
	return b.size <= largest && d.block(dst, src, b) && d.out-start <= largest
}

// decodeOwn decodes a frame, and stops after the block that brings it to enough bytes.
func decodeOwn(dst, src []byte, enough int) (n int, ok bool) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	if !d.begin(src) {
		return 0, false
	}
	declared, sized := contentSize(src)
	if declared > uint64(len(dst)) {
		return 0, false
	}
	summed := src[descriptorAt]&checksumFlag != 0
	var hash xxhash.Digest
	hash.Reset()
	for !d.finished {
		start := d.out
		if start >= enough {
			return start, true
		}
		if !d.next(dst, src) {
			return 0, false
		}
		if summed {
			_, _ = hash.Write(dst[start:d.out])
		}
	}
	if summed {
		if le.Uint32(src[d.at:]) != uint32(hash.Sum64()) {
			return 0, false
		}
		d.at += 4
	}
	return d.out, d.at == len(src) && (!sized || uint64(d.out) == declared)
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
