package chunkio

import (
	"context"
	"errors"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

// OrShorter returns a chain that also reads a chunk that was stored with only its first rows, as
// the last strip of a TIFF file is. Those are decoded by the shorter chain, and the others are fill.
func (c *Chain) OrShorter(shorter *Chain) *Chain {
	either := *c
	either.Stage = &lastStrip{c.Stage, c.Chunk, shorter}
	return &either
}

type lastStrip struct {
	Stage
	whole   *Chunk
	shorter *Chain
}

func (s *lastStrip) Read(ctx context.Context, src Source, t *Task) error {
	err := s.Stage.Read(ctx, src, t)
	if !errors.Is(err, gozarr.ErrCorrupt) {
		return err
	}
	return s.whole.DecodeAndScatter(t.Plan(s.whole), t, func(chunk dtype.Buffer) error {
		chunk.Slice(s.shorter.Count, s.whole.Count).Fill(s.whole.Fill)
		if s.shorter.Decode(chunk.Slice(0, s.shorter.Count), src.Bytes()) != nil {
			return err
		}
		return nil
	})
}
