package codec

import (
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/shapes"
)

func init() {
	register("packbits", newPackBits, Traits{Kind: ArrayToBytes})
}

// packBits stores a range of the bits of each number, or of each part of a complex
// one, from the lowest bit of each byte up.
type packBits struct {
	base
	first                     int           // the lowest bit kept
	kept                      numeric.Range // the bits from there
	padding                   byte          // unused bits in the last byte of data
	paddingFirst, paddingLast bool          // where that count is stored
}

func newPackBits(s *settings, in Spec) (Codec, error) {
	if !in.Type.Numeric() && !numeric.IsTime(in.Type) {
		return nil, invalidf("the data type is %s, want a number", in.Type)
	}
	part := numeric.Parts(dtype.Buffer{Type: in.Type}).Type
	c := &packBits{base: base{in: in, out: in}, kept: numeric.RangeOf(part)}
	// The extension's JSON schema says start and end where its text says first and last.
	top := part.Bits() - 1
	c.first = s.integer("first_bit", s.integer("start_bit", 0, 0, top), 0, top)
	last := s.integer("last_bit", s.integer("end_bit", top, c.first, top), c.first, top)
	where := s.choice("padding_encoding", 0, []string{"none", "first_byte", "start_byte", "last_byte", "end_byte"})
	if s.problem != nil {
		return nil, s.problem
	}
	c.kept.Bits, c.problem = last-c.first+1, s.finish()
	c.paddingFirst, c.paddingLast = where == 1 || where == 2, where > 2
	total := shapes.Mul(shapes.Count(in.Shape), in.Type.Size()/part.Size()*c.kept.Bits)
	c.padding = byte(-total & 7)
	c.out.Serialized, c.out.Exact, c.out.MaxBytes = true, true, shapes.CeilDiv(total, 8)+min(where, 1)
	c.out.Type, c.out.Fill, c.out.Shape = dtype.Uint8, dtype.Uint8.Zero(), []int{c.out.MaxBytes}
	return c, nil
}

// Serialize drops bits below the range, but refuses to drop any above it.
func (c *packBits) Serialize(dst []byte, src dtype.Buffer) ([]byte, error) {
	dst = slices.Grow(dst, c.out.MaxBytes)
	if c.paddingFirst {
		dst = append(dst, c.padding)
	}
	parts := numeric.Parts(src)
	size, width := parts.Type.Size(), c.kept.Bits
	whole := numeric.Range{Bits: 8 * size, Signed: c.kept.Signed}
	var pending byte
	used := 0 // bits of pending
	for i := range parts.Len() {
		word := whole.Extend(numeric.Load(src.Bytes, size, i)) >> c.first
		if c.kept.Extend(word)<<c.first != word<<c.first {
			return nil, unstorablef("%s does not fit in bits %d to %d", parts.At(i), c.first, c.first+width-1)
		}
		word &= 1<<width - 1
		left := width
		for ; used+left >= 8; pending, used = 0, 0 {
			dst = append(dst, pending|byte(word)<<used)
			word, left = word>>(8-used), left-(8-used)
		}
		pending, used = pending|byte(word)<<used, used+left
	}
	if used > 0 {
		dst = append(dst, pending)
	}
	if c.paddingLast {
		dst = append(dst, c.padding)
	}
	return dst, nil
}

func (c *packBits) Deserialize(dst dtype.Buffer, src []byte) error {
	if err := chunkio.CheckLength(len(src), c.out.MaxBytes); err != nil {
		return err
	}
	padding := c.padding
	if c.paddingFirst {
		padding, src = src[0], src[1:]
	} else if c.paddingLast {
		padding = src[len(src)-1]
	}
	if padding != c.padding {
		return corruptf("the chunk has %d padding bits, want %d", padding, c.padding)
	}
	parts := numeric.Parts(dst)
	size, width := parts.Type.Size(), c.kept.Bits
	for i := range parts.Len() {
		at := i * width
		word := uint64(src[at/8] >> (at % 8))
		for have := 8 - at%8; have < width; have += 8 {
			word |= uint64(src[(at+have)/8]) << have
		}
		numeric.Store(dst.Bytes, size, i, c.kept.Extend(word)<<c.first)
	}
	return nil
}
