//go:build !purego

package zstd

import (
	"math/bits"
	"slices"

	"github.com/gozarr/gozarr/internal/compress/huffman"
)

// writeLiterals writes a section at the start of buf (RFC 8878, section 3.1.1.3.1), and
// returns its length. buf has a kibibyte more room than the literals take.
func writeLiterals(buf, literals []byte) int {
	n := len(literals)
	header := func(fields, length int) int {
		var word [8]byte
		le.PutUint64(word[:], uint64(fields))
		return copy(buf[:length], word[:])
	}
	kind, body := rawLiterals, literals
	if n >= 64 {
		// Formats 1 to 3 have four streams, and sizes of 10, 14 and 18 bits.
		format := max(1, (bits.Len(uint(n))-3)/4)
		if counts := countBytes(literals); counts[literals[0]] == n {
			kind, body = runLiterals, literals[:1]
		} else if coded := writeHuffman(buf[2+format:], literals, &counts); coded > 0 {
			return header(huffmanLiterals|format<<2|n<<4|coded<<(10+4*format), 2+format) + coded
		}
	}
	var at int
	switch {
	case n < 1<<5:
		at = header(kind|n<<3, 1)
	case n < 1<<12:
		at = header(kind|1<<2|n<<4, 2)
	default:
		at = header(kind|3<<2|n<<4, 3)
	}
	return at + copy(buf[at:], body)
}

func countBytes(b []byte) (counts [256]int) {
	var lanes [4][256]uint32 // so that equal neighbours do not wait for each other
	for ; len(b) >= 8; b = b[8:] {
		lanes[0][b[0]]++
		lanes[1][b[1]]++
		lanes[2][b[2]]++
		lanes[3][b[3]]++
		lanes[0][b[4]]++
		lanes[1][b[5]]++
		lanes[2][b[6]]++
		lanes[3][b[7]]++
	}
	for _, c := range b {
		lanes[0][c]++
	}
	for c := range counts {
		counts[c] = int(lanes[0][c] + lanes[1][c] + lanes[2][c] + lanes[3][c])
	}
	return counts
}

// writeHuffman writes a tree and four streams, and returns their length. It returns 0 if
// they would save less than 1/64, which is not worth a reader's time.
func writeHuffman(buf, literals []byte, counts *[256]int) int {
	var lengths, weights [256]uint8
	log := huffman.Lengths(lengths[:], counts[:], maxCodeLength)
	var firsts [maxCodeLength + 2]uint64 // by weight: where its codes begin, in strings of log bits
	total, last := 0, 0
	for symbol, length := range lengths {
		if length > 0 {
			weights[symbol], last = log+1-length, symbol
			total += counts[symbol] * int(length)
			firsts[weights[symbol]+1] += 1 << ((log - length) & 63)
		}
	}
	const jumpTable, streamEnds = 6, 4
	at := writeWeights(buf, weights[:last])
	if at == 0 || at+jumpTable+total/8+streamEnds > len(literals)-len(literals)/64 {
		return 0
	}

	// A codeword has its bits at the top, and their number at the bottom.
	var codewords [256]uint64
	for weight := 2; weight < len(firsts); weight++ {
		firsts[weight] += firsts[weight-1]
	}
	for symbol, weight := range weights[:last+1] {
		codewords[symbol] = firsts[weight]<<((64-log)&63) | uint64(lengths[symbol])
		firsts[weight] += 1 << (weight & 63) >> 1
	}
	sizes, end := buf[at:at], at+jumpTable
	for part := range slices.Chunk(literals, (len(literals)+3)/4) {
		size := encodeStream(buf[end:], part, &codewords)
		if end += size; len(sizes) < jumpTable {
			sizes = le.AppendUint16(sizes, uint16(size))
		}
	}
	return end
}

// encodeStream writes the literals from last to first, and returns the stream's length.
// It may overwrite eight bytes more.
//
//go:noescape
func encodeStream(buf, literals []byte, codewords *[256]uint64) int

// writeWeights describes a tree, and returns the length of that, or 0 if there is no way.
func writeWeights(buf []byte, weights []uint8) int {
	const mostDirect, mostCoded = 128, 127
	direct := 1 + (len(weights)+1)/2
	if len(weights) > 16 {
		if n := codeWeights(buf[1:], weights); n <= mostCoded && n < direct {
			buf[0] = byte(n)
			return 1 + n
		}
	}
	if len(weights) > mostDirect {
		return 0
	}
	clear(buf[:direct])
	buf[0] = byte(mostCoded + len(weights))
	for i, weight := range weights {
		buf[1+i/2] |= weight << (4 - i%2*4)
	}
	return direct
}

// codeWeights writes a table and a stream in which two states take turns.
func codeWeights(buf []byte, weights []uint8) int {
	var counts [maxCodeLength + 1]uint32
	counts[0], counts[1] = 1, 1 // A table needs two symbols.
	last := uint8(1)
	for _, weight := range weights {
		counts[weight]++
		last = max(last, weight)
	}
	var shares [len(counts)]int16
	apportion(shares[:last+1], counts[:last+1], len(weights)+2, maxWeightsLog)
	var t fseTable
	t.build(shares[:last+1], maxWeightsLog)
	w := bitWriter{at: writeShares(buf, 0, shares[:last+1], maxWeightsLog)}

	// A reader stops at a move for which there are no bits, so the last states must need
	// some. The first state of a symbol does.
	lastState := func(weight uint8) uint32 { return uint32(t.next[t.symbols[weight].first+int32(shares[weight])]) }
	n := len(weights)
	later, earlier := lastState(weights[n-1]), lastState(weights[n-2])
	for _, weight := range slices.Backward(weights[:n-2]) {
		s := t.symbols[weight%maxSymbols]
		width := uint((later+s.width)>>16) & 31
		w = w.add(later&(1<<width-1), width).flush(buf)
		later, earlier = earlier, uint32(t.next[later>>width+uint32(s.first)])
	}
	return w.add(later-1<<maxWeightsLog, maxWeightsLog).add(earlier-1<<maxWeightsLog, maxWeightsLog).add(1, 1).finish(buf)
}
