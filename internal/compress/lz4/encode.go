package lz4

import (
	"sync"

	"github.com/pierrec/lz4/v4"
)

// MaxInput is the longest input that other implementations take.
const MaxInput = 0x7E000000

var (
	fastCompressors = sync.Pool{New: func() any { return new(lz4.CompressorCCompat) }}
	highCompressors = sync.Pool{New: func() any { return new(lz4.CompressorCCompatHC) }}
)

// Bound returns the room that the encoders need for n bytes.
func Bound(n int) int { return lz4.CompressBlockBound(n) }

// Encode writes a block to dst, which has room for [Bound] bytes, and returns its
// length. An acceleration above 1 trades size for speed.
func Encode(dst, src []byte, acceleration int) (int, error) {
	return encodeFast(dst[:Bound(len(src))], src, min(max(acceleration, 1), 1<<16))
}

func encodePortable(dst, src []byte, acceleration int) (int, error) {
	c := fastCompressors.Get().(*lz4.CompressorCCompat)
	defer fastCompressors.Put(c)
	c.Acceleration = acceleration
	return c.CompressBlock(src, dst)
}

// EncodeHigh is like [Encode], but searches as hard as LZ4HC does at a level from 1 to 9.
func EncodeHigh(dst, src []byte, level int) (int, error) {
	c := highCompressors.Get().(*lz4.CompressorCCompatHC)
	defer highCompressors.Put(c)
	c.Level = lz4.CompressionLevel(level)
	return c.CompressBlock(src, dst)
}
