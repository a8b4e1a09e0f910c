// Package blosc reads and writes the chunk format of c-blosc 1.
//
// A frame is a header, a table of where each block starts, and the blocks. A block
// is shuffled, perhaps split into one stream for each byte of an element, and each
// stream is compressed or, if that gains nothing, stored.
package blosc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// MaxInput is the most that one frame holds.
const MaxInput = math.MaxInt32 - headerSize

const (
	headerSize = 16
	version    = 2

	byteShuffleFlag = 0x01
	storedFlag      = 0x02 // the header is followed by the plain input
	bitShuffleFlag  = 0x04
	reservedFlag    = 0x08
	unsplitFlag     = 0x10
	formatShift     = 5

	// Frames from before unsplitFlag rely on these two to say what is split.
	maxStreams    = 16
	minStreamSize = 128
)

var le = binary.LittleEndian

// frame is a header's fields, and the bytes that it governs.
type frame struct {
	data                      []byte // from the header on, without any padding
	flags                     byte
	typeSize, size, blockSize int
}

func parseFrame(src []byte) (frame, error) {
	if len(src) < headerSize {
		return frame{}, fmt.Errorf("%d bytes are too few for a Blosc header", len(src))
	}
	f := frame{flags: src[2], typeSize: int(src[3]), size: int(le.Uint32(src[4:])), blockSize: int(le.Uint32(src[8:]))}
	length := int(le.Uint32(src[12:]))
	switch {
	case src[0] != version:
		return frame{}, fmt.Errorf("header has Blosc format version %d, not %d", src[0], version)
	case length > len(src):
		return frame{}, fmt.Errorf("frame of %d bytes is cut short at %d", length, len(src))
	case length < headerSize || f.flags&reservedFlag != 0 || f.size > MaxInput:
		return frame{}, errors.New("invalid Blosc header")
	}
	f.data = src[:length]
	switch {
	case f.size == 0:
	case f.flags&storedFlag != 0:
		if length != headerSize+f.size {
			return frame{}, fmt.Errorf("frame declares %d bytes but stores %d", f.size, length-headerSize)
		}
	case f.typeSize == 0 || f.blockSize == 0:
		return frame{}, errors.New("header has a type size or block size of 0")
	case int(f.format()) >= len(maxRatios):
		return frame{}, fmt.Errorf("header names the unknown compressor %d", f.format())
	case f.tableEnd() > length || f.size > length*maxRatios[f.format()]:
		return frame{}, fmt.Errorf("frame of %d bytes cannot hold the %d that it declares", length, f.size)
	}
	return f, nil
}

func (f *frame) format() format { return format(f.flags >> formatShift) }

func (f *frame) tableEnd() int { return headerSize + 4*((f.size+f.blockSize-1)/f.blockSize) }

// streams returns how many streams a block of the given length has.
func (f *frame) streams(length int) int {
	if f.flags&unsplitFlag == 0 && length == f.blockSize && splittable(length, f.typeSize) {
		return f.typeSize
	}
	return 1
}

func splittable(blockSize, typeSize int) bool {
	return typeSize <= maxStreams && blockSize/typeSize >= minStreamSize
}

// shuffle returns what is really done to a block of the given length. A block whose
// elements do not come in eights is not bit shuffled at all.
func (f *frame) shuffle(length int) Shuffle {
	switch elements := length / f.typeSize; {
	case elements == 0:
		return NoShuffle
	case f.flags&byteShuffleFlag != 0 && f.typeSize > 1:
		return ByteShuffle
	case f.flags&bitShuffleFlag != 0 && elements%8 == 0:
		return BitShuffle
	}
	return NoShuffle
}
