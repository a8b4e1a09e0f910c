package codec

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/compress/checksum"
	"github.com/gozarr/gozarr/internal/shapes"
)

func init() {
	Register("crc32c", checksumFactory(checksum.CRC32C, ""))
	Register("numcodecs.crc32c", checksumFactory(checksum.CRC32C, "end"))
	Register("numcodecs.crc32", checksumFactory(crc32.ChecksumIEEE, "start"))
	Register("numcodecs.adler32", checksumFactory(checksum.Adler32, "start"))
	Register("numcodecs.fletcher32", checksumFactory(checksum.Fletcher32, ""))
	Register("numcodecs.jenkins_lookup3", newJenkins)
}

const checksumSize = 4

// checksumCodec stores a little-endian 32-bit sum before or after its input.
type checksumCodec struct {
	in      Spec
	problem error
	sum     func([]byte) uint32
	leading bool
}

// checksumFactory takes the default of the location member, or "" for a codec that
// has no such member and puts the sum at the end.
func checksumFactory(sum func([]byte) uint32, location string) Factory {
	return func(raw json.RawMessage, in Spec) (Codec, error) {
		s, err := parseSettings(raw)
		if err != nil {
			return nil, err
		}
		c := &checksumCodec{in: in, sum: sum}
		if location != "" {
			locations := []string{"start", "end"}
			c.leading = s.choice("location", slices.Index(locations, location), locations) == 0
			if s.problem != nil {
				return nil, s.problem
			}
		}
		c.problem = s.finish()
		return c, nil
	}
}

func newJenkins(raw json.RawMessage, in Spec) (Codec, error) {
	s, err := parseSettings(raw)
	if err != nil {
		return nil, err
	}
	seed, err := s.needed("initval", 0, 0, math.MaxUint32)
	if err != nil {
		return nil, err
	}
	// numcodecs takes a prefix as a Python buffer, which it cannot write as JSON or read back.
	if prefix := s.take("prefix"); prefix != nil {
		return nil, fmt.Errorf("%w prefix %s", gozarr.ErrUnsupported, prefix)
	}
	return &checksumCodec{in: in, problem: s.finish(), sum: func(b []byte) uint32 { return checksum.Lookup3(b, uint32(seed)) }}, nil
}

func (c *checksumCodec) Encoded() Spec {
	out := c.in
	out.MaxBytes = shapes.Add(out.MaxBytes, checksumSize)
	return out
}

func (c *checksumCodec) Validate() error { return c.problem }

func (c *checksumCodec) Encode(dst, src []byte) ([]byte, error) {
	dst = slices.Grow(dst, len(src)+checksumSize)
	if c.leading {
		return append(binary.LittleEndian.AppendUint32(dst, c.sum(src)), src...), nil
	}
	return binary.LittleEndian.AppendUint32(append(dst, src...), c.sum(src)), nil
}

func (c *checksumCodec) Decode(_, src []byte) ([]byte, error) {
	n := len(src) - checksumSize
	if n < 0 {
		return nil, corruptf("%d bytes are too few for a checksum", len(src))
	}
	if n > c.in.MaxBytes {
		return nil, tooManyBytes(c.in)
	}
	data, sum := src[:n], src[n:]
	if c.leading {
		sum, data = src[:checksumSize], src[checksumSize:]
	}
	if stored, computed := binary.LittleEndian.Uint32(sum), c.sum(data); stored != computed {
		return nil, corruptf("checksum mismatch: stored %08x, computed %08x", stored, computed)
	}
	return data, nil
}
