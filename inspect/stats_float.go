package inspect

import (
	"math"

	"github.com/gozarr/gozarr/dtype"
)

// floatSummary summarises floats of any width as float64.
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
	return widen(values, dtype.Float64, s.block[:], func(block []float64) {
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
		s.Mean, s.Std = s.low+s.high, math.NaN() // an infinity, or NaN if there are both
	} else {
		mean := s.sum.value()/n + s.hugeSum.value()/n/hugeScale
		s.Mean, s.Std = min(max(mean, s.low), s.high), s.spread.std // Rounding must not carry it past an extreme.
	}
	if s.Min, err = narrow(s.low, dtype.Float64, t); err == nil {
		s.Max, err = narrow(s.high, dtype.Float64, t)
	}
	return s.Stats, err
}
