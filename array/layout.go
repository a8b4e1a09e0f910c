package array

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/sysmem"
)

// A layout is a pipeline with the facts about it that each chunk needs.
type layout struct {
	*codec.Pipeline
	limit     int
	shape     []int
	strides   []int   // of a decoded chunk; those of the stored block, if it is flat
	size      int     // of a decoded chunk, in bytes
	maxStored int     // of an object, or a part of one, that is held in memory
	inner     *layout // if it is a shard
}

func newLayout(p *codec.Pipeline, limit int) *layout {
	in := p.Decoded()
	l := &layout{
		Pipeline: p, limit: limit, shape: in.Shape, strides: shapes.Strides(in.Shape),
		size: shapes.Mul(shapes.Count(in.Shape), shapes.Width(in.Type)), maxStored: p.Encoded().MaxBytes,
	}
	if l.maxStored > in.MaxBytes { // The chunk limit does not bound a shard.
		l.maxStored = min(l.maxStored, max(in.MaxBytes, sysmem.Limit()))
	}
	if flat := p.Flat(); flat != nil {
		l.strides = flat.Strides()
	}
	if shard := p.Shard(); shard != nil {
		l.inner = newLayout(shard.Inner(), limit)
	}
	return l
}

// checkHeld refuses to hold n bytes of a shard in memory, if they cannot fit.
func (l *layout) checkHeld(n int) error {
	if n > max(l.maxStored, remoteRanges.Max) { // Merged ranges include unused space.
		return fmt.Errorf("%w: %d bytes of a shard are needed at once, and the limit is %d", gozarr.ErrTooLarge, n, l.maxStored)
	}
	return nil
}

// layout returns the pipeline for stored objects of one shape.
func (v *view) layout(shape []int, limit int) (*layout, error) {
	if l := v.layouts.last.Load(); l != nil && l.limit == limit && slices.Equal(l.shape, shape) {
		return l, nil
	}
	key := strconv.Itoa(limit)
	for _, length := range shape {
		key += "," + strconv.Itoa(length)
	}
	l, ok := v.layouts.lookUp(key)
	if !ok {
		p, err := codec.NewPipeline(v.meta.Codecs(), codec.Spec{
			Shape: slices.Clone(shape), Type: v.typ, Fill: v.fill, Order: v.meta.ByteOrder(),
			MaxBytes: limit, Format: v.meta.Format(),
		})
		if err != nil {
			return nil, err
		}
		l = newLayout(p, limit)
		v.layouts.keep(key, l, 1, maxLayouts)
	}
	v.layouts.last.Store(l)
	return l, nil
}

// firstLayout returns the layout of the object at the origin, which exists or not.
func (v *view) firstLayout(limit int) (*layout, error) {
	shape := v.objectShape
	if shape == nil || slices.Contains(shape, 0) {
		shape = v.extents(make([]int, len(v.shape)))
	}
	return v.layout(shape, limit)
}

// maxLayouts bounds a layoutCache, since every chunk of a rectilinear grid can have a
// shape of its own. A layout takes a few kilobytes.
const maxLayouts = 1024

// layoutCache keeps an array's recently used layouts. Its zero value is empty.
type layoutCache struct {
	last atomic.Pointer[layout] // on a regular grid, nearly always the one wanted

	sharedLRU[*layout] // by limit and shape
}
