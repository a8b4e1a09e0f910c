package plot

import (
	"math"
	"strconv"
)

// A tick is a label at a fraction of the way along an axis.
type tick struct {
	at    float64
	label string
}

// span is a range of values with low < high.
type span struct{ low, high float64 }

// fraction places v in the span. Halving first keeps the widest spans finite.
func (s span) fraction(v float64) float64 {
	if width := s.high - s.low; !math.IsInf(width, 0) {
		return (v - s.low) / width
	}
	return (v/2 - s.low/2) / (s.high/2 - s.low/2)
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that is at least rough.
func roundStep(rough float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= rough {
			return factor * power
		}
	}
	return 10 * power
}

// valueTicks returns about most round values, or the two ends of a span that is too
// narrow for floating point to divide.
func valueTicks(s span, most int) []tick {
	step := roundStep(s.high/float64(most) - s.low/float64(most))
	largest := max(math.Abs(s.low), math.Abs(s.high))
	if !(step > largest*1e-14 && step > 1e-300) || math.IsInf(step, 0) {
		return []tick{{0, strconv.FormatFloat(s.low, 'g', -1, 64)}, {1, strconv.FormatFloat(s.high, 'g', -1, 64)}}
	}
	stepExponent := int(math.Floor(math.Log10(step) + 1e-9))
	format, decimals := byte('f'), max(-stepExponent, 0)
	if largest >= 1e7 || largest < 1e-3 {
		format, decimals = 'e', max(int(math.Floor(math.Log10(largest)+1e-9))-stepExponent, 0)
	}
	var ticks []tick
	for n := math.Ceil(s.low/step - 1e-9); n <= math.Floor(s.high/step+1e-9); n++ {
		label := strconv.FormatFloat(n*step, format, decimals, 64)
		if n == 0 {
			label = "0"
		}
		ticks = append(ticks, tick{s.fraction(n * step), label})
	}
	return ticks
}

// ticks labels round positions with the array index that each stands for, at the
// middle of its element.
func (a Axis) ticks(most int) []tick {
	step := int(min(roundStep(max(float64(a.Len)/float64(most), 1)), math.MaxInt64/2))
	first := 0
	if a.Len > 1 && step < a.Len { // where indices are consecutive, start at a round one
		switch a.Index(1) - a.Index(0) {
		case 1:
			first = (step - a.Index(0)%step) % step
		case -1:
			first = a.Index(0) % step
		}
	}
	var ticks []tick
	for i := range (a.Len-1-first)/step + 1 {
		position := first + i*step
		ticks = append(ticks, tick{(float64(position) + 0.5) / float64(a.Len), strconv.Itoa(a.Index(position))})
	}
	return ticks
}
