// Package plot draws one or two dimensions of numbers as a line or a heat map. The
// numbers are reduced to pixels as they arrive, so any amount fits in memory.
package plot

import (
	"image"
	"iter"
	"math"
	"math/bits"
)

// The largest area of data, in pixels.
const (
	areaWidth  = 900
	areaHeight = 640
)

// Axis is one dimension of the data.
type Axis struct {
	Label string
	Len   int                    // at least 1
	Index func(position int) int // the number that labels a position
}

// Style holds what a picture shows besides the data.
type Style struct {
	Title, ValueLabel string
	// Min and Max fix the ends of the value scale; nil follows the data.
	Min, Max *float64
}

// Figure collects values and draws them. Those that are not finite leave gaps.
type Figure interface {
	// Add takes consecutive values along the last axis, from a position with one
	// coordinate per axis. Each position comes once, in any order.
	Add(position []int, values []float64)
	// Fill is Add for a box whose values are all the same.
	Fill(start, shape []int, value float64)
	Draw(Style) (image.Image, error)
}

// bins divides length positions among count bins, evenly and in order.
type bins struct{ length, count int }

func newBins(length, most int) bins { return bins{length, min(length, most)} }

func (b bins) of(position int) int {
	hi, lo := bits.Mul64(uint64(position), uint64(b.count))
	bin, _ := bits.Div64(hi, lo, uint64(b.length))
	return int(bin)
}

// start returns the first position of a bin.
func (b bins) start(bin int) int {
	hi, lo := bits.Mul64(uint64(bin), uint64(b.length))
	position, remainder := bits.Div64(hi, lo, uint64(b.count))
	return int(position + min(remainder, 1))
}

// runs yields each bin that some consecutive positions reach, and how many fall in it.
func (b bins) runs(position, length int) iter.Seq2[int, int] {
	return func(yield func(bin, n int) bool) {
		for bin, end := b.of(position), position+length; position < end; bin++ {
			n := min(b.start(bin+1), end) - position
			if !yield(bin, n) {
				return
			}
			position += n
		}
	}
}

func finite(v float64) bool { return v-v == 0 }

// scale returns the span to draw, given the data's extremes (low > high if it has none).
func (s Style) scale(low, high float64) span {
	if low > high {
		low, high = 0, 1
	}
	if s.Min != nil {
		low, high = *s.Min, max(high, *s.Min)
	}
	if s.Max != nil {
		low, high = min(low, *s.Max), *s.Max
	}
	if low == high {
		pad := math.Abs(low) / 20
		if pad == 0 {
			pad = 1
		}
		if s.Min == nil {
			low = max(low-pad, -math.MaxFloat64)
		}
		if s.Max == nil {
			high = min(high+pad, math.MaxFloat64)
		}
	}
	return span{low, high}
}

func flipped(ticks []tick) []tick {
	for i := range ticks {
		ticks[i].at = 1 - ticks[i].at
	}
	return ticks
}

// ticksAcross returns how many index labels fit side by side in a width.
func (a Axis) ticksAcross(width int) int {
	digits := math.Log10(float64(max(a.Index(0), a.Index(a.Len-1), 1))) + 1
	return max(min(width/(int(digits)*fontSize*2/3+2*lineHeight), 10), 1)
}
