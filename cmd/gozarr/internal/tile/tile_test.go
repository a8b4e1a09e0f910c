package tile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

func view(t *testing.T, spec array.Spec, sel ...array.Selector) View {
	t.Helper()
	spec.Type = dtype.Uint8
	a, err := array.Create(t.Context(), blobstore.NewMemory(), "", spec)
	if err != nil {
		t.Fatal(err)
	}
	v, err := Select(a, sel...)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestBoxesCoverOnceAndSplitNoChunk(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 400 {
		spec, largest := array.Spec{Shape: []int{}}, 1
		var sel []array.Selector
		rectilinear := random.IntN(3) == 0
		for range random.IntN(4) {
			length, chunk := 1+random.IntN(20), 1+random.IntN(7)
			spec.Shape, largest = append(spec.Shape, length), largest*chunk
			if rectilinear {
				spec.Edges = append(spec.Edges, []metadata.Run{{Length: 1, Count: 2}, {Length: chunk, Count: 20}})
			} else {
				spec.Chunks = append(spec.Chunks, chunk)
			}
			from := random.IntN(length)
			sel = append(sel, []array.Selector{
				array.All(), array.At(from), array.From(from), array.From(from).Step(1 + random.IntN(9)), array.From(from).Step(-1 - random.IntN(3)),
			}[random.IntN(5)])
		}
		v, maxBytes := view(t, spec, sel...), 1+random.IntN(300)
		seen, owner := map[string]bool{}, map[string]int{}
		for n, box := range slices.Collect(v.ForWriting(maxBytes, random.IntN(2) == 0).Boxes()) {
			if shapes.Count(box.Shape) > max(maxBytes, largest) {
				t.Fatalf("%+v: box %v with room for %d", spec, box, maxBytes)
			}
			for i := range shapes.Count(box.Shape) {
				position := Tile{Region: box}.Position(i)
				coords := make([]int, len(position))
				for axis, p := range position {
					coords[axis] = v.Array.Grid().Locate(axis, v.Picks[axis].Index(p))
				}
				if before, ok := owner[fmt.Sprint(coords)]; ok && before != n || seen[fmt.Sprint(position)] {
					t.Fatalf("%+v, %+v: box %v shares position %v or its chunk", spec, v.Picks, box, position)
				}
				owner[fmt.Sprint(coords)], seen[fmt.Sprint(position)] = n, true
			}
		}
		if len(seen) != shapes.Count(v.Lengths()) {
			t.Fatalf("%+v, %+v: %d positions covered", spec, v.Picks, len(seen))
		}
	}
}

func TestOpposedLayoutsShareTheRereading(t *testing.T) {
	shape := []int{64, 64, 64}
	maps, series := view(t, array.Spec{Shape: shape, Chunks: []int{1, 64, 64}}), view(t, array.Spec{Shape: shape, Chunks: []int{64, 4, 4}})
	const room = 64 * 64 * 4
	covered, decoded := 0, 0
	for box := range maps.Alongside(series, room).Boxes() {
		if shapes.Count(box.Shape) > room {
			t.Fatalf("box %v", box)
		}
		covered += shapes.Count(box.Shape)
		decoded += box.Shape[0]*64*64 + 64*box.Shape[1]*box.Shape[2]
	}
	// Following either layout alone would decode the other 16 times.
	if total := shapes.Count(shape); covered != total || decoded > 8*total {
		t.Errorf("covered %d and decoded %d of %d", covered, decoded, total)
	}
}
