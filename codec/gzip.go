package codec

import (
	"cmp"
	"encoding/json"

	"github.com/gozarr/gozarr/internal/compress/deflate"
)

func init() {
	Register("gzip", deflateFactory(deflate.AppendGzip, 0, "level"))
	Register("numcodecs.gzip", deflateFactory(deflate.AppendGzip, -1))
	Register("numcodecs.zlib", deflateFactory(deflate.AppendZlib, -1))
}

// deflateCodec is gzip and zlib. Writers have confused the two, so each reads both.
type deflateCodec struct {
	compressor
	level int
	write func(dst, src []byte, level int) ([]byte, error)
}

func deflateFactory(write func(dst, src []byte, level int) ([]byte, error), leastLevel int, required ...string) Factory {
	return func(raw json.RawMessage, in Spec) (Codec, error) {
		s, err := parseSettings(raw)
		if err != nil {
			return nil, err
		}
		s.require(required...)
		level := s.integer("level", 1, -1, deflate.MaxLevel)
		if level < leastLevel {
			s.complain("level is %d, want an integer from %d to %d", level, leastLevel, deflate.MaxLevel)
		}
		if level == -1 {
			level = 6 // zlib's default
		}
		return &deflateCodec{compressor{in, s.finish()}, level, write}, nil
	}
}

func (c *deflateCodec) Encode(dst, src []byte) ([]byte, error) { return c.write(dst, src, c.level) }

func (c *deflateCodec) Decode(dst, src []byte) ([]byte, error) {
	return c.decompress(dst, src, cmp.Or(deflate.SizeHint(src), 4*len(src)), c.in.MaxBytes, deflate.Decode)
}
