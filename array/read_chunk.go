package array

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/strided"
)

// A transfer is one read or write: the caller's elements, and where they belong.
type transfer struct {
	a *Array
	v *view
	pace
	result  dtype.Buffer
	strides []int // of result, by span
}

// A cursor is one goroutine's reusable memory for the parts it handles.
type cursor struct {
	part chunkgrid.Part
	plan strided.Plan
}

var cursors = sync.Pool{New: func() any { return new(cursor) }}

// eachPart returns a worker that handles parts by their number.
func eachPart(parts chunkgrid.Parts, handle func(context.Context, *cursor, int) error) func(context.Context, iter.Seq[int]) error {
	return func(ctx context.Context, items iter.Seq[int]) error {
		c := cursors.Get().(*cursor)
		defer cursors.Put(c)
		for i := range items {
			parts.Load(i, &c.part)
			if err := handle(ctx, c, i); err != nil {
				return err
			}
		}
		return nil
	}
}

// planFor pairs the cursor's part with the result, for a chunk with the given strides.
func (t *transfer) planFor(c *cursor, chunkStrides []int) *strided.Plan {
	c.plan.Reset(c.part.Selection, chunkStrides, t.strides, strided.Unit(t.v.typ))
	return &c.plan
}

// reading is a transfer from the store.
type reading struct{ transfer }

// read fills dst, which has the selection's type and length.
func (a *Array) read(ctx context.Context, v *view, dst dtype.Buffer, p picks) error {
	sel, strides := p.spans()
	r := &reading{transfer{a, v, pace{a.opts.budget, a.store.Remote()}, dst, strides}}
	parts := v.grid.Split(sel)
	return r.transfers().Run(ctx, parts.Len(), eachPart(parts, r.object))
}

// object reads the part of the selection that lies in one stored object.
func (r *reading) object(ctx context.Context, c *cursor, _ int) error {
	l, err := r.v.layout(c.part.Shape, r.a.opts.maxChunkBytes)
	if err != nil {
		return err
	}
	key := r.v.key(c.part.Coords)
	switch {
	case r.cacheable(l):
		err = r.cached(ctx, c, l, key)
	case l.inner != nil:
		err = r.shard(ctx, c, l, key)
	case r.worthRanges(c, l):
		err = r.ranges(ctx, c, l, key)
	default:
		err = r.whole(ctx, c, l, key)
	}
	return chunkError(key, err)
}

func chunkError(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("chunk %s: %w", key, err)
}

func innerError(coords []int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("inner chunk %v: %w", coords, err)
}

func (r *reading) whole(ctx context.Context, c *cursor, l *layout, key string) error {
	return r.fetch(ctx, l, key, func(stored []byte) error { return r.decode(ctx, c, l, stored) })
}

// fetch reads a whole object and passes it to use, or nil if it is absent.
func (t *transfer) fetch(ctx context.Context, l *layout, key string, use func(stored []byte) error) error {
	return t.holding(ctx, shapes.Mul(l.size, 2), func() error {
		stored, err := t.a.store.GetInto(ctx, key, int64(l.maxStored), pool.Get)
		if err == nil {
			t.v.nested.found()
		} else if other, ok := t.v.alternative(key); ok && errors.Is(err, gozarr.ErrNotFound) {
			stored, err = t.a.store.GetInto(ctx, other, int64(l.maxStored), pool.Get)
		}
		if errors.Is(err, gozarr.ErrNotFound) {
			return use(nil)
		} else if err != nil {
			return l.oversize(err)
		}
		defer pool.Put(stored)
		return use(present(stored))
	})
}

// present keeps an empty object, which is damage, apart from an absent one, which is nil.
func present(stored []byte) []byte {
	if stored == nil {
		return []byte{}
	}
	return stored
}

// oversize explains a store's refusal of an object longer than the codecs could have made it.
func (l *layout) oversize(err error) error {
	if errors.Is(err, gozarr.ErrTooLarge) && !l.Decoded().Type.Variable() && l.maxStored == l.Encoded().MaxBytes {
		return fmt.Errorf("%w: it is longer than any encoding of its %d bytes (%v)", gozarr.ErrCorrupt, l.size, err)
	}
	return err
}

// absent handles the cursor's part of a chunk that is not stored.
func (r *reading) absent(c *cursor, l *layout) error {
	if r.a.opts.missingAsError {
		return gozarr.ErrNotFound
	}
	r.planFor(c, l.strides).Fill(r.result, r.v.fill)
	return nil
}

