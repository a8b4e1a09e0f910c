//go:build !purego

package zstd

import "math/bits"

// Huffman coding is described in RFC 8878, section 4.2.
const (
	maxCodeLength = 11
	maxWeightsLog = 6
	// A round takes as many codes from a stream as are sure to fit in the 55 bits of one
	// load. That is one more if no code is longer than shortCodeLength.
	roundSymbols    = 55 / maxCodeLength
	shortCodeLength = 55 / (roundSymbols + 1)
)

// readLiterals reads the section at a position of a frame that is cut after the block
// (RFC 8878, section 3.1.1.3.1). The literals have capacity for an overrun, unless they are
// the whole block: those may be decoded at the start of out, which saves copying them.
// The position after the section is 0 if it is damaged.
func (d *decoder) readLiterals(out, src []byte, at int) (literals []byte, end int) {
	header := int(wordAt(src, at) & (1<<40 - 1))
	kind, format := header&3, header>>2&3
	var n, stored int
	switch {
	case kind >= huffmanLiterals:
		width := [...]int{10, 10, 14, 18}[format]
		n, stored, at = header>>4&(1<<width-1), header>>(4+width)&(1<<width-1), at+(4+2*width)/8
	case format == 1:
		n, at = header>>4&(1<<12-1), at+2
	case format == 3:
		n, at = header>>4&(1<<20-1), at+3
	default:
		n, at = header>>3&(1<<5-1), at+1
	}
	switch kind {
	case rawLiterals:
		stored = n
	case runLiterals:
		stored = 1
	}
	if end = at + stored; end > len(src) || n > maxBlockSize {
		return nil, 0
	}
	literals = d.literals[:n]
	if noSequences := end < len(src) && src[end] == 0; noSequences && n <= len(out) {
		literals = out[:n]
	}
	switch {
	case kind == rawLiterals && end+overrun <= cap(src):
		return src[at:end], end
	case kind == rawLiterals:
		copy(literals, src[at:])
	case kind == runLiterals:
		fill(literals, src[at])
	default:
		if kind == huffmanLiterals {
			at = d.huffman.read(src[:end], at)
		}
		if at == 0 || !d.huffman.decode(literals, src[:end], at, format > 0) {
			return nil, 0
		}
	}
	return literals, end
}

type huffmanTable struct {
	// entries has, for each string of log bits, the length of its first code and that
	// code's symbol, a byte each.
	entries [2<<maxCodeLength + overrun]byte
	log     uint // 0 until the frame has a table
	weights stateTable
	pairs   pairTable
	paired  bool // whether pairs has been built for this code
}

var weightSymbols = func() (symbols [maxSymbols]state) {
	for weight := range symbols {
		symbols[weight] = newSymbol(weight, 0)
	}
	return symbols
}()

// read builds the table that is described at a position, and returns the position after
// the description, or 0 if it is damaged.
func (t *huffmanTable) read(src []byte, at int) int {
	var weights [256]uint8
	header := int(wordAt(src, at) & 255)
	n, end := header-127, at+1+header
	if n > 0 {
		end = at + 1 + (n+1)/2
	}
	if end > len(src) {
		return 0
	}
	if n > 0 {
		for i, pair := range src[at+1 : end] {
			weights[2*i], weights[2*i+1] = pair>>4, pair&15
		}
	} else if n = t.readWeights(&weights, src[:end], at+1); n == 0 {
		return 0
	}
	if !t.build(&weights, n) {
		return 0
	}
	return end
}

// readWeights returns how many weights the rest of src codes, or 0 if it is damaged.
func (t *huffmanTable) readWeights(weights *[256]uint8, src []byte, at int) int {
	table := &t.weights
	if at = table.read(src, at, maxWeightsLog, maxCodeLength+1, &weightSymbols); at == 0 {
		return 0
	}
	stream, ok := openBackStream(src, at, len(src))
	start := backStream(8 * at)
	if !ok || stream-start < backStream(2*table.log) {
		return 0
	}
	both := stream.peek(src, 2*table.log)
	stream -= backStream(2 * table.log)
	return decodeWeights(weights, table, src, at, stream, both>>table.log, both&(1<<table.log-1))
}

// decodeWeights lets two states take turns, until one would read past src[start]. It
// returns how many weights they gave, or 0 if that is more than 255.
//
//go:noescape
func decodeWeights(weights *[256]uint8, t *stateTable, src []byte, start int, stream backStream, first, second int) int

// A symbolSet has a bit for each of 256 symbols.
type symbolSet [4]uint64

