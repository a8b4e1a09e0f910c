package pco

import (
	"math"
	"math/bits"

	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// The kinds of delta encoding. A latent is stored as its difference from a prediction.
const (
	noDelta     = iota
	consecutive // differences of neighbours, taken up to seven times over
	lookback    // the prediction is an earlier latent, and a variable of its own says which
	convolution // the prediction is a weighted sum of the last latents; the format calls it Conv1
)

const (
	maxWindowLog = 24
	maxWeights   = 32
)

// A delta is a chunk's delta encoding.
type delta struct {
	kind        uint64
	starts      int // how many latents are stored as they are, to start from
	ofSecondary bool

	window uint32 // the longest lookback

	weights [maxWeights]int64 // one for each of the starts, oldest first
	bias    int64
	shift   uint
}

// plain is the encoding of a variable that has no deltas.
var plain delta

// read reads the encoding, for primary latents of the given width.
func (d *delta) read(r *reader, h header, width uint) error {
	*d = delta{}
	if h.major < 3 { // These versions store only an order, which is zero for no deltas.
		if d.starts = int(r.read(3)); d.starts > 0 {
			d.kind = consecutive
		}
		return nil
	}
	switch d.kind = r.read(4); d.kind {
	case noDelta:
	case consecutive:
		d.starts, d.ofSecondary = int(r.read(3)), r.read(1) == 1
		if d.starts == 0 {
			return corruptf("consecutive deltas have the order 0")
		}
	case lookback:
		windowLog, startsLog := r.read(5)+1, r.read(4)
		d.window, d.starts, d.ofSecondary = 1<<windowLog, 1<<startsLog, r.read(1) == 1
		if windowLog > maxWindowLog || startsLog > windowLog {
			return corruptf("a lookback window of 2^%d numbers starts with %d", windowLog, d.starts)
		}
	case convolution:
		return d.readConvolution(r, width)
	default:
		return h.unknown("delta encoding", d.kind)
	}
	return nil
}

func (d *delta) readConvolution(r *reader, width uint) error {
	d.shift, d.bias = uint(r.read(5)), int64(r.read(64)^topBit(64))
	d.starts = int(r.read(5)) + 1 // The format's page leaves out the one.
	var gain float64
	for i := range d.starts {
		d.weights[i] = int64(int32(r.read(32) ^ topBit(32)))
		gain += math.Abs(float64(d.weights[i]))
	}
	// The sum must fit a signed integer of twice the width.
	largest := math.Abs(float64(d.bias)) + math.Ldexp(gain, int(width))
	if width > 32 || d.shift >= 2*width || largest >= math.Ldexp(1, 2*int(width)-1) {
		return corruptf("a convolution overflows on numbers of %d bits", width)
	}
	return nil
}

// A history is what undoing a delta encoding carries from one batch to the next.
type history struct {
	width uint
	// recent has the running sums of consecutive deltas, or the last latents for a convolution.
	recent [maxWeights]uint64
	// For lookbacks, latent i of the chunk is at ring[i%len(ring)]. Of those, known have been
	// decoded and given have been handed on, which lags by the starts.
	ring         []uint64
	known, given int
	memory       []byte // the ring's, from the pool
}

// start reads the latents that a chunk of n numbers starts from.
func (h *history) start(r *reader, d *delta, width uint, n int) {
	h.width = width
	starts := h.recent[:]
	if d.kind == lookback {
		// The chunk's size bounds the ring, whatever window the stream asks for.
		size := 1 << bits.Len(uint(max(min(int(d.window), n), d.starts+batchSize)-1))
		h.memory = pool.Get(8 * size)
		h.ring, h.known = unsafecast.Slice[uint64](h.memory), d.starts
		starts = h.ring
	}
	for i := range d.starts {
		starts[i] = r.read(width)
	}
}

// undo turns the stored deltas of a batch into its n latents. Because the starts come first,
// a delta belongs to a later latent than the one whose place it has, and the last ones need none.
func (h *history) undo(d *delta, latents, lookbacks *batch, stored, n int) error {
	switch d.kind {
	case consecutive:
		order := d.starts
		for ; order >= 2; order -= 2 {
			sumTwice(latents, (*[2]uint64)(h.recent[order-2:]))
		}
		if order == 1 {
			h.recent[0] = sumOnce(latents, h.recent[0])
		}
	case lookback:
		return h.lookBack(d, latents[:n], lookbacks[:stored])
	case convolution:
		h.convolve(d, latents, stored)
	}
	return nil
}

// sumOnce replaces each latent by the sum of those before it, and returns the total.
func sumOnce(l *batch, sum uint64) uint64 {
	for i := 0; i <= batchSize-4; i += 4 {
		l[i], sum = sum, sum+l[i]
		l[i+1], sum = sum, sum+l[i+1]
		l[i+2], sum = sum, sum+l[i+2]
		l[i+3], sum = sum, sum+l[i+3]
	}
	return sum
}

// sumTwice is [sumOnce] from sums[1] and then from sums[0], in one pass.
func sumTwice(l *batch, sums *[2]uint64) {
	sum, slope := sums[0], sums[1]
	for i := 0; i <= batchSize-4; i += 4 {
		l[i], sum, slope = sum, sum+slope, slope+l[i]
		l[i+1], sum, slope = sum, sum+slope, slope+l[i+1]
		l[i+2], sum, slope = sum, sum+slope, slope+l[i+2]
		l[i+3], sum, slope = sum, sum+slope, slope+l[i+3]
	}
	sums[0], sums[1] = sum, slope
}

func (h *history) lookBack(d *delta, latents, lookbacks []uint64) error {
	ring, mask, at, window := h.ring, len(h.ring)-1, h.known, d.window
	for i, latent := range latents[:len(lookbacks)] {
		distance := uint32(lookbacks[i])
		if distance-1 >= window {
			return corruptf("a lookback of %d is outside the window of %d numbers", distance, window)
		}
		if from := at - int(distance); from >= 0 { // Before the chunk there are zeros.
			latent += ring[from&mask]
		}
		ring[at&mask] = latent
		at++
	}
	copy(latents, ring[h.given&mask:]) // The ring is a whole number of batches.
	h.known, h.given = at, h.given+len(latents)
	return nil
}

func (h *history) convolve(d *delta, latents *batch, stored int) {
	var series [maxWeights + batchSize]uint64
	copy(series[:], h.recent[:])
	// The newest latent stays in a register, since each step waits for it.
	older, newestWeight := d.weights[:d.starts-1], d.weights[d.starts-1]
	newest, mask := series[len(older)], lowBits(h.width)
	for i, difference := range latents[:stored] {
		sum := d.bias
		for j, latent := range series[i:][:len(older)] {
			sum += older[j] * int64(latent)
		}
		sum += newestWeight * int64(newest)
		// A negative prediction counts as zero, which the format's page leaves out.
		newest = (difference + uint64(max(sum, 0)>>(d.shift%64))) & mask
		series[i+d.starts] = newest
	}
	copy(latents[:], series[:])
	copy(h.recent[:], series[batchSize:])
}
