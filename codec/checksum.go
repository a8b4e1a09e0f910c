package codec

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/checksum"
	"github.com/gozarr/gozarr/internal/shapes"
)

func init() {
	traits := Traits{Kind: BytesToBytes, Lossless: true, Checksum: true}
	register("numcodecs.crc32c", checksumBuilder(checksum.CRC32C, "end"), traits)
	register("numcodecs.crc32", checksumBuilder(crc32.ChecksumIEEE, "start"), traits)
	register("numcodecs.adler32", checksumBuilder(checksum.Adler32, "start"), traits)
	register("numcodecs.fletcher32", checksumBuilder(checksum.Fletcher32, ""), traits)
	register("numcodecs.jenkins_lookup3", newJenkins, traits)
	traits.V2ID, traits.Shorthand = "crc32c", crc32cShorthand
	register("crc32c", checksumBuilder(checksum.CRC32C, ""), traits)
}

const checksumSize = 4

// checksumCodec stores a little-endian 32-bit sum before or after its input.
type checksumCodec struct {
	base
	sum     func([]byte) uint32
	leading bool
}

// checksumBuilder takes the default of the location member, or "" for a codec that
// has no such member and puts the sum at the end.
func checksumBuilder(sum func([]byte) uint32, location string) builder {
	return func(s *settings, in Spec) (Codec, error) {
		leading := false
		if location != "" {
			locations := []string{"start", "end"}
			leading = s.choice("location", slices.Index(locations, location), locations) == 0
		}
		if s.problem != nil {
			return nil, s.problem
		}
		return newChecksum(s, in, sum, leading), nil
	}
}

func newChecksum(s *settings, in Spec, sum func([]byte) uint32, leading bool) *checksumCodec {
	out := in
	out.MaxBytes = shapes.Add(in.MaxBytes, checksumSize)
	return &checksumCodec{base{in, out, s.finish()}, sum, leading}
}

func crc32cShorthand(settings []string, _ dtype.Type) (json.RawMessage, error) {
	if len(settings) > 0 {
		return nil, noSuchSetting("crc32c", settings[0])
	}
	return nil, nil
}

func newJenkins(s *settings, in Spec) (Codec, error) {
	seed, err := s.needed("initval", 0, 0, math.MaxUint32)
	if err != nil {
		return nil, err
	}
	// numcodecs takes a prefix as a Python buffer, which it cannot write as JSON or read back.
	if prefix := s.take("prefix"); prefix != nil {
		return nil, fmt.Errorf("%w prefix %s", gozarr.ErrUnsupported, prefix)
	}
	return newChecksum(s, in, func(b []byte) uint32 { return checksum.Lookup3(b, uint32(seed)) }, false), nil
}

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
