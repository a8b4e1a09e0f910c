//go:build !purego

package zstd

import "math/bits"

// bitWriter appends bits, low ones first, to a buffer with eight bytes to spare.
type bitWriter struct {
	bits  uint64
	count uint
	at    int
}

// add takes a value below 1<<n.
func (w bitWriter) add(value uint32, n uint) bitWriter {
	return bitWriter{w.bits | uint64(value)<<(w.count&63), w.count + n, w.at}
}

// flush makes room for 56 more bits.
func (w bitWriter) flush(buf []byte) bitWriter {
	le.PutUint64(buf[w.at:w.at+8], w.bits)
	return bitWriter{w.bits >> (w.count & 56), w.count & 7, w.at + int(w.count>>3)}
}

// finish returns the position after the last byte that holds any bits.
func (w bitWriter) finish(buf []byte) int { return w.flush(buf).at + int(w.count&7+7)>>3 }

// fseTable encodes one alphabet. Its states are those of the decoder plus the
// table's size, so that each has the same number of bits.
type fseTable struct {
	log     uint
	symbols [maxSymbols]struct {
		// Added to a state, width gives in its upper half how many of its bits to write.
		width uint32
		// Added to what is left of the state, first gives an index into next.
		first int32
	}
	next [1 << maxTableLog]uint16
}

// start returns a state that decodes to symbol.
func (t *fseTable) start(symbol uint8) uint32 {
	s, state := t.symbols[symbol], uint32(1)<<t.log
	return uint32(t.next[state>>((state+s.width)>>16)+uint32(s.first)])
}

// build takes each symbol's share of 1<<log states, as [spread] does.
func (t *fseTable) build(shares []int16, log uint) {
	t.log = log
	size := 1 << log
	var owner [1 << maxTableLog]uint8
	var index [maxSymbols]int
	total := 0
	for symbol, share := range shares {
		n := max(int(share), -int(share))
		if n > 0 {
			most := int(log) + 1 - bits.Len(uint(n))
			t.symbols[symbol].width, t.symbols[symbol].first = uint32(most<<16-n<<most), int32(total-n)
		}
		index[symbol], total = total, total+n
	}
	spread(&owner, shares, log)
	for state, symbol := range owner[:size] {
		t.next[index[symbol%maxSymbols]] = uint16(size + state)
		index[symbol%maxSymbols]++
	}
}

// apportion divides 1<<log states among symbols by their counts, giving at least one
// to each that occurs. There must be that many.
func apportion(shares []int16, counts []uint32, total int, log uint) {
	left, scale := 1<<log, uint64(1)<<(32+log)/uint64(total)
	for symbol, count := range counts {
		share := max(int16((uint64(count)*scale+1<<31)>>32), int16(min(count, 1)))
		shares[symbol], left = share, left-int(share)
	}
	// Rounding is made good where it changes a probability least: in the largest shares.
	for left != 0 {
		largest := 0
		for symbol, share := range shares {
			if share > shares[largest] {
				largest = symbol
			}
		}
		change := max(left, -int(shares[largest]+6)/8)
		shares[largest], left = shares[largest]+int16(change), left-change
	}
}

// writeShares describes a table at buf[at:], and returns the position after it. The
// last share is not zero.
func writeShares(buf []byte, at int, shares []int16, log uint) int {
	w := bitWriter{at: at}.add(uint32(log-minTableLog), 4)
	most := uint32(1)<<log + 1
	for symbol := 0; symbol < len(shares); symbol++ {
		// Values up to most are possible, and the smallest take one bit less than the rest.
		value, n := uint32(shares[symbol]+1), uint(bits.Len32(most))
		short := 1<<n - 1 - most
		most -= value - 1
		switch {
		case value < short:
			w = w.add(value, n-1)
		case value < 1<<(n-1):
			w = w.add(value, n)
		default:
			w = w.add(value+short, n)
		}
		if value == 1 {
			zeros := 0
			for ; shares[symbol+1] == 0; symbol++ {
				zeros++
			}
			for ; zeros >= 3; zeros -= 3 {
				w = w.add(3, 2).flush(buf)
			}
			w = w.add(uint32(zeros), 2)
		}
		w = w.flush(buf)
	}
	return w.finish(buf)
}
