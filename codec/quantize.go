package codec

import (
	"math"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/numeric"
)

func init() {
	register("numcodecs.quantize", newQuantize, Traits{Kind: ArrayToArray})
}

// newQuantize rounds floats to the largest power of two that is no coarser than a
// number of decimal digits after the point.
func newQuantize(s *settings, in Spec) (Codec, error) {
	f, err := parseFilter(s, in, "dtype", "astype")
	if err != nil {
		return nil, err
	}
	if f.decoded.Kind() != dtype.KindFloat || f.encoded.Kind() != dtype.KindFloat {
		return nil, f.unsupportedTypes()
	}
	const mostDigits = 307 // that keep the scale a normal float64
	s.require("digits")
	digits := s.integer("digits", mostDigits, -mostDigits, mostDigits)
	scale := math.Ldexp(1, int(math.Ceil(float64(digits)*math.Log2(10))))
	f.encode = func(dst, src dtype.Buffer) error {
		return numeric.MapFloats(dst, src, func(x []float64, _ int) {
			for i := range x {
				// A number too large to scale is a multiple of the step already.
				if scaled := x[i] * scale; !math.IsInf(scaled, 0) {
					x[i] = math.RoundToEven(scaled) / scale
				}
			}
		})
	}
	f.decode, f.keeps = numeric.Cast, keepsRange
	return f.bind(s, in)
}
