//go:build !purego

package zstd

import "math"

// A pairTable decodes two Huffman codes in one lookup, where they are short enough. It has
// an entry for each string of maxCodeLength bits, with a byte each, from its low end, for the
// first symbol, the second, how many bits they take, and how many symbols there are.
type pairTable [1 << maxCodeLength]uint32

// pairsPay reports whether n literals that are stored in so many bytes decode faster in
// pairs. Codes of six bits gain nothing, as two do not fit in a lookup. The gain grows with
// every bit below that, and must make up for building the table.
func pairsPay(n, stored int) bool {
	const breakEvenBits = 16 << 10 // measured on noise of four and of five bits a byte
	return 6*n-8*stored >= breakEvenBits
}

func (p *pairTable) build(t *huffmanTable) {
	unused := (maxCodeLength - t.log) & 15
	// code returns the first code in the low maxCodeLength bits.
	code := func(bits uint32) (length, symbol uint32) {
		entry := uint32(le.Uint16(t.entries[bits%uint32(len(p))>>unused*2:]))
		return entry & 15, entry >> 8
	}
	var previousLength, previousSymbol uint32
	for at := uint32(0); at < uint32(len(p)); {
		length, symbol := code(at)
		run := p[at:][:len(p)>>length]
		if length == previousLength {
			// The same strings follow this code as the one before it.
			addToEach(run, p[int(at)-len(run):], symbol-previousSymbol)
		} else {
			for i := range run {
				nextLength, next := code(uint32(i) << (length & 15))
				entry := 2<<24 | (length+nextLength)<<16 | next<<8 | symbol
				if length+nextLength > maxCodeLength {
					entry = 1<<24 | length<<16 | symbol
				}
				run[i] = entry
			}
		}
		previousLength, previousSymbol = length, symbol
		at += uint32(len(run))
	}
}

// addToEach fills dst, whose length is a power of two, with the entries of src plus a change.
func addToEach(dst, src []uint32, change uint32) {
	if len(dst) < 4 {
		for i := range dst {
			dst[i] = src[i] + change
		}
		return
	}
	for i := 0; i < len(dst); i += 4 {
		to, from := dst[i:i+4:i+4], src[i:i+4:i+4]
		to[0], to[1], to[2], to[3] = from[0]+change, from[1]+change, from[2]+change, from[3]+change
	}
}

// safeRounds returns how many rounds are sure to stay within src and the lane's part of dst.
// A lookup stores two bytes more than a pair, and a load takes the eight before its position.
func (l lane) safeRounds() int {
	return min((l.end-l.out-2)/(2*roundSymbols), (int(l.stream)-64)/(roundSymbols*maxCodeLength))
}

// decode takes each lane to within a round of its end.
func (p *pairTable) decode(dst, src []byte, lanes *[4]lane) {
	for {
		rounds, busy := math.MaxInt, -1
		for i, l := range lanes {
			if safe := l.safeRounds(); safe > 0 {
				rounds, busy = min(rounds, safe), i
			}
		}
		if busy < 0 {
			return
		}
		// Lanes go at different speeds. One that is done repeats the work of another.
		running := *lanes
		for i, l := range lanes {
			if l.safeRounds() <= 0 {
				running[i] = lanes[busy]
			}
		}
		decodePairs(p, dst, src, &running, rounds)
		for i, l := range lanes {
			if l.safeRounds() > 0 {
				lanes[i] = running[i]
			}
		}
	}
}

// decodePairs advances every lane by a number of rounds, which must be positive and safe.
//
//go:noescape
func decodePairs(table *pairTable, dst, src []byte, lanes *[4]lane, rounds int)
