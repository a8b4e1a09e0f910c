package chunkio

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/strided"
)

// A Block is the stage of fixed-size elements that are stored one after another. Any range
// of it can be read without the rest.
type Block struct {
	*Chunk
	Normalizer Normalizer
}

// A Normalizer converts whole elements between their stored form and their form in memory, in
// place. It is nil if the two are the same.
type Normalizer func(elements []byte)

// Apply runs the normalizer, unless it is nil.
func (n Normalizer) Apply(elements []byte) {
	if n != nil {
		n(elements)
	}
}

func (b *Block) prefersRanges(cost Cost, t *Task) bool {
	if t.Visit != nil {
		return false // A visitor reads all of a chunk, whatever is selected.
	}
	plan := t.Plan(b.Chunk)
	if cost.Waits {
		return b.Size > cost.Ranges().Gap && plan.Len() < b.Size/2
	}
	// Here ranges gain even if all are wanted, since each is used while it is in the processor's cache.
	const smallBlock = 32 << 10
	return b.Size > smallBlock && !t.TransposesWhole(plan, b.Size)
}

// Read implements [Stage].
func (b *Block) Read(ctx context.Context, src Source, t *Task) error {
	if !src.inMemory() {
		return b.readRanges(ctx, src, t)
	}
	if err := CheckLength(len(src.data), b.Size); err != nil {
		return err
	}
	if b.Normalizer == nil {
		t.Plan(b.Chunk).Scatter(t.Elements, dtype.Buffer{Bytes: src.data})
		return nil
	}
	return b.DecodeAndScatter(t.Plan(b.Chunk), t, func(chunk dtype.Buffer) error {
		b.copyNormalized(chunk.Bytes, src.data)
		return nil
	})
}

// A window is a byte range of a block, and the plan that scatters it.
type window struct {
	offset, length int
	plan           strided.Plan
}

func (b *Block) readRanges(ctx context.Context, src Source, t *Task) (err error) {
	read := func(ctx context.Context, offset, length int, plan *strided.Plan) error {
		return t.ScatterWindow(plan, length, func(p []byte) error {
			err := src.readAt(ctx, p, offset)
			b.Normalizer.Apply(p)
			return err
		})
	}
	plan, cost := t.Plan(b.Chunk), src.cost()
	if cost.Waits {
		var windows []window
		_ = plan.Windows(cost.Ranges(), func(offset, length int, plan *strided.Plan) error {
			windows = append(windows, window{offset, length, plan.Clone()})
			return nil
		})
		err = t.EachRequest(ctx, len(windows), func(ctx context.Context, t *Task, i int) error {
			w := &windows[i]
			return t.holdBytes(ctx, w.length, func() error { return read(ctx, w.offset, w.length, &w.plan) })
		})
	} else {
		err = t.holdBytes(ctx, min(cost.Ranges().Max, b.Size), func() error {
			return plan.Windows(cost.Ranges(), func(offset, length int, plan *strided.Plan) error { return read(ctx, offset, length, plan) })
		})
	}
	if err != nil {
		return err
	}
	size, err := src.size(ctx)
	if err != nil {
		return err
	}
	return CheckLength(size, b.Size)
}

// Write implements [Stage].
func (b *Block) Write(ctx context.Context, old []byte, t *Task) (Encoded, error) {
	return b.Rewrite(ctx, b, old, t, func(chunk dtype.Buffer) (Encoded, error) {
		if b.Normalizer == nil {
			return Encoded{Bytes: Memory(chunk.Bytes).data, Borrowed: true}, nil
		}
		stored := pool.Get(b.Size)
		b.copyNormalized(stored, chunk.Bytes)
		return Encoded{Bytes: stored}, nil
	})
}

// copyNormalized works a piece at a time, so that each is normalized while it is in the processor's cache.
func (b *Block) copyNormalized(dst, src []byte) {
	element := max(b.Type.Size(), 1)
	piece := max(16<<10/element, 1) * element
	for at := 0; at < len(src); at += piece {
		end := min(at+piece, len(src))
		copy(dst[at:end], src[at:end])
		b.Normalizer(dst[at:end])
	}
}

// CheckLength reports a chunk of the wrong length as damaged.
func CheckLength(have, want int) error {
	if have != want {
		return fmt.Errorf("%w: the chunk has %d bytes, want %d", gozarr.ErrCorrupt, have, want)
	}
	return nil
}

// ScatterWindow copies a byte range of a block to the task's elements. Load provides the
// range, straight into the elements if it is contiguous there.
func (t *Task) ScatterWindow(plan *strided.Plan, length int, load func([]byte) error) error {
	if from, to, ok := plan.Contiguous(); ok {
		return load(t.Elements.Bytes[from:to:to])
	}
	data := pool.Get(length)
	defer pool.Put(data)
	if err := load(data); err != nil {
		return err
	}
	plan.Scatter(t.Elements, dtype.Buffer{Bytes: data})
	return nil
}

// TransposesWhole reports whether a transposed block is best read whole. Each window would
// give only a few elements to each of many rows, which is about half as fast. So it is read
// whole if a quarter of it is wanted and it is cheap to hold.
func (t *Task) TransposesWhole(plan *strided.Plan, size int) bool {
	return plan.Transposes() && plan.Len() >= size/4 && size <= t.workerShare()
}
