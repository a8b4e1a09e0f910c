package array

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/gozarr/gozarr/codec"
)

// maxPipelines bounds the pipelines that an array keeps, since every chunk of a rectilinear grid can have a
// shape of its own. A pipeline takes a few kilobytes.
const maxPipelines = 1024

// pipeline returns the array's codecs, bound to one shape of object under one limit on chunks.
func (v *view) pipeline(shape []int, limit int) (*codec.Pipeline, error) {
	return v.pipelines.Get(context.Background(), limit, keyOf(shape), func() (*codec.Pipeline, int, error) {
		p, err := codec.NewPipeline(v.meta.Codecs(), codec.Spec{
			Shape: slices.Clone(shape), Type: v.typ, Fill: v.fill, Order: v.meta.ByteOrder(),
			MaxBytes: limit, Format: v.meta.Format(),
		})
		return p, 1, err
	})
}

// firstPipeline returns the pipeline of the object at the origin, whether that exists or not.
func (v *view) firstPipeline(limit int) (*codec.Pipeline, error) {
	shape := make([]int, len(v.shape))
	for axis := range shape {
		_, shape[axis] = v.grid.Extent(axis, 0)
	}
	return v.pipeline(shape, limit)
}

// keyOf packs lists of numbers into a map key.
func keyOf(lists ...[]int) string {
	key := make([]byte, 0, 64)
	for _, list := range lists {
		for _, n := range list {
			key = binary.AppendUvarint(key, uint64(n))
		}
	}
	return string(key)
}
