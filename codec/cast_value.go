package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/big"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/minifloat"
	"github.com/gozarr/gozarr/internal/numeric"
)

func init() {
	register("cast_value", newCastValue, Traits{Kind: ArrayToArray})
}

// The rounding modes, in the same order in each list.
var (
	castRoundingNames = []string{"nearest-even", "towards-zero", "towards-positive", "towards-negative", "nearest-away"}
	castRounders      = []func(float64) float64{math.RoundToEven, math.Trunc, math.Ceil, math.Floor, math.Round}
	castBigModes      = []big.RoundingMode{big.ToNearestEven, big.ToZero, big.ToPositiveInf, big.ToNegativeInf, big.ToNearestAway}
)

// What happens to a value that is out of range.
const (
	castRefuse = iota - 1
	castClamp
	castWrap
)

func newCastValue(s *settings, in Spec) (Codec, error) {
	target, err := dtype.ParseV3(s.take("data_type"))
	if err != nil {
		return nil, fmt.Errorf("data_type: %w", err)
	}
	f := filter{decoded: inputType(in), encoded: storedType{Type: target}, keeps: keepsDecodable}
	if !numeric.IsReal(in.Type) || !numeric.IsReal(target) {
		return nil, f.unsupportedTypes()
	}
	rounding := s.choice("rounding", 0, castRoundingNames)
	outOfRange := s.choice("out_of_range", castRefuse, []string{"clamp", "wrap"})
	if outOfRange == castWrap && !numeric.IsInteger(target) {
		s.complain("out_of_range is wrap, which needs an integer data_type")
	}
	var scalars struct{ Encode, Decode [][]json.RawMessage }
	if raw := s.take("scalar_map"); raw != nil {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&scalars); err != nil {
			s.complain("scalar_map: %v", err)
		}
	}
	// The specification has readers refuse members that they do not know.
	if err := s.finish(); err != nil {
		return nil, err
	}
	forth, back := newValueCast(target, in.Type, rounding, outOfRange), newValueCast(in.Type, target, rounding, outOfRange)
	if err := forth.addScalars(scalars.Encode); err != nil {
		return nil, fmt.Errorf("scalar_map.encode: %w", err)
	}
	if err := back.addScalars(scalars.Decode); err != nil {
		return nil, fmt.Errorf("scalar_map.decode: %w", err)
	}
	f.encode, f.decode = forth.run, back.run
	f.out = in
	f.out.Type = target
	if f.out.Fill, err = mapValue(in.Fill, target, forth.run); err != nil {
		return nil, invalidf("fill value: %v", err)
	}
	if fill, err := mapValue(f.out.Fill, in.Type, back.run); err != nil || forth.from.keyOf(fill) != forth.from.keyOf(in.Fill) {
		f.problem = invalidf("the fill value %s does not survive a cast to %s and back", in.Fill, target)
	}
	return &arrayFilter{f}, nil
}

// A castType is an integer type or a floating-point one.
type castType struct {
	dtype.Type
	format    *minifloat.Format // nil for integers
	integers  numeric.Range
	low, high float64 // of a float
}

func newCastType(t dtype.Type) castType {
	c := castType{Type: t, format: numeric.Format(t), integers: numeric.RangeOf(t)}
	if c.format != nil {
		c.low, c.high = c.format.Range()
	}
	return c
}

// key is the same for elements of equal value, and for all NaNs.
func (t *castType) key(word uint64) uint64 {
	if t.format == nil {
		return word
	}
	switch x := t.format.Decode(word); {
	case math.IsNaN(x):
		return math.MaxUint64
	case x == 0:
		return 0
	}
	return word
}

func (t *castType) keyOf(v dtype.Value) uint64 { return t.key(numeric.Load(v.Bytes(), t.Size(), 0)) }

// A valueCast is one direction of cast_value.
type valueCast struct {
	to, from             castType
	rounding, outOfRange int
	scalars              map[uint64]uint64 // by key
}

func newValueCast(to, from dtype.Type, rounding, outOfRange int) *valueCast {
	return &valueCast{newCastType(to), newCastType(from), rounding, outOfRange, map[uint64]uint64{}}
}

func (c *valueCast) addScalars(pairs [][]json.RawMessage) error {
	for _, pair := range pairs {
		if len(pair) != 2 {
			return invalidf("an entry has %d values, want 2", len(pair))
		}
		from, err := parseScalar(c.from.Type, pair[0])
		if err != nil {
			return err
		}
		to, err := parseScalar(c.to.Type, pair[1])
		if err != nil {
			return err
		}
		if _, repeated := c.scalars[c.from.key(from)]; !repeated {
			c.scalars[c.from.key(from)] = to
		}
	}
	return nil
}

func (c *valueCast) run(dst, src dtype.Buffer) error {
	// What Convert accepts it converts exactly, or rounds to the nearest even float.
	converted := (c.rounding == 0 || c.to.format == nil) && dtype.Convert(dst, src) == nil
	if converted && len(c.scalars) == 0 {
		return nil
	}
	toSize, fromSize := c.to.Size(), c.from.Size()
	for i := range src.Len() {
		word := numeric.Load(src.Bytes, fromSize, i)
		result, ok := c.scalars[c.from.key(word)]
		if !ok && converted {
			continue
		}
		if !ok {
			if result, ok = c.element(word); !ok {
				return unstorablef("%s does not fit in %s", src.At(i), c.to.Type)
			}
		}
		numeric.Store(dst.Bytes, toSize, i, result)
	}
	return nil
}

func (c *valueCast) element(word uint64) (uint64, bool) {
	if c.from.format != nil {
		x := c.from.format.Decode(word)
		if c.to.format != nil {
			return c.toFloat(x)
		}
		x = castRounders[c.rounding](x)
		if size := math.Abs(x); size < 1<<64 {
			return c.toInteger(numeric.Integer{Negative: x < 0, Abs: uint64(size)}, false)
		} else if size <= math.MaxFloat64 {
			return c.toInteger(numeric.Integer{Negative: x < 0, Abs: uint64(math.Mod(size, 1<<64))}, true)
		}
		return 0, false
	}
	n := c.from.integers.Integer(word)
	switch {
	case c.to.format == nil:
		return c.toInteger(n, false)
	case n.Abs <= 1<<53:
		return c.toFloat(n.Float())
	}
	exact := new(big.Float).SetUint64(n.Abs)
	if n.Negative {
		exact.Neg(exact)
	}
	x, _ := exact.SetMode(castBigModes[c.rounding]).SetPrec(uint(c.to.format.Mantissa + 1)).Float64()
	return c.toFloat(x)
}

// toInteger takes a number that may have wrapped at 64 bits already.
func (c *valueCast) toInteger(n numeric.Integer, wrapped bool) (uint64, bool) {
	values := c.to.integers
	fits := !wrapped && values.Holds(n)
	if !fits && c.outOfRange == castClamp {
		n = values.Limit(n.Negative)
	}
	return values.Wrap(n), fits || c.outOfRange != castRefuse
}

func (c *valueCast) toFloat(x float64) (uint64, bool) {
	format := c.to.format
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return format.Encode(x)
	}
	spacing := format.Spacing(x)
	x = math.Ldexp(castRounders[c.rounding](math.Ldexp(x, -spacing)), spacing)
	switch {
	case x >= c.to.low && x <= c.to.high:
	case c.outOfRange != castClamp:
		return 0, false
	case format.HasInf():
		x = math.Copysign(math.Inf(1), x)
	default:
		x = min(max(x, c.to.low), c.to.high)
	}
	return format.Encode(x)
}
