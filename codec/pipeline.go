package codec

import (
	"errors"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/shapes"
)

// DefaultMaxChunkBytes is the default limit on one decoded chunk.
const DefaultMaxChunkBytes = 2 << 30

// A Pipeline is a chain of codecs bound to one chunk shape and type. It is safe for
// concurrent use. A panic in one of its codecs is returned as an error.
//
// [Pipeline.Decode] and [Pipeline.Encode] handle any whole chunk. [Pipeline.Flat]
// and [Pipeline.Shard] open shorter ways to the same bytes, for chains that have them.
type Pipeline struct {
	handle

	in         Spec
	arrays     []bound[Codec] // each an ArrayCodec or a transpose
	serializer bound[Codec]   // a Serializer, plain bytes or sharding
	bytes      byteChain

	flat  *Flat
	shard *Shard
}

// handle gives package array the pipeline's stages, without making them public.
type handle = chunkio.Handle

// bound is a codec with its name, its input and its output.
type bound[C Codec] struct {
	name    string
	codec   C
	in, out Spec
}

// call runs code of a codec, and names the codec in its error or its panic.
func call(name string, work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("codec %s: panic: %v", name, value)
		}
	}()
	return codecError(name, work())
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

func (b *bound[C]) validate() error {
	if v, ok := Codec(b.codec).(Validator); ok {
		return call(b.name, v.Validate)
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
	return chunkio.ChainOf(p).Decode(dst, src)
}

// Encode appends the stored form of a chunk to dst. It keeps neither argument.
func (p *Pipeline) Encode(dst []byte, src dtype.Buffer) ([]byte, error) {
	if err := p.checkBuffer(src); err != nil {
		return nil, err
	}
	encoded, err := chunkio.ChainOf(p).Encode(src)
	if err != nil {
		return nil, err
	}
	defer encoded.Release()
	return append(dst, encoded.Bytes...), nil
}
