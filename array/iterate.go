package array

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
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

// A box is a part of a selection, and where it starts along each pick of the whole.
type box struct {
	picks picks
	start []int
}

// split yields the parts of a box that lie in each chunk of a grid.
func (b box) split(grid *chunkgrid.Grid) iter.Seq[box] {
	return func(yield func(box) bool) {
		sel, _ := b.picks.spans()
		parts := grid.Split(sel)
		var part chunkgrid.Part
		for i := range parts.Len() {
			parts.Load(i, &part)
			inner := box{make(picks, len(sel)), slices.Clone(b.start)}
			for axis := range sel {
				span := &part.Selection[axis]
				from := min(span.Place(0), span.Place(span.Len()-1))
				inner.picks[axis] = b.picks[axis].Slice(from, from+span.Len())
				inner.start[axis] += from
			}
			if !yield(inner) {
				return
			}
		}
	}
}

// at pairs a box's elements with their start in the result, which has no dropped axis.
func (b box) at(elements dtype.Buffer) ChunkBuffer {
	start := make([]int, 0, len(b.start))
	for axis, pick := range b.picks {
		if !pick.Dropped {
			start = append(start, b.start[axis])
		}
	}
	return ChunkBuffer{start, elements}
}

func byChunk[T any](ctx context.Context, a *Array, v *view, p picks, convert func(ChunkBuffer) (T, error)) (iter.Seq2[T, error], error) {
	if slices.ContainsFunc(p, func(pick Pick) bool { return pick.List != nil }) {
		return nil, fmt.Errorf("%w: iterating by chunk takes ranges and integers, not lists, masks or points", gozarr.ErrInvalid)
	}
	chunks, groups, group := v.grid, v.grid, v.extents(make([]int, len(p)))
	if v.sharded {
		group = a.groupOfChunks(v)
		chunks, _ = chunkgrid.Regular(v.shape, v.chunks) // The pipeline has checked these lengths.
		groups, _ = chunkgrid.Regular(v.shape, group)
	}
	read := func(ctx context.Context, b box, _ int) (items []T, err error) {
		elements, err := a.readBuffer(ctx, v, b.picks)
		if err != nil {
			return nil, err
		}
		for inner := range b.split(chunks) {
			item, err := convert(inner.at(inner.cutFrom(b, elements)))
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	}
	depth := a.readAhead(shapes.Mul(shapes.Count(group), expectedWidth(v.typ)))
	return flatten(sched.Ahead(ctx, box{p, make([]int, len(p))}.split(groups), depth, read), slices.Values), nil
}

// groupOfChunks returns the shape of the inner chunks that are read together, so that on a
// remote store neighbours share a request. Taking later axes first keeps them in C order.
func (a *Array) groupOfChunks(v *view) []int {
	group := slices.Clone(v.chunks)
	if !a.store.Remote() {
		return group
	}
	room := a.withinResultLimit(remoteRanges.Max/4) / shapes.Mul(shapes.Count(group), expectedWidth(v.typ))
	for axis := len(group) - 1; axis >= 0 && room > 1; axis-- {
		count := max(shapes.CeilDiv(v.shape[axis], group[axis]), 1)
		group[axis] *= min(count, room)
		room /= count
	}
	return group
}

// cutFrom returns a box's elements, given those of a box around it.
func (b box) cutFrom(outer box, elements dtype.Buffer) dtype.Buffer {
	if b.picks.count() == elements.Len() {
		return elements
	}
	_, outerStrides := outer.picks.spans()
	sel, strides := b.picks.spans()
	for axis, pick := range b.picks {
		sel[axis] = chunkgrid.Strided(b.start[axis]-outer.start[axis], 1, pick.Len)
	}
	var plan strided.Plan
	plan.Reset(sel, outerStrides, strides, strided.Unit(elements.Type))
	part := dtype.NewBuffer(elements.Type, b.picks.shape())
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
	if a.store.Remote() {
		busy = min(limits.Requests, a.store.MaxRequests())
	}
	return max(min(busy, limits.Bytes/2/max(size, 1)), 1)
}
