package codec

import (
	"encoding/json"

	"github.com/gozarr/gozarr/dtype"
)

func init() {
	RegisterWithTraits("bytes", newPlainBytes, Traits{Kind: ArrayToBytes, Lossless: true})
}

// plainBytes stores fixed-size elements one after another. A [chunkio.Block] reads and writes them.
type plainBytes struct {
	base
	normalize func([]byte) // its own inverse; nil if elements are stored as they are
}

func newPlainBytes(raw json.RawMessage, in Spec) (Codec, error) {
	var config struct {
		Endian string `json:"endian"`
	}
	if err := parseConfig(raw, &config); err != nil {
		return nil, err
	}
	if in.Type.Variable() {
		return nil, invalidf("%s has no fixed size; it needs a codec such as vlen-utf8 or vlen-bytes", in.Type)
	}
	c := &plainBytes{base: base{out: in}}
	switch config.Endian {
	case "little":
		c.out.Order = dtype.LittleEndian
	case "big":
		c.out.Order = dtype.BigEndian
	case "":
		if in.Format == 3 && in.Type.HasByteOrder() {
			c.problem = invalidf("endian is required for %s", in.Type)
		}
	default:
		return nil, invalidf("endian is %q, want little or big", config.Endian)
	}
	c.out.Serialized, c.out.MaxBytes, c.out.Exact = true, in.decodedBytes(), true
	c.normalize = in.Type.Normalizer(c.out.Order)
	return c, nil
}
