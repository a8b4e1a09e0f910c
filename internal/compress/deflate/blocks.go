package deflate

import (
	"math/bits"
	"sync"

	"github.com/gozarr/gozarr/internal/compress/huffman"
)

// encoder searches as RFC 1951, section 4, describes. That is slower than the library,
// but finds what it misses: the best of many earlier runs, and three-byte matches.
type encoder struct {
	matcher
	literals  huffmanWriter
	distances huffmanWriter
	header    huffmanWriter

	out   []byte
	bits  uint64
	count uint
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// appendOwn appends a DEFLATE stream of src[start:] at a level from 1. It may refer to
// the bytes before start, so unless that is 0 only its length is of use.
func appendOwn(dst, src []byte, start, level int) []byte {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.reset(efforts[level], start)
	e.out, e.bits, e.count = dst, 0, 0
	for at, last := start, false; !last; {
		at = e.tokenize(src, at)
		last = at == len(src)
		e.writeBlock(last)
	}
	dst = le.AppendUint64(e.out, e.bits)[:len(e.out)+int(e.count+7)/8]
	e.out = nil
	return dst
}

// lengthSymbol reverses [lengthRange].
func lengthSymbol(length uint16) int {
	if length == maxMatch {
		return lengthSymbols - 1
	}
	extra := max(bits.Len16(length-minMatch)-3, 0)
	return endOfBlock + 1 + 4*extra + int(length-minMatch)>>extra
}

// distanceSymbol reverses [distanceRange].
func distanceSymbol(distance uint16) int {
	extra := max(bits.Len16(distance-1)-2, 0)
	return 2*extra + int(distance-1)>>extra
}

func (e *encoder) writeBlock(last bool) {
	var literals [lengthSymbols]int
	var distances [distanceSymbols]int
	for _, t := range e.tokens {
		if t.distance == 0 {
			literals[t.value]++
		} else {
			literals[lengthSymbol(t.value)]++
			distances[distanceSymbol(t.distance)]++
		}
	}
	literals[endOfBlock]++
	e.literals.build(literals[:], maxCodeLength)
	e.distances.build(distances[:], maxCodeLength)
	e.writeHeader(last)

	for _, t := range e.tokens {
		if t.distance == 0 {
			e.putSymbol(&e.literals, int(t.value))
			continue
		}
		symbol := lengthSymbol(t.value)
		base, extra := lengthRange(symbol)
		e.putSymbol(&e.literals, symbol)
		e.put(int(t.value)-base, extra)
		symbol = distanceSymbol(t.distance)
		base, extra = distanceRange(symbol)
		e.putSymbol(&e.distances, symbol)
		e.put(int(t.distance)-base, extra)
	}
	e.putSymbol(&e.literals, endOfBlock)
}

func (e *encoder) writeHeader(last bool) {
	var lengths [lengthSymbols + distanceSymbols]uint8
	copy(lengths[copy(lengths[:], e.literals.lengths[:]):], e.distances.lengths[:])
	var counts [len(headerOrder)]int
	eachRun(lengths[:], func(symbol, _ int, _ uint) { counts[symbol]++ })
	e.header.build(counts[:], 7)
	kind := dynamicBlock << 1
	if last {
		kind++
	}
	e.put(kind, 3)
	e.put(lengthSymbols-257, 5)
	e.put(distanceSymbols-1, 5)
	e.put(len(headerOrder)-4, 4)
	for _, symbol := range headerOrder {
		e.put(int(e.header.lengths[symbol]), 3)
	}
	eachRun(lengths[:], func(symbol, value int, extra uint) {
		e.putSymbol(&e.header, symbol)
		e.put(value, extra)
	})
}

// eachRun visits the header's symbols for code lengths, each with its extra bits.
func eachRun(lengths []uint8, visit func(symbol, value int, extra uint)) {
	for at := 0; at < len(lengths); {
		n := 1
		for at+n < len(lengths) && n < 138 && lengths[at+n] == lengths[at] {
			n++
		}
		switch {
		case lengths[at] == 0 && n >= 11:
			visit(18, n-11, 7)
		case lengths[at] == 0 && n >= 3:
			visit(17, n-3, 3)
		case n >= 3 && at > 0 && lengths[at-1] == lengths[at]:
			n = min(n, 6)
			visit(16, n-3, 2)
		default:
			n = 1
			visit(int(lengths[at]), 0, 0)
		}
		at += n
	}
}

func (e *encoder) putSymbol(h *huffmanWriter, symbol int) {
	e.put(int(h.words[symbol]), uint(h.lengths[symbol]))
}

func (e *encoder) put(value int, n uint) {
	e.bits |= uint64(value) << (e.count & 63)
	if e.count += n; e.count >= 32 {
		e.out, e.bits, e.count = le.AppendUint32(e.out, uint32(e.bits)), e.bits>>32, e.count-32
	}
}

// huffmanWriter has the codeword of each symbol, in stream order.
type huffmanWriter struct {
	words   [lengthSymbols]uint16
	lengths [lengthSymbols]uint8
}

// build makes a complete code of at most limit bits. It may change counts.
func (h *huffmanWriter) build(counts []int, limit uint8) {
	// A complete code has at least two codewords.
	used := 0
	for _, count := range counts {
		used += min(count, 1)
	}
	if used < 2 {
		counts[0], counts[1] = max(counts[0], 1), max(counts[1], 1)
	}
	clear(h.lengths[len(counts):])
	huffman.Lengths(h.lengths[:len(counts)], counts, limit)
	var c code
	c.init(h.lengths[:len(counts)])
	c.each(maxCodeLength, func(symbol int, word uint32, _ uint) { h.words[symbol] = uint16(word) })
}
