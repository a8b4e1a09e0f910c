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

	// Only the start of each table is in use. Their fixed size spares the loops their bounds
	// checks, and arrays of numbers compile to far fewer instructions than arrays of structs.
	table stateTable
	bins  binTable
}

// A binTable has the ranges of latents. Each is lower plus an offset of some bits.
type binTable struct {
	lower, mask [maxStates]uint64
	bits        [maxStates]uint8
	weight      [maxStates]uint16 // a bin's share of the states, and a counter while they are built
}

// A stateTable has the states of the tANS decoder. Each gives a bin, and the next state is its
// base plus the next bits of the stream.
type stateTable struct {
	bin, base, mask [maxStates]uint16
	bits            [maxStates]uint8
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
		v.bins.lower[i], v.bins.weight[i] = lower^flip, uint16(weight)
		v.bins.bits[i], v.bins.mask[i] = uint8(offsetBits), lowBits(offsetBits)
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
			v.latents[i] = v.bins.lower[0]
		}
	}
	return nil
}

// buildTable makes the tANS table. The bins take their states in turn, on a walk around the table
// whose stride is three fifths of its size, made odd. The format's page does not say so.
func (v *variable) buildTable() {
	t, size := &v.table, 1<<v.statesLog
	at, stride := 0, size*3/5|1
	for i, weight := range v.bins.weight[:v.binCount] {
		for range weight {
			t.bin[at] = uint16(i)
			at = (at + stride) & (size - 1)
		}
	}
	// The states of a bin of weight w are numbered from w to 2w-1. Each reads as many bits as
	// bring its number into the range from the table's size to twice that.
	for i, bin := range t.bin[:size] {
		number := v.bins.weight[bin]
		v.bins.weight[bin]++
		n := v.statesLog + 1 - uint(bits.Len16(number))
		t.base[i], t.mask[i], t.bits[i] = number<<n-uint16(size), uint16(lowBits(n)), uint8(n)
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
