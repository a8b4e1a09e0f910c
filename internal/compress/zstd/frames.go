package zstd

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The framing is that of RFC 8878, section 3.1.
const (
	frameMagic     = 0xFD2FB528
	skippableMagic = 0x184D2A50 // with any low four bits
	maxBlockSize   = 128 << 10

	// descriptorAt is the position of the byte that holds the flags below.
	descriptorAt    = 4
	dictionaryFlags = 0x03
	checksumFlag    = 0x04
	reservedFlag    = 0x08
	singleSegment   = 0x20
	sizeFlags       = 0xC0

	rawBlock, runBlock, compressedBlock = 0, 1, 2
)

var (
	le = binary.LittleEndian

	errTruncated = errors.New("zstd frame ends too soon")
)

// Bound checks that src is nothing but whole frames, and returns the most that they
// can decode to. A declared size counts only if the frame's blocks could hold it.
func Bound(src []byte) (int, error) {
	if len(src) == 0 {
		return 0, errTruncated
	}
	total := 0
	for rest := src; len(rest) > 0; {
		var size, length int
		var err error
		switch {
		case len(rest) >= 4 && le.Uint32(rest) == frameMagic:
			size, length, err = measureFrame(rest)
		case len(rest) >= 8 && le.Uint32(rest)&^15 == skippableMagic:
			length = 8 + int(le.Uint32(rest[4:]))
		case len(rest) == len(src):
			err = errors.New("no zstd frame header")
		default:
			err = fmt.Errorf("%d stray bytes follow the last zstd frame", len(rest))
		}
		if err != nil {
			return 0, err
		}
		if length > len(rest) {
			return 0, errTruncated
		}
		total, rest = total+size, rest[length:]
	}
	return total, nil
}

// headerSize returns the length of a frame's header, and of the content size that ends it.
func headerSize(flags byte) (length, sizeBytes int) {
	length, sizeBytes = descriptorAt+1+[...]int{0, 1, 2, 4}[flags&3], 1<<(flags>>6)
	if flags&singleSegment == 0 {
		length++
		sizeBytes &^= 1
	}
	return length + sizeBytes, sizeBytes
}

// contentSize returns the size that a whole header declares, if it does.
func contentSize(src []byte) (size uint64, declared bool) {
	end, sizeBytes := headerSize(src[descriptorAt])
	for i, b := range src[end-sizeBytes : end] {
		size |= uint64(b) << (8 * i)
	}
	if sizeBytes == 2 {
		size += 256
	}
	return size, sizeBytes > 0
}

// windowSize returns the longest distance that a whole header allows.
func windowSize(src []byte) uint64 {
	if src[descriptorAt]&singleSegment != 0 {
		size, _ := contentSize(src)
		return size
	}
	descriptor := src[descriptorAt+1]
	return uint64(8+descriptor&7) << (7 + descriptor>>3)
}

// A block's content lies from start to end of its frame.
type block struct {
	last       bool
	kind, size int
	start, end int
}

// blockAt reads the three bytes of a block's header.
func blockAt(src []byte, at int) block {
	header := int(le.Uint16(src[at:])) | int(src[at+2])<<16
	b := block{header&1 != 0, header >> 1 & 3, header >> 3, at + 3, at + 3 + header>>3}
	if b.kind == runBlock {
		b.end = b.start + 1
	}
	return b
}

// measureFrame returns a bound on a frame's content, and its own length, which
// may be more than there is.
func measureFrame(src []byte) (size, length int, err error) {
	if len(src) <= descriptorAt {
		return 0, 0, errTruncated
	}
	flags := src[descriptorAt]
	at, _ := headerSize(flags)
	if at > len(src) {
		return 0, 0, errTruncated
	}
	declared, sized := contentSize(src)
	for last := false; !last; {
		if at+3 > len(src) {
			return 0, 0, errTruncated
		}
		b := blockAt(src, at)
		switch last, at = b.last, b.end; {
		case b.size > maxBlockSize || b.kind > compressedBlock:
			return 0, 0, errors.New("invalid zstd block header")
		case b.kind == compressedBlock:
			size += maxBlockSize
		default:
			size += b.size
		}
	}
	if flags&checksumFlag != 0 {
		at += 4
	}
	if !sized {
		return size, at, nil
	}
	if declared > uint64(size) {
		return 0, 0, fmt.Errorf("zstd frame declares %d bytes but holds at most %d", declared, size)
	}
	return int(declared), at, nil
}

// WithNonce appends a frame of [Append]'s with a nonce in it. Each byte of the nonce becomes a
// block that repeats it zero times. A skippable frame would stop readers that expect one frame.
func WithNonce(dst, frame, nonce []byte) []byte {
	first, _ := headerSize(frame[descriptorAt])
	dst = append(dst, frame[:first]...)
	for _, b := range nonce {
		dst = append(dst, runBlock<<1, 0, 0, b)
	}
	return append(dst, frame[first:]...)
}
