package plot

import (
	"iter"
	"math/bits"
	"sort"
)

// noBin stands for the bin under a pixel that no element covers.
const noBin = -1

// bins divides the positions of an axis among at most as many bins as it has pixels. Bins are
// numbered in the order in which they are drawn.
type bins struct {
	// The positions from starts[i] up to starts[i+1] fall in bin of[i].
	starts, of []int
	under      []int // the bin that each pixel shows
	places     []place
}

// A place is where a line passes through a bin, in pixels.
type place struct {
	centre float32
	reach  float32 // back to the centre of the bin before, or 0 if the two are not to be joined
}

func (b *bins) count() int { return len(b.places) }

// evenBins divides the positions evenly and in order.
func evenBins(length, pixels int) bins {
	var b bins
	count := min(length, pixels)
	pitch := float32(pixels) / float32(count)
	for bin := range count {
		hi, lo := bits.Mul64(uint64(bin), uint64(length))
		start, remainder := bits.Div64(hi, lo, uint64(count))
		b.starts, b.of = append(b.starts, int(start+min(remainder, 1))), append(b.of, bin)
		b.places = append(b.places, place{(float32(bin) + 0.5) * pitch, pitch})
	}
	b.starts = append(b.starts, length)
	for pixel := range pixels {
		b.under = append(b.under, pixel*count/pixels)
	}
	return b
}

// run returns the i for which a position lies from starts[i] up to starts[i+1].
func (b *bins) run(position int) int { return sort.SearchInts(b.starts, position+1) - 1 }

// at returns the bin of a position.
func (b *bins) at(position int) int { return b.of[b.run(position)] }

// runs cuts consecutive positions into runs that fall in one bin, and yields that bin and the run's length.
func (b *bins) runs(position, length int) iter.Seq2[int, int] {
	return func(yield func(bin, n int) bool) {
		for i, end := b.run(position), position+length; position < end; i++ {
			n := min(b.starts[i+1], end) - position
			if !yield(b.of[i], n) {
				return
			}
			position += n
		}
	}
}
