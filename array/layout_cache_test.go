package array

import (
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func TestLayoutsOfARectilinearGridAreBounded(t *testing.T) {
	const side = 40 // each chunk has a shape of its own
	var edges []metadata.Run
	for length := range side {
		edges = append(edges, metadata.Run{Length: length + 1, Count: 1})
	}
	length := side * (side + 1) / 2
	a, err := Create(t.Context(), blobstore.NewMemory(), "", Spec{
		Shape: []int{length, length}, Type: dtype.Uint8, Edges: [][]metadata.Run{edges, edges}, Compression: "none",
	})
	if err == nil {
		err = Fill(t.Context(), a, uint8(1))
	}
	if err != nil {
		t.Fatal(err)
	}
	if n := a.view().pipelines.Stats().Cost; n != maxPipelines {
		t.Errorf("%d of %d layouts are kept, want %d", n, side*side, maxPipelines)
	}
	if b, err := Read[uint8](t.Context(), a, At(0), At(1)); err != nil || b.Data[0] != 1 {
		t.Errorf("a chunk whose layout was dropped reads as %v, %v", b.Data, err)
	}
}
