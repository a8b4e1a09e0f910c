package array

import (
	"context"
	"fmt"
	"iter"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/boxes"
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
		rowBytes := max(shapes.Mul(all[1:].count(), expectedWidth(v.typ)), 1)
		blockRows := a.rowsPerBlock(rows, v.chunkRows(), rowBytes)
		firstAxis := boxes.Of(all[:1], nil, []int{blockRows})
		read := func(ctx context.Context, box boxes.Box, _ int) (Block[T], error) {
			return readBlock(ctx, a, v, binding, boxes.Narrow(all, box))
		}
		blocks := sched.Ahead(ctx, firstAxis.ByChunk(firstAxis.Whole()), a.readAhead(shapes.Mul(blockRows, rowBytes)), read)
		return flatten(blocks, func(b Block[T]) iter.Seq[Block[T]] { return b.batches(rows) }), nil
	})
}

// rowsPerBlock returns how many rows to read at once, which is a whole number of batches.
func (a *Array) rowsPerBlock(batchRows, chunkRows, rowBytes int) int {
	wanted := chunkRows
	if chunkRows%batchRows != 0 && batchRows%chunkRows != 0 {
		// A block then ends inside a chunk, which is decoded twice. A longer block makes that rarer.
		wanted = shapes.Mul(chunkRows, 4)
	}
	least, most := defaultPieceBytes/4/rowBytes, a.withinResultLimit(maxPieceBytes)/rowBytes
	return max(min(max(wanted, least), most)/batchRows, 1) * batchRows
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
