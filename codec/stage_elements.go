package codec

import (
	"context"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/pool"
)

// arrayStage is an array codec, which handles all the elements at once, before the next stage.
type arrayStage struct {
	bound
	codec            ArrayCodec
	decoded, encoded *chunkio.Chunk
	next             chunkio.Stage
}

func (s *arrayStage) Read(ctx context.Context, src chunkio.Source, t *chunkio.Task) error {
	encoded := s.encoded.Scratch()
	defer pool.Put(encoded.Bytes)
	if err := t.ReadEncoded(ctx, s.next, src, s.decoded, s.encoded, encoded); err != nil {
		return err
	}
	return s.decoded.DecodeAndScatter(t.Plan(s.decoded), t, func(chunk dtype.Buffer) error {
		chunk.Shape = s.in.Shape
		return s.call(func() error { return s.codec.DecodeArray(chunk, encoded) })
	})
}

func (s *arrayStage) Write(ctx context.Context, old []byte, t *chunkio.Task) (chunkio.Encoded, error) {
	return s.decoded.Rewrite(ctx, s, old, t, func(chunk dtype.Buffer) (chunkio.Encoded, error) {
		chunk.Shape = s.in.Shape
		encoded := s.encoded.Scratch()
		if err := s.call(func() error { return s.codec.EncodeArray(encoded, chunk) }); err != nil {
			return chunkio.Encoded{}, err
		}
		stored, err := t.WriteWhole(ctx, s.next, s.encoded, encoded)
		return stored.ReleaseInput(encoded.Bytes), err
	})
}

// serializerStage is a serializer that handles all the elements at once.
type serializerStage struct {
	bound
	codec   Serializer
	decoded *chunkio.Chunk
}

func (s *serializerStage) Read(_ context.Context, src chunkio.Source, t *chunkio.Task) error {
	return s.decoded.DecodeAndScatter(t.Plan(s.decoded), t, func(chunk dtype.Buffer) error {
		chunk.Shape = s.in.Shape
		return s.call(func() error { return s.codec.Deserialize(chunk, src.Bytes()) })
	})
}

func (s *serializerStage) Write(ctx context.Context, old []byte, t *chunkio.Task) (chunkio.Encoded, error) {
	return s.decoded.Rewrite(ctx, s, old, t, func(chunk dtype.Buffer) (chunkio.Encoded, error) {
		chunk.Shape = s.in.Shape
		return s.encode(nil, chunk.Bytes, s.decoded.Size, func(room []byte) ([]byte, error) {
			stored, err := s.codec.Serialize(room, chunk)
			if len(stored) > s.out.MaxBytes { // It could not be read back.
				return nil, chunkLimitError(len(stored), s.in)
			}
			return stored, err
		})
	})
}
