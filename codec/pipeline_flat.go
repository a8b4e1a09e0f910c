package codec

import (
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/compress/zstd"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// Flat is a pipeline whose elements lie, unchanged but for their byte order, in a
// strided block beneath the bytes codecs. A caller that follows the strides needs
// no transposing and no intermediate copy.
type Flat struct {
	block *chunkio.Block
	bytes byteChain
}

// Strides returns the block's stride in elements along each axis of the chunk. The
// slice must not be changed.
func (f *Flat) Strides() []int { return f.block.Strides }

// Size returns the length of the block in bytes.
func (f *Flat) Size() int { return f.block.Size }

// Uncompressed reports whether the block itself is what is stored, so that a range
// of it can be read from the store and passed to [Flat.Normalize].
func (f *Flat) Uncompressed() bool { return len(f.bytes) == 0 }

// Verbatim reports whether the block is stored exactly as it lies in memory.
func (f *Flat) Verbatim() bool { return f.Uncompressed() && f.block.Normalize == nil }

// Normalize converts whole stored elements, in place, to their form in memory.
func (f *Flat) Normalize(elements []byte) {
	if f.block.Normalize != nil {
		f.block.Normalize(elements)
	}
}

// Unwrap undoes the codecs around the innermost one, such as a checksum, and passes use the
// block beneath that one alone, with its stored form. Several ways to read it can then be
// tried at the cost of one. The bytes are valid until use returns.
func (f *Flat) Unwrap(src []byte, use func(inner *Flat, src []byte) error) error {
	if len(f.bytes) <= 1 {
		return use(f, src)
	}
	var held pool.Scope
	defer held.Release()
	src, err := f.bytes[1:].decode(nil, src, &held)
	if err != nil {
		return err
	}
	return use(&Flat{f.block, f.bytes[:1]}, src)
}

// A prefixDecoder can stop once the first n bytes of dst are out. If it reports false,
// src is decoded whole, which also finds what is wrong with it.
type prefixDecoder interface {
	decodePrefix(dst, src []byte, n int) bool
}

// Decode fills dst, of length [Flat.Size], with the normalized block.
func (f *Flat) Decode(dst, src []byte) error { return f.DecodePrefix(dst, src, f.block.Size) }

// DecodePrefix is like [Flat.Decode], but may leave dst arbitrary after its first n
// bytes, which are whole elements. It skips no checksum.
func (f *Flat) DecodePrefix(dst, src []byte, n int) error {
	if len(dst) != f.block.Size || n < 0 || n > f.block.Size {
		return fmt.Errorf("%w: %d bytes of a block of %d, into a slice of %d", gozarr.ErrBounds, n, f.block.Size, len(dst))
	}
	return f.Unwrap(src, func(inner *Flat, src []byte) error { return inner.decodePrefix(dst, src, n) })
}

// decodePrefix is DecodePrefix for a block beneath at most one codec.
func (f *Flat) decodePrefix(dst, src []byte, n int) error {
	if len(f.bytes) > 0 && n < f.block.Size {
		if early, ok := f.bytes[0].codec.(prefixDecoder); ok && early.decodePrefix(dst, src, n) {
			f.Normalize(dst[:n])
			return nil
		}
	}
	block, err := f.bytes.decode(dst, src, nil)
	if err != nil {
		return err
	}
	if err := chunkio.CheckLength(len(block), f.block.Size); err != nil {
		return err
	}
	if unsafecast.Address(block) != unsafecast.Address(dst) {
		copy(dst, block)
	}
	f.Normalize(dst)
	return nil
}

// Encode appends the stored form of a block to dst. It does not change the block.
func (f *Flat) Encode(dst, block []byte) ([]byte, error) {
	if len(block) != f.block.Size {
		return nil, fmt.Errorf("%w: %d bytes for a block of %d", gozarr.ErrBounds, len(block), f.block.Size)
	}
	if f.block.Normalize != nil {
		block = append(pool.Get(len(block))[:0], block...)
		defer pool.Put(block)
		f.block.Normalize(block)
	}
	return f.bytes.encode(dst, block)
}

// NewReader returns a reader of whole, normalized elements of the block, or nil if
// the codecs can only decode all of it. Checksums around the innermost codec are
// verified first. The reader keeps src until it is closed.
func (f *Flat) NewReader(src []byte) (Reader, error) {
	r, err := f.newReader(src)
	if r == nil {
		return nil, err
	}
	return r, nil
}

func (f *Flat) newReader(src []byte) (*flatReader, error) {
	if len(f.bytes) == 0 {
		return nil, nil
	}
	innermost := &f.bytes[0]
	access, ok := innermost.codec.(RandomAccess)
	if !ok {
		return nil, nil
	}
	var held pool.Scope
	var inner Reader
	src, err := f.bytes[1:].decode(nil, src, &held)
	if err == nil {
		err = call(innermost.name, func() (err error) {
			inner, err = access.NewReader(src)
			return err
		})
	}
	if err != nil || inner == nil {
		held.Release()
		return nil, err
	}
	return &flatReader{f, innermost.name, inner, held}, nil
}

type flatReader struct {
	flat  *Flat
	name  string // of the codec that inner belongs to
	inner Reader
	held  pool.Scope
}

func (r *flatReader) ReadRange(p []byte, offset int) error {
	if err := call(r.name, func() error { return r.inner.ReadRange(p, offset) }); err != nil {
		return err
	}
	r.flat.Normalize(p)
	return nil
}

// Lend is ReadRange without the copy: the bytes are read-only, and valid until the next
// call. It returns nil if the codec does not hold them in their final form.
func (r *flatReader) Lend(offset, length int) ([]byte, error) {
	inner, ok := r.inner.(zstdReader)
	if !ok || r.flat.block.Normalize != nil || length > zstd.MaxLoan {
		return nil, nil
	}
	loan, err := inner.lend(offset, length)
	return loan, codecError(r.name, err)
}

func (r *flatReader) Close() error {
	defer r.held.Release()
	return call(r.name, r.inner.Close)
}
