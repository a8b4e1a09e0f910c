package deflate

import (
	"bytes"
	"cmp"
	"math/bits"
)

const (
	// blockItems literals and matches end a block, once the span that they are in ends.
	blockItems = 15 << 10
	// spanSize is how many positions are entered and then searched together.
	spanSize = 1 << 10
)

// An effort bounds the search for matches.
type effort struct {
	// tries is how many steps are taken along the chains for a match, and bonus is how
	// many more it may earn by its length.
	tries int
	bonus uint32
	// A match of under lazy bytes gives way to a better one at the next byte, which is
	// sought with lazyTries steps.
	lazy      uint32
	lazyTries int
	// Long repeats with a period of up to this many bytes are not entered.
	skipPeriod uint32
	// wholeRuns puts every position of a run in the chains.
	wholeRuns bool
}

// efforts are about the least that store no more than zlib does at each level.
var efforts = [MaxLevel + 1]effort{
	1: {0, 8, 0, 0, maxDistance, false},
	2: {2, 8, 0, 0, maxDistance, false},
	3: {6, 12, 0, 0, maxDistance, false},
	4: {10, 32, 4, 4, 16, false},
	5: {12, 48, 16, 6, 16, false},
	6: {40, 64, 32, 20, 16, false},
	7: {80, 64, 64, 40, 16, false},
	8: {384, 64, maxMatch, 128, 16, true},
	9: {1536, 64, maxMatch, 512, 16, true},
}

// matcher turns an input into blocks of tokens.
type matcher struct {
	chains
	block
	effort
	skims skimPlan
	// literalBits is a guess at what each byte costs as a literal.
	literalBits [256]uint8
	// recent is the distance of the latest long match that was not a run, or 0. In an
	// image it is often the length of a row, and so likely to serve again.
	recent uint32
}

func (m *matcher) reset(e effort, size int) {
	m.chains.reset(size)
	m.mostEarned = e.bonus
	m.effort, m.skims, m.recent = e, skimPlan{}, 0
	// With these guesses, three-byte matches come from as far as they do in zlib: from
	// anywhere at the greedy levels, and from 4 KiB at the lazy ones.
	guess := uint8(7)
	if e.lazy > 0 {
		guess = 6
	}
	for literal := range m.literalBits {
		m.literalBits[literal] = guess
	}
}

// learn takes the lengths of a block's codewords as a guide to those of the next.
func (m *matcher) learn(lengths []uint8) {
	const unseen = 12
	for literal := range m.literalBits {
		m.literalBits[literal] = cmp.Or(lengths[literal], unseen)
	}
}

// tokenize makes the block that starts at a position, and returns where it ends. The
// bytes from there to next are noise, which is to be stored as it is.
func (m *matcher) tokenize(src []byte, at int) (end, next int) {
	for m.block.reset(); at < len(src) && m.items() < blockItems; {
		start, items := at, m.items()
		if at >= m.skims.end {
			at = m.searchSpan(src, at)
			m.skims.noteSearch(start, at, m.items()-items, len(src))
			continue
		}
		at = m.skim(src, at, min(at+skimSize, m.skims.end))
		m.skims.noteSkim(start, at)
		if isNoise(src[start:at]) {
			return start, at
		}
		m.addLiterals(src[start:at])
	}
	return at, at
}

