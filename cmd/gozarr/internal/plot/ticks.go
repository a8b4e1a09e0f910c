package plot

import (
	"math"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr/cf"
)

// A tick is a label at a fraction of the way along an axis.
type tick struct {
	at    float64
	label string
	note  string // goes under the label: the day of a time, where it is not that of the tick before
	// upright turns the label of a tick along the bottom, to take less of the width.
	upright bool
}

// A ticker returns about most ticks for a span, in rising order.
type ticker func(s span, most int) []tick

func flipped(ticks []tick) []tick {
	for i := range ticks {
		ticks[i].at = 1 - ticks[i].at
	}
	return ticks
}

// oneLine puts each note before its label.
func oneLine(ticks []tick) []tick {
	for i, t := range ticks {
		if t.note != "" {
			ticks[i] = tick{at: t.at, label: t.note + " " + t.label}
		}
	}
	return ticks
}

// span is a range of values with low < high.
type span struct{ low, high float64 }

func (s span) width() float64 { return s.high - s.low }

// fraction places v in the span. Halving first keeps the widest spans finite.
func (s span) fraction(v float64) float64 {
	if width := s.width(); !math.IsInf(width, 0) {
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
		return []tick{{at: 0, label: strconv.FormatFloat(s.low, 'g', -1, 64)}, {at: 1, label: strconv.FormatFloat(s.high, 'g', -1, 64)}}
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
		ticks = append(ticks, tick{at: s.fraction(n * step), label: label})
	}
	return ticks
}

// wholeTicks is valueTicks for things that are counted.
func wholeTicks(s span, most int) []tick {
	return valueTicks(s, max(int(min(float64(most), s.width()/0.51)), 1))
}

// degreeTicks returns the ticker for longitudes or latitudes, whose steps divide a circle.
func degreeTicks(axis cf.Axis) ticker {
	return func(s span, most int) []tick {
		rough := s.width() / float64(most)
		if rough < 1e-7 || max(-s.low, s.high) > 1080 { // These are not places on a globe.
			return valueTicks(s, most)
		}
		step := roundStep(rough)
		for _, round := range []float64{180, 90, 60, 45, 30, 20, 15} {
			if rough > 10 && rough <= round {
				step = round
			}
		}
		decimals := max(-int(math.Floor(math.Log10(step)+1e-9)), 0)
		var ticks []tick
		for n := math.Ceil(s.low/step - 1e-9); n <= math.Floor(s.high/step+1e-9); n++ {
			ticks = append(ticks, tick{at: s.fraction(n * step), label: spellDegrees(axis, n*step, decimals)})
		}
		return ticks
	}
}

// spellDegrees spells a longitude or a latitude as maps do: 250 degrees east is 110°W.
func spellDegrees(axis cf.Axis, degrees float64, decimals int) string {
	positive, negative := "N", "S"
	if axis == cf.AxisLongitude {
		degrees, positive, negative = math.Remainder(degrees, 360), "E", "W"
	}
	text := strconv.FormatFloat(math.Abs(degrees), 'f', decimals, 64)
	if decimals > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	switch {
	case text == "0" || text == "180":
		return text + "°"
	case degrees < 0:
		return text + "°" + negative
	}
	return text + "°" + positive
}
