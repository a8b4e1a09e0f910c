package codec

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/unsafecast"
	"github.com/gozarr/gozarr/internal/wording"
)

// bytesStage is a bytes codec, which is undone whole, around the next stage.
type bytesStage struct {
	bound
	codec BytesCodec
	next  chunkio.Stage
}

func (s *bytesStage) Read(ctx context.Context, src chunkio.Source, t *chunkio.Task) error {
	return s.unwrap(src.Bytes(), func(inner chunkio.Source) error { return s.next.Read(ctx, inner, t) })
}

// unwrap undoes the codec. The source that it passes to use is valid until that returns.
func (s *bytesStage) unwrap(src []byte, use func(chunkio.Source) error) error {
	size := s.in.MaxBytes
	if !s.in.Exact { // A guess, with a margin for small chunks that compress well.
		size = min(size, 4*len(src)+16<<10, 64<<20)
	}
	room := pool.Get(size)
	defer pool.Put(room)
	decoded, err := s.decode(room[:0], src)
	if err != nil {
		return err
	}
	return use(chunkio.Memory(decoded))
}

// decode is [BytesCodec.Decode], with the result's length checked.
func (s *bytesStage) decode(room, src []byte) (decoded []byte, err error) {
	err = s.call(func() error {
		decoded, err = s.codec.Decode(room, src)
		if err == nil && (len(decoded) > s.in.MaxBytes || s.in.Exact && len(decoded) != s.in.MaxBytes) {
			return corruptf("decodes to %d bytes, want %d", len(decoded), s.in.MaxBytes)
		}
		return err
	})
	return decoded, err
}

func (s *bytesStage) Write(ctx context.Context, old []byte, t *chunkio.Task) (inner chunkio.Encoded, err error) {
	room := t.Room
	t.Room = nil
	write := func(old chunkio.Source) error {
		inner, err = s.next.Write(ctx, old.Bytes(), t)
		return err
	}
	if old == nil {
		err = write(chunkio.Source{})
	} else {
		err = s.unwrap(old, write)
	}
	if err != nil || inner.Bytes == nil {
		return chunkio.Encoded{}, err
	}
	defer inner.Release()
	return s.encode(room, inner.Bytes, len(inner.Bytes), func(room []byte) ([]byte, error) {
		if len(inner.Bytes) > s.in.MaxBytes { // It could not be read back.
			return nil, fmt.Errorf("%w: it is given %d bytes, and the limit is %d%s",
				gozarr.ErrTooLarge, len(inner.Bytes), s.in.MaxBytes, wording.RaiseChunkLimit)
		}
		return s.codec.Encode(room, inner.Bytes)
	})
}

// encode has the codec append the encoded form of src, of about size bytes, to room, or to a
// pooled buffer if room is smaller than that.
func (b *bound) encode(room, src []byte, size int, work func(room []byte) ([]byte, error)) (encoded chunkio.Encoded, err error) {
	encoded.Borrowed = cap(room) > size
	if !encoded.Borrowed {
		room = pool.Get(pool.CompressedRoom(size))[:0]
	}
	err = b.call(func() error {
		encoded.Bytes, err = work(room)
		return err
	})
	if encoded.Bytes == nil || unsafecast.Address(encoded.Bytes)-unsafecast.Address(src) < uintptr(len(src)) {
		encoded.Bytes = append(room, encoded.Bytes...) // The codec gave back its input, which is about to be reused.
	}
	return encoded, err
}

// A nonceCarrier is a bytes codec whose format has room for bytes that every decoder ignores.
type nonceCarrier interface {
	// withNonce appends to dst what the codec has encoded, with the nonce in it.
	withNonce(dst, encoded, nonce []byte) []byte
}

// nonceAdder returns the way to add a nonce to this stage's output, given that of the next stage.
// Either is nil if there is none. A checksum is undone and done again. A filter may refuse the new length.
func (s *bytesStage) nonceAdder(next chunkio.NonceAdder) chunkio.NonceAdder {
	if carrier, ok := s.codec.(nonceCarrier); ok {
		return func(plain chunkio.Encoded) (chunkio.Encoded, error) {
			defer plain.Release()
			room := pool.Get(pool.CompressedRoom(len(plain.Bytes)))[:0]
			return chunkio.Encoded{Bytes: carrier.withNonce(room, plain.Bytes, chunkio.NewNonce())}, nil
		}
	}
	if traits, _ := codectraits.Find(s.name, s.in.Format); next == nil || !traits.Checksum {
		return nil
	}
	return func(plain chunkio.Encoded) (encoded chunkio.Encoded, err error) {
		defer plain.Release()
		err = s.unwrap(plain.Bytes, func(src chunkio.Source) error {
			inner, err := next(chunkio.Encoded{Bytes: src.Bytes(), Borrowed: true})
			if err != nil {
				return err
			}
			defer inner.Release()
			encoded, err = s.encode(nil, inner.Bytes, len(inner.Bytes), func(room []byte) ([]byte, error) { return s.codec.Encode(room, inner.Bytes) })
			return err
		})
		return encoded, err
	}
}
