//go:build !purego

package zstd

import (
	"math/bits"
	"slices"
	"sync"
)

// A sequence is some literals and then a match, as in RFC 8878, section 3.1.1.3.2.
//
//nolint:unused // The assembly uses the fields.
type sequence struct {
	literals uint32
	length   uint32 // less minLength
	offset   uint32 // 1 to 3 for a recent distance, or else the distance plus 3
	// Each alphabet's code stands for a range of values. The place of a value in its
	// range is written as it is.
	codes [3]uint8
	// width is the bits that the places of literals and length take together.
	width uint8
}

// With fewer than this, tables of a block's own do not pay for their description.
const fewSequences = 32

var predefinedTables = sync.OnceValue(func() *[3]fseTable {
	var t [3]fseTable
	for i, a := range alphabets {
		t[i].build(a.predefined, a.predefinedLog)
	}
	return &t
})

// sequenceWriter writes the sequences section of a block.
type sequenceWriter struct {
	counts [3][maxSymbols]uint32
	tables [3]fseTable
}

// write writes at buf[at:], and returns the position after the section.
func (e *sequenceWriter) write(buf []byte, at int, sequences []sequence) int {
	switch n := len(sequences); {
	case n == 0:
		buf[at] = 0
		return at + 1
	case n < 0x80:
		at = len(append(buf[:at], byte(n)))
	case n < 0x7F00:
		at = len(append(buf[:at], byte(n>>8)|0x80, byte(n)))
	default:
		at = len(le.AppendUint16(append(buf[:at], 0xFF), uint16(n-0x7F00)))
	}
	e.counts = [3][maxSymbols]uint32{}
	assignCodes(sequences, &e.counts, &literalsScale, &lengthScale)

	modes := &buf[at]
	*modes, at = 0, at+1
	if len(sequences) < fewSequences {
		return writeSequences(buf, at, sequences, predefinedTables())
	}
	for alphabet := range e.tables {
		var mode byte
		mode, at = e.describe(buf, at, alphabet, len(sequences))
		*modes |= mode << (6 - 2*alphabet)
	}
	return writeSequences(buf, at, sequences, &e.tables)
}

// shorterThan counts the matches last written that are below a length of up to 35.
func (e *sequenceWriter) shorterThan(length int) (n int) {
	for _, count := range e.counts[lengthAlphabet][:length-minLength] {
		n += int(count)
	}
	return n
}

// describe builds the table of an alphabet and writes its description.
func (e *sequenceWriter) describe(buf []byte, at, alphabet, total int) (mode byte, end int) {
	used, last := 0, 0
	for symbol, count := range e.counts[alphabet] {
		if count > 0 {
			used, last = used+1, symbol
		}
	}
	var space [maxSymbols]int16
	shares := space[:last+1]
	if used == 1 {
		shares[last], buf[at] = 1, byte(last)
		e.tables[alphabet].build(shares, 0)
		return oneSymbolMode, at + 1
	}
	log := uint(max(minTableLog, bits.Len(uint(used))+1, bits.Len(uint(total))-3))
	log = min(log, alphabets[alphabet].maxLog)
	apportion(shares, e.counts[alphabet][:last+1], total, log)
	e.tables[alphabet].build(shares, log)
	return tableMode, writeShares(buf, at, shares, log)
}

// writeSequences goes from last to first, since the stream is read from its end.
func writeSequences(buf []byte, at int, sequences []sequence, t *[3]fseTable) int {
	last := &sequences[len(sequences)-1]
	var states [3]uint32
	for alphabet := range states {
		states[alphabet] = t[alphabet].start(last.codes[alphabet])
	}
	w := bitWriter{at: at}
	writeStream(&w, buf, sequences, t, &states)
	for alphabet, state := range slices.Backward(states[:]) {
		w = w.add(state-1<<t[alphabet].log, t[alphabet].log)
	}
	return w.add(1, 1).finish(buf)
}

// writeStream writes the places of all sequences and the moves between their states.
// w starts with no bits, and buf has twelve bytes for each sequence and eight more.
//
//go:noescape
func writeStream(w *bitWriter, buf []byte, sequences []sequence, t *[3]fseTable, states *[3]uint32)

// assignCodes sets the codes and width of each sequence, and counts the codes. It
// replaces literals with the places of literals and length, one above the other.
//
//go:noescape
func assignCodes(sequences []sequence, counts *[3][maxSymbols]uint32, literals, lengths *scale)
