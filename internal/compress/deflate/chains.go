package deflate

import (
	"math"
	"math/bits"
)

const (
	maxDistance = 32 << 10
	// ringSize has room for the maxDistance bytes before a position, and for those that
	// have been entered ahead of it. Indexing a ring needs no bounds checks.
	ringSize = 1 << 16
	// shortRingSize has room for the positions that are entered but not yet searched.
	shortRingSize = 2 * spanSize

	// runPeriod is a multiple of the usual sizes of elements.
	runPeriod = 8
	// groupSize is how many positions in a run are linked at once.
	groupSize = 16

	longHashBits  = 16
	shortHashBits = 15
)

// A stamp is a position in the input plus a base, which is a multiple of ringSize. The
// stamps of an input start out of reach of those of earlier ones. The tables so need
// no clearing between inputs, and what they held has no effect on the output.
type stamp = uint32

// chains finds earlier copies of the strings in one input. Positions are entered in
// batches, ahead of the search. Every match is checked against the input, so a link
// that is wrong costs only time.
type chains struct {
	// window is a ring of the input. Its first bytes are repeated after its end.
	window [ringSize + 8]byte
	// longLinks has, for each position, the previous one whose four bytes have the same
	// hash. shortLinks is the same for three bytes, and is followed only one step.
	longLinks  [ringSize]stamp
	shortLinks [shortRingSize]stamp
	// The heads have the latest position with each hash.
	longHeads  [1 << longHashBits]stamp
	shortHeads [1 << shortHashBits]stamp

	// mostEarned bounds [chains.earned].
	mostEarned uint32

	base stamp
	// used is past the stamps of all inputs so far, had they not wrapped around.
	used uint64
	// loaded and entered are the first positions that the window and the links lack.
	loaded, entered int
}

// reset prepares for an input of size bytes. Stamps wrap around only within an input
// of about 4 GiB or more, and that always starts from cleared tables.
func (c *chains) reset(size int) {
	if c.used+uint64(size)+2*ringSize > math.MaxUint32 {
		*c = chains{}
	}
	base := (c.used/ringSize + 2) * ringSize
	c.base, c.used = stamp(base), base+uint64(size)
	c.loaded, c.entered = 0, 0
}

func (c *chains) stamp(position int) stamp { return c.base + stamp(position) }

func (c *chains) load32(at stamp) uint32 {
	i := int(at % ringSize)
	return le.Uint32(c.window[i : i+4])
}

func (c *chains) load64(at stamp) uint64 {
	i := int(at % ringSize)
	return le.Uint64(c.window[i : i+8])
}

// hashFactor is a prime near 2^32 divided by the golden ratio.
const hashFactor = 0x9E3779B1

func longHash(word uint32) uint32  { return word * hashFactor >> (32 - longHashBits) }
func shortHash(word uint32) uint32 { return word * hashFactor << 8 >> (32 - shortHashBits) }

// within reports whether a distance is from 1 to reach.
func within(distance, reach uint32) bool { return distance-1 < reach }

// load brings the window up to end.
func (c *chains) load(src []byte, end int) {
	for c.loaded = max(c.loaded, end-ringSize); c.loaded < end; {
		c.loaded += copy(c.window[c.loaded%ringSize:ringSize], src[c.loaded:end])
	}
	copy(c.window[ringSize:], c.window[:])
}

// enter links the positions before end that have four bytes of input. Unless wholeRuns
// is set, those deep inside runs stay out of the heads, which saves time and keeps the
// chains short.
func (c *chains) enter(src []byte, end int, wholeRuns bool) {
	end = min(end, len(src)-3)
	c.load(src, end+3)
	if c.entered >= end {
		return
	}
	at, stop := c.stamp(c.entered), c.stamp(end)
	for !wholeRuns && stop-at >= 2*groupSize {
		next := at&^(groupSize-1) + groupSize
		for stop-next >= 2*groupSize && c.load64(next) != c.load64(next-runPeriod) {
			next += groupSize
		}
		c.linkEach(at, next)
		at = c.linkRun(next, stop)
	}
	c.linkEach(at, stop)
	c.entered = end
}

