package array

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A rowFormat is what an array's rows were like when its row writer was made.
type rowFormat struct {
	a        *Array
	typ      dtype.Type
	rowShape []int
	rowLen   int
}

// rowsIn returns how many rows it takes to fill so many bytes.
func (f rowFormat) rowsIn(bytes int) int {
	return shapes.CeilDiv(bytes, shapes.Mul(f.rowLen, expectedWidth(f.typ)))
}

// picks selects some rows, which need not be inside the array yet.
func (f rowFormat) picks(start, rows int) picks {
	p, _ := resolve(slices.Insert(slices.Clone(f.rowShape), 0, rows), nil) // An empty selection is always valid.
	p[0].Start = start
	return p
}

// check refuses rows before end that the array, which others may have changed, cannot take.
func (f rowFormat) check(v *view, end int) error {
	if v.typ != f.typ {
		return fmt.Errorf("%w: rows of %s for an array of %s", gozarr.ErrType, f.typ, v.typ)
	}
	if !slices.EqualFunc(f.picks(0, end), v.shape, func(p Pick, length int) bool { return p.Len <= length }) {
		return fmt.Errorf("%w: %d rows of shape %v, in an array of shape %v", gozarr.ErrBounds, end, f.rowShape, v.shape)
	}
	return nil
}

// innerRows returns the rows of an inner chunk, or zero if the rows cannot go into a draft.
func (f rowFormat) innerRows(v *view) int {
	p, err := v.firstPipeline(f.a.opts.maxChunkBytes)
	if err != nil || p.Shard() == nil || v.typ != f.typ || len(v.shape) != 1+len(f.rowShape) {
		return 0
	}
	return p.Shard().Inner().Decoded().Shape[0]
}

// A rowBatch is consecutive rows that are stored together, either raw or from a draft.
type rowBatch struct {
	start, rows int
	reserved    bool // start is the batch's true place
	raw         dtype.Buffer
	pooled      []byte // the buffer that raw lies in
	draft       *shardDraft
}

// store can be called again after a failure.
func (b *rowBatch) store(ctx context.Context, f rowFormat) error {
	if !b.reserved {
		_, added, err := f.a.reserve(ctx, 0, func(*metadata.Array, int) (int, error) { return b.rows, nil })
		if err != nil {
			return err
		}
		b.start, b.reserved = added.Start, true
	}
	v, err := f.a.viewForWriting(ctx)
	if err != nil {
		return err
	}
	if err := f.check(v, b.start+b.rows); err != nil {
		return err
	}
	if b.draft != nil {
		return b.draft.store(ctx, v, b.start)
	}
	return f.a.write(ctx, v, b.raw, f.picks(b.start, b.rows))
}

// A shardDraft is rows that are already encoded, in the row of shards that they were expected to go to.
type shardDraft struct {
	rowFormat
	v           *view
	start, rows int
	shards      []*chunkio.ShardWriter // in C order
}

func (d *shardDraft) full() bool {
	return d.v.grid.Locate(0, d.start+d.rows) != d.v.grid.Locate(0, d.start)
}

// split cuts some rows along the shards of a view.
func (d *shardDraft) split(v *view, start, rows int) (parts chunkgrid.Parts, strides []int) {
	sel, strides := d.picks(start, rows).spans()
	return v.grid.Split(sel), strides
}

// eachShard runs work on each shard's part of some of the draft's rows, which are in elements.
func (d *shardDraft) eachShard(ctx context.Context, start int, elements dtype.Buffer, work func(context.Context, *chunkio.Chain, *chunkio.Task, int) error) error {
	parts, strides := d.split(d.v, start, elements.Len()/d.rowLen)
	return d.a.newWriteTask(d.v, elements, strides, false).EachRequest(ctx, parts.Len(), func(ctx context.Context, t *chunkio.Task, i int) error {
		parts.Load(i, &t.Part)
		chain, err := d.a.chain(d.v, t.Shape)
		if err == nil {
			err = t.Hold(ctx, len(elements.Bytes)/parts.Len(), chain.Innermost().Size, chain.Shard().Slots, func() error { return work(ctx, chain, t, i) })
		}
		return chunkError(d.v.objects.Key(t.Coords), err)
	})
}

// encode adds rows, all or none. Only the last that are added may end inside an inner chunk.
func (d *shardDraft) encode(ctx context.Context, elements dtype.Buffer, spare *shardDraft) error {
	if d.shards == nil {
		parts, _ := d.split(d.v, d.start, 1)
		d.shards = make([]*chunkio.ShardWriter, parts.Len())
		if spare != nil {
			copy(d.shards, spare.shards)
		}
	}
	err := d.eachShard(ctx, d.start+d.rows, elements, func(ctx context.Context, chain *chunkio.Chain, t *chunkio.Task, i int) error {
		if d.rows == 0 {
			d.shards[i] = chain.Shard().NewWriter(chain.Shard().Slots, d.shards[i])
		}
		return d.shards[i].Encode(ctx, t, d.rows)
	})
	if err == nil {
		d.rows += elements.Len() / d.rowLen
	}
	return err
}

// store writes the rows from start on.
func (d *shardDraft) store(ctx context.Context, v *view, start int) error {
	parts, _ := d.split(v, start, d.rows)
	if planned, _ := d.split(d.v, d.start, d.rows); v.signature != d.v.signature || !sameBoxes(parts, planned) {
		return d.rewrite(ctx, start)
	}
	w := &writing{a: d.a, v: v}
	return w.run(ctx, dtype.Buffer{}, nil, parts.Len(), func(ctx context.Context, t *chunkio.Task, i int) error {
		parts.Load(i, &t.Part)
		chain, err := d.a.chain(v, t.Shape)
		if err != nil {
			return err
		}
		shard, err := d.shards[i].Finish(false)
		if err != nil {
			return err
		}
		// This holds none of the budget, which would keep the next rows from being encoded.
		return w.storeObject(ctx, chain, t, func(old []byte) (chunkio.Encoded, error) {
			if old == nil {
				return chunkio.Encoded{Bytes: shard.Bytes, Borrowed: true}, nil
			}
			return chain.Shard().Overlay(ctx, old, shard.Bytes, t)
		})
	})
}

// sameBoxes reports whether two selections of ranges fall alike in objects of the same shapes.
func sameBoxes(a, b chunkgrid.Parts) bool {
	same := a.Len() == b.Len()
	var x, y chunkgrid.Part
	for i := 0; same && i < a.Len(); i++ {
		a.Load(i, &x)
		b.Load(i, &y)
		same = slices.Equal(x.Shape, y.Shape) && reflect.DeepEqual(x.Selection, y.Selection)
	}
	return same
}

// rewrite decodes the rows and writes them anew. That is needed if another appender has moved
// them to a different place in their shards.
func (d *shardDraft) rewrite(ctx context.Context, start int) error {
	shards := make([]chunkio.Source, len(d.shards))
	for i, writer := range d.shards {
		shard, err := writer.Finish(true)
		if err != nil {
			return err
		}
		shards[i] = chunkio.Memory(shard.Bytes)
	}
	moved := newRowBuffer(d.rowFormat, start)
	step := min(max(d.innerRows(d.v), d.rowsIn(defaultPieceBytes)), d.rows)
	room := dtype.NewBuffer(d.typ, []int{step * d.rowLen})
	for done := 0; done < d.rows; done += step {
		elements := room.Slice(0, min(step, d.rows-done)*d.rowLen)
		err := d.eachShard(ctx, d.start+done, elements, func(ctx context.Context, chain *chunkio.Chain, t *chunkio.Task, i int) error {
			return chain.Read(ctx, shards[i], t)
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
