package boxes

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A sample is a random evenly spaced selection of a random grid.
type sample struct {
	Selection
	shape        []int
	grid         *chunkgrid.Grid
	largestChunk int
}

func samples(t *testing.T) iter.Seq2[sample, *rand.Rand] {
	random := rand.New(rand.NewPCG(5, 6))
	return func(yield func(sample, *rand.Rand) bool) {
		for range 600 {
			s := sample{largestChunk: 1}
			chunks, edges, rectilinear := []int{}, [][]metadata.Run{}, random.IntN(3) == 0
			var picks []pick
			for axis := range random.IntN(4) {
				length, chunk := 1+random.IntN(20), 1+random.IntN(7)
				s.shape, s.largestChunk = append(s.shape, length), s.largestChunk*chunk
				runs := []metadata.Run{{Length: chunk, Count: 20}}
				if rectilinear {
					runs = slices.Insert(runs, 0, metadata.Run{Length: 1, Count: 2})
				}
				chunks, edges = append(chunks, chunk), append(edges, runs)
				p := pick{Axis: axis, Rank: 1, Start: random.IntN(length), Step: []int{1, 1, 2, 3, 9, -1, -2, -3}[random.IntN(8)]}
				for index := p.Start; 0 <= index && index < length; index += p.Step {
					p.Len++
				}
				picks = append(picks, p)
			}
			var err error
			if s.grid, err = chunkgrid.New(s.shape, metadata.Grid{Edges: edges}); err != nil {
				t.Fatal(err)
			}
			if rectilinear {
				chunks = nil
			}
			s.Selection = Of(picks, s.grid, chunks)
			if !yield(s, random) {
				return
			}
		}
	}
}

func (s sample) chunkAt(position []int) []int {
	coords := make([]int, len(position))
	for i, a := range s.Selection {
		coords[i] = s.grid.Locate(i, a.index(position[i]))
	}
	return coords
}

// checkCover fails unless the boxes hold each position once, and each chunk is in one box.
func (s sample) checkCover(t *testing.T, all []Box) {
	t.Helper()
	seen, owner := map[string]bool{}, map[string]int{}
	for n, box := range all {
		for position := range box.Points() {
			chunk := fmt.Sprint(s.chunkAt(position))
			if before, ok := owner[chunk]; ok && before != n || seen[fmt.Sprint(position)] {
				t.Fatalf("%+v: box %v shares position %v or its chunk", s, box, position)
			}
			owner[chunk], seen[fmt.Sprint(position)] = n, true
		}
	}
	if len(seen) != s.Whole().Count() {
		t.Fatalf("%+v: %d positions covered", s, len(seen))
	}
}

func TestBoxesCoverOnceAndDivideNoChunk(t *testing.T) {
	for s, random := range samples(t) {
		size := Size{Least: s.ChunkShape(), Room: 1 + random.IntN(300), FirstAxisFirst: random.IntN(2) == 0}
		all := slices.Collect(s.Cut(s.Whole(), size))
		s.checkCover(t, all)
		for _, box := range all {
			if box.Count() > max(size.Room, s.largestChunk) {
				t.Fatalf("%+v: box %v with room for %d", s, box, size.Room)
			}
		}
	}
}

func TestBoxesWithNoLeastShapeAreConsecutive(t *testing.T) {
	for s, random := range samples(t) {
		room := 1 + random.IntN(60)
		var got [][]int
		for box := range s.Cut(s.Whole(), Size{Room: room}) {
			if got = slices.AppendSeq(got, box.Points()); box.Count() > room {
				t.Fatalf("%+v: box %v with room for %d", s, box, room)
			}
		}
		if !slices.EqualFunc(got, slices.Collect(s.Whole().Points()), slices.Equal) {
			t.Fatalf("%+v with room for %d: got the positions %v", s, room, got)
		}
		s.checkCover(t, slices.Collect(s.Cut(s.Whole(), Size{Room: s.Band()})))
	}
}

func TestByChunkGivesEachChunkInOrder(t *testing.T) {
	for s := range samples(t) {
		all := slices.Collect(s.ByChunk(s.Whole()))
		s.checkCover(t, all)
		for n, box := range all {
			chunk := s.chunkAt(box.Start)
			if !slices.Equal(chunk, s.chunkAt(box.Point(box.Count()-1))) || n > 0 && slices.Compare(s.chunkAt(all[n-1].Start), chunk) >= 0 {
				t.Fatalf("%+v: box %d of %v spans chunks, or is out of order", s, n, all)
			}
		}
	}
}

func TestChunksIndicesAndPositionsAgree(t *testing.T) {
	for s := range samples(t) {
		locate := s.Locator()
		for box := range s.ByChunk(s.Whole()) {
			chunk := At(s.chunkAt(box.Start))
			indices := IndicesOf(s.grid, s.shape, chunk)
			if got, want := fmt.Sprint(locate(indices), ChunksOf(s.grid, indices)), fmt.Sprint(box, chunk); got != want {
				t.Fatalf("%+v: got %s, want %s", s, got, want)
			}
		}
	}
}

func TestTheLongestAxisIsCutWithoutOverflow(t *testing.T) {
	const chunk = 1 << 62
	for _, p := range []pick{{Len: math.MaxInt, Step: 1}, {Len: math.MaxInt, Start: math.MaxInt - 1, Step: -1}} {
		s := Of([]pick{p}, nil, []int{chunk})
		for _, cut := range []iter.Seq[Box]{s.ByChunk(s.Whole()), s.Cut(s.Whole(), Size{Room: chunk})} {
			if all := slices.Collect(cut); len(all) != 2 || all[0].Count()+all[1].Count() != math.MaxInt || min(all[0].Start[0], all[1].Start[0]) != 0 {
				t.Errorf("step %d: got %v", p.Step, all)
			}
		}
	}
}

func TestOpposedLayoutsShareTheRereading(t *testing.T) {
	picks := []pick{{Axis: 0, Len: 64, Step: 1}, {Axis: 1, Len: 64, Step: 1}, {Axis: 2, Len: 64, Step: 1}}
	maps, series := Of(picks, nil, []int{1, 64, 64}), Of(picks, nil, []int{64, 4, 4})
	const room = 64 * 64 * 4
	covered, decoded := 0, 0
	for box := range maps.Cut(maps.Whole(), Size{Least: Compromise(maps.ChunkShape(), series.ChunkShape(), room)}) {
		if box.Count() > room {
			t.Fatalf("box %v", box)
		}
		covered += box.Count()
		decoded += box.Shape[0]*64*64 + 64*box.Shape[1]*box.Shape[2]
	}
	// Following either layout alone would decode the other 16 times.
	if total := shapes.Count(maps.Whole().Shape); covered != total || decoded > 8*total {
		t.Errorf("covered %d and decoded %d of %d", covered, decoded, total)
	}
}
