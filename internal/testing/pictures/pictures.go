// Package pictures makes up a small detection dataset: coloured boxes on a grainy background.
package pictures

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
)

// Side is a picture's width and height.
const Side = 32

// Sample is one row.
type Sample struct {
	Image   [Side][Side][3]uint8 `zarr:"image"`
	Label   int64                `zarr:"label"`
	Caption string               `zarr:"caption"`
	Boxes   [][4]float32         `zarr:"boxes"` // left, top, right, bottom
}

// Build stores a dataset with the given numbers of rows at the root of a store.
func Build(ctx context.Context, st *blobstore.Store, train, test int) error {
	w, err := dataset.Create(ctx, st, "", dataset.Spec{
		Columns: []dataset.Column{
			{Name: "image", Type: dtype.Uint8, Shape: []int{Side, Side, 3}},
			{Name: "label", Type: dtype.Int64},
			{Name: "caption", Type: dtype.String},
			{Name: "boxes", Type: dtype.Float32, Shape: []int{dataset.Ragged, 4}},
			{Name: "_id", Transform: dataset.TransformID},
			{Name: "_box_count", Transform: dataset.TransformLength, Follows: "boxes"},
		},
		Splits: []string{"train", "test"},
	})
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	if err = fill(ctx, w, "train", train, random); err == nil {
		err = fill(ctx, w, "test", test, random)
	}
	return errors.Join(err, w.Close(ctx))
}

func fill(ctx context.Context, w *dataset.Writer, split string, n int, random *rand.Rand) error {
	const rowsPerCommit = 8192
	for ; n > 0; n -= rowsPerCommit {
		rows := make([]Sample, min(n, rowsPerCommit))
		for i := range rows {
			rows[i].draw(random)
		}
		if _, err := dataset.Append(ctx, w, split, rows); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sample) draw(random *rand.Rand) {
	s.Label = random.Int64N(3)
	for y := range s.Image {
		for x := range s.Image[y] {
			grain := random.Uint32()
			s.Image[y][x] = [3]uint8{uint8(grain) % 32, uint8(grain>>8) % 32, uint8(grain>>16) % 32}
		}
	}
	for range 1 + random.IntN(4) {
		left, top := random.IntN(Side-4), random.IntN(Side-4)
		right, bottom := left+4+random.IntN(Side-3-left), top+4+random.IntN(Side-3-top)
		for y := top; y < bottom; y++ {
			for x := left; x < right; x++ {
				s.Image[y][x][s.Label] |= 0xe0
			}
		}
		s.Boxes = append(s.Boxes, [4]float32{float32(left), float32(top), float32(right), float32(bottom)})
	}
	s.Caption = fmt.Sprintf("%s boxes: %d", [...]string{"red", "green", "blue"}[s.Label], len(s.Boxes))
}
