package deflate

import (
	"sync"

	"github.com/gozarr/gozarr/internal/compress/huffman"
)

// huffmanWriter has the codeword of each symbol, in stream order.
type huffmanWriter struct {
	words   [huffman.MaxSymbols]uint16
	lengths [huffman.MaxSymbols]uint8
}

// build chooses the lengths of a complete code of at most limit bits.
func (h *huffmanWriter) build(counts []int, limit uint8) {
	// A complete code has at least two codewords.
	used := 0
	for _, count := range counts {
		used += min(count, 1)
	}
	if used < 2 {
		var padded [huffman.MaxSymbols]int
		counts = padded[:copy(padded[:], counts)]
		counts[0], counts[1] = max(counts[0], 1), max(counts[1], 1)
	}
	clear(h.lengths[len(counts):])
	huffman.Lengths(h.lengths[:len(counts)], counts, limit)
}

// assign gives each symbol the codeword that its length implies.
func (h *huffmanWriter) assign(symbols int) {
	var c code
	c.init(h.lengths[:symbols])
	c.each(maxCodeLength, func(symbol int, word uint32, _ uint) { h.words[symbol] = uint16(word) })
}

// cost returns the bits that the codewords of the counted symbols take.
func (h *huffmanWriter) cost(counts []int) (total int) {
	for symbol, count := range counts {
		total += count * int(h.lengths[symbol])
	}
	return total
}

// trimmed returns the lengths without the zeros at their end.
func (h *huffmanWriter) trimmed(symbols int) []uint8 {
	for h.lengths[symbols-1] == 0 {
		symbols--
	}
	return h.lengths[:symbols]
}

// codePair is the two codes that a block is written in.
type codePair struct{ literals, distances huffmanWriter }

var fixedPair = sync.OnceValue(func() *codePair {
	p := new(codePair)
	literals, distances := fixedLengths()
	p.literals.assign(copy(p.literals.lengths[:], literals))
	p.distances.assign(copy(p.distances.lengths[:], distances))
	return p
})

// A header describes the codes of a dynamic block.
type header struct {
	// literals, distances and headers are how many lengths of each code are given.
	literals, distances, headers int

	code huffmanWriter
	runs []lengthRun
}

// A lengthRun is a symbol of the header's code, and a value of extra bits that follows it.
type lengthRun struct{ symbol, value, extra uint8 }

// plan makes the header for p, and returns its size in bits.
func (h *header) plan(p *codePair) (size int) {
	var lengths [lengthSymbols + distanceSymbols]uint8
	h.literals = copy(lengths[:], p.literals.trimmed(lengthSymbols))
	h.distances = copy(lengths[h.literals:], p.distances.trimmed(distanceSymbols))
	h.runs = appendRuns(h.runs[:0], lengths[:h.literals+h.distances])

	var counts [len(headerOrder)]int
	for _, run := range h.runs {
		counts[run.symbol]++
		size += int(run.extra)
	}
	h.code.build(counts[:], 7)
	h.headers = len(headerOrder)
	for h.code.lengths[headerOrder[h.headers-1]] == 0 {
		h.headers--
	}
	return size + 5 + 5 + 4 + 3*h.headers + h.code.cost(counts[:])
}

func (h *header) write(w *bitWriter) {
	w.put(h.literals-257, 5)
	w.put(h.distances-1, 5)
	w.put(h.headers-4, 4)
	for _, symbol := range headerOrder[:h.headers] {
		w.put(int(h.code.lengths[symbol]), 3)
	}
	h.code.assign(len(headerOrder))
	for _, run := range h.runs {
		n := h.code.lengths[run.symbol]
		w.put(int(h.code.words[run.symbol])|int(run.value)<<n, uint(n+run.extra))
	}
}

// appendRuns appends the header's symbols for code lengths.
func appendRuns(runs []lengthRun, lengths []uint8) []lengthRun {
	for at := 0; at < len(lengths); {
		n := 1
		for at+n < len(lengths) && n < 138 && lengths[at+n] == lengths[at] {
			n++
		}
		switch {
		case lengths[at] == 0 && n >= 11:
			runs = append(runs, lengthRun{18, uint8(n - 11), 7})
		case lengths[at] == 0 && n >= 3:
			runs = append(runs, lengthRun{17, uint8(n - 3), 3})
		case n >= 3 && at > 0 && lengths[at-1] == lengths[at]:
			n = min(n, 6)
			runs = append(runs, lengthRun{16, uint8(n - 3), 2})
		default:
			n = 1
			runs = append(runs, lengthRun{symbol: lengths[at]})
		}
		at += n
	}
	return runs
}
