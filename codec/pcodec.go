package codec

import (
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/pco"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/shapes"
)

func init() {
	traits := Traits{Kind: ArrayToBytes, Lossless: true, DecodeOnly: true}
	register("numcodecs.pcodec", newPcodec, traits)
	// Early releases of zarrs wrote the other two names.
	register("https://codec.zarrs.dev/array_to_bytes/pcodec", newPcodec, traits)
	traits.V2ID = "pcodec"
	register("pcodec", newPcodec, traits)
}

// pcodec reads a chunk that is one standalone file of pco, with the elements in C order. Its
// settings only guide the encoder, so any are accepted.
type pcodec struct {
	base
	numbers pco.Type
	// rounded is the integer type of the same width if bitround comes before this codec, and
	// otherwise zero. numcodecs' bitround hands on the bits of its floats as integers.
	rounded pco.Type
}

// pcodecFilter is the codec in a v2 array, where it gives the elements' bytes.
type pcodecFilter struct{ pcodec }

func newPcodec(_ *settings, in Spec) (Codec, error) {
	// numcodecs stores times as their ticks, and zarrs stores complex numbers as their parts.
	element := numeric.Parts(dtype.Buffer{Type: in.Type}).Type
	if numeric.IsTime(in.Type) {
		element = dtype.Int64
	}
	numbers, ok := pco.TypeNamed(element.String())
	switch {
	case !ok:
		return nil, fmt.Errorf("%w data type %s", gozarr.ErrUnsupported, in.Type)
	case in.Serialized && (in.Format != 2 || !in.Exact):
		return nil, fmt.Errorf("%w: it follows a codec that does not give elements", gozarr.ErrUnsupported)
	case in.Serialized && in.Order != dtype.LittleEndian && in.Type.HasByteOrder() && !numeric.IsTime(in.Type):
		// numcodecs refuses to write these, except times, whose bytes it takes as they lie. If another
		// program wrote them, nothing tells whether it compressed the numbers or their swapped bytes.
		return nil, fmt.Errorf("%w: big-endian %s, for which the codec defines no byte order", gozarr.ErrUnsupported, in.Type)
	}
	out := in
	out.Serialized, out.Exact = true, false
	// A file may be split into pages of one number, each with a model of its own.
	out.MaxBytes = shapes.Add(shapes.Mul(in.decodedBytes(), 16), 1<<20)
	c := pcodec{base: base{in: in, out: out}, numbers: numbers}
	if in.bitRounded {
		c.rounded, _ = pco.TypeNamed(fmt.Sprint("int", 8*element.Size()))
	}
	if in.Serialized {
		return &pcodecFilter{c}, nil
	}
	return &c, nil
}

func (c *pcodec) Serialize([]byte, dtype.Buffer) ([]byte, error) { return nil, errOnlyDecodes }
func (c *pcodecFilter) Encode(_, _ []byte) ([]byte, error)       { return nil, errOnlyDecodes }

func (c *pcodec) Deserialize(dst dtype.Buffer, src []byte) error { return c.decode(dst.Bytes, src) }

func (c *pcodecFilter) Decode(dst, src []byte) ([]byte, error) {
	dst = slices.Grow(dst, c.in.MaxBytes)[:c.in.MaxBytes]
	return dst, c.decode(dst, src)
}

func (c *pcodec) decode(dst, src []byte) error {
	if c.rounded != 0 && pco.TypeOf(src) == c.rounded {
		return pco.Decode(dst, src, c.rounded)
	}
	return pco.Decode(dst, src, c.numbers)
}
