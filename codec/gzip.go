package codec

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/deflate"
)

func init() {
	traits := Traits{Kind: BytesToBytes, Lossless: true, Checksum: true}
	register("numcodecs.gzip", deflateBuilder(deflate.AppendGzip, -1), traits)
	register("numcodecs.zlib", deflateBuilder(deflate.AppendZlib, -1), traits)
	traits.V2ID, traits.Shorthand = "gzip", gzipShorthand
	register("gzip", deflateBuilder(deflate.AppendGzip, 0, "level"), traits)
}

// deflateCodec is gzip and zlib. Writers have confused the two, so each reads both.
type deflateCodec struct {
	compressor
	level int
	write func(dst, src []byte, level int) ([]byte, error)
}

func deflateBuilder(write func(dst, src []byte, level int) ([]byte, error), leastLevel int, required ...string) builder {
	return func(s *settings, in Spec) (Codec, error) {
		s.require(required...)
		level := s.integer("level", 1, -1, deflate.MaxLevel)
		if level < leastLevel {
			s.complain("level is %d, want an integer from %d to %d", level, leastLevel, deflate.MaxLevel)
		}
		if level == -1 {
			level = 6 // zlib's default
			s.mended["level"] = json.RawMessage("6")
		}
		return &deflateCodec{newCompressor(in, s), level, write}, nil
	}
}

func gzipShorthand(settings []string, _ dtype.Type) (json.RawMessage, error) {
	level, _, err := shorthandLevel("gzip", settings, 5)
	return fmt.Appendf(nil, `{"level":%d}`, level), err
}

func (c *deflateCodec) Encode(dst, src []byte) ([]byte, error) { return c.write(dst, src, c.level) }

func (c *deflateCodec) Decode(dst, src []byte) ([]byte, error) {
	return c.decompress(dst, src, cmp.Or(deflate.SizeHint(src), 4*len(src)), c.in.MaxBytes, deflate.Decode)
}

func (c *deflateCodec) withNonce(dst, stream, nonce []byte) []byte {
	return deflate.WithNonce(dst, stream, nonce)
}
