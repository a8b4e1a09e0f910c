package icechunk

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

func TestCutGivesBoxesThatMeetNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		s := splitting{sizes: []uint32{0, random.Uint32N(4), 0}, most: 1 + random.IntN(40)}
		taken := make([]box, random.IntN(5))
		for i := range taken {
			for range 3 {
				from := random.Uint32N(6)
				taken[i] = append(taken[i], format.Extent{From: from, To: from + 1 + random.Uint32N(4)})
			}
		}
		var entries []entry
		left := map[packedIndex]bool{}
		for i := range uint32(6 * 6 * 6) {
			index := []uint32{i / 36, i / 6 % 6, i % 6}
			if random.IntN(3) == 0 && !slices.ContainsFunc(taken, boxAt(index, []uint32{6, 6, 6}).meets) {
				from := new(origin)
				from.indices.Add(index)
				entries, left[packIndex(index)] = append(entries, entry{from: from}), true
			}
		}
		s.cut(entries, taken, func(part []entry, bounds box) {
			sorted := slices.IsSortedFunc(part, func(a, b entry) int { return slices.Compare(a.index(), b.index()) })
			if !sorted || len(part) > s.most || slices.ContainsFunc(taken, bounds.meets) || !s.together(bounds, part[0].index()) {
				t.Fatalf("%+v gave %v in %v, beside %v", s, part, bounds, taken)
			}
			for _, e := range part {
				if !left[packIndex(e.index())] || !(&format.ManifestRef{Extents: bounds}).Contains(e.index()) {
					t.Fatalf("%v is given twice, or lies outside %v", e.index(), bounds)
				}
				delete(left, packIndex(e.index()))
			}
			taken = append(taken, bounds)
		})
		if len(left) > 0 {
			t.Fatalf("%d chunks were left out", len(left))
		}
	}
}
