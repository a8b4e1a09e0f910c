package inspect

import "math"

// compensatedSum keeps what each addition rounds away, by Knuth's two-sum.
type compensatedSum struct{ sum, lost float64 }

func (s compensatedSum) plus(v float64) compensatedSum {
	sum := s.sum + v
	part := sum - s.sum
	return compensatedSum{sum, s.lost + ((s.sum - (sum - part)) + (v - part))}
}

func (s compensatedSum) plusProduct(a, b float64) compensatedSum {
	product := float64(a * b) // The conversion keeps the compiler from fusing it into the sum.
	return s.plus(product).plus(math.FMA(a, b, -product))
}

func (s compensatedSum) value() float64 { return s.sum + s.lost }

// spread is a standard deviation. Each block is measured around its own mean, and
// blocks are merged as by Chan, Golub and LeVeque, so nothing large is subtracted from
// anything large. No square is formed at full scale, so none overflows or vanishes.
type spread struct{ count, mean, std float64 }

// add takes finite values.
func (s *spread) add(block []float64) {
	if len(block) == 0 {
		return
	}
	var largest uint64 // the bits of non-negative floats sort as they do
	for _, v := range block {
		largest = max(largest, math.Float64bits(math.Abs(v)))
	}
	_, exponent := math.Frexp(math.Float64frombits(largest))
	scale := math.Ldexp(1, -min(max(exponent, -1000), 1000))

	n, first := float64(len(block)), block[0]*scale
	var offset, squares float64
	for _, v := range block {
		offset += v*scale - first
	}
	offset /= n
	for _, v := range block {
		deviation := v*scale - first - offset
		squares += deviation * deviation
	}
	s.merge(spread{n, (first + offset) / scale, math.Sqrt(squares/n) / scale})
}

func (s *spread) merge(other spread) {
	if other.count == 0 {
		return
	}
	count := s.count + other.count
	rest, weight := s.count/count, other.count/count // 1-weight would lose a small rest
	halfGap := other.mean/2 - s.mean/2
	within := math.Hypot(s.std*math.Sqrt(rest), other.std*math.Sqrt(weight))
	*s = spread{count, s.mean + halfGap*weight + halfGap*weight, math.Hypot(within, halfGap*(2*math.Sqrt(weight*rest)))}
}
