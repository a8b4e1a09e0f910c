package codec

import (
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/pco"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/shapes"
)

func init() {
	traits := Traits{Kind: ArrayToBytes, Lossless: true, DecodeOnly: true}
	register("numcodecs.pcodec", newPcodec, traits)
	// Early releases of zarrs wrote the next two names.
	register("https://codec.zarrs.dev/array_to_bytes/pcodec", newPcodec, traits)
	traits.V2ID = "pcodec"
	register("pcodec", newPcodec, traits)
	registerImagecodec("pcodec", newImagecodecsPcodec, ArrayToBytes)
}

// newPcodec reads a chunk that is one standalone file of pco, with the elements as they lie. Its
// settings only guide the encoder, so any are accepted.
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
	case in.Serialized && in.Format != 2:
		return nil, errNoElements
	case in.Serialized && in.Order != dtype.LittleEndian && in.Type.HasByteOrder() && !numeric.IsTime(in.Type):
		// numcodecs refuses to write these, except times, whose bytes it takes as they lie. If another
		// program wrote them, nothing tells whether it compressed the numbers or their swapped bytes.
		return nil, fmt.Errorf("%w: big-endian %s, for which the codec defines no byte order", gozarr.ErrUnsupported, in.Type)
	}
	integers, _ := pco.TypeNamed(fmt.Sprint("int", 8*element.Size()))
	decode := func(dst dtype.Buffer, src []byte) error {
		// numcodecs' bitround hands on the bits of its floats as integers.
		if in.bitRounded && pco.TypeOf(src) == integers {
			return pco.Decode(dst.Bytes, src, integers)
		}
		return pco.Decode(dst.Bytes, src, numbers)
	}
	// A file may be split into pages of one number, each with a model of its own.
	return decoder{decode: decode, maxBytes: shapes.Add(shapes.Mul(in.decodedBytes(), 16), 1<<20)}.bind(in)
}

// newImagecodecsPcodec reads the same files, which imagecodecs always fills in order C. Its
// settings shape and dtype repeat the count and the type that each file has.
func newImagecodecsPcodec(s *settings, in Spec) (Codec, error) {
	if err := checkOrderC(in); err != nil {
		return nil, err
	}
	return newPcodec(s, in)
}
