package codec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
)

// DefaultMaxChunkBytes is the default limit on one decoded chunk.
const DefaultMaxChunkBytes = 2 << 30

// A Pipeline is a chain of codecs bound to one chunk shape and type. It is safe for
// concurrent use.
//
// [Pipeline.Decode] and [Pipeline.Encode] handle any whole chunk. [Pipeline.Flat]
// and [Pipeline.Shard] open shorter ways to the same bytes, for chains that have them.
type Pipeline struct {
	in         Spec
	arrays     []stage[ArrayCodec]
	serializer stage[Serializer]
	bytes      byteChain

	flat  *Flat
	shard *Shard
}

type stage[C Codec] struct {
	name    string
	codec   C
	in, out Spec
}

func (s *stage[C]) wrap(err error) error {
	return codecError(s.name, err)
}

// codecError names the codec. Whatever a codec could not find, the chunk itself is
// there, so the error must not pass for that of an absent one.
func codecError(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, gozarr.ErrNotFound):
		return fmt.Errorf("codec %s: %v", name, err)
	}
	return fmt.Errorf("codec %s: %w", name, err)
}

// Decoded describes the chunks that the pipeline takes. Its Shape must not be changed.
func (p *Pipeline) Decoded() Spec { return p.in }

// Encoded describes the bytes that the pipeline stores. Its Shape must not be changed.
func (p *Pipeline) Encoded() Spec {
	if len(p.bytes) > 0 {
		return p.bytes[len(p.bytes)-1].out
	}
	return p.serializer.out
}

// Flat returns the chunk as a strided block beneath bytes codecs, or nil if it is not one.
func (p *Pipeline) Flat() *Flat { return p.flat }

// Shard returns the chunk as separately readable inner chunks, or nil if it is not that.
func (p *Pipeline) Shard() *Shard { return p.shard }

// Validate reports a codec whose configuration must not be written to a new array.
func (p *Pipeline) Validate() error {
	for i := range p.arrays {
		if err := p.arrays[i].validate(); err != nil {
			return err
		}
	}
	for i := range p.bytes {
		if err := p.bytes[i].validate(); err != nil {
			return err
		}
	}
	return p.serializer.validate()
}

func (s *stage[C]) validate() error {
	if v, ok := Codec(s.codec).(Validator); ok {
		return s.wrap(v.Validate())
	}
	return nil
}

func (p *Pipeline) checkBuffer(b dtype.Buffer) error {
	if b.Type != p.in.Type {
		return fmt.Errorf("%w: a buffer of %s for a chunk of %s", gozarr.ErrType, b.Type, p.in.Type)
	}
	if b.Len() != shapes.Count(p.in.Shape) {
		return fmt.Errorf("%w: %d elements for a chunk of shape %v", gozarr.ErrBounds, b.Len(), p.in.Shape)
	}
	return nil
}

// Decode writes every element of a chunk to dst. It keeps neither argument.
func (p *Pipeline) Decode(dst dtype.Buffer, src []byte) error {
	if err := p.checkBuffer(dst); err != nil {
		return err
	}
	dst.Shape = p.in.Shape
	var held pool.Scope
	defer held.Release()
	src, err := p.bytes.decode(nil, src, &held)
	if err != nil {
		return err
	}
	// Each stage decodes into what the stage before it takes.
	target := func(stage int, in Spec) dtype.Buffer {
		if stage == 0 {
			return dst
		}
		return scratchBuffer(in, &held)
	}
	current := target(len(p.arrays), p.serializer.in)
	if err := p.serializer.codec.Deserialize(current, src); err != nil {
		return p.serializer.wrap(err)
	}
	for i, s := range slices.Backward(p.arrays) {
		next := target(i, s.in)
		if err := s.codec.DecodeArray(next, current); err != nil {
			return s.wrap(err)
		}
		current = next
	}
	return nil
}

// Encode appends the stored form of a chunk to dst. It keeps neither argument.
func (p *Pipeline) Encode(dst []byte, src dtype.Buffer) ([]byte, error) {
	if err := p.checkBuffer(src); err != nil {
		return nil, err
	}
	src.Shape = p.in.Shape
	var held pool.Scope
	defer held.Release()
	for i := range p.arrays {
		s := &p.arrays[i]
		next := scratchBuffer(s.out, &held)
		if err := s.codec.EncodeArray(next, src); err != nil {
			return nil, s.wrap(err)
		}
		src = next
	}
	room := dst[len(dst):]
	if len(p.bytes) > 0 {
		room = held.Get(p.serializer.in.decodedBytes())[:0]
	}
	serialized, err := p.serializer.codec.Serialize(room, src)
	if err != nil {
		return nil, p.serializer.wrap(err)
	}
	if limit := p.serializer.out.MaxBytes; len(serialized) > limit {
		return nil, chunkLimitError(len(serialized), p.in) // It could not be read back.
	}
	return p.bytes.encode(dst, serialized, &held)
}

func scratchBuffer(s Spec, held *pool.Scope) dtype.Buffer {
	if s.Type.Variable() {
		return dtype.NewBuffer(s.Type, s.Shape)
	}
	return dtype.Buffer{Type: s.Type, Shape: s.Shape, Bytes: held.Get(s.decodedBytes())}
}
