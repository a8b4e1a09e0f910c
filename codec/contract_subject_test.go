package codec_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/testing/bytestest"
	"github.com/gozarr/gozarr/metadata"
)

// A subject is a codec bound to one input. It gives the three kinds of codec the same two
// methods, in which bytes travel as a buffer of uint8.
type subject struct {
	contractCase
	label   string
	traits  codectraits.Traits
	factory codec.Factory
	codec   codec.Codec
	in, out codec.Spec
}

// subjectsOf binds a case in each way that a pipeline might: in v3, in v2 if the codec
// exists there, and to bytes of unknown length if it is a bytes codec.
func subjectsOf(traits codectraits.Traits, factory codec.Factory, c contractCase) ([]*subject, error) {
	c.config = cmp.Or(c.config, "{}")
	t := orPanic(dtype.Parse(cmp.Or(c.typ, "int32")))
	elements := codec.Spec{Shape: []int{2, cmp.Or(c.length, 200) / 2}, Type: t, Fill: t.Zero(), MaxBytes: 1 << 16, Format: 3}
	serialized := elements
	serialized.Serialized, serialized.Exact, serialized.MaxBytes = true, true, shapes.Count(elements.Shape)*t.Size()

	inputs := map[string]codec.Spec{"v3": elements}
	if traits.Kind == codectraits.BytesToBytes {
		text := serialized
		text.Type, text.Fill, text.Exact, text.MaxBytes = dtype.String, dtype.String.Zero(), false, 4*serialized.MaxBytes
		inputs = map[string]codec.Spec{"v3": serialized, "unknown length": text}
	}
	if traits.V2ID != "" {
		v2 := serialized
		if t.Variable() { // The codec is the array's object codec.
			v2 = elements
		}
		v2.Format = 2
		inputs["v2"] = v2
	}
	var subjects []*subject
	for label, in := range inputs {
		bound, err := factory([]byte(c.config), in)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", label, err)
		}
		subjects = append(subjects, &subject{c, label, traits, factory, bound, in, bound.Encoded()})
	}
	slices.SortFunc(subjects, func(a, b *subject) int { return strings.Compare(a.label, b.label) })
	return subjects, nil
}

// pipelineStages are the codecs that a pipeline carries out itself, so that they have no
// methods to call. The suite takes a pipeline of such a codec for a serializer.
var pipelineStages = []string{"bytes", "transpose", metadata.ShardingName}

func throughPipeline(name string, kind codectraits.Kind) codec.Factory {
	return func(config json.RawMessage, in codec.Spec) (codec.Codec, error) {
		chain := []metadata.Codec{{Name: name, Config: config}}
		if kind == codectraits.ArrayToArray {
			serializer := metadata.Codec{Name: "bytes", Config: []byte(`{"endian":"little"}`)}
			if in.Type.Variable() {
				serializer = metadata.Codec{Name: "vlen-utf8"}
			}
			chain = append(chain, serializer)
		}
		p, err := codec.NewPipeline(chain, in)
		return pipelineSerializer{p}, err
	}
}

type pipelineSerializer struct{ *codec.Pipeline }

func (p pipelineSerializer) Serialize(dst []byte, src dtype.Buffer) ([]byte, error) {
	return p.Encode(dst, src)
}

func (p pipelineSerializer) Deserialize(dst dtype.Buffer, src []byte) error {
	return p.Decode(dst, src)
}

// kind is what a pipeline would take the bound codec for.
func (s *subject) kind() codectraits.Kind {
	if _, ok := s.codec.(codec.BytesCodec); ok && s.in.Serialized {
		return codectraits.BytesToBytes
	}
	if _, ok := s.codec.(codec.Serializer); ok && !s.in.Serialized {
		return codectraits.ArrayToBytes
	}
	if _, ok := s.codec.(codec.ArrayCodec); ok && !s.in.Serialized {
		return codectraits.ArrayToArray
	}
	return codectraits.Unknown
}

func asBytes(b []byte) dtype.Buffer { return dtype.Buffer{Type: dtype.Uint8, Bytes: b} }

// room returns a destination that is full of junk: the buffer for a chunk's elements, or
// an empty slice with capacity for its bytes.
func room(spec codec.Spec, junk byte) dtype.Buffer {
	switch {
	case !spec.Serialized:
		return scribble(dtype.NewBuffer(spec.Type, spec.Shape), junk)
	case spec.Exact:
		return asBytes(bytes.Repeat([]byte{junk}, spec.MaxBytes)[:0:spec.MaxBytes])
	}
	return asBytes(bytes.Repeat([]byte{junk}, int(junk))[:0]) // maybe too little
}

