package pco

import "math/bits"

// maxStates is the size of the largest tANS table, and so also the most bins that there can be.
const (
	maxStatesLog = 14
	maxStates    = 1 << maxStatesLog
)

// A variable decodes one series of latents from bins and offsets.
type variable struct {
	width uint // of a latent, in bits
	left  int  // how many latents are still to be read
	delta *delta

	statesLog  uint
	binCount   int
	offsetBits uint // the most that any bin has
	// constant is set if every latent has the same value, which then always fills the batch.
	constant bool

	states  [4]uint16 // latent i is decoded from state i%4
	history history
	latents batch
	binOf   [batchSize]uint16

	// Only the start of each is in use. Their fixed size spares the loops their bounds checks.
	table [maxStates]transition
	bins  [maxStates]bin
}

// A bin is a range of latents: lower, plus an offset of some bits.
type bin struct {
	lower, mask uint64
	bits        uint8
	weight      uint16 // its share of the tANS table, and a counter while that is built
}

// A transition is a state of the tANS decoder. It gives a bin, and the next state is base plus
// the next bits of the stream.
type transition struct {
	base, mask, bin uint16
	bits            uint8
}

// readBins reads the variable's part of a chunk's model.
func (v *variable) readBins(r *reader) error {
	v.statesLog, v.binCount, v.offsetBits = uint(r.read(4)), int(r.read(15)), 0
	states := 1 << v.statesLog
	switch {
	case v.statesLog > maxStatesLog:
		return corruptf("a tANS table has %d states, and the most is %d", states, maxStates)
	case v.binCount > states, v.binCount <= 1 && states > 1, v.binCount == 0 && v.left > 0:
		return corruptf("%d bins with %d tANS states cannot hold %d numbers", v.binCount, states, v.left)
	}
	// Deltas are stored with the top bit flipped. Flipping it in the bins undoes that for them all.
	var flip uint64
	if v.delta.kind != noDelta {
		flip = topBit(v.width)
	}
	total := 0
	for i := range v.binCount {
		weight, lower, offsetBits := r.read(v.statesLog)+1, r.read(v.width), uint(r.read(uint(bits.Len(v.width))))
		if offsetBits > v.width {
			return corruptf("a bin has offsets of %d bits, for numbers of %d", offsetBits, v.width)
		}
		v.bins[i] = bin{lower ^ flip, lowBits(offsetBits), uint8(offsetBits), uint16(weight)}
		v.offsetBits = max(v.offsetBits, offsetBits)
		total += int(weight)
	}
	if v.binCount > 0 && total != states {
		return corruptf("the weights of the bins add up to %d, want %d", total, states)
	}
	if v.binCount > 1 {
		v.buildTable()
	}
	v.constant = v.binCount == 1 && v.offsetBits == 0 && v.delta.kind == noDelta
	if v.constant {
		for i := range v.latents {
			v.latents[i] = v.bins[0].lower
		}
	}
	return nil
}

// buildTable makes the tANS table. The bins take their states in turn, on a walk around the table
// whose stride is three fifths of its size, made odd. The format's page does not say so.
func (v *variable) buildTable() {
	table := v.table[:1<<v.statesLog]
	at, stride := 0, len(table)*3/5|1
	for i := range v.binCount {
		for range v.bins[i].weight {
			table[at].bin = uint16(i)
			at = (at + stride) & (len(table) - 1)
		}
	}
	// The states of a bin of weight w are numbered from w to 2w-1. Each reads as many bits as
	// bring its number into the range from the table's size to twice that.
	for i := range table {
		t := &table[i]
		number := &v.bins[t.bin].weight
		n := v.statesLog + 1 - uint(bits.Len16(*number))
		t.base, t.mask, t.bits = *number<<n-uint16(len(table)), uint16(lowBits(n)), uint8(n)
		*number++
	}
}

func (v *variable) readStates(r *reader) {
	for i := range v.states {
		v.states[i] = uint16(r.read(v.statesLog))
	}
}

// readBatch reads the next latents, still delta encoded, and returns how many there were.
func (v *variable) readBatch(r *reader) int {
	n := min(v.left, batchSize)
	v.left -= n
	if n == 0 || v.constant {
		return n
	}
	w, pos := r.window()
	if v.binCount == 1 {
		clear(v.binOf[:])
	} else {
		pos = v.decodeBins(w, pos, n)
	}
	r.advance(v.addOffsets(w, pos, n))
	return n
}
