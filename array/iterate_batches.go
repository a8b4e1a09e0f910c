package array

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
)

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
		stretch := shapes.Mul(max(min(max(wanted, defaultPieceBytes/4/rowBytes), a.withinResultLimit(maxPieceBytes)/rowBytes)/rows, 1), rows)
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
		return flatten(blocks, func(b Block[T]) iter.Seq[Block[T]] { return b.batches(rows) }), nil
	})
}

// batches yields the block in parts of so many rows, which share its memory.
func (b Block[T]) batches(rows int) iter.Seq[Block[T]] {
	return func(yield func(Block[T]) bool) {
		each := shapes.Count(b.Shape[1:])
		for from, to := 0, 0; from < b.Shape[0]; from = to {
			to = from + min(rows, b.Shape[0]-from)
			if !yield(Block[T]{b.Data[from*each : to*each : to*each], append([]int{to - from}, b.Shape[1:]...)}) {
				return
			}
		}
	}
}
