package zstd

import (
	"math/bits"

	"github.com/gozarr/gozarr/internal/pool"
)

// DecodePrefix decodes at least the first n bytes of src, leaving out blocks that lie
// wholly after them. It reports false, and src must be decoded whole, unless that saves
// a block of a sound, single frame that declares len(dst) bytes and has no checksum to skip.
func DecodePrefix(dst, src []byte, n int) bool {
	spare := (len(dst) - n) / maxBlockSize // No block holds more than that.
	if spare == 0 || len(src) <= descriptorAt || le.Uint32(src) != frameMagic {
		return false
	}
	const dictionaryFlags, reservedFlag, sizeFlags = 3, 8, 3 << 6
	flags := src[descriptorAt]
	if size, length, err := measureFrame(src); err != nil || size != len(dst) || length != len(src) ||
		flags&(checksumFlag|dictionaryFlags|reservedFlag) != 0 || flags&sizeFlags == 0 {
		return false
	}
	first, _ := headerSize(flags)
	window := byte(bits.Len(uint(len(dst)-1))-10) << 3
	if flags&singleSegment == 0 {
		window = src[descriptorAt+1]
	}
	blocks := 0
	for at := first; at < len(src); at = afterBlock(src, at) {
		blocks++
	}
	last := first
	for range blocks - spare - 1 {
		last = afterBlock(src, last)
	}

	// The libraries cannot stop early, so they get a shorter frame that declares no size.
	kept := src[first:afterBlock(src, last)]
	frame := le.AppendUint32(pool.Get(descriptorAt + 2 + len(kept))[:0], frameMagic)
	frame = append(append(frame, 0, window), kept...)
	defer pool.Put(frame)
	frame[descriptorAt+2+last-first] |= 1
	decoded, err := decode(dst, frame)
	return err == nil && decoded >= n
}

// afterBlock returns where the block ends whose header, already checked, is at a position.
func afterBlock(src []byte, at int) int {
	header := int(le.Uint16(src[at:])) | int(src[at+2])<<16
	if header>>1&3 == runBlock {
		return at + 4
	}
	return at + 3 + header>>3
}
