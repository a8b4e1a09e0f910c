package chunkio

import (
	"context"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/strided"
)

// A Chunk describes the elements that a stage takes.
type Chunk struct {
	Shape []int
	Type  dtype.Type
	Fill  dtype.Value
	// Strides says how the stage lays the elements out. A transpose only changes these.
	Strides []int
	// Count is the number of elements, and Size the bytes that they take in memory.
	Count, Size int
	// All selects every element.
	All chunkgrid.Selection

	elementSize int // one element, as a strided.Plan counts; zero if there are none
}

// NewChunk describes a chunk whose elements lie with the given strides.
func NewChunk(shape, strides []int, t dtype.Type, fill dtype.Value) *Chunk {
	c := &Chunk{Shape: shape, Type: t, Fill: fill, Strides: strides, Count: shapes.Count(shape)}
	c.Size, c.elementSize = shapes.Mul(c.Count, shapes.Width(t)), min(c.Count, 1)*strided.Unit(t)
	for _, length := range shape {
		c.All = append(c.All, chunkgrid.Strided(0, 1, length))
	}
	return c
}

// Scratch returns room for the elements. Its Bytes come from the pool.
func (c *Chunk) Scratch() dtype.Buffer {
	if c.Type.Variable() {
		return dtype.NewBuffer(c.Type, c.Shape)
	}
	return dtype.Buffer{Type: c.Type, Shape: c.Shape, Bytes: pool.Get(c.Size)}
}

// InPlace returns the range of the task's elements that is the whole chunk, if the chunk lies
// there just as the stage lays it out. The stage then needs no copy of its own.
func (c *Chunk) InPlace(plan *strided.Plan, t *Task) (chunk dtype.Buffer, ok bool) {
	from, to, contiguous := plan.Contiguous()
	switch {
	case !contiguous || to-from != c.Count*c.elementSize:
		return chunk, false
	case c.Type.Variable():
		return dtype.Buffer{Type: c.Type, Items: t.Elements.Items[from:to:to]}, true
	}
	return dtype.Buffer{Type: c.Type, Bytes: t.Elements.Bytes[from:to:to]}, true
}

// DecodeAndScatter is Read for a stage that can only decode all of its elements.
func (c *Chunk) DecodeAndScatter(plan *strided.Plan, t *Task, decode func(chunk dtype.Buffer) error) error {
	if chunk, ok := c.InPlace(plan, t); ok {
		return decode(chunk)
	}
	chunk := c.Scratch()
	defer pool.Put(chunk.Bytes)
	if err := decode(chunk); err != nil {
		return err
	}
	plan.Scatter(t.Elements, chunk)
	return nil
}

// Rewrite is Write for a stage that can only encode all of its elements. It reads old with
// the same stage, and leaves out a chunk that ends up as nothing but fill.
func (c *Chunk) Rewrite(ctx context.Context, stage Stage, old []byte, t *Task, encode func(chunk dtype.Buffer) (Encoded, error)) (Encoded, error) {
	encodeIfNeeded := func(chunk dtype.Buffer) (Encoded, error) {
		if !t.KeepFill && !t.storeEvenIfFill && chunk.IsAll(c.Fill) {
			return Encoded{}, nil
		}
		return encode(chunk)
	}
	plan := t.Plan(c)
	if chunk, ok := c.InPlace(plan, t); ok {
		return encodeIfNeeded(chunk)
	}
	chunk := c.Scratch()
	if old != nil {
		if err := t.WithWholeChunk(c, chunk, func() error { return stage.Read(ctx, Memory(old), t) }); err != nil {
			return Encoded{}, err
		}
		plan = t.Plan(c)
	} else if !t.Covers(c.Count) {
		chunk.Fill(c.Fill)
	}
	plan.Gather(chunk, t.Elements)
	encoded, err := encodeIfNeeded(chunk)
	return encoded.ReleaseInput(chunk.Bytes), err
}
