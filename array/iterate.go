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
)

// A Chunk is the part of a selection that lies in one chunk.
type Chunk[T any] struct {
	// Start is where the block's first element lies in the selection's result. For the
	// whole array, that is its index.
	Start []int
	Block[T]
}

// BufferAt is [Chunk] for callers that learn the data type at run time.
type BufferAt struct {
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
		return byChunk(ctx, a, v, p, func(ctx context.Context, b box) (Chunk[T], error) {
			block, err := readBlock(ctx, a, v, binding, b.picks)
			return Chunk[T]{b.start, block}, err
		})
	})
}

// Blocks is [Chunks] for callers that learn the data type at run time.
func (a *Array) Blocks(ctx context.Context, sel ...Selector) iter.Seq2[BufferAt, error] {
	return iterate(a, func(v *view) (iter.Seq2[BufferAt, error], error) {
		p, err := a.plan(v, sel)
		if err != nil {
			return nil, err
		}
		return byChunk(ctx, a, v, p, func(ctx context.Context, b box) (BufferAt, error) {
			buffer, err := a.readBuffer(ctx, v, b.picks)
			return BufferAt{b.start, buffer}, err
		})
	})
}

// A box is a part of a selection, and where it starts in the selection's result.
type box struct {
	picks picks
	start []int
}

func byChunk[T any](ctx context.Context, a *Array, v *view, p picks, read func(context.Context, box) (T, error)) (iter.Seq2[T, error], error) {
	if slices.ContainsFunc(p, func(pick Pick) bool { return pick.List != nil }) {
		return nil, fmt.Errorf("%w: iterating by chunk takes ranges and integers, not lists, masks or points", gozarr.ErrInvalid)
	}
	grid, size := v.grid, 0
	if v.chunks != nil && v.sharded {
		var err error
		if grid, err = chunkgrid.Regular(v.shape, v.chunks); err != nil {
			return nil, err
		}
	}
	sel, _ := p.spans()
	parts := grid.Split(sel)
	var part chunkgrid.Part
	if parts.Len() > 0 {
		parts.Load(0, &part)
		size = shapes.Mul(shapes.Count(part.Shape), expectedWidth(v.typ))
	}
	boxes := func(yield func(box) bool) {
		for i := range parts.Len() {
			parts.Load(i, &part)
			b := box{picks: make(picks, len(p)), start: make([]int, 0, len(p))}
			for axis := range p {
				span := &part.Selection[axis]
				from := min(span.Place(0), span.Place(span.Len()-1))
				if b.picks[axis] = p[axis].Slice(from, from+span.Len()); !p[axis].Dropped {
					b.start = append(b.start, from)
				}
			}
			if !yield(b) {
				return
			}
		}
	}
	return sched.Ahead(ctx, boxes, a.readAhead(size), func(ctx context.Context, b box, _ int) (T, error) { return read(ctx, b) }), nil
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

// Batches yields the array in order, in blocks of so many rows of its first axis; the
// last may be shorter. It reads ahead, in whole chunks, so a batch need not line up with
// them. The caller may keep what it is given. An error ends the sequence.
func Batches[T any](ctx context.Context, a *Array, rows int) iter.Seq2[Block[T], error] {
	return iterate(a, func(v *view) (iter.Seq2[Block[T], error], error) {
		binding, all, err := prepare[T](a, v, []Selector{All()})
		if err != nil {
			return nil, err
		}
		if rows <= 0 {
			return nil, fmt.Errorf("%w: batches of %d rows", gozarr.ErrInvalid, rows)
		}
		// A stretch is whole batches, and enough chunks that few are decoded for two stretches.
		rowBytes := max(shapes.Mul(all[1:].count(), expectedWidth(v.typ)), 1)
		_, chunkRows := v.chunkAround(0, 0)
		wanted := chunkRows
		if chunkRows%rows != 0 && rows%chunkRows != 0 {
			wanted = shapes.Mul(chunkRows, 4)
		}
		stretch := shapes.Mul(max(min(max(wanted, defaultPieceBytes/4/rowBytes), maxPieceBytes/rowBytes)/rows, 1), rows)
		stretches := func(yield func(picks) bool) {
			for from := 0; from < all[0].Len; from = shapes.Add(from, stretch) {
				p := slices.Clone(all)
				if p[0] = all[0].Slice(from, from+min(stretch, all[0].Len-from)); !yield(p) {
					return
				}
			}
		}
		blocks := sched.Ahead(ctx, stretches, a.readAhead(shapes.Mul(stretch, rowBytes)), func(ctx context.Context, p picks, _ int) (Block[T], error) {
			return readBlock(ctx, a, v, binding, p)
		})
		return func(yield func(Block[T], error) bool) {
			for block, err := range blocks {
				if err != nil {
					yield(Block[T]{}, err)
					return
				}
				each := shapes.Count(block.Shape[1:])
				for from, to := 0, 0; from < block.Shape[0]; from = to {
					to = from + min(rows, block.Shape[0]-from)
					if !yield(Block[T]{block.Data[from*each : to*each : to*each], append([]int{to - from}, block.Shape[1:]...)}, nil) {
						return
					}
				}
			}
		}, nil
	})
}
