package codec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

const (
	shardingName = metadata.ShardingName

	maxShardNesting    = 8
	maxShardIndexBytes = 256 << 20
)

func init() {
	RegisterWithTraits(shardingName, newSharding, Traits{Kind: ArrayToBytes, Lossless: true})
}

// sharding is the configuration of a shard. A [chunkio.Shard] reads and writes it.
type sharding struct {
	inner, index *Pipeline
	indexFirst   bool
	counts       []int // of inner chunks, along each axis
	out          Spec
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
	s := &sharding{indexFirst: config.IndexAtStart}
	for axis, length := range in.Shape {
		s.counts = append(s.counts, length/config.ChunkShape[axis])
	}
	slots := shapes.Count(s.counts)
	if size := shapes.Mul(slots, 16); size > maxShardIndexBytes {
		return nil, fmt.Errorf("%w: the index of %d inner chunks takes %d bytes, and the limit is %d",
			gozarr.ErrTooLarge, slots, size, maxShardIndexBytes)
	}

	inner := in
	inner.Shape = config.ChunkShape
	if s.inner, err = NewPipeline(config.Codecs, inner); err != nil {
		return nil, fmt.Errorf("codecs: %w", err)
	}
	index := Spec{Shape: append(slices.Clone(s.counts), 2), Type: dtype.Uint64, nesting: in.nesting}
	if s.index, err = NewPipeline(config.IndexCodecs, index); err != nil {
		return nil, fmt.Errorf("index_codecs: %w", err)
	}
	if !s.index.Encoded().Exact {
		return nil, invalidf("index_codecs must give the index a fixed size, so they cannot compress")
	}

	s.out = in
	s.out.Serialized, s.out.Exact = true, false
	// Writers may leave unused space, as when they append a changed inner chunk.
	const unused = 1 << 20
	content := shapes.Add(shapes.Mul(slots, s.inner.Encoded().MaxBytes), s.index.Encoded().MaxBytes)
	s.out.MaxBytes = min(shapes.Add(shapes.Mul(content, 2), unused), 1<<56)
	return s, nil
}

func (c *sharding) Encoded() Spec { return c.out }

func (c *sharding) Validate() error { return cmp.Or(c.inner.Validate(), c.index.Validate()) }

// compose returns the shard as it looks before a transpose, which moves into the inner pipeline.
// A read of a part of the shard then never has to transpose all of it.
func (c *sharding) compose(shape, order []int, maxInMemory int) *Shard {
	inner := c.inner
	if !slices.IsSorted(order) {
		inner = &Pipeline{in: inner.in, lossy: inner.lossy, codecs: append([]bound{{codec: &transpose{order: order}}}, inner.codecs...)}
		inner.in.Shape = shapes.Unpermute(c.inner.in.Shape, order)
		inner.compose()
	}
	grid, _ := chunkgrid.Regular(shape, inner.in.Shape) // newSharding has checked these lengths.
	return &Shard{inner, &chunkio.Shard{
		Grid: grid, Inner: chunkio.ChainOf(inner), MaxInMemory: maxInMemory,
		Slots: shapes.Count(c.counts), SlotStrides: shapes.Unpermute(shapes.Strides(c.counts), order),
		IndexChain: chunkio.ChainOf(c.index), IndexFirst: c.indexFirst, PlainIndex: c.plainIndex(),
	}}
}

func (c *sharding) plainIndex() bool {
	first, isBytes := c.index.codecs[0].codec.(*plainBytes)
	return isBytes && first.normalize == nil && !slices.ContainsFunc(c.index.codecs[1:], func(b bound) bool { return b.name != "crc32c" })
}
