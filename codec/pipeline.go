package codec

import (
	"errors"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/codectraits"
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

	in     Spec
	codecs []bound
	lossy  bool
	flat   *Flat
	shard  *Shard
}

// handle gives package array the pipeline's stages, without making them public.
type handle = chunkio.Handle

// bound is a codec with its name, its input and its output.
type bound struct {
	name    string
	codec   Codec
	in, out Spec
}

// call runs code of the codec, and names the codec in its error or its panic.
func (b *bound) call(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("codec %s: panic: %v", b.name, value)
		}
	}()
	switch err = work(); {
	case err == nil:
		return nil
	case errors.Is(err, gozarr.ErrNotFound):
		// Whatever the codec could not find, the chunk is there, and must not pass for an absent one.
		return fmt.Errorf("codec %s: %v", b.name, err)
	}
	return fmt.Errorf("codec %s: %w", b.name, err)
}

// Decoded describes the chunks that the pipeline takes. Its Shape must not be changed.
func (p *Pipeline) Decoded() Spec { return p.in }

// Encoded describes the bytes that the pipeline stores. Its Shape must not be changed.
func (p *Pipeline) Encoded() Spec { return p.codecs[len(p.codecs)-1].out }

// Flat returns the chunk as a strided block beneath bytes codecs, or nil if it is not one.
func (p *Pipeline) Flat() *Flat { return p.flat }

// Shard returns the chunk as separately readable inner chunks, or nil if it is not that.
func (p *Pipeline) Shard() *Shard { return p.shard }

// Validate reports a codec whose configuration must not be written to a new array.
func (p *Pipeline) Validate() error {
	for i, b := range p.codecs {
		if v, ok := b.codec.(Validator); ok {
			if err := b.call(v.Validate); err != nil {
				if flaw := new(codectraits.Mendable); errors.As(err, &flaw) {
					return &codectraits.Mendable{Err: err, Config: flaw.Config, Index: i}
				}
				return err
			}
		}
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
	return chunkio.ChainOf(p).Append(dst, src)
}
