package inspect

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/tile"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

const (
	scanBoxBytes = 16 << 20
	// blockLength elements are widened at a time, which fit the processor's first cache.
	blockLength = 2048
)

// scan passes a view's elements to visit, a box at a time. They must be real numbers or times.
func scan(ctx context.Context, view tile.View, progress func(bytes int64), visit func(tile.Tile) error) error {
	switch t := view.Array.Type(); t.Kind() {
	case dtype.KindBool, dtype.KindInt, dtype.KindUint, dtype.KindFloat, dtype.KindDateTime, dtype.KindTimeDelta:
	default:
		return fmt.Errorf("%w: the array holds %s, and not real numbers or times", gozarr.ErrType, t)
	}
	for t, err := range view.ForReading(scanBoxBytes).Scan(ctx) {
		if err == nil {
			err = visit(t)
		}
		if err != nil {
			return err
		}
		progress(t.Bytes())
	}
	return nil
}

// widen converts values a block at a time to a 64-bit type whose Go type is T.
func widen[T any](values dtype.Buffer, wide dtype.Type, block []T, visit func(from int, block []T)) error {
	for from := 0; from < values.Len(); from += len(block) {
		part := block[:min(len(block), values.Len()-from)]
		if err := dtype.Convert(dtype.Buffer{Type: wide, Bytes: unsafecast.Bytes(part)}, values.Slice(from, from+len(part))); err != nil {
			return err
		}
		visit(from, part)
	}
	return nil
}
