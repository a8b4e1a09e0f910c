package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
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
	if p.serializer.codec == nil {
		return nil, invalidf("codecs: none turns elements of %s into bytes", in.Type)
	}
	p.findShortcuts()
	if p.shard == nil {
		if err := checkChunkSize(p.in); err != nil {
			return nil, err
		}
		// A codec may have widened the elements of a shard that is decoded whole.
		for i := range p.arrays {
			if err := checkChunkSize(p.arrays[i].out); err != nil {
				return nil, err
			}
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
	bound, err := factory(config, in)
	if err != nil {
		return in, codecError(name, err)
	}
	out := bound.Encoded()
	if out.nesting = in.nesting; out.Fill.Type() != out.Type {
		out.Fill = out.Type.Zero() // The codec changed the type and not the fill.
	}
	if codec, ok := bound.(BytesCodec); ok && in.Serialized {
		p.bytes = append(p.bytes, stage[BytesCodec]{name, codec, in, out})
		// Filters can widen elements, and a compressor adds a little.
		if out.Exact && out.MaxBytes > shapes.Add(p.in.MaxBytes, p.in.MaxBytes/2+64) {
			return in, chunkLimitError(out.MaxBytes, p.in)
		}
	} else if in.Serialized {
		return in, invalidf("codec %s takes elements, but comes after they have become bytes", name)
	} else if codec, ok := bound.(Serializer); ok {
		out.Serialized = true
		p.serializer = stage[Serializer]{name, codec, in, out}
	} else if codec, ok := bound.(ArrayCodec); ok {
		p.arrays = append(p.arrays, stage[ArrayCodec]{name, codec, in, out})
	} else {
		return in, invalidf("codec %s takes bytes, but comes before elements have become bytes", name)
	}
	return out, nil
}

func checkChunkSize(s Spec) error {
	if size := s.decodedBytes(); size > s.MaxBytes {
		return chunkLimitError(size, s)
	}
	return nil
}

func chunkLimitError(size int, s Spec) error {
	return fmt.Errorf("%w: a chunk of shape %v takes %d bytes decoded, and the limit is %d (array.WithMaxChunkBytes raises it)",
		gozarr.ErrTooLarge, s.Shape, size, s.MaxBytes)
}

func (s Spec) decodedBytes() int { return shapes.Mul(shapes.Count(s.Shape), shapes.Width(s.Type)) }

// findShortcuts sets flat or shard, if the array codecs do no more than transpose.
func (p *Pipeline) findShortcuts() {
	p.flat, p.shard = nil, nil
	order := identityOrder(len(p.in.Shape))
	for _, s := range p.arrays {
		t, ok := s.codec.(*transpose)
		if !ok {
			return
		}
		order = permute(order, t.order)
	}
	switch s := p.serializer.codec.(type) {
	case *plainBytes:
		strides := unpermute(shapes.Strides(s.out.Shape), order)
		p.flat = &Flat{strides: strides, size: s.out.MaxBytes, normalize: s.normalize, bytes: p.bytes}
	case *sharding:
		if len(p.bytes) == 0 {
			p.shard = s.shard.seenThrough(order)
		}
	}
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
