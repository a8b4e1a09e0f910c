package inspect

import "math"

// compensatedSum keeps what each addition rounds away, by Knuth's two-sum.
type compensatedSum struct{ sum, lost float64 }

func (s compensatedSum) plus(v float64) compensatedSum {
	sum := s.sum + v
	part := sum - s.sum
	return compensatedSum{sum, s.lost + ((s.sum - (sum - part)) + (v - part))}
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
	mean, std := (first+offset)/scale, math.Sqrt(squares/n)/scale

	s.count += n
	weight := n / s.count
	halfGap := mean/2 - s.mean/2
	within := math.Hypot(s.std*math.Sqrt(1-weight), std*math.Sqrt(weight))
	s.std = math.Hypot(within, halfGap*(2*math.Sqrt(weight*(1-weight))))
	s.mean = s.mean + halfGap*weight + halfGap*weight
}
