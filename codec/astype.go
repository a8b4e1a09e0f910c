package codec

import (
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/numeric"
)

func init() {
	register("numcodecs.astype", newAsType, Traits{Kind: ArrayToArray})
}

// newAsType stores elements as another type. Floats may round or lose their fraction;
// everything else must come back as it was.
func newAsType(s *settings, in Spec) (Codec, error) {
	f, err := parseFilter(s, in, "decode_dtype", "encode_dtype")
	if err != nil {
		return nil, err
	}
	from, to := f.decoded.Type, f.encoded.Type
	if !numeric.CanCast(from, to) {
		return nil, f.unsupportedTypes()
	}
	f.encode, f.decode, f.keeps = numeric.Cast, numeric.Cast, keepsBits
	if from.Kind() == dtype.KindFloat && to != dtype.Bool || from.Kind() == dtype.KindComplex && to.Kind() == dtype.KindComplex {
		f.keeps = keepsRange
	}
	return f.bind(s, in)
}
