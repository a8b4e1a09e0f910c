package inspect

import (
	"math/big"
	"math/bits"

	"github.com/gozarr/gozarr/dtype"
)

// integerSummary summarises booleans, integers and times. It works on unsigned 64-bit keys that
// sort as the values do. A signed value's key is the value with its top bit flipped, so that
// of NaT is zero.
type integerSummary struct {
	Stats
	wide         dtype.Type
	flip         uint64 // turns a value into its key, and back
	time         bool
	low, high    uint64
	sumHi, sumLo uint64 // the halves of the exact sum of the keys
	// The spread is measured from the first value, since a float cannot tell large ones apart.
	origin  uint64
	spread  spread
	block   [blockLength]uint64
	offsets [blockLength]float64
}

func (s *integerSummary) add(values dtype.Buffer) error {
	return widen(values, s.wide, s.block[:], func(block []uint64) {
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
		s.Mean, s.Std = mean, s.spread.std
	}
	if s.Min, err = narrow(s.low^s.flip, s.wide, t); err == nil {
		s.Max, err = narrow(s.high^s.flip, s.wide, t)
	}
	return s.Stats, err
}
