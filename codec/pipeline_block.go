package codec

import (
	"context"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/strided"
)

// compressedBlock is a faster form of a [bytesStage] of one codec around a [chunkio.Block].
// It decodes straight into the result where it can, and no more than the codec must.
type compressedBlock struct{ flat *Flat }

func (s compressedBlock) Read(_ context.Context, src chunkio.Source, t *chunkio.Task) error {
	block := s.flat.block
	plan := t.Plan(block.Chunk)
	if chunk, ok := block.InPlace(plan, t); ok {
		return s.flat.decodePrefix(chunk.Bytes, src.Bytes(), block.Size)
	}
	if !t.TransposesWhole(plan, block.Size) {
		reader, err := s.flat.newReader(src.Bytes())
		if err != nil {
			return err
		}
		if reader != nil {
			defer reader.Close()
			return readWindows(reader, plan, t)
		}
	}
	chunk := block.Scratch()
	defer pool.Put(chunk.Bytes)
	if err := s.flat.decodePrefix(chunk.Bytes, src.Bytes(), plan.End()); err != nil {
		return err
	}
	plan.Scatter(t.Elements, chunk)
	return nil
}

// readWindows decodes only the ranges that hold selected elements. A window stays in the
// second-level cache, and a call to the codec costs about as much as moving a few hundred bytes.
func readWindows(reader *flatReader, plan *strided.Plan, t *chunkio.Task) error {
	windows := strided.Windowing{Max: 128 << 10, Gap: 512, Direct: 1 << 10}
	if strided.IsDistant(t.Elements) {
		windows.Direct = windows.Max // Scattering has a faster way to distant memory than a codec does.
	}
	return plan.Windows(windows, func(offset, length int, window *strided.Plan) error {
		loan, err := reader.Lend(offset, length)
		if loan != nil {
			window.Scatter(t.Elements, dtype.Buffer{Bytes: loan})
		} else if err == nil {
			err = t.ScatterWindow(window, length, func(p []byte) error { return reader.ReadRange(p, offset) })
		}
		return err
	})
}

func (s compressedBlock) Write(ctx context.Context, old []byte, t *chunkio.Task) (chunkio.Encoded, error) {
	return s.flat.block.Rewrite(ctx, s, old, t, func(chunk dtype.Buffer) (chunkio.Encoded, error) {
		stored, err := s.flat.Encode(room(len(chunk.Bytes)), chunk.Bytes)
		return chunkio.Encoded{Bytes: stored}, err
	})
}
