//go:build !purego

package zstd

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/huff0"

	"github.com/gozarr/gozarr/internal/lz77"
)

// The default level has an encoder of its own. It searches as libzstd does at that
// level, with one table of eight-byte strings and one of shorter ones, but compares
// 32 bytes at a time and keeps part of each hash beside its position, so that a
// failed lookup does not touch the window. Its window is four times as long, and it
// gives up short matches where they do not pay.
const (
	// windowLog is the largest that RFC 8878 asks every decoder to support.
	windowLog = 23
	tagBits   = 32 - windowLog

	maxHashBits = 16
	// After this many bytes the search is thorough again, in case the data has changed.
	probeInterval = 16 * maxBlockSize
	// No match is looked for in the last bytes of a block.
	searchMargin = 40
	minMatch     = 4
	maxSequences = maxBlockSize / minMatch
)

type encoder struct {
	// Entries are the low bits of a position, above a tag.
	long     [1 << maxHashBits]uint32
	short    [1 << maxHashBits]uint32
	hashMask uint32
	// recent has the last two distances, newest first.
	recent [2]int
	// longOnly leaves the short table alone.
	longOnly bool
	// The search's step grows by one for every 1<<patience bytes without a match.
	patience uint

	sequences [maxSequences]sequence
	literals  [maxBlockSize + 32]byte
	// block is large enough even if no literal compresses and every sequence is long.
	block [maxBlockSize + 12*maxSequences + 1<<10]byte

	huffman huff0.Scratch
	writer  sequenceWriter
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// findMatches fills e.sequences for the block of src that begins at start and ends
// with src. It copies their literals to e.literals, and returns where they end.
//
//go:noescape
func findMatches(e *encoder, src []byte, start int) (sequences, literals, end int)

// Below this size there is little to search, and the libraries have leaner headers.
const minOwnSize = 1 << 10

// hasEncoder reports whether [appendOwn] suits a level and a size.
func hasEncoder(level, size int) bool {
	return level == DefaultLevel && size >= minOwnSize && size <= math.MaxUint32 && lz77.HasKernels()
}

func appendOwn(dst, src []byte, checksum bool) ([]byte, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	entries := 1 << min(bits.Len(uint(len(src)-1)), maxHashBits)
	clear(e.long[:entries])
	clear(e.short[:entries])
	e.hashMask, e.recent = uint32(entries-1), [2]int{1, 4}
	e.setLongOnly(false)

	dst = appendHeader(dst, len(src), checksum)
	var hash xxhash.Digest
	hash.Reset()
	for start := 0; start < len(src); start += maxBlockSize {
		end := min(start+maxBlockSize, len(src))
		recent := e.recent
		block, err := e.compressBlock(src[:end], start)
		if err != nil {
			return nil, err
		}
		plain, header := src[start:end], len(block)<<3|compressedBlock<<1
		switch {
		case len(block) >= len(plain):
			block, header, e.recent = plain, len(plain)<<3|rawBlock<<1, recent
		case len(block) < 64 && bytes.Equal(plain[1:], plain[:len(plain)-1]):
			block, header, e.recent = plain[:1], len(plain)<<3|runBlock<<1, recent
		}
		if end == len(src) {
			header |= 1
		}
		dst = append(append(dst, byte(header), byte(header>>8), byte(header>>16)), block...)
		if checksum {
			_, _ = hash.Write(plain)
		}
	}
	if checksum {
		dst = le.AppendUint32(dst, uint32(hash.Sum64()))
	}
	return dst, nil
}

// appendHeader takes a size from 256 up to what four bytes hold.
func appendHeader(dst []byte, size int, checksum bool) []byte {
	const twoByteSize, fourByteSize = 1 << 6, 2 << 6
	var flags byte
	if checksum {
		flags = checksumFlag
	}
	dst = le.AppendUint32(dst, frameMagic)
	switch {
	case size < 256+1<<16:
		return le.AppendUint16(append(dst, flags|singleSegment|twoByteSize), uint16(size-256))
	case size <= 1<<windowLog:
		dst = append(dst, flags|singleSegment|fourByteSize)
	default:
		dst = append(dst, flags|fourByteSize, (windowLog-10)<<3)
	}
	return le.AppendUint32(dst, uint32(size))
}

func (e *encoder) compressBlock(src []byte, start int) ([]byte, error) {
	sequences, literals, end := findMatches(e, src, start)
	literals += copy(e.literals[literals:], src[end:])
	section, err := e.appendLiterals(e.block[:0], e.literals[:literals])
	if err != nil {
		return nil, err
	}
	block := e.block[:e.writer.write(e.block[:], len(section), e.sequences[:sequences])]

	// Short matches save a byte or two each. Where that is under 2% of a block that
	// compresses well, the next ones do without them.
	e.setLongOnly(len(src)%probeInterval != 0 && 3*len(block) < len(src)-start && sequences >= fewSequences &&
		(e.longOnly || 100*e.writer.shorterThan(8) < len(block)))
	return block, nil
}

func (e *encoder) setLongOnly(longOnly bool) {
	if e.longOnly, e.patience = longOnly, 8; longOnly {
		e.patience = 5
	}
}

// appendLiterals follows RFC 8878, section 3.1.1.3.1.
func (e *encoder) appendLiterals(dst, literals []byte) ([]byte, error) {
	header := func(fields, length int) []byte { return le.AppendUint64(dst, uint64(fields))[:len(dst)+length] }
	n := len(literals)
	kind, body := rawLiterals, literals
	if n >= 64 {
		// Saving less than 1/64 is not worth a reader's time.
		e.huffman.Reuse, e.huffman.WantLogLess = huff0.ReusePolicyNone, 6
		switch coded, _, err := huff0.Compress4X(literals, &e.huffman); {
		case err == nil:
			// Formats 1 to 3 have four streams, and sizes of 10, 14 and 18 bits.
			format := max(1, (bits.Len(uint(n))-3)/4)
			return append(header(huffmanLiterals|format<<2|n<<4|len(coded)<<(10+4*format), 2+format), coded...), nil
		case errors.Is(err, huff0.ErrUseRLE):
			kind, body = runLiterals, literals[:1]
		case !errors.Is(err, huff0.ErrIncompressible):
			return nil, err
		}
	}
	switch {
	case n < 1<<5:
		dst = header(kind|n<<3, 1)
	case n < 1<<12:
		dst = header(kind|1<<2|n<<4, 2)
	default:
		dst = header(kind|3<<2|n<<4, 3)
	}
	return append(dst, body...), nil
}
