//go:build !purego

package zstd

import "github.com/gozarr/gozarr/internal/compress/lz77"

// progress is how far the sequences of a block have been carried out.
type progress struct {
	stream  backStream
	current [3]state
	left    int // sequences
	used    int // literals
	out     int // bytes of the frame
	// The sequence at which [execute] stopped, unless its length is 0.
	pending struct{ literals, length, distance int }
}

// sequenceSymbols has the range of values of each code, by alphabet.
var sequenceSymbols = func() (symbols [3][maxSymbols]state) {
	literals, length := 0, minLength
	for code := range alphabets[lengthAlphabet].symbols {
		symbols[literalsAlphabet][code] = newSymbol(literals, literalsScale.widths[code])
		symbols[offsetAlphabet][code] = newSymbol(0, uint8(code)) // [execute] adds 1<<code.
		symbols[lengthAlphabet][code] = newSymbol(length, lengthScale.widths[code])
		literals, length = literals+1<<literalsScale.widths[code], length+1<<lengthScale.widths[code]
	}
	return symbols
}()

var predefinedStates = func() (tables [3]stateTable) {
	for i, a := range alphabets {
		tables[i].build(a.predefined, a.predefinedLog, &sequenceSymbols[i])
	}
	return tables
}()

// runSequences carries out the section that fills the rest of src (RFC 8878, section
// 3.1.1.3.2), and then appends the literals that are left.
func (d *decoder) runSequences(dst, src []byte, at int, literals []byte) bool {
	switch header := int(wordAt(src, at) & (1<<24 - 1)); {
	case header&0xFF < 0x80:
		d.left, at = header&0xFF, at+1
	case header&0xFF < 0xFF:
		d.left, at = header&0x7F<<8|header>>8&0xFF, at+2
	default:
		d.left, at = header>>8+0x7F00, at+3
	}
	d.used, d.stream = 0, backStream(8*len(src))
	if d.left > 0 {
		if at = d.readTables(src, at); at == 0 || !d.openStream(src, at) {
			return false
		}
	}
	for d.left > 0 {
		if !execute(d, dst, src, literals, at, &lz77.Patterns) {
			return false
		}
		if p := d.pending; p.length > 0 {
			if p.literals > len(literals)-d.used || p.literals+p.length > len(dst)-d.out || p.distance > min(d.out+p.literals, d.window) {
				return false
			}
			d.out += copy(dst[d.out:], literals[d.used:][:p.literals])
			lz77.Repeat(dst, d.out, p.distance, p.length)
			d.out, d.used = d.out+p.length, d.used+p.literals
		}
	}
	if d.stream != backStream(8*at) || len(literals)-d.used > len(dst)-d.out {
		return false
	}
	d.out += copy(dst[d.out:], literals[d.used:]) // This costs nothing if they are in place.
	return true
}

// readTables returns the position after the tables, or 0 if they are damaged.
func (d *decoder) readTables(src []byte, at int) int {
	if at >= len(src) || src[at]&3 != 0 {
		return 0
	}
	modes := src[at]
	at++
	for i := range alphabets {
		a, t, symbols := &alphabets[i], &d.tables[i], &sequenceSymbols[i]
		switch mode := modes >> (6 - 2*i) & 3; {
		case mode == predefinedMode:
			t.log = a.predefinedLog
			copy(t.states[:1<<t.log], predefinedStates[i].states[:])
		case mode == oneSymbolMode && at < len(src) && int(src[at]) < a.symbols:
			t.states[0], t.log, at = symbols[src[at]], 0, at+1
		case mode == tableMode:
			if at = t.read(src, at, a.maxLog, a.symbols, symbols); at == 0 {
				return 0
			}
		case mode != repeatMode || !d.hasTable[i]:
			return 0
		}
		d.hasTable[i] = true
	}
	return at
}

// openStream reads the first states.
func (d *decoder) openStream(src []byte, at int) (ok bool) {
	d.stream, ok = openBackStream(src, at, len(src))
	for i := 0; ok && i < len(d.tables); i++ {
		t := &d.tables[i]
		d.current[i] = t.states[d.stream.peek(src, t.log)]
		d.stream -= backStream(t.log)
		ok = d.stream >= backStream(8*at)
	}
	return ok
}

// execute carries out sequences, whose stream begins at src[start], until none is left or
// one is pending: that is one that ends within an overrun of the end of dst, or past it, and
// is left to the caller to check. It reports false if the stream is damaged, a sequence takes
// what is not there, or the three values of a sequence have more bits than one load holds.
//
//go:noescape
func execute(d *decoder, dst, src, literals []byte, start int, patterns *[16]lz77.Pattern) bool
