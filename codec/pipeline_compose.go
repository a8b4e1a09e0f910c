package codec

import (
	"slices"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/sysmem"
)

// compose turns the bound codecs into stages, from the elements outwards.
func (p *Pipeline) compose() {
	chain := &chunkio.Chain{Chunk: chunkOf(p.in, shapes.Identity(len(p.in.Shape))), MaxEncoded: p.Encoded().MaxBytes}
	chain.MaxInMemory, chain.Workspace = chain.MaxEncoded, p.Encoded().workspace
	if chain.MaxInMemory > p.in.MaxBytes { // The limit on a chunk does not bound a shard, but memory does.
		chain.MaxInMemory = min(chain.MaxInMemory, max(p.in.MaxBytes, sysmem.Limit()))
	}
	serializer := slices.IndexFunc(p.codecs, func(b bound) bool { return b.out.Serialized })
	chain.Stage = p.composeElements(p.in, p.codecs[:serializer+1], chain.MaxInMemory)
	block, isFlat := chain.Stage.(*chunkio.Block)
	if p.shard != nil {
		chain.AddNonce = p.shard.stage.AddNonce
	}
	for i, b := range p.codecs[serializer+1:] {
		stage := bytesStage{b, b.codec.(BytesCodec), chain.Stage}
		chain.AddNonce = stage.nonceAdder(chain.AddNonce)
		if isFlat && i == 0 {
			chain.Stage = &compressedBlock{stage, block}
		} else {
			chain.Stage = &stage
		}
	}
	if isFlat {
		p.flat = &Flat{block, chain.Stage}
	}
	if chain.Shard() == nil {
		p.shard = nil
	}
	chain.InnermostGrid, _ = chunkgrid.Regular(chain.Shape, chain.Innermost().Shape) // Only a chunk with no elements has none.
	chain.FromTIFF = chain.Shard() == nil && slices.ContainsFunc(p.codecs, func(b bound) bool { return slices.Contains(tiffCodecs, b.name) })
	chain.Lossy, p.handle = p.lossy, chunkio.NewHandle(chain)
}

// composeElements returns the stage of some array codecs and the serializer that ends them.
// Transposes get no stage of their own: they become the strides of the next one.
func (p *Pipeline) composeElements(in Spec, codecs []bound, maxInMemory int) chunkio.Stage {
	order := shapes.Identity(len(in.Shape))
	for i, b := range codecs {
		switch c := b.codec.(type) {
		case *transpose:
			order = shapes.Permute(order, c.order)
		case *plainBytes:
			return &chunkio.Block{Chunk: chunkOf(in, order), Normalizer: c.normalize}
		case *sharding:
			p.shard, p.lossy = c.compose(in.Shape, order, maxInMemory), p.lossy || c.inner.lossy
			return p.shard.stage
		case Serializer:
			return &serializerStage{b, c, chunkOf(in, order)}
		case ArrayCodec:
			next := p.composeElements(b.out, codecs[i+1:], maxInMemory)
			return &arrayStage{b, c, chunkOf(in, order), chunkOf(b.out, shapes.Identity(len(b.out.Shape))), next}
		}
	}
	panic("codec: a pipeline has no serializer") // NewPipeline has checked that it does.
}

// chunkOf describes a chunk whose axes are stored in some order.
func chunkOf(in Spec, order []int) *chunkio.Chunk {
	return chunkio.NewChunk(in.Shape, shapes.Unpermute(shapes.Strides(shapes.Permute(in.Shape, order)), order), in.Type, in.Fill)
}
