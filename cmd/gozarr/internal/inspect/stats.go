package inspect

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/tile"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
	"github.com/gozarr/gozarr/internal/wording"
)

// Stats summarises values as NumPy's nanmin, nanmax, nanmean and nanstd would in
// higher precision.
type Stats struct {
	Count    int64
	NaN      int64 // or NaT
	Infinite int64
	Masked   int64
	// Min and Max are exact, in the array's type. They are the zero Value if all is NaN.
	Min, Max dtype.Value
	// Mean and Std are float64, and likewise. Times have neither. Std is the population's.
	Mean, Std dtype.Value
}

// Summarize reads a view once, leaving out what a mask hides.
func Summarize(ctx context.Context, view tile.View, mask Mask, progress func(bytes int64)) (Stats, error) {
	t := view.Array.Type()
	var summary interface {
		add(dtype.Buffer) error
		// repeat takes one element, n times.
		repeat(one dtype.Buffer, n int) error
		result(dtype.Type) (Stats, error)
	}
	if t.Kind() == dtype.KindFloat {
		summary = &floatSummary{low: math.Inf(1), high: math.Inf(-1)}
	} else {
		summary = newIntegerSummary(t)
	}
	if shapes.Count(view.Lengths()) == math.MaxInt {
		return Stats{}, fmt.Errorf("%w: shape %s has more values than the limit of %d; select less", gozarr.ErrTooLarge, wording.Shape(view.Shape()), math.MaxInt-1)
	}
	var masked int64
	var fill dtype.Buffer
	fills := 0
	err := scan(ctx, view, progress, func(t tile.Tile) error {
		n, kept := shapes.Count(t.Shape), mask.remove(t.Values[0])
		if t.Absent && kept.Len() > 0 {
			fill, fills = kept, fills+n
			return nil
		}
		masked += int64(n - kept.Len())
		return summary.add(kept)
	})
	if err == nil && fills > 0 {
		err = summary.repeat(fill, fills)
	}
	if err != nil {
		return Stats{}, err
	}
	stats, err := summary.result(t)
	stats.Count, stats.Masked = stats.Count+masked, masked
	return stats, err
}

// narrow turns a value that was widened back into the array's type.
func narrow[T any](v T, wide, t dtype.Type) (dtype.Value, error) {
	one := dtype.NewBuffer(t, nil)
	err := dtype.Convert(one, dtype.Buffer{Type: wide, Bytes: unsafecast.Bytes([]T{v})})
	return one.At(0), err
}

func float(v float64) dtype.Value {
	return dtype.Buffer{Type: dtype.Float64, Bytes: unsafecast.Bytes([]float64{v})}.At(0)
}

type floatSummary struct {
	Stats
	low, high float64
	// Huge values are added apart, scaled down, so that no sum overflows.
	sum, hugeSum compensatedSum
	spread       spread
	block        [blockLength]float64
}

const (
	huge      = 0x1p900
	hugeScale = 0x1p-100
)

func (s *floatSummary) add(values dtype.Buffer) error {
	return widen(values, dtype.Float64, s.block[:], func(_ int, block []float64) {
		finite, low, high, sum := block[:0], s.low, s.high, s.sum
		for _, v := range block {
			if v < low {
				low = v
			}
			if v > high {
				high = v
			}
			switch size := math.Abs(v); {
			case size < huge:
				sum = sum.plus(v)
			case v != v:
				s.NaN++
				continue
			case size > math.MaxFloat64:
				s.Infinite++
				continue
			default:
				s.hugeSum = s.hugeSum.plus(v * hugeScale)
			}
			finite = append(finite, v)
		}
		s.Count, s.low, s.high, s.sum = s.Count+int64(len(block)), low, high, sum
		s.spread.add(finite)
	})
}

func (s *floatSummary) repeat(one dtype.Buffer, n int) error {
	err := s.add(one)
	more := int64(n - 1)
	s.Count += more
	switch v := s.block[0]; {
	case v != v:
		s.NaN += more
	case math.IsInf(v, 0):
		s.Infinite += more
	case math.Abs(v) < huge:
		s.sum = s.sum.plusProduct(v, float64(more))
		s.spread.merge(spread{float64(more), v, 0})
	default:
		s.hugeSum = s.hugeSum.plusProduct(v*hugeScale, float64(more))
		s.spread.merge(spread{float64(more), v, 0})
	}
	return err
}

