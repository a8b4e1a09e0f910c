package codec

import (
	"encoding/json"
	"fmt"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/zstd"
)

func init() {
	register("zstd", zstdBuilder("level"), Traits{Kind: BytesToBytes, V2ID: "zstd", Lossless: true, Shorthand: zstdShorthand})
	register("numcodecs.zstd", zstdBuilder(), Traits{Kind: BytesToBytes, Lossless: true})
}

type zstdCodec struct {
	compressor
	level    int
	checksum bool
}

func zstdBuilder(required ...string) builder {
	return func(s *settings, in Spec) (Codec, error) {
		s.require(required...)
		// Some v2 readers refuse the checksum member, and none needs it, so there it is the default.
		level, checksum := s.integer("level", 0, zstd.MinLevel, zstd.MaxLevel), s.boolean("checksum", in.Format == 2)
		return &zstdCodec{newCompressor(in, s), level, checksum}, nil
	}
}

// zstdShorthand leaves the checksum to the crc32c that follows in v3. Conversion to v2 drops
// the member, and so frames carry a checksum there. The word "checksum" asks for one in v3 too.
func zstdShorthand(settings []string, _ dtype.Type) (json.RawMessage, error) {
	level, words, err := shorthandLevel("zstd", settings, 3, "checksum")
	return fmt.Appendf(nil, `{"level":%d,"checksum":%t}`, level, len(words) > 0), err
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

func (c *zstdCodec) withNonce(dst, frame, nonce []byte) []byte {
	return zstd.WithNonce(dst, frame, nonce)
}
