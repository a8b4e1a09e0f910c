package codec

import (
	"math"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/minifloat"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

func init() {
	register("numcodecs.delta", newDelta, Traits{Kind: ArrayToArray})
}

// newDelta stores the first element and then the difference of each from the last.
func newDelta(s *settings, in Spec) (Codec, error) {
	f, err := parseFilter(s, in, "dtype", "astype")
	if err != nil {
		return nil, err
	}
	from, to := f.decoded.Type, f.encoded.Type
	if !from.Numeric() && !numeric.IsTime(from) || !numeric.CanCast(from, to) ||
		(from.Kind() == dtype.KindComplex) != (to.Kind() == dtype.KindComplex) {
		return nil, f.unsupportedTypes()
	}
	f.encode, f.decode, f.keeps = deltaEncodeIntegers, deltaDecodeIntegers, keepsBits
	if deltaInexact(from) {
		f.encode = deltaEncodeFloats
	}
	if deltaInexact(from) || deltaInexact(to) {
		f.decode = deltaDecodeFloats
	}
	if deltaInexact(from) && deltaInexact(to) {
		f.keeps = keepsRange
	}
	if kind := from.Kind(); from == to && from.Bits() == 8*from.Size() && (kind == dtype.KindInt || kind == dtype.KindUint) {
		f.keeps = keepsUnchecked // Differences and sums wrap around alike.
	}
	return f.bind(s, in)
}

func deltaInexact(t dtype.Type) bool {
	return t.Kind() == dtype.KindFloat || t.Kind() == dtype.KindComplex
}

func deltaEncodeIntegers(dst, src dtype.Buffer) error {
	steps := dst
	if dst.Type != src.Type {
		steps = dtype.Buffer{Type: src.Type, Bytes: pool.Get(len(src.Bytes))}
		defer pool.Put(steps.Bytes)
	}
	deltaKernels[src.Type.Size()].differences(steps.Bytes, src.Bytes)
	deltaNormalize(steps)
	if numeric.IsTime(src.Type) {
		deltaSpreadNaT(steps.Bytes, deltaFirstNaT(src.Bytes))
	}
	if dst.Type == src.Type {
		return nil
	}
	return numeric.Cast(dst, steps)
}

func deltaDecodeIntegers(dst, src dtype.Buffer) error {
	steps := src.Bytes
	if dst.Type != src.Type {
		if err := numeric.Cast(dst, src); err != nil {
			return err
		}
		steps = dst.Bytes
	}
	switch {
	case numeric.IsTime(dst.Type):
		firstNaT := deltaFirstNaT(steps)
		deltaSums[uint64](dst.Bytes, steps)
		deltaSpreadNaT(dst.Bytes, firstNaT)
	case dst.Type == dtype.Bool: // NumPy's sum of bools is their "or".
		var sum byte
		for i, step := range steps {
			sum |= step
			dst.Bytes[i] = sum
		}
	default:
		deltaKernels[dst.Type.Size()].sums(dst.Bytes, steps)
	}
	deltaNormalize(dst)
	return nil
}

// deltaKernels has the loops for integers of each size, which wrap around.
var deltaKernels = map[int]struct {
	differences, sums func(dst, src []byte)
}{
	1: {deltaDifferences[uint8], deltaSums[uint8]},
	2: {deltaDifferences[uint16], deltaSums[uint16]},
	4: {deltaDifferences[uint32], deltaSums[uint32]},
	8: {deltaDifferences[uint64], deltaSums[uint64]},
}

// deltaDifferences and deltaSums take four elements a turn, since the loop costs more than they do.
func deltaDifferences[T uint8 | uint16 | uint32 | uint64](dst, src []byte) {
	in := unsafecast.Slice[T](src)
	out := unsafecast.Slice[T](dst)[:len(in)]
	var last T
	i := 0
	for ; i < len(in)-3; i += 4 {
		a, b, c, d := in[i], in[i+1], in[i+2], in[i+3]
		out[i], out[i+1], out[i+2], out[i+3], last = a-last, b-a, c-b, d-c, d
	}
	for ; i < len(in); i++ {
		out[i], last = in[i]-last, in[i]
	}
}

func deltaSums[T uint8 | uint16 | uint32 | uint64](dst, src []byte) {
	in := unsafecast.Slice[T](src)
	out := unsafecast.Slice[T](dst)[:len(in)]
	var sum T
	i := 0
	for ; i < len(in)-3; i += 4 {
		a := sum + in[i]
		b := a + in[i+1]
		c := b + in[i+2]
		sum = c + in[i+3]
		out[i], out[i+1], out[i+2], out[i+3] = a, b, c, sum
	}
	for ; i < len(in); i++ {
		sum += in[i]
		out[i] = sum
	}
}

// deltaNormalize wraps the results for types that are narrower than a byte.
func deltaNormalize(b dtype.Buffer) {
	if normalize := b.Type.Normalizer(dtype.LittleEndian); normalize != nil {
		normalize(b.Bytes)
	}
}

// deltaFirstNaT returns the index of the first NaT, or the length if there is none.
func deltaFirstNaT(b []byte) int {
	if i := slices.Index(unsafecast.Slice[int64](b), math.MinInt64); i >= 0 {
		return i
	}
	return len(b) / 8
}

// deltaSpreadNaT sets all ticks from an index on to NaT, as any sum with NaT is.
func deltaSpreadNaT(b []byte, from int) {
	ticks := unsafecast.Slice[int64](b)
	for i := from; i < len(ticks); i++ {
		ticks[i] = math.MinInt64
	}
}

func deltaEncodeFloats(dst, src dtype.Buffer) error {
	parts := numeric.Parts(src)
	lanes, format := src.Type.Size()/parts.Type.Size(), numeric.Format(parts.Type)
	var last [2]float64
	return numeric.MapFloats(numeric.Parts(dst), parts, func(x []float64, _ int) {
		for i, value := range x {
			lane := i & (lanes - 1)
			x[i], last[lane] = value-last[lane], value
		}
		numeric.Round(x, format)
	})
}

func deltaDecodeFloats(dst, src dtype.Buffer) error {
	parts := numeric.Parts(src)
	lanes := src.Type.Size() / parts.Type.Size()
	format := deltaSumFormat(numeric.Parts(dst).Type, parts.Type)
	negativeZero := math.Copysign(0, -1) // Adding it changes no number, not even a zero.
	sum := [2]float64{negativeZero, negativeZero}
	return numeric.MapFloats(numeric.Parts(dst), parts, func(x []float64, _ int) {
		for i := range x {
			lane := i & (lanes - 1)
			x[i] += sum[lane]
			numeric.Round(x[i:i+1], format)
			sum[lane] = x[i]
		}
	})
}

// deltaSumFormat returns the float that NumPy promotes two types to.
func deltaSumFormat(a, b dtype.Type) *minifloat.Format {
	if a == b {
		return numeric.Format(a)
	}
	size := func(t dtype.Type) int {
		if t.Kind() == dtype.KindFloat {
			return t.Size()
		}
		return 2 * t.Size()
	}
	switch max(size(a), size(b)) {
	case 1, 2:
		return minifloat.Float16
	case 4:
		return minifloat.Float32
	}
	return minifloat.Float64
}
