package huffman

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

// leastCost joins the two lightest weights until one is left.
func leastCost(counts []int) (cost int) {
	weights := slices.DeleteFunc(slices.Clone(counts), func(count int) bool { return count == 0 })
	for len(weights) > 1 {
		slices.Sort(weights)
		weights[1] += weights[0]
		cost, weights = cost+weights[1], weights[1:]
	}
	return cost
}

func TestCodesAreCompleteAndShort(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		counts, scale := make([]int, 2+rng.IntN(MaxSymbols-1)), rng.IntN(18)
		for symbol := range counts {
			if symbol < 2 || rng.IntN(4) > 0 {
				counts[symbol] = bytestest.Scaled(rng, scale)
			}
		}
		for limit, allowance := range map[uint8]float64{11: 1.08, 15: 1.01, 40: 1} {
			lengths := make([]uint8, len(counts))
			longest := Lengths(lengths, counts, limit)
			cost, room := 0, 1<<40
			for symbol, length := range lengths {
				if (length == 0) != (counts[symbol] == 0) {
					t.Fatalf("a count of %d has length %d", counts[symbol], length)
				} else if length > 0 {
					cost, room = cost+counts[symbol]*int(length), room-1<<(40-length)
				}
			}
			if room != 0 || longest > limit || longest != slices.Max(lengths) || float64(cost) > allowance*float64(leastCost(counts)) {
				t.Fatalf("limit %d: lengths %v (longest %d) cost %d, and the least is %d", limit, lengths, longest, cost, leastCost(counts))
			}
		}
	}
}
