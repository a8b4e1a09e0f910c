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
	out       Spec
	normalize func([]byte) // its own inverse; nil if elements are stored as they are
	orderless bool         // a v3 document left out a byte order that matters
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
	c := &plainBytes{out: in}
	switch config.Endian {
	case "little":
		c.out.Order = dtype.LittleEndian
	case "big":
		c.out.Order = dtype.BigEndian
	case "":
		c.orderless = in.Format == 3 && in.Type.HasByteOrder()
	default:
		return nil, invalidf("endian is %q, want little or big", config.Endian)
	}
	c.out.Serialized, c.out.MaxBytes, c.out.Exact = true, in.decodedBytes(), true
	c.normalize = in.Type.Normalizer(c.out.Order)
	return c, nil
}

func (c *plainBytes) Encoded() Spec { return c.out }

func (c *plainBytes) Validate() error {
	if c.orderless {
		return invalidf("endian is required for %s", c.out.Type)
	}
	return nil
}
