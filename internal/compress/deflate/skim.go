package deflate

const (
	// skimSize is how many bytes are skimmed together.
	skimSize = 16 << 10
	// trialSize bytes are searched between skims. That is enough to come upon three-byte
	// matches, which skimming does not see.
	trialSize   = 5 << 10
	longestSkim = 256 << 10
)

// skimPlan decides which bytes are only skimmed. Searching is wasted on data that has no
// repeats, so after a trial that finds next to none, a stretch is skimmed whose length
// grows with each such trial.
type skimPlan struct {
	// barren is how many bytes have gone by with next to no matches, and searched is how
	// many of them since the last skim.
	barren, searched int
	// Skimming is to go on up to end, and has so far got to reached.
	end, reached int
}

// noteSearch records that the bytes from start to end, in an input of size bytes, became
// so many literals and matches.
func (p *skimPlan) noteSearch(start, end, items, size int) {
	length := end - start
	if saved := length - items; saved > length/128 {
		p.barren, p.searched = 0, 0
		return
	}
	p.barren, p.searched = min(p.barren+length, longestSkim), p.searched+length
	if p.searched >= trialSize {
		skim := min(3*p.barren, longestSkim, size-end)
		p.barren, p.searched, p.end = p.barren+skim, 0, end+skim
	}
}

// noteSkim records a skim. One that stopped short has met a match or the planned end.
func (p *skimPlan) noteSkim(start, end int) {
	p.reached = end
	if end-start < skimSize-spanSize {
		p.end = 0
	}
}

// skim enters a few of the positions from start to end, and returns where it stopped:
// near end, or where it sees a match begin. It enters and looks up at strides with no
// common factor, so it notices a repeat that is as long as their product.
func (c *chains) skim(src []byte, start, end int) int {
	const enterStride, lookStride = 16, 15
	const round = enterStride * lookStride
	c.load(src, end)
	first := max(c.entered, start)
	for c.entered = first; c.entered+round+3 <= end; c.entered += round {
		for i := c.entered; i < c.entered+round; i += lookStride {
			at := c.stamp(i)
			word := c.load32(at)
			if from := c.longHeads[longHash(word)]; c.load32(from) == word && within(at-from, maxDistance) {
				for distance := int(at - from); i > max(start, distance) && src[i-1] == src[i-1-distance]; {
					i--
				}
				c.entered = max(first, i)
				return i
			}
		}
		for i := c.entered; i < c.entered+round; i += enterStride {
			at := c.stamp(i)
			long := longHash(c.load32(at))
			c.longLinks[at%ringSize], c.longHeads[long] = c.longHeads[long], at
		}
	}
	return c.entered
}

// isNoise reports whether a sample shows that coding the bytes would save under 1%.
// That is so if two of them are hardly more often equal than random ones are.
func isNoise(b []byte) bool {
	// The stride is a prime, so that the sample takes from all bytes of an element.
	const stride, leastSample = 7, 1 << 10
	n := len(b) / stride
	if n < leastSample {
		return false
	}
	var counts [256]int
	equalPairs := 0
	for i := range n {
		count := &counts[b[i*stride]]
		equalPairs += *count
		*count++
	}
	expected := n * (n - 1) / 2 / len(counts)
	return equalPairs <= expected+expected/25
}
