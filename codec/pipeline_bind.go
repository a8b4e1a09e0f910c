package codec

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// NewPipeline binds codecs to the chunks that in describes. Its MaxBytes limits a
// decoded chunk (the inner chunk, if sharded); zero means [DefaultMaxChunkBytes].
func NewPipeline(codecs []metadata.Codec, in Spec) (*Pipeline, error) {
	if !in.Type.Known() {
		for _, c := range codecs { // A v2 object array's type depends on its codec, such as pickle.
			if _, _, err := find(c.Name, in.Format); err != nil {
				return nil, fmt.Errorf("%w, with data type %s", err, in.Type)
			}
		}
		return nil, fmt.Errorf("%w data type %s", gozarr.ErrUnsupported, in.Type)
	}
	if in.MaxBytes < 0 || slices.ContainsFunc(in.Shape, func(length int) bool { return length < 0 }) {
		return nil, invalidf("a chunk's shape %v and its limit of %d bytes cannot be negative", in.Shape, in.MaxBytes)
	}
	if in.MaxBytes == 0 {
		in.MaxBytes = DefaultMaxChunkBytes
	}
	in.MaxBytes = min(in.MaxBytes, shapes.MaxAllocation)
	if in.Fill.Type() != in.Type {
		in.Fill = in.Type.Zero()
	}
	if in.Format == 0 {
		in.Format = 3
	}
	p := &Pipeline{in: in}
	for _, c := range codecs {
		// Only sharding, and transposes that move inside it, can avoid holding the whole chunk.
		if c.Name != shardingName && c.Name != transposeName && !in.Serialized {
			if err := checkChunkSize(in); err != nil {
				return nil, err
			}
		}
		var err error
		if in, err = p.add(c, in); err != nil {
			return nil, err
		}
	}
	if !in.Serialized || p.in.Serialized {
		return nil, invalidf("codecs: none turns elements of %s into bytes", in.Type)
	}
	p.compose()
	// A shard with another codec around it is decoded whole, and so bounded like a chunk.
	for _, b := range p.codecs {
		if err := checkChunkSize(b.in); err != nil && p.shard == nil && !b.in.Serialized {
			return nil, err
		}
	}
	return p, nil
}

func (p *Pipeline) add(c metadata.Codec, in Spec) (Spec, error) {
	factory, name, err := find(c.Name, in.Format)
	if err != nil {
		return in, err
	}
	config := c.Config
	if len(config) == 0 {
		config = json.RawMessage("{}")
	}
	if in.Serialized && !in.Exact {
		// A shard's bound is the sum of its chunks', far more than may be inflated in one piece.
		in.MaxBytes = min(in.MaxBytes, 2*p.in.MaxBytes+maxShardIndexBytes)
	}
	b := bound{name: name, in: in}
	err = b.call(func() (err error) {
		b.codec, err = factory(config, in)
		return err
	})
	if err != nil {
		return in, err
	}
	b.out = b.codec.Encoded()
	b.out.nesting, b.out.Serialized = in.nesting, true
	if b.out.Fill.Type() != b.out.Type {
		b.out.Fill = b.out.Type.Zero() // The codec changed the type and not the fill.
	}
	if in.Serialized {
		if _, ok := b.codec.(BytesCodec); !ok {
			return in, invalidf("codec %s takes elements, but comes after they have become bytes", name)
		}
		// Filters can widen elements, and a compressor adds a little.
		if b.out.Exact && b.out.MaxBytes > shapes.Add(p.in.MaxBytes, p.in.MaxBytes/2+64) {
			return in, chunkLimitError(b.out.MaxBytes, p.in)
		}
	} else {
		switch b.codec.(type) {
		case Serializer, *plainBytes, *sharding:
		case ArrayCodec, *transpose:
			b.out.Serialized = false
		default:
			return in, invalidf("codec %s takes bytes, but comes before elements have become bytes", name)
		}
	}
	traits, _ := codectraits.Find(c.Name, in.Format)
	p.codecs, p.lossy = append(p.codecs, b), p.lossy || !traits.Lossless
	return b.out, nil
}

func checkChunkSize(s Spec) error {
	if size := s.decodedBytes(); size > s.MaxBytes {
		return chunkLimitError(size, s)
	}
	return nil
}

func chunkLimitError(size int, s Spec) error {
	return fmt.Errorf("%w: a chunk of shape %v takes %d bytes decoded, and the limit is %d%s",
		gozarr.ErrTooLarge, s.Shape, size, s.MaxBytes, wording.RaiseChunkLimit)
}

func (s Spec) decodedBytes() int { return shapes.Mul(shapes.Count(s.Shape), shapes.Width(s.Type)) }
