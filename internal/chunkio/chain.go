// Package chunkio moves a selection between a chunk's stored bytes and a caller's elements.
//
// Every [Stage] of a codec chain does one thing: it reads a [Task] from a [Source], or writes
// one over old bytes. A [Shard] is a stage that gives each inner chunk a part of its own source,
// so nested shards and codecs around a shard need no code of their own.
//
// A read of a sharded array, with the default codecs, goes down this way:
//
//	stored/object.go      Objects.Read makes a source of the object
//	chain.go              Chain.Read fetches the shard, or leaves that to its stage
//	shard_read.go         Shard.Read reads the index, and fetches neighbouring inner chunks together
//	chain.go              Chain.Read, now of one inner chunk, which is in memory or absent
//	codec/stage_bytes.go  bytesStage.Read checks the crc32c
//	codec/stage_block.go  compressedBlock.Read undoes zstd, and copies the selected elements out
//
// A [Source] sends its requests to its [Object], which is in package stored.
package chunkio

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
)

// A Stage is a codec together with the codecs between it and the elements. It is safe for
// concurrent use.
type Stage interface {
	// Read copies the task's selection from a stored chunk to the task's elements. The
	// source is in memory, unless the stage is a [rangeReader] that asked for ranges.
	Read(ctx context.Context, src Source, t *Task) error
	// Write returns the chunk that results from writing the task's elements over old, which
	// is nil for a chunk of fill.
	Write(ctx context.Context, old []byte, t *Task) (Encoded, error)
}

// A rangeReader is a [Stage] that can read a selection from parts of its source.
type rangeReader interface {
	prefersRanges(cost Cost, t *Task) bool
}

// Encoded is a chunk in its stored form. Bytes is nil if the chunk need not be stored.
type Encoded struct {
	Bytes []byte
	// Borrowed is set if Bytes belongs to somebody else, such as the caller's own elements.
	Borrowed bool
}

// Release recycles the bytes, unless they are borrowed.
func (e Encoded) Release() {
	if !e.Borrowed {
		pool.Put(e.Bytes)
	}
}

// ReleaseInput ends the use of the pooled buffer that e was encoded from. If e borrows that
// buffer it becomes the owner, and otherwise the buffer is recycled.
func (e Encoded) ReleaseInput(input []byte) Encoded {
	if !e.Borrowed {
		pool.Put(input)
	}
	return Encoded{Bytes: e.Bytes}
}

// A Chain is all the codecs of a chunk, bound to its shape and type. It fetches bytes for
// its outermost stage, and runs that stage within the budget.
type Chain struct {
	*Chunk
	Stage Stage
	// MaxEncoded is the longest that the codecs can make a chunk.
	MaxEncoded int
	// MaxInMemory is the longest stored chunk that may be held in memory.
	MaxInMemory int
	// Workspace is the memory that decoding takes besides the stored bytes and the elements, if the codecs state it.
	Workspace int
	// Lossy is set unless every codec, in shards too, promises to give back the bits that it was given.
	Lossy bool
	// FromTIFF is set if a codec is one that references into TIFF files have. See [Chain.OrShorter].
	FromTIFF bool
	// InnermostGrid divides the chunk into those of [Chain.Innermost].
	InnermostGrid *chunkgrid.Grid
	// AddNonce is nil if no codec's format has room for one.
	AddNonce NonceAdder
}

// A Handle carries a chain inside a public type. Embedding it adds no exported name.
type Handle struct{ chain *Chain }

// NewHandle returns the handle of a chain.
func NewHandle(c *Chain) Handle { return Handle{c} }

func (h Handle) handle() Handle { return h }

// ChainOf returns the chain of a type that embeds a [Handle].
func ChainOf(holder interface{ handle() Handle }) *Chain { return holder.handle().chain }

// Shard returns the outermost stage if it is a shard, or else nil.
func (c *Chain) Shard() *Shard {
	shard, _ := c.Stage.(*Shard)
	return shard
}

// Innermost returns the chain of the smallest chunks that can be fetched by themselves.
// A shard with another codec around it counts as one such chunk.
func (c *Chain) Innermost() *Chain {
	if shard := c.Shard(); shard != nil {
		return shard.Inner.Innermost()
	}
	return c
}

// Read copies the task's selection from a source to the task's elements.
func (c *Chain) Read(ctx context.Context, src Source, t *Task) error {
	switch {
	case t.Visit != nil && (c.Shard() == nil || !src.Stored()):
		return t.Visit(ctx, c, src, t)
	case !src.Stored():
		return t.readAbsent(c.Chunk)
	case !src.inMemory() && c.PrefersRanges(src.cost(), t):
		return c.Stage.Read(ctx, src, t) // The stage makes its own requests.
	case c.Shard() != nil:
		return c.readWholeShard(ctx, src, t)
	}
	decode := func(src Source) error {
		return t.compute(ctx, func() error { return c.Stage.Read(ctx, src, t) })
	}
	if src.inMemory() {
		return decode(src)
	}
	return t.holdForOneChunk(ctx, cmp.Or(src.length, c.Size), c.decodingBytes(), func() error { return c.fetch(ctx, src, decode) })
}

