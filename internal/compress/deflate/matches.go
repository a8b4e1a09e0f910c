package deflate

import "github.com/gozarr/gozarr/internal/compress/lz77"

const (
	minMatch    = 3
	maxDistance = 32 << 10
	blockTokens = 16 << 10
	hashBits    = 15
)

// A token is a literal, or a match if its distance is not 0.
type token struct{ value, distance uint16 }

// An effort bounds the search for matches.
type effort struct {
	// tries is how many earlier strings are compared.
	tries int
	// A match of enough bytes ends the search.
	enough int
	// A match of under lazy bytes gives way to a longer one at the next byte.
	lazy int
	// The strings inside a match of over dense bytes are not entered.
	dense int
}

// efforts are no less than those of zlib's levels, so that sizes are no worse.
var efforts = [MaxLevel + 1]effort{
	1: {6, 16, 0, 4},
	2: {8, 16, 0, 5},
	3: {32, 32, 0, 6},
	4: {16, 16, 4, maxMatch},
	5: {64, 128, 16, maxMatch},
	6: {128, 128, 16, maxMatch},
	7: {256, 128, 32, maxMatch},
	8: {1024, maxMatch, 128, maxMatch},
	9: {4096, maxMatch, maxMatch, maxMatch},
}

// matcher chains the positions of three-byte strings that have the same hash. It keeps
// their low 16 bits, so a link may be stale, but every match is checked against the input.
type matcher struct {
	effort
	latest   [1 << hashBits]uint16
	previous [maxDistance]uint16
	// entered is the first position that is in no chain yet.
	entered int
	tokens  []token
}

func (m *matcher) reset(e effort, start int) {
	clear(m.latest[:])
	clear(m.previous[:])
	m.effort, m.entered = e, max(0, start-maxDistance)
}

// tokenize makes the tokens of one block, and returns where they end.
func (m *matcher) tokenize(src []byte, at int) int {
	for m.tokens = m.tokens[:0]; at < len(src) && len(m.tokens) < blockTokens; {
		length, distance := m.find(src, at, minMatch-1)
		for distance != 0 && length < m.lazy {
			longer, from := m.find(src, at+1, length)
			if from == 0 {
				break
			}
			m.tokens = append(m.tokens, token{value: uint16(src[at])})
			at, length, distance = at+1, longer, from
		}
		if distance == 0 {
			m.tokens, at = append(m.tokens, token{value: uint16(src[at])}), at+1
			continue
		}
		m.tokens, at = append(m.tokens, token{uint16(length), uint16(distance)}), at+length
		if length > m.dense {
			m.entered = at
		}
	}
	return at
}

// find enters the positions up to at, and returns the best match there that is longer
// than length, or a distance of 0.
func (m *matcher) find(src []byte, at, length int) (_, distance int) {
	if at+4 > len(src) {
		return 0, 0
	}
	for i := m.entered; i <= at; i++ {
		latest := &m.latest[le.Uint32(src[i:i+4])<<8*0x9E3779B1>>(32-hashBits)]
		m.previous[i%maxDistance], *latest = *latest, uint16(i)
	}
	m.entered = at + 1

	wanted := src[at:min(at+maxMatch, len(src))]
	for tries, back := m.tries, 0; tries > 0 && length < len(wanted); tries-- {
		further := int(uint16(at) - m.previous[uint(at-back)%maxDistance])
		if further <= back || further >= maxDistance || further > at {
			break
		}
		back = further
		if src[at-back+length] != wanted[length] {
			continue
		}
		// From far away, the shortest match costs more than its bytes.
		if n := lz77.CommonPrefix(src[at-back:], wanted); n > length && (n > minMatch || back <= 4<<10) {
			if length, distance = n, back; n >= m.enough {
				break
			}
		}
	}
	return length, distance
}
