package blosc

import (
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/gozarr/gozarr/internal/compress/blosclz"
	"github.com/gozarr/gozarr/internal/compress/deflate"
	"github.com/gozarr/gozarr/internal/compress/lz4"
	"github.com/gozarr/gozarr/internal/compress/zstd"
)

// A Compressor is what compresses the streams of a frame.
type Compressor int

// The compressors, in the order of [CompressorNames].
const (
	BloscLZ Compressor = iota
	LZ4
	LZ4HC
	Snappy
	Zlib
	Zstd
)

// CompressorNames returns the name of each [Compressor].
func CompressorNames() []string { return []string{"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"} }

// A format is how a header names a stream format. LZ4 and LZ4HC share one.
type format byte

const (
	blosclzFormat format = iota
	lz4Format
	snappyFormat
	zlibFormat
	zstdFormat
)

var (
	formats = [...]format{blosclzFormat, lz4Format, lz4Format, snappyFormat, zlibFormat, zstdFormat}
	// Snappy at best copies 64 bytes for 3.
	maxRatios = [...]int{blosclz.MaxRatio, lz4.MaxRatio, 22, deflate.MaxRatio, zstd.MaxRatio}
)

// stream is the state of one stream of the current block.
type stream struct {
	src []byte
	// out is src itself if the stream is stored.
	out []byte
	// ready counts the bytes of out that have been decoded.
	ready    int
	progress lz4.Progress
}

// advance decodes at least the first want bytes. Only LZ4 can stop short of the end.
func (s *stream) advance(f format, want int) error {
	if want <= s.ready {
		return nil
	}
	if f != lz4Format {
		if err := decodeStream(f, s.out, s.src); err != nil {
			return err
		}
		s.ready = len(s.out)
		return nil
	}
	// Going a little further keeps a run of small reads from stopping for each.
	const ahead = 2 << 10
	err := s.progress.Advance(s.out, s.src, min(want+ahead, len(s.out)))
	s.ready = s.progress.Written
	return err
}

// decodeStream fills dst exactly.
func decodeStream(f format, dst, src []byte) (err error) {
	var n int
	switch f {
	case blosclzFormat:
		return blosclz.Decode(dst, src)
	case lz4Format:
		return lz4.Decode(dst, src)
	case snappyFormat:
		if n, err = s2.DecodedLen(src); err == nil && n == len(dst) {
			_, err = s2.Decode(dst[:n:n], src)
		}
	case zlibFormat:
		n, err = deflate.DecodeZlib(dst, src)
	case zstdFormat:
		n, err = zstd.Decode(dst, src)
	}
	if err == nil && n != len(dst) {
		return fmt.Errorf("stream holds %d bytes, not %d", n, len(dst))
	}
	return err
}

// streamBound is the room that every compressor can work in, for n bytes.
func streamBound(n int) int { return n + n/6 + 128 }

// encodeStream compresses src into room, which has [streamBound] bytes.
func encodeStream(room, src []byte, c Compressor, level int) ([]byte, error) {
	switch c {
	case BloscLZ:
		return blosclz.Append(room[:0], src, level), nil
	case LZ4:
		n, err := lz4.Encode(room, src, MaxLevel+1-level)
		return room[:n], err
	case LZ4HC:
		n, err := lz4.EncodeHigh(room, src, level)
		return room[:n], err
	case Snappy:
		return s2.EncodeSnappy(room, src), nil
	case Zlib:
		return deflate.AppendZlib(room[:0], src, level)
	}
	if level == MaxLevel {
		return zstd.Append(room[:0], src, zstd.MaxLevel, false)
	}
	return zstd.Append(room[:0], src, 2*level-1, false)
}
