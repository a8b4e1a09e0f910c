package codec

import (
	"encoding/binary"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/shapes"
)

func init() {
	register("numcodecs.packbits", newPackBools, Traits{Kind: ArrayToArray, Lossless: true})
}

// packBools stores the number of padding bits, and then bools from the highest bit of
// each byte down. It is a BytesCodec in v2 and an ArrayCodec in v3.
type packBools struct{ base }

func packedBoolsSize(n int) int { return 1 + shapes.CeilDiv(n, 8) }

func newPackBools(s *settings, in Spec) (Codec, error) {
	out := in
	out.Type, out.Fill = dtype.Uint8, dtype.Uint8.Zero()
	if in.Serialized {
		out.MaxBytes = packedBoolsSize(in.MaxBytes)
		out.Shape = []int{out.MaxBytes}
		return &packBools{base{in, out, s.finish()}}, nil
	}
	if in.Type != dtype.Bool {
		return nil, invalidf("the data type is %s, want bool", in.Type)
	}
	var err error
	if out.Fill, err = dtype.Uint8.ValueFromBytes(in.Fill.Bytes()); err != nil {
		return nil, err
	}
	in.MaxBytes = shapes.Count(in.Shape)
	out.Shape = []int{packedBoolsSize(in.MaxBytes)}
	return &packBools{base{in, out, s.finish()}}, nil
}

const (
	packBoolsLowBits = 0x0101010101010101
	// Multiplying by packBoolsSpread moves the low bit of byte i to bit 63-i, and
	// bit 7-i of a single byte to the top of byte i.
	packBoolsSpread = 0x8040201008040201
)

func (c *packBools) Encode(dst, src []byte) ([]byte, error) {
	dst = append(slices.Grow(dst, packedBoolsSize(len(src))), byte(-len(src)&7))
	for group := range slices.Chunk(src, 8) {
		var eight [8]byte
		copy(eight[:], group)
		word := binary.LittleEndian.Uint64(eight[:])
		if word&^packBoolsLowBits != 0 {
			return nil, unstorablef("%d is not a bool", slices.Max(group))
		}
		dst = append(dst, byte(word*packBoolsSpread>>56))
	}
	return dst, nil
}

func (c *packBools) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 || src[0] > 7 || len(src) == 1 && src[0] != 0 {
		return nil, corruptf("the chunk does not start with a count of padding bits")
	}
	n := 8*(len(src)-1) - int(src[0])
	if n > c.in.MaxBytes {
		return nil, corruptf("the chunk has %d elements, want %d", n, c.in.MaxBytes)
	}
	dst = slices.Grow(dst, n)[:n]
	for i, packed := range src[1:] {
		var eight [8]byte
		binary.LittleEndian.PutUint64(eight[:], uint64(packed)*packBoolsSpread>>7&packBoolsLowBits)
		copy(dst[8*i:], eight[:])
	}
	return dst, nil
}

func (c *packBools) EncodeArray(dst, src dtype.Buffer) error {
	_, err := c.Encode(dst.Bytes[:0], src.Bytes)
	return err
}

func (c *packBools) DecodeArray(dst, src dtype.Buffer) error {
	bools, err := c.Decode(dst.Bytes[:0], src.Bytes)
	if err != nil {
		return err
	}
	return chunkio.CheckLength(len(bools), len(dst.Bytes))
}
