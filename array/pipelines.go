package array

import (
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/internal/lru"
)

// maxPipelines bounds a pipelineCache, since every chunk of a rectilinear grid can have a
// shape of its own. A pipeline takes a few kilobytes.
const maxPipelines = 1024

// pipelineCache keeps the pipelines that an array has used recently.
type pipelineCache struct {
	last    atomic.Pointer[boundPipeline] // on a regular grid, nearly always the one wanted
	byShape *lru.Cache[string, *boundPipeline]
}

// A boundPipeline is the array's codecs, bound to one shape under one limit on chunks.
type boundPipeline struct {
	*codec.Pipeline
	limit int
}

// pipeline returns the pipeline for stored objects of one shape.
func (v *view) pipeline(shape []int, limit int) (*codec.Pipeline, error) {
	if p := v.pipelines.last.Load(); p != nil && p.limit == limit && slices.Equal(p.Decoded().Shape, shape) {
		return p.Pipeline, nil
	}
	key := keyOf(shape, []int{limit})
	p, ok := v.pipelines.byShape.Get(key)
	if !ok {
		pipeline, err := codec.NewPipeline(v.meta.Codecs(), codec.Spec{
			Shape: slices.Clone(shape), Type: v.typ, Fill: v.fill, Order: v.meta.ByteOrder(),
			MaxBytes: limit, Format: v.meta.Format(),
		})
		if err != nil {
			return nil, err
		}
		p = &boundPipeline{pipeline, limit}
		v.pipelines.byShape.Put(key, p, 1)
	}
	v.pipelines.last.Store(p)
	return p.Pipeline, nil
}

// firstPipeline returns the pipeline of the object at the origin, whether that exists or not.
func (v *view) firstPipeline(limit int) (*codec.Pipeline, error) {
	shape := v.objectShape
	if shape == nil || slices.Contains(shape, 0) {
		shape = v.extents(make([]int, len(v.shape)))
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
