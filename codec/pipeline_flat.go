package codec

import (
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
)

// Flat is a pipeline whose elements lie, unchanged but for their byte order, in a
// strided block beneath the bytes codecs. A caller that follows the strides needs
// no transposing and no intermediate copy.
type Flat struct {
	block *chunkio.Block
	stage chunkio.Stage // the block, or the outermost codec around it
}

func (f *Flat) chain() *chunkio.Chain { return &chunkio.Chain{Chunk: f.block.Chunk, Stage: f.stage} }

// Strides returns the block's stride in elements along each axis of the chunk. The
// slice must not be changed.
func (f *Flat) Strides() []int { return f.block.Strides }

// Size returns the length of the block in bytes.
func (f *Flat) Size() int { return f.block.Size }

// Uncompressed reports whether the block itself is what is stored, so that a range
// of it can be read from the store and passed to [Flat.Normalize].
func (f *Flat) Uncompressed() bool { return f.stage == f.block }

// Verbatim reports whether the block is stored exactly as it lies in memory.
func (f *Flat) Verbatim() bool { return f.Uncompressed() && f.block.Normalizer == nil }

// Normalize converts whole stored elements, in place, to their form in memory.
func (f *Flat) Normalize(elements []byte) { f.block.Normalizer.Apply(elements) }

// Unwrap undoes the codecs around the innermost one, such as a checksum, and passes use the
// block beneath that one alone, with its stored form. Several ways to read it can then be
// tried at the cost of one. The bytes are valid until use returns.
func (f *Flat) Unwrap(src []byte, use func(inner *Flat, src []byte) error) error {
	outer, ok := f.stage.(*bytesStage)
	if !ok {
		return use(f, src)
	}
	return outer.unwrap(src, func(inner chunkio.Source) error { return (&Flat{f.block, outer.next}).Unwrap(inner.Bytes(), use) })
}

// Decode fills dst, of length [Flat.Size], with the normalized block.
func (f *Flat) Decode(dst, src []byte) error { return f.DecodePrefix(dst, src, f.block.Size) }

// DecodePrefix is like [Flat.Decode], but may leave dst arbitrary after its first n
// bytes, which are whole elements. It skips no checksum.
func (f *Flat) DecodePrefix(dst, src []byte, n int) error {
	if len(dst) != f.block.Size || n < 0 || n > f.block.Size {
		return fmt.Errorf("%w: %d bytes of a block of %d, into a slice of %d", gozarr.ErrBounds, n, f.block.Size, len(dst))
	}
	return f.Unwrap(src, func(inner *Flat, src []byte) error {
		if compressed, ok := inner.stage.(*compressedBlock); ok {
			return compressed.decodeAtLeast(dst, src, n)
		}
		return inner.chain().Decode(dtype.Buffer{Type: f.block.Type, Bytes: dst}, src)
	})
}

// Encode appends the stored form of a block to dst. It does not change the block.
func (f *Flat) Encode(dst, block []byte) ([]byte, error) {
	if len(block) != f.block.Size {
		return nil, fmt.Errorf("%w: %d bytes for a block of %d", gozarr.ErrBounds, len(block), f.block.Size)
	}
	return f.chain().Append(dst, dtype.Buffer{Type: f.block.Type, Bytes: block})
}

// NewReader returns a reader of whole, normalized elements of the block, or nil if
// the codecs can only decode all of it. Checksums around the innermost codec are
// verified first. The reader keeps src until it is closed.
func (f *Flat) NewReader(src []byte) (reader Reader, err error) {
	err = f.Unwrap(src, func(inner *Flat, src []byte) error {
		if compressed, ok := inner.stage.(*compressedBlock); ok {
			if _, keeps := compressed.codec.(RandomAccess); keeps && inner != f {
				src = slices.Clone(src) // Unwrap only lends these bytes.
			}
			reader, err = compressed.newReader(src)
		}
		return err
	})
	return reader, err
}