// byWeight sorts the first n symbols by their weights, which are below 16. It takes 64 at a
// time, since a counting sort would wait on its own counts whenever weights repeat.
func byWeight(sets *[16]symbolSet, weights *[256]uint8, n int) {
	const lowBits, gatherLowBits = 0x0101010101010101, 0x0102040810204080
	for part := range min((n+63)/64, len(symbolSet{})) {
		var ones, twos, fours, eights uint64 // the symbols whose weight has that bit
		for i := 56; i >= 0; i -= 8 {
			word := le.Uint64(weights[64*part+i:])
			ones = ones<<8 | word&lowBits*gatherLowBits>>56
			twos = twos<<8 | word>>1&lowBits*gatherLowBits>>56
			fours = fours<<8 | word>>2&lowBits*gatherLowBits>>56
			eights = eights<<8 | word>>3&lowBits*gatherLowBits>>56
		}
		given := uint64(1)<<min(n-64*part, 64) - 1
		low := [4]uint64{^(ones | twos), ones &^ twos, twos &^ ones, ones & twos}
		high := [4]uint64{given &^ (fours | eights), given & fours &^ eights, given & eights &^ fours, given & fours & eights}
		for weight := range sets {
			sets[weight][part] = low[weight&3] & high[weight>>2]
		}
	}
}

// build works out the last weight from the n before it, and reports whether they make a code.
func (t *huffmanTable) build(weights *[256]uint8, n int) bool {
	var sets [16]symbolSet
	byWeight(&sets, weights, n)
	total := uint(0)
	for weight := 1; weight < len(sets); weight++ {
		s := &sets[weight]
		total += uint(bits.OnesCount64(s[0])+bits.OnesCount64(s[1])+bits.OnesCount64(s[2])+bits.OnesCount64(s[3])) << (weight - 1)
	}
	log := uint(bits.Len(total))
	rest := 1<<log - total
	if total == 0 || log > maxCodeLength || rest&(rest-1) != 0 || sets[1] == (symbolSet{}) {
		return false
	}
	sets[bits.Len(rest)][n/64] |= 1 << (n % 64)

	t.log, t.paired = log, false
	fillEntries(t, &sets)
	return true
}

// fillEntries gives each symbol of weight w its 1<<(w-1) entries, lightest symbols first.
// The weights must make a code of t.log bits.
//
//go:noescape
func fillEntries(t *huffmanTable, sets *[16]symbolSet)

// A lane is a stream that decodes to dst[out:end], and has its first byte at src[first].
type lane struct {
	stream          backStream
	first, out, end int
}

// decode fills dst from the one or four streams in the rest of src.
func (t *huffmanTable) decode(dst, src []byte, at int, four bool) bool {
	if t.log == 0 || len(dst) == 0 {
		return false
	}
	if !four {
		stream, ok := openBackStream(src, at, len(src))
		return ok && t.finish(dst, src, lane{stream, at, 0, len(dst)})
	}
	const fewest = 6 // literals that the format allows in four streams
	if len(dst) < fewest {
		return false
	}
	var lanes [4]lane
	quarter, first := (len(dst)+3)/4, at+6
	for i := range lanes {
		end := len(src)
		if i < 3 {
			end = first + int(uint16(wordAt(src, at+2*i)))
		}
		stream, ok := openBackStream(src, first, end)
		if !ok {
			return false
		}
		lanes[i] = lane{stream, first, i * quarter, min((i+1)*quarter, len(dst))}
		first = end
	}
	if pairsPay(len(dst), len(src)-at) {
		if !t.paired {
			t.pairs.build(t)
			t.paired = true
		}
		t.pairs.decode(dst, src, &lanes)
	} else if !t.decodeRounds(dst, src, &lanes) {
		return false
	}
	for _, l := range lanes {
		if !t.finish(dst, src, l) {
			return false
		}
	}
	return true
}

// decodeRounds advances the lanes by as many whole rounds as the last and shortest holds.
func (t *huffmanTable) decodeRounds(dst, src []byte, lanes *[4]lane) bool {
	shortest := lanes[3].end - lanes[3].out
	n := shortest - shortest%roundSymbols
	if t.log <= shortCodeLength {
		n = shortest - shortest%(roundSymbols+1)
	}
	if n > 0 && !decodeFour(t, dst[:n], lanes[1].out, src, lanes) {
		return false
	}
	for i := range lanes {
		lanes[i].out += n
	}
	return true
}

// finish decodes the rest of a lane, and reports whether that takes its stream exactly to
// its first byte.
func (t *huffmanTable) finish(dst, src []byte, l lane) bool {
	stream, start := l.stream, backStream(8*l.first)
	dst = dst[l.out:l.end]
	for i := range dst {
		if stream < start {
			return false
		}
		entry := t.entries[2*stream.peek(src, t.log):][:2]
		dst[i], stream = entry[1], stream-backStream(entry[0])
	}
	return stream == start
}

// decodeFour fills dst, a whole number of rounds, from the first lane's stream, and as much at
// each multiple of stride from the others. It reports false if one would leave src.
//
//go:noescape
func decodeFour(t *huffmanTable, dst []byte, stride int, src []byte, lanes *[4]lane) bool
