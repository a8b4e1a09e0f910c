package deflate

import "slices"

// blockWriter writes each block in the shortest of the format's three ways.
type blockWriter struct {
	bitWriter
	dynamic codePair
	header  header

	// A token is written in sizes[value] bits. They start with words[value]: a codeword,
	// and for a length its extra bits. Multiplying by scales[value] shifts the extra bits
	// of a distance past its codeword.
	words, scales [valueRoom]uint32
	sizes         [valueRoom]uint8
}

// write appends b, whose tokens stand for plain.
func (w *blockWriter) write(b *block, plain []byte, last bool) {
	var literals [lengthSymbols]int
	var distances [distanceSymbols]int
	extraBits := countSymbols(&literals, &distances, b)
	cost := func(p *codePair) int {
		return p.literals.cost(literals[:]) + p.distances.cost(distances[:]) + extraBits
	}
	w.dynamic.literals.build(literals[:], maxCodeLength)
	w.dynamic.distances.build(distances[:], maxCodeLength)
	dynamicBits, fixedBits := w.header.plan(&w.dynamic)+cost(&w.dynamic), cost(fixedPair())
	size := min(dynamicBits, fixedBits) / 8

	// A stored block is so much faster to write and read that it may be a little longer.
	const storedHeader = 4
	if len(plain)+storedHeader <= size+size/256 {
		w.putStored(plain, last)
		return
	}
	codes := fixedPair()
	if fixedBits <= dynamicBits {
		w.startBlock(fixedBlock, last)
	} else {
		codes = &w.dynamic
		codes.literals.assign(lengthSymbols)
		codes.distances.assign(distanceSymbols)
		w.startBlock(dynamicBlock, last)
		w.header.write(&w.bitWriter)
	}
	w.setWords(codes, b)
	const margin = 16 // For the bits that are waiting, and one whole store.
	w.out = slices.Grow(w.out, size+margin)
	w.putTokens(b.tokens[:b.size])
	w.put(int(codes.literals.words[endOfBlock]), uint(codes.literals.lengths[endOfBlock]))
}

// countSymbols counts the symbols that b is written with, and returns their extra bits.
func countSymbols(literals *[lengthSymbols]int, distances *[distanceSymbols]int, b *block) (extraBits int) {
	for literal, count := range b.counts[:firstLength] {
		literals[literal] = int(count)
	}
	literals[endOfBlock] = 1
	for i, count := range b.counts[firstLength:firstDistance] {
		if count != 0 {
			symbol := lengthSymbol(minMatch + i)
			_, extra := lengthRange(symbol)
			literals[symbol] += int(count)
			extraBits += int(count) * int(extra)
		}
	}
	for symbol := range distances {
		_, extra := distanceRange(symbol)
		distances[symbol] = int(b.counts[firstDistance+symbol])
		extraBits += distances[symbol] * int(extra)
	}
	return extraBits
}

// setWords prepares for writing the tokens of b in the codes p.
func (w *blockWriter) setWords(p *codePair, b *block) {
	for literal, word := range p.literals.words[:firstLength] {
		w.words[literal] = uint32(word)
	}
	copy(w.sizes[:firstLength], p.literals.lengths[:])
	for i, count := range b.counts[firstLength:firstDistance] {
		if count != 0 {
			symbol := lengthSymbol(minMatch + i)
			base, extra := lengthRange(symbol)
			n := p.literals.lengths[symbol]
			w.words[firstLength+i] = uint32(p.literals.words[symbol]) | uint32(minMatch+i-base)<<n
			w.sizes[firstLength+i] = n + uint8(extra)
		}
	}
	for symbol, n := range p.distances.lengths[:distanceSymbols] {
		_, extra := distanceRange(symbol)
		value := firstDistance + symbol
		w.words[value], w.scales[value], w.sizes[value] = uint32(p.distances.words[symbol]), 1<<n, n+uint8(extra)
	}
}

// bitsOf returns what a token is written as, which is at most 28 bits.
func (w *blockWriter) bitsOf(t token) (word uint64, size uint) {
	value := t.value()
	return uint64(w.words[value] + t.extra()*w.scales[value]), uint(w.sizes[value])
}

// putTokens needs out to have the capacity for the tokens, and for one store past them.
// It does not branch on the kind of a token, which a processor could not predict.
func (w *blockWriter) putTokens(tokens []token) {
	if len(tokens)%2 == 1 {
		word, size := w.bitsOf(tokens[0])
		w.put(int(word), size)
		tokens = tokens[1:]
	}
	w.flush()
	out, at := w.out[:cap(w.out)], uint(len(w.out))
	bits, count := w.bits, w.count
	for i := 1; i < len(tokens); i += 2 {
		word, size := w.bitsOf(tokens[i-1])
		bits, count = bits|word<<(count&63), count+size
		word, size = w.bitsOf(tokens[i])
		bits, count = bits|word<<(count&63), count+size
		le.PutUint64(out[at:at+8:at+8], bits)
		at, bits, count = at+count/8, bits>>(count&56), count%8
	}
	w.out, w.bits, w.count = out[:at], bits, count
}