// decode copies the cursor's part of a stored chunk, which is nil if absent, to the result.
func (r *reading) decode(ctx context.Context, c *cursor, l *layout, stored []byte) error {
	switch {
	case stored == nil:
		return r.absent(c, l)
	case l.inner != nil:
		return r.decodeShard(ctx, c, l, stored)
	}
	return r.compute(func() error { return r.decodeLeaf(r.planFor(c, l.strides), l, stored) })
}

// decodedWindows suits a codec that decodes on demand. A window stays in the
// second-level cache, and a call costs about as much as moving a few hundred bytes.
func (r *reading) decodedWindows() strided.Windowing {
	w := strided.Windowing{Max: 128 << 10, Gap: 512, Direct: 1 << 10}
	if strided.IsDistant(r.result) {
		w.Direct = w.Max // Scattering has a faster way to distant memory than a codec does.
	}
	return w
}

func (r *reading) decodeLeaf(plan *strided.Plan, l *layout, stored []byte) error {
	if from, to, ok := plan.Contiguous(); ok && r.result.Items == nil && to-from == l.size {
		return l.decodeInto(dtype.Buffer{Type: r.v.typ, Bytes: r.result.Bytes[from:to:to]}, stored)
	}
	if flat := l.Flat(); flat != nil {
		return flat.Unwrap(stored, func(inner *codec.Flat, stored []byte) error { return r.decodeFlat(plan, inner, stored) })
	}
	chunk := l.scratch()
	defer pool.Put(chunk.Bytes)
	if err := l.Decode(chunk, stored); err != nil {
		return err
	}
	plan.Scatter(r.result, chunk)
	return nil
}

func (r *reading) decodeFlat(plan *strided.Plan, flat *codec.Flat, stored []byte) error {
	if flat.Verbatim() && len(stored) == flat.Size() {
		plan.Scatter(r.result, dtype.Buffer{Bytes: stored})
		return nil
	}
	if !r.transposesWhole(plan, flat.Size()) {
		reader, err := flat.NewReader(stored)
		if err != nil {
			return err
		}
		if reader != nil {
			defer reader.Close()
			return r.decodeWindows(plan, reader)
		}
	}
	block := pool.Get(flat.Size())
	defer pool.Put(block)
	if err := flat.DecodePrefix(block, stored, plan.End()); err != nil {
		return err
	}
	plan.Scatter(r.result, dtype.Buffer{Bytes: block})
	return nil
}

// transposesWhole reports whether a chunk is best decoded whole, because each of its windows
// would give only a few elements to each of many rows of the result, and it is cheap to hold.
func (r *reading) transposesWhole(plan *strided.Plan, size int) bool {
	return plan.Transposes() && plan.Len() >= size/4 && size <= r.limits.Bytes/(4*r.limits.Workers)
}

// A lender is a [codec.Reader] that may show a range without copying it, or else gives nil.
type lender interface {
	Lend(offset, length int) ([]byte, error)
}

func (r *reading) decodeWindows(plan *strided.Plan, reader codec.Reader) error {
	holder, lends := reader.(lender)
	return plan.Windows(r.decodedWindows(), func(offset, length int, window *strided.Plan) error {
		if lends {
			loan, err := holder.Lend(offset, length)
			if err != nil {
				return err
			}
			if loan != nil {
				window.Scatter(r.result, dtype.Buffer{Bytes: loan})
				return nil
			}
		}
		return r.window(window, length, func(p []byte) error { return reader.ReadRange(p, offset) })
	})
}

// window scatters a range of a chunk, which load provides.
func (r *reading) window(plan *strided.Plan, length int, load func([]byte) error) error {
	if from, to, ok := plan.Contiguous(); ok {
		return load(r.result.Bytes[from:to:to])
	}
	bytes := pool.Get(length)
	defer pool.Put(bytes)
	if err := load(bytes); err != nil {
		return err
	}
	plan.Scatter(r.result, dtype.Buffer{Bytes: bytes})
	return nil
}

// scratch returns room for a decoded chunk. Its Bytes come from the pool.
func (l *layout) scratch() dtype.Buffer {
	t := l.Decoded().Type
	if t.Variable() {
		return dtype.NewBuffer(t, l.shape)
	}
	return dtype.Buffer{Type: t, Shape: l.shape, Bytes: pool.Get(l.size)}
}

// decodeInto decodes a whole chunk, and lays it out by l.strides.
func (l *layout) decodeInto(chunk dtype.Buffer, stored []byte) error {
	if flat := l.Flat(); flat != nil {
		return flat.Decode(chunk.Bytes, stored)
	}
	return l.Decode(chunk, stored)
}
