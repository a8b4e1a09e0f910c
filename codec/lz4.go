package codec

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/compress/lz4"
)

func init() {
	register("numcodecs.lz4", newLZ4, Traits{Kind: BytesToBytes, Lossless: true})
}

// lz4Codec stores the decoded size in four bytes, and then one LZ4 block.
type lz4Codec struct {
	compressor
	acceleration int
}

func newLZ4(s *settings, in Spec) (Codec, error) {
	acceleration := s.integer("acceleration", 1, math.MinInt32, math.MaxInt32)
	if in.Exact && in.MaxBytes > lz4.MaxInput {
		s.complain("a chunk of %d bytes is over LZ4's limit of %d", in.MaxBytes, lz4.MaxInput)
	}
	return &lz4Codec{newCompressor(in, s), acceleration}, nil
}

func (c *lz4Codec) Encode(dst, src []byte) ([]byte, error) {
	if len(src) > lz4.MaxInput {
		return nil, fmt.Errorf("%w: %d bytes, and LZ4's limit is %d", gozarr.ErrTooLarge, len(src), lz4.MaxInput)
	}
	size := 4 + lz4.Bound(len(src))
	dst = slices.Grow(dst, size)[:size]
	binary.LittleEndian.PutUint32(dst, uint32(len(src)))
	n, err := lz4.Encode(dst[4:], src, c.acceleration)
	return dst[:4+n], err
}

func (c *lz4Codec) Decode(dst, src []byte) ([]byte, error) {
	if len(src) <= 4 {
		return nil, corruptf("%d bytes are too few for a size and a block", len(src))
	}
	size, block := int(binary.LittleEndian.Uint32(src)), src[4:]
	if err := c.checkDeclared(size); err != nil {
		return nil, err
	}
	if size > len(block)*lz4.MaxRatio {
		return nil, corruptf("a block of %d bytes cannot hold the %d declared", len(block), size)
	}
	dst = slices.Grow(dst, size)[:size]
	if err := lz4.Decode(dst, block); err != nil {
		return nil, corruptf("%v", err)
	}
	return dst, nil
}
