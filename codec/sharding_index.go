package codec

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// Shard is a pipeline whose stored object is separately encoded inner chunks and an
// index of where they lie. Its axes are those of the pipeline's own chunks, even
// when they are transposed before sharding.
type Shard struct {
	grid        *chunkgrid.Grid
	inner       *Pipeline
	index       *Pipeline
	indexFirst  bool
	slots       int
	slotStrides []int
}

// seenThrough returns the shard as it looks before a transpose, by moving the
// transpose into the inner pipeline.
func (s *Shard) seenThrough(order []int) *Shard {
	if slices.IsSorted(order) {
		return s
	}
	inner := *s.inner
	inner.in.Shape = unpermute(s.inner.in.Shape, order)
	t := bindTranspose(order, inner.in)
	inner.arrays = append([]stage[ArrayCodec]{{transposeName, t, inner.in, t.out}}, inner.arrays...)
	inner.findShortcuts()

	shape := unpermute(s.grid.Counts(), order)
	for axis, length := range inner.in.Shape {
		shape[axis] *= length
	}
	seen := *s
	seen.grid, _ = chunkgrid.Regular(shape, inner.in.Shape) // A permutation of a valid grid.
	seen.inner, seen.slotStrides = &inner, unpermute(s.slotStrides, order)
	return &seen
}

// Grid returns the shard's division into inner chunks.
func (s *Shard) Grid() *chunkgrid.Grid { return s.grid }

// Inner returns the pipeline of the inner chunks.
func (s *Shard) Inner() *Pipeline { return s.inner }

// Slots returns the number of inner chunks.
func (s *Shard) Slots() int { return s.slots }

// Slot returns an inner chunk's position in the index.
func (s *Shard) Slot(coords []int) int {
	slot := 0
	for axis, coord := range coords {
		slot += coord * s.slotStrides[axis]
	}
	return slot
}

// IndexSize returns the length of the stored index.
func (s *Shard) IndexSize() int { return s.index.Encoded().MaxBytes }

// IndexOffset returns where the stored index starts: 0, or a negative distance from
// the object's end.
func (s *Shard) IndexOffset() int {
	if s.indexFirst {
		return 0
	}
	return -s.IndexSize()
}

// PlainIndex reports whether the stored index starts with its entries in slot order, each an
// offset and a length as little-endian uint64, as it does under the usual index codecs.
func (s *Shard) PlainIndex() bool {
	serializer, ok := s.index.serializer.codec.(*plainBytes)
	return ok && serializer.normalize == nil && len(s.index.arrays) == 0 &&
		!slices.ContainsFunc(s.index.bytes, func(c stage[BytesCodec]) bool { return c.name != "crc32c" })
}

// A ShardIndex says where a shard's inner chunks lie. It is immutable.
type ShardIndex struct {
	entries []uint64 // offset and length, by slot
}

const absentEntry = math.MaxUint64

// Range returns the bytes of an inner chunk, or false if it is absent.
func (x ShardIndex) Range(slot int) (offset, length int, present bool) {
	return int(x.entries[2*slot]), int(x.entries[2*slot+1]), x.entries[2*slot] != absentEntry
}

// Chunk returns an inner chunk as a part of the whole object, or nil if it is absent.
func (x ShardIndex) Chunk(object []byte, slot int) []byte {
	offset, length, present := x.Range(slot)
	if !present {
		return nil
	}
	return object[offset : offset+length : offset+length]
}

// IndexOf decodes the index of a whole stored object.
func (s *Shard) IndexOf(object []byte) (ShardIndex, error) {
	n := min(s.IndexSize(), len(object))
	if s.indexFirst {
		return s.DecodeIndex(object[:n], len(object))
	}
	return s.DecodeIndex(object[len(object)-n:], len(object))
}

// DecodeIndex decodes a stored index, and checks that every entry lies inside an
// object of the given size and outside the index. It does not keep encoded.
func (s *Shard) DecodeIndex(encoded []byte, objectSize int) (ShardIndex, error) {
	if objectSize < s.IndexSize() {
		return ShardIndex{}, corruptf("the shard has %d bytes, fewer than the %d of its index", objectSize, s.IndexSize())
	}
	entries := make([]uint64, 2*s.slots)
	if err := s.index.Decode(dtype.Buffer{Type: dtype.Uint64, Bytes: unsafecast.Bytes(entries)}, encoded); err != nil {
		return ShardIndex{}, fmt.Errorf("shard index: %w", err)
	}
	from, to := uint64(0), uint64(objectSize-s.IndexSize())
	if s.indexFirst {
		from, to = uint64(s.IndexSize()), uint64(objectSize)
	}
	longest := uint64(s.inner.Encoded().MaxBytes)
	for slot := range s.slots {
		offset, length := entries[2*slot], entries[2*slot+1]
		switch {
		case offset == absentEntry && length == absentEntry:
		case offset < from || offset > to || length > to-offset:
			return ShardIndex{}, corruptf("shard index: entry %d has %d bytes at offset %d, outside the shard's data (%d to %d)",
				slot, length, offset, from, to)
		case length == 0 || length > longest:
			return ShardIndex{}, corruptf("shard index: entry %d has %d bytes, want 1 to %d", slot, length, longest)
		}
	}
	return ShardIndex{entries}, nil
}

// Assemble appends to dst the shard made of the encoded inner chunks, which are
// given by slot, with nil for an absent one.
func (s *Shard) Assemble(dst []byte, chunks [][]byte) ([]byte, error) {
	if len(chunks) != s.slots {
		return nil, invalidf("%d inner chunks for a shard of %d", len(chunks), s.slots)
	}
	entries := make([]uint64, 0, 2*s.slots)
	offset := 0
	if s.indexFirst {
		offset = s.IndexSize()
	}
	for _, chunk := range chunks {
		if chunk == nil {
			entries = append(entries, absentEntry, absentEntry)
			continue
		}
		entries = append(entries, uint64(offset), uint64(len(chunk)))
		offset += len(chunk)
	}
	index, err := s.index.Encode(nil, dtype.Buffer{Type: dtype.Uint64, Bytes: unsafecast.Bytes(entries)})
	if err != nil {
		return nil, fmt.Errorf("shard index: %w", err)
	}
	if s.indexFirst {
		dst, index = append(dst, index...), nil
	}
	for _, chunk := range chunks {
		dst = append(dst, chunk...)
	}
	return append(dst, index...), nil
}
