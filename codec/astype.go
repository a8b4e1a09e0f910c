package codec

import (
	"encoding/json"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/numeric"
)

func init() {
	Register("numcodecs.astype", newAsType)
}

// newAsType stores elements as another type. Floats may round or lose their fraction;
// everything else must come back as it was.
func newAsType(raw json.RawMessage, in Spec) (Codec, error) {
	f, s, err := parseFilter(raw, in, "decode_dtype", "encode_dtype")
	if err != nil {
		return nil, err
	}
	from, to := f.decoded.Type, f.encoded.Type
	if !numeric.CanCast(from, to) {
		return nil, f.unsupportedTypes()
	}
	f.encode, f.decode, f.keeps, f.problem = numeric.Cast, numeric.Cast, keepsBits, s.finish()
	if from.Kind() == dtype.KindFloat && to != dtype.Bool || from.Kind() == dtype.KindComplex && to.Kind() == dtype.KindComplex {
		f.keeps = keepsRange
	}
	return f.bind(in)
}