// scribble overwrites all of a buffer's capacity.
func scribble(b dtype.Buffer, junk byte) dtype.Buffer {
	for i := range cap(b.Bytes) {
		b.Bytes[:i+1][i] = junk
	}
	for i := range b.Items {
		b.Items[i] = fmt.Sprint("junk ", junk)
	}
	return b
}

// deepCopy also copies the bytes of strings, which a codec could have made from its source.
func deepCopy(b dtype.Buffer) dtype.Buffer {
	b.Bytes, b.Items = slices.Clone(b.Bytes), slices.Clone(b.Items)
	for i, item := range b.Items {
		b.Items[i] = strings.Clone(item)
	}
	return b
}

func sameChunk(a, b dtype.Buffer) bool {
	return bytes.Equal(a.Bytes, b.Bytes) && slices.Equal(a.Items, b.Items)
}

func (s *subject) encode(dst, src dtype.Buffer) (_ dtype.Buffer, err error) {
	switch s.kind() {
	case codectraits.BytesToBytes:
		dst.Bytes, err = s.codec.(codec.BytesCodec).Encode(dst.Bytes, src.Bytes)
	case codectraits.ArrayToBytes:
		dst.Bytes, err = s.codec.(codec.Serializer).Serialize(dst.Bytes, src)
	default:
		err = s.codec.(codec.ArrayCodec).EncodeArray(dst, src)
	}
	return dst, err
}

func (s *subject) decode(dst, src dtype.Buffer) (_ dtype.Buffer, err error) {
	switch s.kind() {
	case codectraits.BytesToBytes:
		dst.Bytes, err = s.codec.(codec.BytesCodec).Decode(dst.Bytes, src.Bytes)
	case codectraits.ArrayToBytes:
		err = s.codec.(codec.Serializer).Deserialize(dst, src.Bytes)
	default:
		err = s.codec.(codec.ArrayCodec).DecodeArray(dst, src)
	}
	return dst, err
}

// chunk returns the input that a seed stands for. A lossless codec gets any bits, such as
// those of NaNs. Others get numbers from 0 to 100, which they can all store.
func (s *subject) chunk(seed uint64) dtype.Buffer {
	rng := rand.New(rand.NewPCG(seed, 1))
	t := orPanic(dtype.Parse(cmp.Or(s.typ, "int32")))
	b := dtype.NewBuffer(t, s.in.Shape)
	switch {
	case s.decoded != "":
		b.Bytes = []byte(s.decoded)
	case s.labels != nil:
		for i := range b.Len() {
			value := orPanic(t.ParseFill(fmt.Appendf(nil, "%q", s.labels[rng.IntN(len(s.labels))]), 3, dtype.LittleEndian))
			b.Slice(i, i+1).Fill(value)
		}
	case t.Variable():
		for i := range b.Items {
			b.Items[i] = strings.Repeat([]string{"ab", "é", "\x00z"}[rng.IntN(3)], rng.IntN(4))
		}
	case t == dtype.Bool:
		for i := range b.Bytes {
			b.Bytes[i] = byte(rng.IntN(2))
		}
	case s.traits.Lossless:
		copy(b.Bytes, bytestest.Sample(rng, len(b.Bytes)))
	default:
		for i := range b.Len() {
			number := fmt.Sprint(rng.IntN(100))
			if t.Kind() == dtype.KindFloat {
				number = fmt.Sprint(100 * rng.Float64())
			}
			b.Slice(i, i+1).Fill(orPanic(t.ParseFill([]byte(number), 3, dtype.LittleEndian)))
		}
	}
	if s.in.Serialized {
		return asBytes(b.Bytes)
	}
	return b
}

// encoded returns the encoded form of the chunk that a seed stands for.
func (s *subject) encoded(seed uint64) dtype.Buffer {
	if s.stored == "" {
		return deepCopy(orPanic(s.encode(room(s.out, 1), s.chunk(seed))))
	}
	if s.out.Serialized {
		return asBytes([]byte(s.stored))
	}
	return dtype.Buffer{Type: s.out.Type, Shape: s.out.Shape, Bytes: []byte(s.stored)}
}

// roundTrip returns what the chunk that a seed stands for is read back as.
func (s *subject) roundTrip(seed uint64) dtype.Buffer {
	return deepCopy(orPanic(s.decode(room(s.in, 1), s.encoded(seed))))
}

// A direction is encoding or decoding, for the promises that hold of both.
type direction struct {
	name   string
	run    func(dst, src dtype.Buffer) (dtype.Buffer, error)
	source func(seed uint64) dtype.Buffer
	to     codec.Spec
}

func (s *subject) directions() []direction {
	both := []direction{{"decoding", s.decode, s.encoded, s.in}, {"encoding", s.encode, s.chunk, s.out}}
	if s.traits.DecodeOnly {
		return both[:1]
	}
	return both
}
