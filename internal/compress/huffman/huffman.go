// Package huffman chooses the lengths of a prefix code.
package huffman

import "math"

const (
	// MaxSymbols is the size of the largest alphabet.
	MaxSymbols = 288
	symbolBits = 9
)

// Lengths makes a complete code of at most limit bits, and returns its greatest length.
// At least two symbols have a count, and the counts add up to less than 1<<30. The
// other symbols get a length of 0.
func Lengths(lengths []uint8, counts []int, limit uint8) (longest uint8) {
	var space, spare [MaxSymbols]int
	n, total, most := 0, 0, 0
	for symbol, count := range counts {
		space[n] = count<<symbolBits | symbol
		n, total, most = n+min(count, 1), total+count, max(most, count)
	}
	leaves := sortByCount(space[:n], spare[:n], most)

	// Raising the rarest counts flattens the tree until it fits.
	var depths [2 * MaxSymbols]uint8
	for least := 1; ; least = max(2*least, total>>(limit+1)) {
		if measure(&depths, leaves, least); depths[0] <= limit {
			break
		}
	}
	clear(lengths)
	for i, leaf := range leaves {
		lengths[leaf&(1<<symbolBits-1)] = depths[i]
	}
	return depths[0]
}

// sortByCount is a radix sort, which for so few is several times as fast as comparing.
func sortByCount(leaves, spare []int, most int) []int {
	const digitBits = 6
	for shift := uint(symbolBits); most > 0; shift, most = shift+digitBits, most>>digitBits {
		var places [1 << digitBits]uint16
		digit := func(leaf int) int { return leaf >> (shift & 63) & (len(places) - 1) }
		for _, leaf := range leaves {
			places[digit(leaf)]++
		}
		var sum uint16
		for i := range places {
			places[i], sum = sum, sum+places[i]
		}
		for _, leaf := range leaves {
			place := &places[digit(leaf)]
			spare[*place] = leaf
			*place++
		}
		leaves, spare = spare, leaves
	}
	return leaves
}

// measure builds Huffman's tree over sorted leaves. The first leaf is among the deepest.
func measure(depths *[2 * MaxSymbols]uint8, leaves []int, least int) {
	// Inner nodes are made in order of weight too, so the lightest node heads one of two queues.
	var outer, inner [MaxSymbols + 1]uint32
	var parents [2 * MaxSymbols]uint16
	n := len(leaves)
	for i, leaf := range leaves {
		outer[i], inner[i] = uint32(max(leaf>>symbolBits, least)), math.MaxUint32
	}
	outer[n] = math.MaxUint32
	for node, leaf, joined := 0, 0, 0; node < n-1; node++ {
		var sum uint32
		for range 2 {
			a, b := outer[leaf], inner[joined]
			parents[leaf], parents[n+1+joined] = uint16(node), uint16(node) // The one not taken is set again later.
			takeInner := int(uint64(int64(b)-int64(a)) >> 63)
			sum, leaf, joined = sum+min(a, b), leaf+1-takeInner, joined+takeInner
		}
		inner[node] = sum
	}
	innerDepths := depths[n:]
	innerDepths[n-2] = 0
	for node := n - 3; node >= 0; node-- {
		innerDepths[node] = innerDepths[parents[n+1+node]] + 1
	}
	for leaf := range n {
		depths[leaf] = innerDepths[parents[leaf]] + 1
	}
}
