package array

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A rowFormat is what an array's rows were like when its row writer was made.
type rowFormat struct {
	a      *Array
	typ    dtype.Type
	row    picks // all of one row, from the second axis on
	rowLen int
}

// rowsIn returns how many rows it takes to fill so many bytes.
func (f rowFormat) rowsIn(bytes int) int {
	return shapes.CeilDiv(bytes, shapes.Mul(f.rowLen, expectedWidth(f.typ)))
}

// picks selects some rows, which need not be inside the array yet.
func (f rowFormat) picks(start, rows int) picks {
	return append(picks{{Rank: 1, Start: start, Step: 1, Len: rows}}, f.row...)
}

// check refuses so many rows if the array, which others may have changed, cannot take them.
func (f rowFormat) check(v *view, rows int) error {
	if v.typ != f.typ {
		return fmt.Errorf("%w: rows of %s for an array of %s", gozarr.ErrType, f.typ, v.typ)
	}
	if !slices.EqualFunc(f.picks(0, rows), v.shape, func(p Pick, length int) bool { return p.Len <= length }) {
		return fmt.Errorf("%w: %d rows of shape %v, in an array of shape %v", gozarr.ErrBounds, rows, f.row.shape(), v.shape)
	}
	return nil
}

// A rowBatch is consecutive rows that are stored together. They are raw, or already encoded in
// a row of shards.
type rowBatch struct {
	rowFormat
	start, rows int // where they are expected to go
	place       int // where they do go, once reserved
	reserved    bool

	raw dtype.Buffer

	v      *view                  // what the shards were encoded for
	shards []*chunkio.ShardWriter // in C order
}

func (b *rowBatch) end() int { return b.start + b.rows }

// nextStep returns how many of the available rows to add next, and whether they are encoded into shards.
func (b *rowBatch) nextStep(available int) (rows int, encoded bool) {
	v, start := b.v, b.end()
	// Small chunks are gathered, since each step has a cost and each batch may update the metadata.
	least := b.rowsIn(defaultChunkBytes)
	pipeline, err := v.firstPipeline(b.a.opts.maxChunkBytes)
	if err != nil || b.check(v, 0) != nil {
		return least, false // Storing these rows will report what is wrong.
	}
	objectStart, objectRows := v.objectAround(start)
	left := objectRows - (start - objectStart)
	most := max(b.rowsIn(b.a.opts.budget.limits.Bytes/4), least)
	// Small shards are not worth encoding early, and are stored sooner several at a time. Rows that
	// are encoded early may have to be decoded again, so a lossy codec must wait for their true place.
	if shard := chunkio.ChainOf(pipeline).Shard(); shard != nil && !shard.Inner.Lossy && objectRows >= max(most/2, least) {
		inner := shard.Inner.Shape[0]
		return min(shapes.CeilDiv(start%inner+least, inner)*inner-start%inner, left), true
	}
	if available < least {
		return max(least, left), false
	}
	boundary, _ := v.objectAround(start + min(available, most))
	return max(boundary-start, left), false
}

// eachShard cuts rows, which are in elements, along the batch's shards.
func (b *rowBatch) eachShard(ctx context.Context, start int, elements dtype.Buffer, work objectWork) error {
	sel, strides := b.picks(start, elements.Len()/b.rowLen).spans()
	return b.a.eachObject(ctx, b.v, b.a.newWriteTask(b.v, elements, strides, false), sel, func(ctx context.Context, o storedObject, t *chunkio.Task, i int) error {
		return o.chain.Hold(ctx, t, len(elements.Bytes)/len(b.shards), func() error { return work(ctx, o, t, i) })
	})
}

// encode adds rows to the shards, all or none. Only the last may end inside an inner chunk. New
// shards take over the memory of spare ones.
func (b *rowBatch) encode(ctx context.Context, elements dtype.Buffer, spare []*chunkio.ShardWriter) error {
	if b.shards == nil {
		row, _ := b.picks(b.start, 1).spans()
		b.shards = make([]*chunkio.ShardWriter, b.v.grid.Split(row).Len())
		copy(b.shards, spare)
	}
	err := b.eachShard(ctx, b.end(), elements, func(ctx context.Context, o storedObject, t *chunkio.Task, i int) error {
		if b.rows == 0 {
			b.shards[i] = o.chain.Shard().NewWriter(o.chain.Shard().Slots, b.shards[i])
		}
		return b.shards[i].Encode(ctx, t, b.rows)
	})
	if err == nil {
		b.rows += elements.Len() / b.rowLen
	}
	return err
}

// store writes the batch through a handle of its array. It can be called again after a failure.
func (b *rowBatch) store(ctx context.Context, a *Array) error {
	if !b.reserved {
		_, added, err := a.reserve(ctx, 0, func(*metadata.Array, int) (int, error) { return b.rows, nil })
		if err != nil {
			return err
		}
		b.place, b.reserved = added.Start, true
	}
	v, err := a.viewForWriting(ctx)
	if err == nil {
		err = b.check(v, b.place+b.rows)
	}
	switch {
	case err != nil:
		return err
	case b.shards == nil:
		return a.write(ctx, v, b.raw, b.picks(b.place, b.rows))
	case !b.fits(v):
		return b.rewrite(ctx)
	}
	w := &writing{a: a, v: v}
	sel, _ := b.picks(b.place, b.rows).spans()
	return w.run(ctx, dtype.Buffer{}, nil, sel, func(ctx context.Context, o storedObject, t *chunkio.Task, i int) error {
		return w.storeReady(ctx, o, t, func(old []byte) (chunkio.Encoded, error) { return b.shards[i].MergeInto(ctx, old, t) })
	})
}

// fits reports whether the shards are right for the batch's true place, in the array as it is now.
func (b *rowBatch) fits(v *view) bool {
	wasStart, wasRows := b.v.objectAround(b.start)
	start, rows := v.objectAround(b.place)
	was, is := b.v.meta.Grid().Edges, v.meta.Grid().Edges
	sameLayout := v.signature == b.v.signature && (is == nil || slices.EqualFunc(was[1:], is[1:], slices.Equal))
	return sameLayout && b.start-wasStart == b.place-start && wasRows == rows
}

// objectAround returns the extent, along the first axis, of the objects that hold a row.
func (v *view) objectAround(row int) (start, rows int) {
	return v.grid.Extent(0, v.grid.Locate(0, row))
}

// rewrite decodes the shards and writes their rows anew. That is needed if another appender
// has moved the rows to a different place in their shards.
func (b *rowBatch) rewrite(ctx context.Context) error {
	moved := &rowBuffer{rowFormat: b.rowFormat, storedEnd: b.place}
	step := min(max(b.v.chunks[0], b.rowsIn(maxPieceBytes/2)), b.rows)
	room := dtype.NewBuffer(b.typ, []int{step * b.rowLen})
	for done := 0; done < b.rows; done += step {
		elements := room.Slice(0, min(step, b.rows-done)*b.rowLen)
		err := b.eachShard(ctx, b.start+done, elements, func(ctx context.Context, o storedObject, t *chunkio.Task, i int) error {
			shard, err := b.shards[i].Finish(true)
			if err != nil {
				return err
			}
			return o.chain.Read(ctx, chunkio.Memory(shard.Bytes), t)
		})
		if err == nil {
			err = moved.add(ctx, elements)
		}
		if err != nil {
			return err
		}
	}
	return moved.flush(ctx)
}
