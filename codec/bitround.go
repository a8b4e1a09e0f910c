package codec

import (
	"math"
	"math/bits"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/numeric"
)

func init() {
	register("bitround", bitRoundBuilder(false), Traits{Kind: ArrayToArray, V2ID: "bitround"})
	register("numcodecs.bitround", bitRoundBuilder(true), Traits{Kind: ArrayToArray})
}

// bitRound is how many significant bits to keep. Decoding changes nothing.
type bitRound int

// bitRoundBuilder makes the registered codec, or numcodecs' older one, which allows
// keepbits to be 0 and takes only floats.
func bitRoundBuilder(numcodecs bool) builder {
	return func(s *settings, in Spec) (Codec, error) {
		f := filter{decoded: inputType(in), encoded: inputType(in), decode: dtype.Convert}
		format := numeric.Format(numeric.Parts(dtype.Buffer{Type: in.Type}).Type)
		if format == nil && !numeric.IsInteger(in.Type) && !numeric.IsTime(in.Type) {
			return nil, f.unsupportedTypes()
		}
		least, most := 1, math.MaxInt32
		if numcodecs && in.Type.Kind() == dtype.KindFloat {
			least, most = 0, format.Mantissa
		} else if numcodecs {
			s.complain("the data type is %s, want a float", in.Type)
		}
		s.require("keepbits")
		keep := bitRound(s.integer("keepbits", most, least, most))
		f.encode = keep.integers
		if format != nil {
			f.encode = keep.floats
		}
		in.bitRounded = true
		return f.bind(s, in)
	}
}

// roundLowBits clears the lowest bits of a word, rounding to nearest with ties to even.
func roundLowBits(word uint64, drop int) uint64 {
	return (word + word>>drop&1 + 1<<(drop-1) - 1) >> drop << drop
}

func (keep bitRound) floats(dst, src dtype.Buffer) error {
	parts := numeric.Parts(src)
	format, size := numeric.Format(parts.Type), parts.Type.Size()
	drop := format.Mantissa - int(keep)
	if drop <= 0 {
		return dtype.Convert(dst, src)
	}
	sign := uint64(1) << (format.Bits() - 1)
	_, high := format.Range()
	largest, _ := format.Encode(high)
	for i := range parts.Len() {
		word := numeric.Load(src.Bytes, size, i)
		magnitude := word &^ sign
		rounded := roundLowBits(magnitude, drop)
		switch {
		case rounded <= largest:
		case magnitude <= largest:
			return unstorablef("%s overflows when rounded to %d bits", parts.At(i), keep)
		case rounded >= sign || !math.IsNaN(format.Decode(rounded)):
			rounded = magnitude // A NaN stays one.
		}
		numeric.Store(dst.Bytes, size, i, word&sign|rounded)
	}
	return nil
}

// integers rounds magnitudes, towards zero where the nearest is out of range.
func (keep bitRound) integers(dst, src dtype.Buffer) error {
	values, size := numeric.RangeOf(src.Type), src.Type.Size()
	largest := values.Limit(false).Abs
	for i := range src.Len() {
		x := values.Integer(numeric.Load(src.Bytes, size, i))
		if drop := bits.Len64(x.Abs) - int(keep); drop > 0 {
			rounded := roundLowBits(x.Abs, drop)
			if x.Abs = x.Abs >> drop << drop; rounded > x.Abs && rounded <= largest {
				x.Abs = rounded
			}
		}
		numeric.Store(dst.Bytes, size, i, values.Wrap(x))
	}
	return nil
}
