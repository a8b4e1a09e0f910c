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
	if spare == 0 || !readableInPart(src, len(dst)) {
		return false
	}
	if decoded, ok := decodeOwn(dst, src, n); ok {
		return decoded >= n
	}
	flags := src[descriptorAt]
	first, _ := headerSize(flags)
	window := byte(bits.Len(uint(len(dst)-1))-10) << 3 // describes a power of two that holds dst
	if flags&singleSegment == 0 {
		window = src[descriptorAt+1]
	}
	blocks := 0
	for at := first; at < len(src); at = blockAt(src, at).end {
		blocks++
	}
	last := first
	for range blocks - spare - 1 {
		last = blockAt(src, last).end
	}

	// The libraries cannot stop early, so they get a shorter frame that declares no size.
	kept := src[first:blockAt(src, last).end]
	frame := le.AppendUint32(pool.Get(descriptorAt + 2 + len(kept))[:0], frameMagic)
	frame = append(append(frame, 0, window), kept...)
	defer pool.Put(frame)
	frame[descriptorAt+2+last-first] |= 1 // marks the last block
	decoded, err := decodeLibrary(dst, frame)
	return err == nil && decoded >= n
}

// readableInPart reports whether src is one whole frame that declares size and has no checksum.
func readableInPart(src []byte, size int) bool {
	if len(src) <= descriptorAt || le.Uint32(src) != frameMagic {
		return false
	}
	flags := src[descriptorAt]
	declared, length, err := measureFrame(src)
	return err == nil && declared == size && length == len(src) &&
		flags&(checksumFlag|dictionaryFlags|reservedFlag) == 0 && flags&sizeFlags != 0
}