// linkRun links groups of positions to those one element before, for as long as they
// are inside a run. It starts at a multiple of groupSize, and returns where it stopped.
func (c *chains) linkRun(at, end stamp) stamp {
	word, period := c.load64(at-runPeriod), stamp(runPeriod)
	for period > 1 && bits.RotateLeft64(word, 4*int(period)) == word {
		period /= 2
	}
	for ; end-at >= 2*groupSize && c.load64(at) == word && c.load64(at+8) == word && c.load64(at+16) == word; at += groupSize {
		long := (*[groupSize]stamp)(c.longLinks[at%ringSize&^(groupSize-1):])
		short := (*[groupSize]stamp)(c.shortLinks[at%shortRingSize&^(groupSize-1):])
		for i, from := 0, at-period; i < groupSize-3; i, from = i+4, from+4 {
			long[i], long[i+1], long[i+2], long[i+3] = from, from+1, from+2, from+3
			short[i], short[i+1], short[i+2], short[i+3] = from, from+1, from+2, from+3
		}
	}
	return at
}

// linkEach is kept apart so that its loop has the registers to itself.
//
//go:noinline
func (c *chains) linkEach(at, end stamp) {
	for ; at != end; at++ {
		word := c.load32(at)
		long, short := longHash(word), shortHash(word)
		c.longLinks[at%ringSize], c.longHeads[long] = c.longHeads[long], at
		c.shortLinks[at%shortRingSize], c.shortHeads[short] = c.shortHeads[short], at
	}
}

// longer returns the longest match at a position, of up to limit bytes and from within
// reach, that it finds in so many tries. If none has more than length bytes, which is at
// least 3, the distance is 0. The positions that a match could cover must be entered.
// The search goes on from head, which is at or a position in its chain that has been tried.
//
// A longer match has the first four bytes, and also the four that end just past the best
// match so far. Either chain may be crowded, as that of a run is, so both are followed
// in step. The end of one shows that there is nothing more to find.
func (c *chains) longer(at, head stamp, length, limit, reach uint32, tries int) (_, distance uint32) {
	for length < limit {
		offset := length - 3
		first, last := c.load32(at), c.load32(at+offset)
		for tail, back := at+offset, uint32(0); ; {
			tail, head = c.longLinks[tail%ringSize], c.longLinks[head%ringSize]
			if tries--; tries < 0 || !within(at+offset-tail, reach) || !within(at-head, reach) {
				return length, distance
			}
			n := uint32(0)
			if c.load32(head+offset) == last {
				back = at - head
				n = min(c.common(at, back), limit)
			}
			if c.load32(tail-offset) == first {
				if m := min(c.common(at, at+offset-tail), limit); m > n {
					n, back = m, at+offset-tail
				}
			}
			if n > length {
				tries += c.earned(n) - c.earned(length)
				length, distance = n, back
				break
			}
		}
	}
	return length, distance
}

// earned is how many further tries a match earns by its length. Data with long matches
// gains the most from searching, and needs few searches.
func (c *chains) earned(length uint32) int { return int(min(length/4, c.mostEarned)) }

// mayBeLonger is a quick test of whether [chains.longer] has a candidate to try.
func (c *chains) mayBeLonger(at stamp, length uint32) bool {
	tail := at + length - 3
	return within(tail-c.longLinks[tail%ringSize], maxDistance)
}

// common counts the bytes from a position that equal those a distance before. It may
// count past maxMatch, and past the end of the input.
func (c *chains) common(at stamp, distance uint32) (n uint32) {
	for ; n < maxMatch; n += 8 {
		if diff := c.load64(at+n) ^ c.load64(at+n-distance); diff != 0 {
			return n + uint32(bits.TrailingZeros64(diff))/8
		}
	}
	return n
}