// readWholeShard takes a shard without asking for its index. If the store refuses it as too long, it is read
// by ranges, which works if the extra length is only unused space.
func (c *Chain) readWholeShard(ctx context.Context, src Source, t *Task) error {
	fetched := false
	err := c.WithFetched(ctx, src, t, func(src Source) error {
		fetched = true
		return c.Stage.Read(ctx, src, t)
	})
	if !fetched && (errors.Is(err, gozarr.ErrCorrupt) || errors.Is(err, gozarr.ErrTooLarge)) {
		return c.Stage.Read(ctx, src, t)
	}
	return err
}

// PrefersRanges reports whether the chain would read a task from parts of an object, and not fetch it whole.
func (c *Chain) PrefersRanges(cost Cost, t *Task) bool {
	stage, ok := c.Stage.(rangeReader)
	return ok && stage.prefersRanges(cost, t)
}

// ReadWhole decodes all of a stored chunk, whatever the task selects. It calls allocate for
// the result only once the budget has room.
func (c *Chain) ReadWhole(ctx context.Context, src Source, t *Task, allocate func() dtype.Buffer) (elements dtype.Buffer, err error) {
	err = c.WithFetched(ctx, src, t, func(src Source) error {
		elements = allocate()
		return t.WithWholeChunk(c.Chunk, elements, func() error { return c.Read(ctx, src, t) })
	})
	return elements, err
}

// WithFetched passes use a stored source in memory. One that is not there yet is fetched whole.
func (c *Chain) WithFetched(ctx context.Context, src Source, t *Task, use func(Source) error) error {
	if src.inMemory() {
		return use(src)
	}
	return c.Hold(ctx, t, cmp.Or(src.length, c.Size), func() error { return c.fetch(ctx, src, use) })
}

// fetch passes use all the bytes of a source that is not in memory. The caller holds the memory for them.
func (c *Chain) fetch(ctx context.Context, src Source, use func(Source) error) error {
	data, err := src.get(ctx, c.MaxInMemory)
	if err != nil {
		return c.ExplainTooLong(err)
	}
	defer pool.Put(data)
	return use(Memory(data))
}

// Hold runs work with memory set aside for some stored bytes, and for decoding or encoding the
// chain's innermost chunks. Calls must not nest, or they could deadlock.
func (c *Chain) Hold(ctx context.Context, t *Task, stored int, work func() error) error {
	innermost := c.Innermost()
	return t.hold(ctx, stored, innermost.decodingBytes(), c.Count/max(innermost.Count, 1), work)
}

// decodingBytes returns what the budget is charged for decoding one chunk.
func (c *Chain) decodingBytes() int { return shapes.Add(c.Size, c.Workspace) }

// ExplainTooLong turns a store's refusal of a long object into a report of damage, if the
// codecs could not have made an object of that length.
func (c *Chain) ExplainTooLong(err error) error {
	if wording.ObjectTooLarge(err) && !c.Type.Variable() && c.MaxInMemory == c.MaxEncoded {
		return fmt.Errorf("%w: it is longer than any encoding of its %d bytes (%v)", gozarr.ErrCorrupt, c.Size, err)
	}
	return err
}

// Write returns the chunk that results from writing the task's elements over old, which is
// nil for a chunk of fill. The caller holds the memory for it: see [Chain.Hold].
func (c *Chain) Write(ctx context.Context, old []byte, t *Task) (encoded Encoded, err error) {
	if old != nil && t.Covers(c.Count) {
		old = nil
	}
	if encoded, err = c.write(ctx, old, t); old != nil && t.Repairs(err) {
		return c.write(ctx, nil, t)
	}
	return encoded, err
}

func (c *Chain) write(ctx context.Context, old []byte, t *Task) (encoded Encoded, err error) {
	if c.Shard() != nil {
		return c.Stage.Write(ctx, old, t)
	}
	err = t.compute(ctx, func() error {
		encoded, err = c.Stage.Write(ctx, old, t)
		return err
	})
	return encoded, err
}

// Decode reads a whole chunk on the calling goroutine, outside any budget.
func (c *Chain) Decode(dst dtype.Buffer, src []byte) error {
	t := serial.fork()
	defer t.release()
	return t.WithWholeChunk(c.Chunk, dst, func() error { return c.Read(context.Background(), Memory(src), t) })
}

// Append writes a whole chunk on the calling goroutine, outside any budget, and appends it to
// dst. It does so even for a chunk of fill.
func (c *Chain) Append(dst []byte, src dtype.Buffer) ([]byte, error) {
	t := serial.fork()
	defer t.release()
	t.Room = dst[len(dst):]
	encoded, err := t.WriteWhole(context.Background(), c.Stage, c.Chunk, src)
	if err != nil {
		return nil, err
	}
	defer encoded.Release()
	return append(dst, encoded.Bytes...), nil
}

// EncodeFill returns a chunk of nothing but the fill value.
func (c *Chain) EncodeFill() (Encoded, error) {
	if shard := c.Shard(); shard != nil {
		return shard.NewWriter(0, nil).Finish(true)
	}
	chunk := c.Scratch()
	defer pool.Put(chunk.Bytes)
	chunk.Fill(c.Fill)
	stored, err := c.Append(nil, chunk)
	return Encoded{Bytes: stored}, err
}
