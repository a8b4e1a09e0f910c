package dataset_test

import (
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
)

func TestTheDefaultLayoutIsSmallChunksInShards(t *testing.T) {
	st := blobstore.NewMemory()
	must(dataset.Create(t.Context(), st, "", dataset.Spec{Columns: []dataset.Column{
		{Name: "image", Type: dtype.Uint8, Shape: []int{224, 224, 3}},
		{Name: "label", Type: dtype.Int64},
		{Name: "jpeg", Type: dtype.Uint8, Shape: []int{dataset.Ragged}},
		{Name: "tokens", Type: dtype.Int32, Shape: []int{dataset.Ragged}},
	}}))
	// A block is 16 of these rows, and no chunk of rows is longer than a block.
	for path, want := range map[string][2]int{
		"image": {1, 64}, "label": {16, 1 << 16}, "jpeg/values": {16 << 10, 16 << 20}, "tokens/values": {1 << 10, 1 << 20}, "tokens/start": {16, 1 << 16},
	} {
		a := must(array.Open(t.Context(), st, "train/"+path))
		equal(t, [2]int{a.Chunks()[0], a.Shards()[0]}, want)
	}
}

func TestLimits(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	const side = 1 << 13
	w := must(dataset.Create(ctx, st, "", dataset.Spec{
		Columns: []dataset.Column{{Name: "image", Type: dtype.Uint8, Shape: []int{side, side}}},
	}))
	rows := []imageAs[[]uint8]{{make([]uint8, side*side)}}
	must(dataset.Append(ctx, w, "train", rows))
	wantError(t, dataset.Update(ctx, w, "train", []int{0}, rows), gozarr.ErrTooLarge, "limit", "fewer rows")

	// Empty samples take no room until they are padded against each other.
	type row = boxesAs[array.Block[uint8]]
	empty := []row{{array.Block[uint8]{Shape: []int{0, 1 << 40}}}, {array.Block[uint8]{Shape: []int{1 << 40, 0}}}}
	wantError(t, errOf(dataset.Collate[boxesAs[dataset.Padded[uint8]]](empty)), gozarr.ErrTooLarge, "limit")
}
