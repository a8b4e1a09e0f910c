package codec

import (
	"context"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/strided"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// compressedBlock is a [bytesStage] around a [chunkio.Block], with a faster Read. It decodes
// straight into the result where it can, and no more than the codec must.
type compressedBlock struct {
	bytesStage
	block *chunkio.Block
}

func (s *compressedBlock) Read(_ context.Context, src chunkio.Source, t *chunkio.Task) error {
	plan := t.Plan(s.block.Chunk)
	if _, whole := s.block.InPlace(plan, t); !whole && !t.TransposesWhole(plan, s.block.Size) {
		reader, err := s.newReader(src.Bytes())
		if err != nil {
			return err
		}
		if reader != nil {
			defer reader.Close()
			return readWindows(reader, plan, t)
		}
	}
	return s.block.DecodeAndScatter(plan, t, func(chunk dtype.Buffer) error { return s.decodeAtLeast(chunk.Bytes, src.Bytes(), plan.End()) })
}

// A prefixDecoder can stop once the first n bytes of dst are out. If it reports false,
// src is decoded whole, which also finds what is wrong with it.
type prefixDecoder interface {
	decodePrefix(dst, src []byte, n int) bool
}

// decodeAtLeast runs the codec's Decode, or a shorter way if it has one. It fills at least
// the first n bytes of dst, which has the block's size.
func (s *compressedBlock) decodeAtLeast(dst, src []byte, n int) error {
	early, ok := s.codec.(prefixDecoder)
	if !ok || n == len(dst) || !early.decodePrefix(dst, src, n) {
		decoded, err := s.decode(dst[:0:len(dst)], src)
		if err != nil {
			return err
		}
		if unsafecast.Address(decoded) != unsafecast.Address(dst) {
			copy(dst[:n], decoded)
		}
	}
	s.block.Normalizer.Apply(dst[:n])
	return nil
}

// readWindows decodes only the ranges that hold selected elements. A window stays in the
// second-level cache, and a call to the codec costs about as much as moving a few hundred bytes.
func readWindows(reader Reader, plan *strided.Plan, t *chunkio.Task) error {
	windows := strided.Windowing{Max: 128 << 10, Gap: 512, Direct: 1 << 10}
	if strided.IsDistant(t.Elements) {
		windows.Direct = windows.Max // Scattering has a faster way to distant memory than a codec does.
	}
	return plan.Windows(windows, func(offset, length int, window *strided.Plan) error {
		return t.ScatterWindow(window, length, func(p []byte) error { return reader.ReadRange(p, offset) })
	})
}

// newReader returns nil if the codec can only decode all of src.
func (s *compressedBlock) newReader(src []byte) (_ Reader, err error) {
	var inner Reader
	if access, ok := s.codec.(RandomAccess); ok {
		err = s.call(func() error {
			inner, err = access.NewReader(src)
			return err
		})
	}
	if err != nil || inner == nil {
		return nil, err
	}
	return &blockReader{s, inner}, nil
}

// blockReader gives elements in their form in memory.
type blockReader struct {
	stage *compressedBlock
	inner Reader
}

func (r *blockReader) ReadRange(p []byte, offset int) error {
	err := r.stage.call(func() error { return r.inner.ReadRange(p, offset) })
	r.stage.block.Normalizer.Apply(p)
	return err
}

func (r *blockReader) Close() error { return r.stage.call(r.inner.Close) }
