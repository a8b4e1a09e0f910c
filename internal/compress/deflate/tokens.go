package deflate

import "math/bits"

// The values of tokens are bytes, then lengths from minMatch, then distance symbols.
const (
	minMatch = 3

	firstLength   = 256
	firstDistance = firstLength + maxMatch - minMatch + 1
	tokenValues   = firstDistance + distanceSymbols

	// These powers of two spare bounds checks. A block has at most two tokens for each of
	// blockItems, and then those of one span or skim.
	valueRoom = 1 << 10
	tokenRoom = 1 << 16
)

// A token is a literal, or a match's length, or the distance that follows that. The low
// half is its value, and the high half has a distance's extra bits.
type token uint32

func (t token) value() token  { return t % valueRoom }
func (t token) extra() uint32 { return uint32(t >> 16) }

// A block is a series of tokens, and how often each value occurs in it.
type block struct {
	tokens        [tokenRoom]token
	counts        [valueRoom]uint32
	size, matches uint
}

func (b *block) reset() {
	b.size, b.matches = 0, 0
	clear(b.counts[:tokenValues])
}

// items counts the literals and matches.
func (b *block) items() int { return int(b.size - b.matches) }

func (b *block) add(t token) {
	b.tokens[b.size%tokenRoom] = t
	b.size++
	b.counts[t.value()]++
}

func (b *block) addLiterals(literals []byte) {
	tokens := b.tokens[b.size:][:len(literals)]
	for i, literal := range literals {
		tokens[i] = token(literal)
		b.counts[literal]++
	}
	b.size += uint(len(literals))
}

func lengthToken(length uint32) token { return token(firstLength - minMatch + length) }

// distanceToken reverses [distanceRange].
func distanceToken(distance uint32) token {
	d := distance - 1
	extra := uint32(bits.Len32(d|2)-2) % 32
	return token(firstDistance + 2*extra + d>>extra | d&(1<<extra-1)<<16)
}

// lengthSymbol reverses [lengthRange].
func lengthSymbol(length int) int {
	if length == maxMatch {
		return lengthSymbols - 1
	}
	extra := max(bits.Len(uint(length-minMatch))-3, 0)
	return endOfBlock + 1 + 4*extra + (length-minMatch)>>extra
}
