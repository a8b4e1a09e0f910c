package codec

import (
	"bytes"
	oldlzw "compress/lzw"
	"fmt"
	"io"
	"slices"

	"golang.org/x/image/tiff/lzw"

	"github.com/gozarr/gozarr/internal/compress/lz4"
)

// This file has the compressors of Python's imagecodecs that numcodecs lacks. Package metadata
// gives the others their usual names.
func init() {
	registerImagecodec("lzw", newLZW, BytesToBytes)
	registerImagecodec("lz4", newBareLZ4, BytesToBytes)
}

// tiffCodecs are those that a TIFF file's strips may have, and ordinary Zarr arrays seldom do.
var tiffCodecs = []string{"imagecodecs_lzw", "imagecodecs_delta", "imagecodecs_floatpred", "imagecodecs_png", "imagecodecs_jpeg", "imagecodecs_webp"}

// registerImagecodec registers a decoder under the name that imagecodecs gives it in both Zarr versions.
func registerImagecodec(name string, build builder, kind Kind) {
	name = "imagecodecs_" + name
	register(name, build, Traits{Kind: kind, V2ID: name, DecodeOnly: true})
}

// lzwCodec reads the LZW of TIFF files.
type lzwCodec struct{ compressor }

func newLZW(s *settings, in Spec) (Codec, error) { return &lzwCodec{newCompressor(in, s)}, nil }

func (c *lzwCodec) Encode(_, _ []byte) ([]byte, error) { return nil, errOnlyDecodes }

func (c *lzwCodec) Decode(dst, src []byte) ([]byte, error) {
	return c.decompress(dst, src, 4*len(src), c.in.MaxBytes, c.expand)
}

func (c *lzwCodec) expand(dst, src []byte) (int, error) {
	// A stream starts with the code 256, in nine bits. Early writers packed codes from the low
	// bit up and widened them one code later, as GIF does.
	var r io.Reader
	switch {
	case len(src) >= 2 && src[0] == 0x80 && src[1]&0x80 == 0:
		r = lzw.NewReader(bytes.NewReader(src), lzw.MSB, 8)
	case len(src) >= 2 && src[0] == 0 && src[1]&1 == 1:
		r = oldlzw.NewReader(bytes.NewReader(src), oldlzw.LSB, 8)
	default:
		return 0, fmt.Errorf("no LZW stream starts with %#.2x", src)
	}
	for n := 0; ; {
		into := dst[n:]
		if len(into) == 0 {
			into = make([]byte, 1)
		}
		read, err := r.Read(into)
		switch n += read; {
		case n > len(dst):
			return 0, io.ErrShortBuffer
		case err == io.EOF, err != nil && c.in.Exact && n == c.in.MaxBytes:
			return n, nil // Some writers leave out the end code, which a whole chunk does not need.
		case err != nil:
			return 0, err
		}
	}
}

// bareLZ4 reads one LZ4 block that does not say how long it is when decoded.
type bareLZ4 struct{ compressor }

func newBareLZ4(s *settings, in Spec) (Codec, error) {
	if s.boolean("header", false) {
		return newLZ4(s, in)
	}
	return &bareLZ4{newCompressor(in, s)}, nil
}

func (c *bareLZ4) Encode(_, _ []byte) ([]byte, error) { return nil, errOnlyDecodes }

func (c *bareLZ4) Decode(dst, src []byte) ([]byte, error) {
	size := c.in.MaxBytes
	if !c.in.Exact {
		if size = lz4.DecodedSize(src); size > c.in.MaxBytes {
			return nil, tooManyBytes(c.in)
		}
	}
	dst = slices.Grow(dst, size)[:size]
	return dst, asCorrupt(lz4.Decode(dst, src))
}