func (s *floatSummary) result(t dtype.Type) (_ Stats, err error) {
	n := float64(s.Count - s.NaN)
	if n == 0 {
		return s.Stats, nil
	}
	if s.Infinite > 0 {
		s.Mean, s.Std = float(s.low+s.high), float(math.NaN()) // an infinity, or NaN if there are both
	} else {
		s.Mean, s.Std = float(min(max(s.sum.value()/n+s.hugeSum.value()/n/hugeScale, s.low), s.high)), float(s.spread.std)
	}
	if s.Min, err = narrow(s.low, dtype.Float64, t); err == nil {
		s.Max, err = narrow(s.high, dtype.Float64, t)
	}
	return s.Stats, err
}

// integerSummary works on 64-bit keys that sort as the values do: a signed value with
// its top bit flipped.
type integerSummary struct {
	Stats
	wide      dtype.Type
	flip      uint64
	time      bool
	low, high uint64
	sumHi     uint64
	sumLo     uint64
	// The spread is measured from the first value, since a float cannot tell large ones apart.
	origin  uint64
	spread  spread
	block   [blockLength]uint64
	offsets [blockLength]float64
}

func newIntegerSummary(t dtype.Type) *integerSummary {
	s := &integerSummary{wide: dtype.Int64, flip: 1 << 63, low: math.MaxUint64}
	switch t.Kind() {
	case dtype.KindUint:
		s.wide, s.flip = dtype.Uint64, 0
	case dtype.KindDateTime, dtype.KindTimeDelta:
		s.wide, s.time = t, true
	}
	return s
}

func (s *integerSummary) add(values dtype.Buffer) error {
	return widen(values, s.wide, s.block[:], func(_ int, block []uint64) {
		if s.Count == 0 {
			s.origin = block[0] ^ s.flip
		}
		s.Count += int64(len(block))
		for i, v := range block {
			key := v ^ s.flip
			if s.time && key == 0 {
				s.NaN++
				continue
			}
			s.low, s.high = min(s.low, key), max(s.high, key)
			var carry uint64
			s.sumLo, carry = bits.Add64(s.sumLo, key, 0)
			s.sumHi += carry
			if offset := int64(key - s.origin); (offset < 0) == (key < s.origin) {
				s.offsets[i] = float64(offset)
			} else {
				s.offsets[i] = float64(key) - float64(s.origin)
			}
		}
		if !s.time {
			s.spread.add(s.offsets[:len(block)])
		}
	})
}

func (s *integerSummary) repeat(one dtype.Buffer, n int) error {
	err := s.add(one)
	key, more := s.block[0]^s.flip, int64(n-1)
	s.Count += more
	if s.time && key == 0 {
		s.NaN += more
		return err
	}
	hi, lo := bits.Mul64(key, uint64(more))
	var carry uint64
	s.sumLo, carry = bits.Add64(s.sumLo, lo, 0)
	s.sumHi += hi + carry
	s.spread.merge(spread{float64(more), s.offsets[0], 0})
	return err
}

func (s *integerSummary) result(t dtype.Type) (_ Stats, err error) {
	if s.Count == s.NaN {
		return s.Stats, nil
	}
	if !s.time {
		count, sum := big.NewInt(s.Count), new(big.Int).SetUint64(s.sumHi)
		sum.Lsh(sum, 64).Add(sum, new(big.Int).SetUint64(s.sumLo))
		sum.Sub(sum, new(big.Int).Mul(count, new(big.Int).SetUint64(s.flip)))
		mean, _ := new(big.Rat).SetFrac(sum, count).Float64()
		s.Mean, s.Std = float(mean), float(s.spread.std)
	}
	if s.Min, err = narrow(s.low^s.flip, s.wide, t); err == nil {
		s.Max, err = narrow(s.high^s.flip, s.wide, t)
	}
	return s.Stats, err
}
