//go:build !purego

package zstd

import (
	"bytes"
	"math"
	"math/bits"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/gozarr/internal/compress/lz77"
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
	long       [1 << maxHashBits]uint32
	short      [1 << maxHashBits]uint32
	hashMask   uint32
	shortPrime uint64
	// recent has the last two distances, newest first.
	recent [2]int
	// longOnly leaves the short table alone.
	longOnly bool
	// The search's step grows by one for every 1<<patience bytes without a match.
	patience uint
	// Data that has words is searched by them while that suits it.
	hasWords, byWords bool

	candidates [wordBatch]candidate //nolint:unused // The assembly uses it.
	sequences  [maxSequences]sequence
	literals   [maxBlockSize + 32]byte
	// block is large enough even if no literal compresses and every sequence is long.
	block [maxBlockSize + 12*maxSequences + 1<<10]byte

	writer sequenceWriter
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
	e.reset(len(src), looksLikeWords(src))

	dst = appendHeader(dst, len(src), checksum)
	var hash xxhash.Digest
	hash.Reset()
	for start := 0; start < len(src); start += maxBlockSize {
		end := min(start+maxBlockSize, len(src))
		recent := e.recent
		block := e.compressBlock(src[:end], start)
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

func (e *encoder) reset(size int, hasWords bool) {
	entries := 1 << min(bits.Len(uint(size-1)), maxHashBits)
	e.hashMask, e.hasWords, e.byWords = uint32(entries-1), hasWords, hasWords
	// Short strings have five bytes, or four at the sizes where libzstd's have.
	const fiveBytePrime, fourBytePrime = 0x9E3779B97F000000, 0x9E3779B100000000
	e.shortPrime = fiveBytePrime
	if size <= 16<<10 || size > 128<<10 && size <= 256<<10 {
		e.shortPrime = fourBytePrime
	}
	e.forget()
	e.setLongOnly(false)
}

func (e *encoder) forget() {
	clear(e.long[:e.hashMask+1])
	clear(e.short[:e.hashMask+1])
	e.recent = [2]int{1, 4}
}

// search fills e.sequences and e.literals, and chooses the next block's way of searching.
func (e *encoder) search(src []byte, start int) (sequences, literals int) {
	var end int
	if e.byWords {
		sequences = findWordMatches(e, src, start)
		literals, end = completeSequences(e, src, start, sequences)
	} else {
		sequences, literals, end = findMatches(e, src, start)
	}
	if e.hasWords {
		full := needsFullSearch(e.sequences[:sequences], end-start-literals)
		again := full && e.byWords && start == 0 // Later blocks depend on the recent distances.
		// The full search hurries over stretches without a match.
		e.byWords = !full && 48*sequences > len(src)-start
		if again {
			e.forget()
			return e.search(src, start)
		}
	}
	return sequences, literals + copy(e.literals[literals:], src[end:])
}

func (e *encoder) compressBlock(src []byte, start int) []byte {
	sequences, literals := e.search(src, start)
	block := e.block[:e.writer.write(e.block[:], writeLiterals(e.block[:], e.literals[:literals]), e.sequences[:sequences])]

	// Short matches save a byte or two each. Where that is under 2% of a block that
	// compresses well, the next ones do without them.
	e.setLongOnly(len(src)%probeInterval != 0 && 3*len(block) < len(src)-start && sequences >= fewSequences &&
		(e.longOnly || 100*e.writer.shorterThan(8) < len(block)))
	return block
}

func (e *encoder) setLongOnly(longOnly bool) {
	e.longOnly, e.patience = longOnly, 8
	if longOnly {
		e.patience = 5
	}
}
