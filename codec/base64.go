package codec

import (
	"encoding/base64"
	"slices"
)

func init() {
	register("numcodecs.base64", newBase64, Traits{Kind: BytesToBytes, Lossless: true})
}

// base64Codec reads text that is broken into lines too, so its length is not fixed.
type base64Codec struct{ compressor }

func newBase64(s *settings, in Spec) (Codec, error) {
	return &base64Codec{newCompressor(in, s)}, nil
}

func (c *base64Codec) Encode(dst, src []byte) ([]byte, error) {
	return base64.StdEncoding.AppendEncode(dst, src), nil
}

func (c *base64Codec) Decode(dst, src []byte) ([]byte, error) {
	size := base64.StdEncoding.DecodedLen(len(src))
	dst = slices.Grow(dst, size)[:size]
	n, err := base64.StdEncoding.Decode(dst, src)
	if err != nil {
		return nil, corruptf("%v", err)
	}
	if n > c.in.MaxBytes {
		return nil, tooManyBytes(c.in)
	}
	return dst[:n], nil
}
