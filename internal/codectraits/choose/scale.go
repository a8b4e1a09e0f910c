package choose

import (
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/shuffle"
)

// The layout of a Blosc frame at the candidates' levels.
const (
	bloscHeaderBytes = 16
	bloscOffsetBytes = 4 // for each block, and for the length of each stream

	quickBlockBytes    = 64 << 10
	thoroughBlockBytes = 256 << 10
	// Under LZ4, a block of narrow elements is split into a stream for each of their bytes.
	lz4StreamBytes  = 128 << 10
	lz4Acceleration = 5
	maxSplitWidth   = 16
	minStreamBytes  = 128
)

// A scale estimates the stored size of chunks. It does not use the codecs, whose encoders
// depend on cgo, build tags and the processor, and so could tip a close choice either way.
// It calls two Go libraries that search alike everywhere. It is not safe for concurrent use.
type scale struct {
	width int
	lz4   lz4.CompressorCCompat
	zstd  map[method]*zstd.Encoder

	shuffled, tile, packed []byte
}

func newScale(t dtype.Type) (*scale, error) {
	s := &scale{width: max(t.Size(), 1), zstd: map[method]*zstd.Encoder{}}
	s.lz4.Acceleration = lz4Acceleration
	for m, level := range map[method]zstd.EncoderLevel{quickZstd: zstd.SpeedDefault, thoroughZstd: zstd.SpeedBetterCompression} {
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(maxPieceBytes), zstd.WithLowerEncoderMem(true), zstd.WithAllLitEntropyCompression(true))
		if err != nil {
			return nil, err
		}
		s.zstd[m] = encoder
	}
	return s, nil
}

// size returns the bytes that a candidate stores for a chunk, apart from the checksum.
func (s *scale) size(c candidate, chunk []byte) (int, error) {
	if !c.inBlosc() {
		return s.compressedSize(c.method, chunk)
	}
	streams, blockBytes := 1, [...]int{lz4StreamBytes, quickBlockBytes, thoroughBlockBytes}[c.method]
	if c.method == fastLZ4 && s.width <= maxSplitWidth && len(chunk)/s.width >= minStreamBytes {
		streams = s.width
	}
	total := 0
	for block := range slices.Chunk(chunk, max(blockBytes*streams/s.width, 1)*s.width) {
		total += bloscOffsetBytes
		for stream := range slices.Chunk(s.shuffle(c.shuffle, block), len(block)/streams) {
			size, err := s.compressedSize(c.method, stream)
			if err != nil {
				return 0, err
			}
			total += bloscOffsetBytes + min(size, len(stream))
		}
	}
	return bloscHeaderBytes + min(total, len(chunk)), nil
}

// shuffle returns a block rearranged, valid until the next call.
func (s *scale) shuffle(how shuffling, block []byte) []byte {
	s.shuffled = append(s.shuffled[:0], block...)
	switch how {
	case byteShuffle:
		shuffle.Bytes(s.shuffled, block, s.width)
	case bitShuffle:
		if s.tile == nil {
			s.tile = make([]byte, shuffle.Tile*s.width)
		}
		shuffle.Bits(s.shuffled, block[:len(block)-len(block)%(8*s.width)], s.width, s.tile)
	case noShuffle:
	}
	return s.shuffled
}

func (s *scale) compressedSize(m method, data []byte) (int, error) {
	if m != fastLZ4 {
		s.packed = s.zstd[m].EncodeAll(data, s.packed[:0])
		return len(s.packed), nil
	}
	room := lz4.CompressBlockBound(len(data))
	s.packed = slices.Grow(s.packed[:0], room)
	return s.lz4.CompressBlock(data, s.packed[:room])
}
