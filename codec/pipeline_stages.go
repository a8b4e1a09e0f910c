package codec

import (
	"context"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/sysmem"
)

// compose turns the bound codecs into stages, from the elements outwards.
func (p *Pipeline) compose() {
	chain := &chunkio.Chain{Chunk: chunkOf(p.in, identityOrder(len(p.in.Shape))), MaxEncoded: p.Encoded().MaxBytes}
	chain.MaxHeld = chain.MaxEncoded
	if chain.MaxHeld > p.in.MaxBytes { // The limit on a chunk does not bound a shard, but memory does.
		chain.MaxHeld = min(chain.MaxHeld, max(p.in.MaxBytes, sysmem.Limit()))
	}
	chain.Stage = p.composeElements(p.in, p.arrays, chain.MaxHeld)
	outer := p.bytes
	if block, ok := chain.Stage.(*chunkio.Block); ok {
		p.flat = &Flat{block, p.bytes}
		if len(outer) > 0 {
			chain.Stage, outer = compressedBlock{&Flat{block, outer[:1]}}, outer[1:]
		}
	}
	if len(outer) > 0 {
		chain.Stage = &bytesStage{outer, chain.Stage}
	}
	if chain.Shard() == nil {
		p.shard = nil
	}
	chain.InnermostGrid, _ = chunkgrid.Regular(chain.Shape, chain.Innermost().Shape) // Only a chunk with no elements has none.
	p.handle = chunkio.NewHandle(chain)
}

// composeElements returns the stage of some array codecs and the serializer. Transposes get
// no stage of their own: they become the strides of the next one.
func (p *Pipeline) composeElements(in Spec, arrays []bound[Codec], maxHeld int) chunkio.Stage {
	order := identityOrder(len(in.Shape))
	for i, b := range arrays {
		if t, ok := b.codec.(*transpose); ok {
			order = permute(order, t.order)
			continue
		}
		return &arrayStage{
			bound:   bound[ArrayCodec]{b.name, b.codec.(ArrayCodec), b.in, b.out},
			decoded: chunkOf(in, order), encoded: chunkOf(b.out, identityOrder(len(b.out.Shape))),
			next: p.composeElements(b.out, arrays[i+1:], maxHeld),
		}
	}
	switch b := p.serializer; c := b.codec.(type) {
	case *plainBytes:
		return &chunkio.Block{Chunk: chunkOf(in, order), Normalize: c.normalize}
	case *sharding:
		p.shard = c.compose(in.Shape, order, maxHeld)
		return p.shard.stage
	default:
		return &serializerStage{bound[Serializer]{b.name, c.(Serializer), b.in, b.out}, chunkOf(in, order)}
	}
}

// chunkOf describes a chunk whose axes are stored in some order.
func chunkOf(in Spec, order []int) *chunkio.Chunk {
	return chunkio.NewChunk(in.Shape, unpermute(shapes.Strides(permute(in.Shape, order)), order), in.Type, in.Fill)
}

// bytesStage is bytes codecs, which are undone whole, around the next stage.
type bytesStage struct {
	codecs byteChain
	next   chunkio.Stage
}

func (s *bytesStage) Read(ctx context.Context, src chunkio.Source, t *chunkio.Task) error {
	var held pool.Scope
	defer held.Release()
	decoded, err := s.codecs.decode(nil, src.Bytes(), &held)
	if err != nil {
		return err
	}
	return s.next.Read(ctx, chunkio.Memory(decoded), t)
}

func (s *bytesStage) Write(ctx context.Context, old []byte, t *chunkio.Task) (_ chunkio.Encoded, err error) {
	var held pool.Scope
	defer held.Release()
	if old != nil {
		if old, err = s.codecs.decode(nil, old, &held); err != nil {
			return chunkio.Encoded{}, err
		}
		old = chunkio.Memory(old).Bytes() // Nil would pass for a chunk of fill.
	}
	inner, err := s.next.Write(ctx, old, t)
	if err != nil || inner.Bytes == nil {
		return inner, err
	}
	defer inner.Release()
	stored, err := s.codecs.encode(room(len(inner.Bytes)), inner.Bytes)
	return chunkio.Encoded{Bytes: stored}, err
}

// room returns an empty pooled buffer for the encoded form of n bytes.
func room(n int) []byte { return pool.Get(pool.CompressedRoom(n))[:0] }

// arrayStage is an array codec, which handles all the elements at once, before the next stage.
type arrayStage struct {
	bound[ArrayCodec]
	decoded, encoded *chunkio.Chunk
	next             chunkio.Stage
}

func (s *arrayStage) Read(ctx context.Context, src chunkio.Source, t *chunkio.Task) error {
	encoded := s.encoded.Scratch()
	defer pool.Put(encoded.Bytes)
	if err := t.ReadEncoded(ctx, s.next, src, s.decoded, s.encoded, encoded); err != nil {
		return err
	}
	return s.decoded.Deliver(t, func(chunk dtype.Buffer) error {
		chunk.Shape = s.in.Shape
		return call(s.name, func() error { return s.codec.DecodeArray(chunk, encoded) })
	})
}

func (s *arrayStage) Write(ctx context.Context, old []byte, t *chunkio.Task) (chunkio.Encoded, error) {
	return s.decoded.Rewrite(ctx, s, old, t, func(chunk dtype.Buffer) (chunkio.Encoded, error) {
		chunk.Shape = s.in.Shape
		encoded := s.encoded.Scratch()
		if err := call(s.name, func() error { return s.codec.EncodeArray(encoded, chunk) }); err != nil {
			return chunkio.Encoded{}, err
		}
		stored, err := t.WriteWhole(ctx, s.next, s.encoded, encoded)
		return stored.Settle(encoded.Bytes), err
	})
}

// serializerStage is a serializer that handles all the elements at once.
type serializerStage struct {
	bound[Serializer]
	decoded *chunkio.Chunk
}

func (s *serializerStage) Read(_ context.Context, src chunkio.Source, t *chunkio.Task) error {
	return s.decoded.Deliver(t, func(chunk dtype.Buffer) error {
		chunk.Shape = s.in.Shape
		return call(s.name, func() error { return s.codec.Deserialize(chunk, src.Bytes()) })
	})
}

func (s *serializerStage) Write(ctx context.Context, old []byte, t *chunkio.Task) (chunkio.Encoded, error) {
	return s.decoded.Rewrite(ctx, s, old, t, func(chunk dtype.Buffer) (stored chunkio.Encoded, err error) {
		chunk.Shape = s.in.Shape
		err = call(s.name, func() (err error) {
			stored.Bytes, err = s.codec.Serialize(room(s.decoded.Size), chunk)
			return err
		})
		if len(stored.Bytes) > s.out.MaxBytes { // It could not be read back.
			err = chunkLimitError(len(stored.Bytes), s.in)
		}
		return stored, err
	})
}
