package deflate

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/gozarr/gozarr/internal/lz77"
)

// shortEncoder is a plain greedy encoder for what the library leaves almost as it
// is: counters and other numbers that repeat only three bytes at a time.
type shortEncoder struct {
	// seen has the low 16 bits of the last position of each hash.
	seen      [1 << 15]uint16
	tokens    []token
	literals  huffmanWriter
	distances huffmanWriter
	header    huffmanWriter

	out   []byte
	bits  uint64
	count uint
}

// A token is a literal, or a match if its distance is not 0.
type token struct{ value, distance uint16 }

const (
	minMatch    = 3
	maxDistance = 32 << 10
	blockTokens = 16 << 10
)

var shortEncoders = sync.Pool{New: func() any { return new(shortEncoder) }}

// appendShort appends a DEFLATE stream.
func appendShort(dst, src []byte) []byte {
	e := shortEncoders.Get().(*shortEncoder)
	defer shortEncoders.Put(e)
	clear(e.seen[:])
	e.out, e.bits, e.count = dst, 0, 0
	for at, last := 0, false; !last; {
		at = e.tokenize(src, at)
		last = at == len(src)
		e.writeBlock(last)
	}
	dst = le.AppendUint64(e.out, e.bits)[:len(e.out)+int(e.count+7)/8]
	e.out = nil
	return dst
}

// tokenize makes the tokens of one block, and returns where they end.
func (e *shortEncoder) tokenize(src []byte, at int) int {
	for e.tokens = e.tokens[:0]; at < len(src) && len(e.tokens) < blockTokens; {
		length, distance := 0, 0
		if at+4 <= len(src) {
			slot := &e.seen[le.Uint32(src[at:])<<8*0x9E3779B1>>17]
			distance, *slot = int(uint16(at)-*slot), uint16(at)
			if 0 < distance && distance <= maxDistance {
				length = lz77.CommonPrefix(src[at-distance:], src[at:min(at+maxMatch, len(src))])
			}
		}
		// From far away, the shortest match costs more than its bytes.
		if length < minMatch || length == minMatch && distance > 4<<10 {
			e.tokens, at = append(e.tokens, token{value: uint16(src[at])}), at+1
		} else {
			e.tokens, at = append(e.tokens, token{uint16(length), uint16(distance)}), at+length
		}
	}
	return at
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

func (e *shortEncoder) writeBlock(last bool) {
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

// writeHeader gives every code length by itself. Runs would save a few bytes a block.
func (e *shortEncoder) writeHeader(last bool) {
	lengths := [...][]uint8{e.literals.lengths[:lengthSymbols], e.distances.lengths[:distanceSymbols]}
	var counts [len(headerOrder)]int
	for _, part := range lengths {
		for _, length := range part {
			counts[length]++
		}
	}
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
	for _, part := range lengths {
		for _, length := range part {
			e.putSymbol(&e.header, int(length))
		}
	}
}

func (e *shortEncoder) putSymbol(h *huffmanWriter, symbol int) {
	e.put(int(h.words[symbol]), uint(h.lengths[symbol]))
}

func (e *shortEncoder) put(value int, n uint) {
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
	counts[0], counts[1] = max(counts[0], 1), max(counts[1], 1)
	// Raising the rarest counts flattens the tree until it fits.
	for least := 1; h.measure(counts, least) > limit; {
		least *= 2
	}
	var c code
	c.init(h.lengths[:len(counts)])
	c.each(maxCodeLength, func(symbol int, word uint32, _ uint) { h.words[symbol] = uint16(word) })
}

// measure sets the lengths by Huffman's method, and returns the greatest.
func (h *huffmanWriter) measure(counts []int, least int) uint8 {
	const symbolBits = 9
	var space [lengthSymbols]int
	leaves := space[:0]
	for symbol, count := range counts {
		if count > 0 {
			leaves = append(leaves, max(count, least)<<symbolBits|symbol)
		}
	}
	slices.Sort(leaves)

	// Inner nodes follow the leaves, and are made in order of weight too.
	var weight, parent [2 * lengthSymbols]int
	n := len(leaves)
	for i, leaf := range leaves {
		weight[i] = leaf >> symbolBits
	}
	for node, leaf, inner := n, 0, n; node < 2*n-1; node++ {
		for range 2 {
			next := &inner
			if leaf < n && (inner == node || weight[leaf] <= weight[inner]) {
				next = &leaf
			}
			weight[node], parent[*next] = weight[node]+weight[*next], node
			*next++
		}
	}
	var depth [2 * lengthSymbols]uint8
	for node := 2*n - 3; node >= 0; node-- {
		depth[node] = depth[parent[node]] + 1
	}
	clear(h.lengths[:])
	for i, leaf := range leaves {
		h.lengths[leaf%(1<<symbolBits)] = depth[i]
	}
	return slices.Max(depth[:n])
}