// searchSpan adds the tokens for about spanSize bytes, and returns where they end.
func (m *matcher) searchSpan(src []byte, at int) int {
	end := min(at+spanSize, len(src)-3)
	if at >= end {
		m.addLiterals(src[at:])
		return len(src)
	}
	m.enter(src, end+maxMatch, m.wholeRuns)
	for at < end {
		here := m.stamp(at)
		word, long, short := m.load32(here), m.longLinks[here%ringSize], m.shortLinks[here%shortRingSize]
		limit := uint32(min(len(src)-at, maxMatch))
		length, distance, tried := uint32(minMatch), here-short, here
		// The bytes are compared before the distance, as that outcome is easier to predict.
		if m.load32(long) == word && within(here-long, maxDistance) {
			distance, tried = here-long, long
			length = min(m.common(here, distance), limit)
		} else if (m.load32(short)^word)<<8 != 0 || !within(distance, maxDistance) {
			at += int(m.addUnmatched(here, m.stamp(end)) - here)
			continue
		}

		reach := uint32(min(at, maxDistance))
		if tries := m.tries + m.earned(length); tries > 0 && m.mayBeLonger(here, length) {
			if longer, from := m.longer(here, tried, length, limit, reach, tries); from != 0 {
				length, distance = longer, from
			}
		}
		if m.recent != 0 && m.load32(here+length-3-m.recent) == m.load32(here+length-3) {
			if longer := min(m.common(here, m.recent), limit); longer > length+1 {
				length, distance = longer, m.recent
			}
		}
		if length == minMatch && !m.shortPays(word, distance) || m.runFollows(here) && m.runPays(here, length, distance) {
			m.add(token(byte(word)))
			at++
			continue
		}
		for length < m.lazy && at < end && m.mayBeLonger(m.stamp(at+1), length) {
			next := m.stamp(at + 1)
			longer, from := m.longer(next, next, length, uint32(min(len(src)-at-1, maxMatch)), reach, m.lazyTries)
			if from == 0 || !delayPays(longer-length, distance, from) {
				break
			}
			m.add(token(src[at]))
			at, length, distance = at+1, longer, from
		}

		m.add(lengthToken(length))
		m.add(distanceToken(distance))
		m.matches++
		at += int(length)
		if length >= 32 {
			at = m.followLongMatch(src, at, length, distance)
		}
	}
	return at
}

// addUnmatched adds a literal, and more up to end or to a position where a link leads to
// the same bytes. It returns where it stopped.
//
//go:noinline
func (m *matcher) addUnmatched(at, end stamp) stamp {
	for word, size := m.load32(at), m.size; ; {
		m.tokens[size%tokenRoom] = token(byte(word))
		m.counts[byte(word)]++
		at, size = at+1, size+1
		word = m.load32(at)
		if at == end || m.load32(m.longLinks[at%ringSize]) == word || (m.load32(m.shortLinks[at%shortRingSize])^word)<<8 == 0 {
			m.size = size
			return at
		}
	}
}

// shortPays reports whether the first three bytes of word cost less as a match.
func (m *matcher) shortPays(word, distance uint32) bool {
	// A match costs about this much more than the bits of its distance.
	const overhead = 6
	literals := m.literalBits[byte(word)] + m.literalBits[byte(word>>8)] + m.literalBits[byte(word>>16)]
	return int(literals) >= bits.Len32(distance-1)+overhead
}

// runFollows reports whether the next position seems to repeat one just before it.
func (m *matcher) runFollows(at stamp) bool {
	return within(at+1-m.longLinks[(at+1)%ringSize], runPeriod)
}

// runPays reports whether a literal and the run that follows it cover as much as a
// match does, for less than its distance costs.
func (m *matcher) runPays(at stamp, length, distance uint32) bool {
	const near = 4 * runPeriod
	period := at + 1 - m.longLinks[(at+1)%ringSize]
	return distance > near && int(m.literalBits[byte(m.load32(at))]) < bits.Len32(distance) && m.common(at+1, period) >= length-1
}

// delayPays reports whether a match that is so many bytes longer is worth a literal
// before it and the change of distance. A byte is taken to be worth four bits.
func delayPays(gain, distance, newDistance uint32) bool {
	return 4*int(gain)+bits.Len32(distance)-bits.Len32(newDistance) > 2
}

// followLongMatch is given a match that ends at a position. If the repeat goes on and
// need not be entered, it adds the further matches. It returns where the matches end.
func (m *matcher) followLongMatch(src []byte, at int, length, distance uint32) int {
	if distance > length {
		m.recent = distance
	}
	// A search could not follow a repeat of skimmed bytes, since few of them are entered.
	from := at - int(distance)
	if length < maxMatch || distance > m.skipPeriod && from >= m.skims.reached {
		return at
	}
	for m.items() < blockItems && len(src)-at >= maxMatch && bytes.Equal(src[at:at+maxMatch], src[from:from+maxMatch]) {
		m.add(lengthToken(maxMatch))
		m.add(distanceToken(distance))
		m.matches++
		at, from = at+maxMatch, from+maxMatch
	}
	m.entered = max(m.entered, at-maxMatch)
	return at
}
