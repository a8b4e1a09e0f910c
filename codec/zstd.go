package codec

import (
	"encoding/json"

	"github.com/gozarr/gozarr/internal/zstd"
)

func init() {
	Register("zstd", zstdFactory("level"))
	Register("numcodecs.zstd", zstdFactory())
}

type zstdCodec struct {
	compressor
	level    int
	checksum bool
}

func zstdFactory(required ...string) Factory {
	return func(raw json.RawMessage, in Spec) (Codec, error) {
		s, err := parseSettings(raw)
		if err != nil {
			return nil, err
		}
		s.require(required...)
		// Some v2 readers refuse the checksum member, and none needs it, so there it is the default.
		level, checksum := s.integer("level", 0, zstd.MinLevel, zstd.MaxLevel), s.boolean("checksum", in.Format == 2)
		return &zstdCodec{compressor{in, s.finish()}, level, checksum}, nil
	}
}

func (c *zstdCodec) Encode(dst, src []byte) ([]byte, error) {
	return zstd.Append(dst, src, c.level, c.checksum)
}

func (c *zstdCodec) Decode(dst, src []byte) ([]byte, error) {
	most, err := zstd.Bound(src)
	if err != nil {
		return nil, corruptf("%v", err)
	}
	return c.decompress(dst, src, most, most, zstd.Decode)
}

func (c *zstdCodec) decodePrefix(dst, src []byte, n int) bool { return zstd.DecodePrefix(dst, src, n) }
