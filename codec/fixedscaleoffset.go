package codec

import (
	"math"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/minifloat"
	"github.com/gozarr/gozarr/internal/numeric"
)

func init() {
	register("numcodecs.fixedscaleoffset", newFixedScaleOffset, Traits{Kind: ArrayToArray})
}

// fixedScaleOffset stores round((x-offset)*scale). As in NumPy 2, each direction
// computes in the type of its input if that is a float, and otherwise in float64.
type fixedScaleOffset struct{ offset, scale pythonNumber }

// A pythonNumber is a JSON number, which stays an integer if it is written as one.
type pythonNumber struct {
	float     float64
	integer   numeric.Integer
	isInteger bool
}

func takePythonNumber(s *settings, name string) (pythonNumber, error) {
	text := strings.Trim(string(s.take(name)), `"`)
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return pythonNumber{}, invalidf("%s is %q, want a finite number", name, text)
	}
	digits, negative := strings.CutPrefix(text, "-")
	abs, err := strconv.ParseUint(digits, 10, 64)
	return pythonNumber{x, numeric.Integer{Negative: negative, Abs: abs}, err == nil}, nil
}

func newFixedScaleOffset(s *settings, in Spec) (Codec, error) {
	f, err := parseFilter(s, in, "dtype", "astype")
	if err != nil {
		return nil, err
	}
	if !numeric.IsReal(f.decoded.Type) || !numeric.IsReal(f.encoded.Type) {
		return nil, f.unsupportedTypes()
	}
	var c fixedScaleOffset
	if c.offset, err = takePythonNumber(s, "offset"); err != nil {
		return nil, err
	}
	if c.scale, err = takePythonNumber(s, "scale"); err != nil {
		return nil, err
	}
	if c.scale.float == 0 {
		return nil, invalidf("scale is 0")
	}
	f.encode, f.decode, f.keeps = c.encode, c.decode, keepsRange
	if numeric.IsInteger(f.decoded.Type) && c.offset.isInteger {
		f.encode = c.encodeIntegers
	}
	return f.bind(s, in)
}

// operands returns the constants as they are in arithmetic on elements of t.
func (c fixedScaleOffset) operands(t dtype.Type) (offset, scale float64, format *minifloat.Format) {
	if format = numeric.Format(t); format == nil {
		format = minifloat.Float64
	}
	both := []float64{c.offset.float, c.scale.float}
	numeric.Round(both, format)
	return both[0], both[1], format
}

func (c fixedScaleOffset) encode(dst, src dtype.Buffer) error {
	offset, scale, format := c.operands(src.Type)
	return numeric.MapFloats(dst, src, func(x []float64, _ int) {
		numeric.Affine(x, offset, scale, format)
		for i := range x {
			x[i] = math.RoundToEven(x[i])
		}
	})
}

// encodeIntegers keeps the digits that a float64 would lose. Where NumPy's integer
// arithmetic would wrap, it gives the true result.
func (c fixedScaleOffset) encodeIntegers(dst, src dtype.Buffer) error {
	in, size, minusOffset := numeric.RangeOf(src.Type), src.Type.Size(), c.offset.integer.Negated()
	shifted := func(i int) (numeric.Integer, bool) {
		return in.Integer(numeric.Load(src.Bytes, size, i)).Add(minusOffset)
	}
	if !c.scale.isInteger || !numeric.IsInteger(dst.Type) {
		return numeric.MapFloats(dst, src, func(x []float64, start int) {
			for i := range x {
				x[i] -= c.offset.float
				if exact, ok := shifted(start + i); ok {
					x[i] = exact.Float()
				}
				x[i] = math.RoundToEven(x[i] * c.scale.float)
			}
		})
	}
	out := numeric.RangeOf(dst.Type)
	for i := range src.Len() {
		x, shiftFits := shifted(i)
		x, scaleFits := x.Mul(c.scale.integer)
		if !shiftFits || !scaleFits || !out.Holds(x) {
			return unstorablef("%s does not fit in %s once offset and scaled", src.At(i), dst.Type)
		}
		numeric.Store(dst.Bytes, dst.Type.Size(), i, out.Wrap(x))
	}
	return nil
}

func (c fixedScaleOffset) decode(dst, src dtype.Buffer) error {
	offset, scale, format := c.operands(src.Type)
	return numeric.MapFloats(dst, src, func(x []float64, _ int) { numeric.UndoAffine(x, offset, scale, format) })
}
