package array

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/strided"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// A Chunk is the part of a selection that lies in one chunk.
type Chunk[T any] struct {
	// Start is where the block's first element lies in the selection's result. For the
	// whole array, that is its index.
	Start []int
	Block[T]
}

// A ChunkBuffer is [Chunk] for callers that learn the data type at run time.
type ChunkBuffer struct {
	Start []int
	dtype.Buffer
}

// Chunks yields a selection chunk by chunk (inner chunks, if sharded), in C order of the
// chunks, and reads ahead within the budget. The caller may keep what it is given. The
// selection can hold ranges and integers only. An error ends the sequence.
func Chunks[T any](ctx context.Context, a *Array, sel ...Selector) iter.Seq2[Chunk[T], error] {
	return iterate(a, func(v *view) (iter.Seq2[Chunk[T], error], error) {
		binding, p, err := prepare[T](a, v, sel)
		if err != nil {
			return nil, err
		}
		return byChunk(ctx, a, v, p, func(b ChunkBuffer) (Chunk[T], error) {
			data, err := valuesOf(binding, b.Buffer)
			return Chunk[T]{b.Start, Block[T]{data, b.Shape}}, err
		})
	})
}

// valuesOf takes over a buffer that this package allocated, in place if it can.
func valuesOf[T any](binding dtype.Binding[T], b dtype.Buffer) ([]T, error) {
	if _, direct := binding.View(nil); !direct {
		values := make([]T, b.Len())
		return values, binding.Decode(values, b)
	}
	if b.Type.Variable() {
		return unsafecast.Slice[T](b.Items), nil
	}
	return unsafecast.Slice[T](b.Bytes), nil
}

// ChunkBuffers is [Chunks] for callers that learn the data type at run time.
func (a *Array) ChunkBuffers(ctx context.Context, sel ...Selector) iter.Seq2[ChunkBuffer, error] {
	return iterate(a, func(v *view) (iter.Seq2[ChunkBuffer, error], error) {
		p, err := a.plan(v, sel)
		if err != nil {
			return nil, err
		}
		return byChunk(ctx, a, v, p, func(b ChunkBuffer) (ChunkBuffer, error) { return b, nil })
	})
}

// byChunk reads a selection in groups of chunks, and yields each chunk's part once it is converted.
func byChunk[T any](ctx context.Context, a *Array, v *view, p picks, convert func(ChunkBuffer) (T, error)) (iter.Seq2[T, error], error) {
	if slices.ContainsFunc(p, func(pick Pick) bool { return pick.List != nil }) {
		return nil, fmt.Errorf("%w: iterating by chunk takes ranges and integers, not lists, masks or points", gozarr.ErrInvalid)
	}
	chunks, groups := boxes.Of(p, v.grid, v.chunks), boxes.Of(p, v.grid, a.groupOfChunks(v))
	read := func(ctx context.Context, group boxes.Box, _ int) (items []T, err error) {
		elements, err := a.readBuffer(ctx, v, boxes.Narrow(p, group))
		if err != nil {
			return nil, err
		}
		for chunk := range chunks.ByChunk(group) {
			part, place := cutOut(elements, group, chunk), chunks.InResult(chunk)
			part.Shape = place.Shape
			item, err := convert(ChunkBuffer{place.Start, part})
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	}
	depth := a.readAhead(shapes.Mul(shapes.Count(groups.ChunkShape()), expectedWidth(v.typ)))
	return flatten(sched.Ahead(ctx, groups.ByChunk(groups.Whole()), depth, read), slices.Values), nil
}

// groupOverheads is the size of a group of inner chunks, in overheads of a request. A merged
// request is at most 32 of them, so a group is one request, and several groups are in flight.
const groupOverheads = 8

// groupOfChunks returns the shape of the chunks that are read together, so that neighbours in
// a shard or a file share a request. Taking later axes first keeps them in C order.
func (a *Array) groupOfChunks(v *view) []int {
	if v.chunks == nil || !v.sharded && !a.store.Gathers() {
		return v.chunks
	}
	group := slices.Clone(v.chunks)
	groupBytes := a.withinResultLimit(min(shapes.Mul(int(a.store.Cost(a.path).Overhead), groupOverheads), defaultPieceBytes))
	room := groupBytes / shapes.Mul(shapes.Count(group), expectedWidth(v.typ))
	for axis := len(group) - 1; axis >= 0 && room > 1; axis-- {
		count := max(shapes.CeilDiv(v.shape[axis], group[axis]), 1)
		group[axis] *= min(count, room)
		room /= count
	}
	return group
}

// cutOut returns the elements of an inner box, given those of a box around it.
func cutOut(elements dtype.Buffer, outer, inner boxes.Box) dtype.Buffer {
	if inner.Count() == outer.Count() {
		return elements
	}
	sel := make(chunkgrid.Selection, len(inner.Start))
	for axis, start := range inner.Start {
		sel[axis] = chunkgrid.Strided(start-outer.Start[axis], 1, inner.Shape[axis])
	}
	var plan strided.Plan
	plan.Reset(sel, shapes.Strides(outer.Shape), shapes.Strides(inner.Shape), strided.Unit(elements.Type))
	part := dtype.NewBuffer(elements.Type, inner.Shape)
	plan.Scatter(part, elements)
	return part
}

// flatten yields the items of each group in turn.
func flatten[Group, Item any](groups iter.Seq2[Group, error], items func(Group) iter.Seq[Item]) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for group, err := range groups {
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for item := range items(group) {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

// readAhead returns how many results of a size to work on beyond the caller's.
func (a *Array) readAhead(size int) int {
	limits := a.opts.budget.limits
	busy := limits.Workers
	if a.store.Cost(a.path).Waits {
		busy = min(limits.Requests, a.store.MaxRequests())
	}
	return max(min(busy, limits.Bytes/2/max(size, 1)), 1)
}
