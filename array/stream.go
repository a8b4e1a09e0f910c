package array

import (
	"context"
	"iter"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A stream's pieces are large enough to keep the workers busy. They grow to a whole band of
// chunks, up to a bound, so that no chunk is decoded twice.
const (
	defaultPieceBytes = 16 << 20
	maxPieceBytes     = 128 << 20
)

// Stream yields the selected elements in C order, as consecutive flat pieces, and reads
// one piece ahead. A piece is valid until the next is asked for. It holds at most
// maxBytes, or one element; zero picks a size that suits the chunks, and holds up to 128 MiB in all.
// A chunk is decoded once for each piece that it is in.
func (a *Array) Stream(ctx context.Context, maxBytes int, sel ...Selector) iter.Seq2[dtype.Buffer, error] {
	return iterate(a, func(v *view) (iter.Seq2[dtype.Buffer, error], error) {
		p, err := a.plan(v, sel)
		if err != nil {
			return nil, err
		}
		return a.stream(ctx, v, p, maxBytes), nil
	})
}

// iterate starts a sequence on the snapshot of the moment, and names the array in its error.
func iterate[T any](a *Array, start func(*view) (iter.Seq2[T, error], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		items, err := start(a.view())
		if err != nil {
			var none T
			yield(none, a.wrap("read", err))
			return
		}
		for item, err := range items {
			if !yield(item, a.wrap("read", err)) {
				return
			}
		}
	}
}

func (a *Array) stream(ctx context.Context, v *view, p picks, maxBytes int) iter.Seq2[dtype.Buffer, error] {
	selection, width := boxes.Of(p, v.grid, v.chunks), expectedWidth(v.typ)
	ahead := 1
	if maxBytes <= 0 {
		maxBytes = min(max(shapes.Mul(selection.Band(), width), defaultPieceBytes), maxPieceBytes)
		if maxBytes > maxPieceBytes/2 {
			ahead = 0 // The memory does more good in one piece, whose chunks are still read in parallel.
		}
	}
	pieces := selection.Cut(selection.Whole(), boxes.Size{Room: a.withinResultLimit(maxBytes) / width})
	var buffers [2]dtype.Buffer
	return sched.Ahead(ctx, pieces, ahead, func(ctx context.Context, box boxes.Box, slot int) (_ dtype.Buffer, err error) {
		if buffers[slot].Len() < box.Count() {
			if buffers[slot], err = a.allocateBuffer(v.typ, box.Shape); err != nil {
				return dtype.Buffer{}, err
			}
		}
		piece := buffers[slot].Slice(0, box.Count())
		if err := a.read(ctx, v, piece, boxes.Narrow(p, box)); err != nil {
			return dtype.Buffer{}, err
		}
		return piece, nil
	})
}

// chunkRows returns the length of the first innermost chunk along the first axis.
func (v *view) chunkRows() int {
	if v.chunks != nil && v.chunks[0] > 0 {
		return v.chunks[0]
	}
	_, rows := v.grid.Extent(0, 0)
	return rows
}
