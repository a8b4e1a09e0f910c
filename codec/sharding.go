package codec

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/strided"
	"github.com/gozarr/gozarr/metadata"
)

const (
	shardingName = metadata.ShardingName

	maxShardNesting    = 8
	maxShardIndexBytes = 256 << 20
)

func init() {
	Register(shardingName, newSharding)
}

// sharding is the codec that decodes and encodes a shard whole. [Shard] is the way to a part.
type sharding struct {
	shard *Shard
	out   Spec
}

func newSharding(raw json.RawMessage, in Spec) (Codec, error) {
	if in.nesting++; in.nesting > maxShardNesting {
		return nil, fmt.Errorf("%w: shards are nested past the limit of %d deep", gozarr.ErrTooLarge, maxShardNesting)
	}
	config, err := metadata.ParseSharding(raw)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(in.Shape, config.ChunkShape, func(outer, inner int) bool { return inner > 0 && outer%inner == 0 }) {
		return nil, invalidf("chunk_shape %v does not divide the shard shape %v", config.ChunkShape, in.Shape)
	}
	grid, err := chunkgrid.Regular(in.Shape, config.ChunkShape)
	if err != nil {
		return nil, err
	}
	counts := grid.Counts()
	s := &Shard{
		grid: grid, slots: shapes.Count(counts), slotStrides: shapes.Strides(counts),
		indexFirst: config.IndexAtStart,
	}
	if size := shapes.Mul(s.slots, 16); size > maxShardIndexBytes {
		return nil, fmt.Errorf("%w: the index of %d inner chunks takes %d bytes, and the limit is %d",
			gozarr.ErrTooLarge, s.slots, size, maxShardIndexBytes)
	}

	inner := in
	inner.Shape = config.ChunkShape
	if s.inner, err = NewPipeline(config.Codecs, inner); err != nil {
		return nil, fmt.Errorf("codecs: %w", err)
	}
	index := Spec{Shape: append(counts, 2), Type: dtype.Uint64, nesting: in.nesting}
	if s.index, err = NewPipeline(config.IndexCodecs, index); err != nil {
		return nil, fmt.Errorf("index_codecs: %w", err)
	}
	if !s.index.Encoded().Exact {
		return nil, invalidf("index_codecs must give the index a fixed size, so they cannot compress")
	}

	out := in
	out.Serialized, out.Exact = true, false
	// Writers may leave unused space, as when they append a changed inner chunk.
	const unused = 1 << 20
	content := shapes.Add(shapes.Mul(s.slots, s.inner.Encoded().MaxBytes), s.IndexSize())
	out.MaxBytes = min(shapes.Add(shapes.Mul(content, 2), unused), 1<<56)
	return &sharding{shard: s, out: out}, nil
}

func (c *sharding) Encoded() Spec { return c.out }

func (c *sharding) Validate() error {
	if err := c.shard.inner.Validate(); err != nil {
		return err
	}
	return c.shard.index.Validate()
}

// eachInner visits the inner chunks, with a buffer for one and the plan that places it.
func (c *sharding) eachInner(visit func(slot int, chunk dtype.Buffer, plan *strided.Plan) error) error {
	var held pool.Scope
	defer held.Release()
	chunk := scratchBuffer(c.shard.inner.in, &held)
	all := make(chunkgrid.Selection, len(c.out.Shape))
	for axis, length := range c.out.Shape {
		all[axis] = chunkgrid.Strided(0, 1, length)
	}
	parts := c.shard.grid.Split(all)
	chunkStrides, shardStrides := shapes.Strides(chunk.Shape), shapes.Strides(c.out.Shape)
	var part chunkgrid.Part
	var plan strided.Plan
	for i := range parts.Len() {
		parts.Load(i, &part)
		plan.Reset(part.Selection, chunkStrides, shardStrides, strided.Unit(chunk.Type))
		if err := visit(c.shard.Slot(part.Coords), chunk, &plan); err != nil {
			return fmt.Errorf("inner chunk %v: %w", part.Coords, err)
		}
	}
	return nil
}

func (c *sharding) Deserialize(dst dtype.Buffer, src []byte) error {
	index, err := c.shard.IndexOf(src)
	if err != nil {
		return err
	}
	return c.eachInner(func(slot int, chunk dtype.Buffer, plan *strided.Plan) error {
		encoded := index.Chunk(src, slot)
		if encoded == nil {
			plan.Fill(dst, c.out.Fill)
			return nil
		}
		if err := c.shard.inner.Decode(chunk, encoded); err != nil {
			return err
		}
		plan.Scatter(dst, chunk)
		return nil
	})
}

func (c *sharding) Serialize(dst []byte, src dtype.Buffer) ([]byte, error) {
	chunks := make([][]byte, c.shard.slots)
	err := c.eachInner(func(slot int, chunk dtype.Buffer, plan *strided.Plan) (err error) {
		if plan.Gather(chunk, src); !chunk.IsAll(c.out.Fill) {
			chunks[slot], err = c.shard.inner.Encode(nil, chunk)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.shard.Assemble(dst, chunks)
}
