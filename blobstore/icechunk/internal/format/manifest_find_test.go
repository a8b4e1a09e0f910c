package format

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestFindAgreesWithAMapHoweverFullTheBoxIs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 200 {
		share := []float64{1, 0.97, 0.5, 0.05}[round%4]
		// A long stride makes a box of more chunks than a number holds.
		stride := []uint32{1, 1, math.MaxUint32 / 5}[round%3]
		var grid [][]uint32
		var refs []ChunkRef
		want := map[string]bool{}
		for i := range uint32(6 * 6 * 6) {
			index := []uint32{i / 36 * stride, i / 6 % 6 * stride, i % 6 * stride}
			grid = append(grid, index)
			if inner := i/36 > 0 && i%6 < 5; (inner || stride > 1) && random.Float64() < share {
				refs, want[fmt.Sprint(index)] = append(refs, ChunkRef{Index: index, Kind: Inline, Data: fmt.Append(nil, index)}), true
			}
		}
		id, node := NewID(), NewNodeID()
		file, err := EncodeManifest(id, node, refs, nil)
		if err != nil {
			t.Fatal(err)
		}
		m, err := DecodeManifest(file, id)
		if err != nil {
			t.Fatal(err)
		}
		for _, index := range append(grid, nil, []uint32{1}, []uint32{1, 1, 1, 0}) {
			text := fmt.Sprint(index)
			if ref, found, err := m.Array(node).Find(index); err != nil || found != want[text] || found && string(ref.Data) != text {
				t.Fatalf("round %d, chunk %v: got %q, %v, %v", round, index, ref.Data, found, err)
			}
		}
	}
}
