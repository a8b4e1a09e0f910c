package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gozarr/gozarr/internal/compress/deflate"
	"github.com/gozarr/gozarr/internal/compress/lz4"
	"github.com/gozarr/gozarr/internal/compress/zstd"
)

// snappyMaxRatio follows from the longest copy: 64 bytes, written in three.
const snappyMaxRatio = 22

var errPageSize = errors.New("it has another size than its header says")

// decompress returns a page of the given size. It allocates no more than src could decode to.
func (f *File) decompress(codec format.CompressionCodec, src []byte, size int) (page []byte, err error) {
	if size < 0 {
		return nil, damaged("a page has %d bytes", size)
	}
	if err := f.reserve(size); err != nil || size == 0 {
		return nil, err
	}
	switch codec {
	case format.Uncompressed:
		page = bytes.Clone(src)
	case format.Zstd:
		var most int
		if most, err = zstd.Bound(src); err == nil {
			page, err = decodeBlock(zstd.Decode, src, min(size, most))
		}
	case format.Gzip:
		page, err = decodeBlock(deflate.Decode, src, min(size, len(src)*deflate.MaxRatio))
	case format.Snappy:
		page, err = decodeBlock(decodeSnappy, src, min(size, len(src)*snappyMaxRatio))
	case format.Lz4, format.Lz4Raw:
		page, err = decodeBlock(decodeLZ4, src, min(size, len(src)*lz4.MaxRatio))
	case format.Brotli:
		page, err = io.ReadAll(io.LimitReader(brotli.NewReader(bytes.NewReader(src)), int64(size)+1))
	default:
		return nil, unsupported("the compression %v", codec)
	}
	if err == nil && len(page) != size {
		err = errPageSize
	}
	if err != nil {
		return nil, damaged("a page under %v: %v", codec, err)
	}
	return page, nil
}

func decodeBlock(decode func(dst, src []byte) (int, error), src []byte, size int) ([]byte, error) {
	page := make([]byte, size)
	n, err := decode(page, src)
	if err != nil {
		return nil, err
	}
	return page[:n], nil
}

func decodeSnappy(dst, src []byte) (int, error) {
	if n, err := s2.DecodedLen(src); err != nil || n != len(dst) {
		return 0, errPageSize
	}
	_, err := s2.Decode(dst, src)
	return len(dst), err
}

// decodeLZ4 takes a bare block, or one that follows its two sizes, as Hadoop writes it.
func decodeLZ4(dst, src []byte) (int, error) {
	if len(src) > 8 && binary.BigEndian.Uint64(src) == uint64(len(dst))<<32|uint64(len(src)-8) {
		src = src[8:]
	}
	return len(dst), lz4.Decode(dst, src)
}
