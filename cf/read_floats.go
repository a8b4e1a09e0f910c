package cf

import (
	"context"

	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// readFloats fills a result that is not empty, without a second copy of it.
func readFloats[T float](ctx context.Context, v *Variable, dst []T) error {
	t, memory := v.array.Type(), unsafecast.Bytes(dst)
	if len(dst)*t.Size() > len(memory) {
		return readByTiles(ctx, v, dst)
	}
	// The stored numbers fit in the result's own memory, and are unpacked there.
	if err := v.array.ReadBufferInto(ctx, flatBuffer(t, memory[:len(dst)*t.Size()]), v.Indices()...); err != nil {
		return err
	}
	return v.fail(newUnpacker[T](v.encoding).inPlace(ctx, dst, t.Size()))
}

// A tile holds a sixteenth of a result, within these numbers of values, or else one chunk. On a store
// that waits, small tiles would keep too few requests in flight.
const (
	minTileLen       = 1 << 16
	minRemoteTileLen = 1 << 19
	maxTileLen       = 1 << 23
)

// readByTiles reads numbers that are wider than the result's, two tiles of whole chunks at a time.
func readByTiles[T float](ctx context.Context, v *Variable, dst []T) error {
	a, unpack := v.array, newUnpacker[T](v.encoding)
	picks, err := a.Resolve(v.Indices()...)
	if err != nil {
		return err
	}
	selection := boxes.Of(picks, a.Grid(), a.Chunks())
	whole, size := selection.Whole(), a.Type().Size()
	if whole.Count() != len(dst) {
		return v.fail(errShrunk)
	}
	room := min(max(len(dst)/16, minTileLen), maxTileLen)
	if a.Store().Cost(a.Path()).Waits {
		room = max(room, minRemoteTileLen)
	}
	var buffers [2][]byte
	readTile := func(ctx context.Context, tile boxes.Box, slot int) (struct{}, error) {
		if len(buffers[slot]) < tile.Count()*size {
			numbers, err := allocate[float64](tile.Count())
			if err != nil {
				return struct{}{}, v.fail(err)
			}
			buffers[slot] = unsafecast.Bytes(numbers)
		}
		stored := buffers[slot][:tile.Count()*size]
		if err := a.ReadBufferInto(ctx, flatBuffer(a.Type(), stored), boxes.Selectors(picks, tile)...); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, v.fail(unpack.tile(ctx, dst, whole.Shape, tile, stored))
	}
	tiles := selection.Cut(whole, boxes.Size{Least: selection.ChunkShape(), Room: room})
	for _, err := range sched.Ahead(ctx, tiles, len(buffers)-1, readTile) {
		if err != nil {
			return err
		}
	}
	return nil
}

// tile unpacks the stored numbers of a box into their places in a result of some shape.
func (unpack unpacker[T]) tile(ctx context.Context, dst []T, shape []int, box boxes.Box, stored []byte) error {
	// The axes from inner on make one run of neighbours in the result.
	inner := max(len(shape)-1, 0)
	for inner > 0 && box.Shape[inner] == shape[inner] {
		inner--
	}
	run, size := shapes.Count(box.Shape[inner:]), len(stored)/box.Count()
	strides, index := shapes.Strides(shape), make([]int, len(shape))
	for ; len(stored) > 0; stored = stored[run*size:] {
		offset := 0
		for axis, stride := range strides {
			offset += (box.Start[axis] + index[axis]) * stride
		}
		if err := unpack.all(ctx, dst[offset:offset+run], stored[:run*size]); err != nil {
			return err
		}
		shapes.Next(index[:inner], box.Shape[:inner])
	}
	return nil
}
