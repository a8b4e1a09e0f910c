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
// the member, and so frames carry a checksum there.
func zstdShorthand(settings []string, _ dtype.Type) (json.RawMessage, error) {
	level, _, err := shorthandLevel("zstd", settings, 3)
	return fmt.Appendf(nil, `{"level":%d,"checksum":false}`, level), err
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

func (c *zstdCodec) NewReader(src []byte) (Reader, error) {
	if !c.in.Exact {
		return nil, nil
	}
	if r := zstd.NewReader(src, c.in.MaxBytes); r != nil {
		return zstdReader{r}, nil
	}
	return nil, nil
}

type zstdReader struct{ frame *zstd.Reader }

func (r zstdReader) ReadRange(p []byte, offset int) error {
	for done := 0; done < len(p); {
		loan, err := r.frame.Lend(offset+done, min(len(p)-done, zstd.MaxLoan))
		if err != nil {
			return corruptf("%v", err)
		}
		done += copy(p[done:], loan)
	}
	return nil
}

func (r zstdReader) Close() error {
	r.frame.Close()
	return nil
}
