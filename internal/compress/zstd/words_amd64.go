//go:build !purego

package zstd

import "math/bits"

// Arrays of four-byte numbers have matches that are short, many and far apart, so that
// [findMatches] mostly waits for memory. The search by words looks up every word and
// decides without a branch, which lets the waits overlap.
//
//nolint:unused // The assembly uses them.
const (
	// wordMargin is searchMargin with room for a match that begins in the last word.
	wordMargin = 64
	wordBatch  = 256
	fewPairs   = 48 // in a batch
)

// A candidate is where a word was seen before.
//
//nolint:unused // The assembly uses the fields.
type candidate struct{ distance, mismatches uint32 }

// findWordMatches is like findMatches, but leaves the literals in src, and the
// offsets as plain distances.
//
//go:noescape
func findWordMatches(e *encoder, src []byte, start int) (sequences int)

// completeSequences does what findWordMatches left.
//
//go:noescape
func completeSequences(e *encoder, src []byte, start, sequences int) (literals, end int)

// looksLikeWords reports whether many bytes recur after four, and clearly fewer after two.
func looksLikeWords(src []byte) bool {
	zeros := func(word uint64) int {
		const low = 0x7F7F7F7F7F7F7F7F
		return 8 - bits.OnesCount64((word&low+low|word)&^low)
	}
	afterTwo, afterFour, all := 0, 0, 0
	for b := range probes(src) {
		afterTwo, afterFour, all = afterTwo+zeros(changes(b, 2)), afterFour+zeros(changes(b, 4)), all+8
	}
	return 4*afterFour > all && 3*afterTwo < 2*afterFour
}

// needsFullSearch reports whether matches are long, or often at a recent distance. The
// search by words, which does not try those distances, then writes too much.
func needsFullSearch(sequences []sequence, matched int) bool {
	recent, looked := 0, 0
	for i := 0; i < len(sequences); i += 1 + len(sequences)/256 {
		if looked++; sequences[i].offset <= 3 {
			recent++
		}
	}
	return matched > 12*len(sequences) || 6*recent > looked
}
