package chunkio

import (
	"fmt"
	"math"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// A Shard is the stage of separately encoded inner chunks, and an index of where they lie.
type Shard struct {
	Grid  *chunkgrid.Grid
	Inner *Chain
	// Slots is the number of inner chunks. SlotStrides turns their coordinates into places in the index.
	Slots       int
	SlotStrides []int
	// MaxInMemory is the longest shard that may be made in memory.
	MaxInMemory int

	IndexChain *Chain
	IndexFirst bool
	// PlainIndex is set if the stored index starts with its entries, as little-endian numbers in slot order.
	PlainIndex bool
}

// Slot returns an inner chunk's place in the index.
func (s *Shard) Slot(coords []int) int {
	slot := 0
	for axis, coord := range coords {
		slot += coord * s.SlotStrides[axis]
	}
	return slot
}

// eachSlot visits the inner chunks that a task touches, with the number of each one's part.
func (s *Shard) eachSlot(t *Task, parts chunkgrid.Parts, visit func(slot, part int32)) {
	inner := t.fork()
	defer inner.release()
	for i := range parts.Len() {
		parts.Load(i, &inner.Part)
		visit(int32(s.Slot(inner.Coords)), int32(i)) // The limit on an index keeps both within 32 bits.
	}
}

// IndexSize returns the length of the stored index.
func (s *Shard) IndexSize() int { return s.IndexChain.MaxEncoded }

// IndexOffset returns where the stored index starts: 0, or a negative distance from the shard's end.
func (s *Shard) IndexOffset() int {
	if s.IndexFirst {
		return 0
	}
	return -s.IndexSize()
}

// dataStart returns where inner chunks may start.
func (s *Shard) dataStart() int { return s.IndexSize() + s.IndexOffset() }

// An Index has the offset and the length of each slot's inner chunk. The nil Index has no chunk.
type Index [][2]uint64

// absentEntry is the entry of an inner chunk that is not stored.
var absentEntry = [2]uint64{math.MaxUint64, math.MaxUint64}

func (x Index) elements() dtype.Buffer {
	return dtype.Buffer{Type: dtype.Uint64, Bytes: unsafecast.Bytes(x)}
}

// Range returns where an inner chunk lies. Its length is zero if it is absent.
func (x Index) Range(slot int) (offset, length int) {
	if x == nil || x[slot] == absentEntry {
		return 0, 0
	}
	return int(x[slot][0]), int(x[slot][1])
}

// Locate sets where each of the chunks lies.
func (x Index) Locate(chunks []InnerChunk) {
	for i := range chunks {
		chunks[i].Offset, chunks[i].Length = x.Range(int(chunks[i].Slot))
	}
}

// Chunk returns an inner chunk as a part of its shard, or nil if it is absent.
func (x Index) Chunk(shard []byte, slot int) []byte {
	return Memory(shard).section(x.Range(slot)).data
}

// IndexOf decodes the index of a whole shard.
func (s *Shard) IndexOf(shard []byte) (Index, error) {
	n := min(s.IndexSize(), len(shard))
	if s.IndexFirst {
		return s.DecodeIndex(shard[:n], len(shard))
	}
	return s.DecodeIndex(shard[len(shard)-n:], len(shard))
}

// DecodeIndex decodes a stored index, and checks that every entry lies inside a shard of the
// given size and outside the index.
func (s *Shard) DecodeIndex(encoded []byte, shardSize int) (Index, error) {
	if shardSize < s.IndexSize() {
		return nil, fmt.Errorf("%w: the shard has %d bytes, fewer than the %d of its index", gozarr.ErrCorrupt, shardSize, s.IndexSize())
	}
	index := make(Index, s.Slots)
	if err := s.IndexChain.Decode(index.elements(), encoded); err != nil {
		return nil, fmt.Errorf("shard index: %w", err)
	}
	from, to := uint64(s.dataStart()), uint64(shardSize+s.IndexOffset())
	longest := uint64(s.Inner.MaxEncoded)
	for slot, entry := range index {
		switch offset, length := entry[0], entry[1]; {
		case entry == absentEntry:
		case offset < from || offset > to || length > to-offset:
			return nil, fmt.Errorf("%w: shard index: entry %d has %d bytes at offset %d, outside the shard's data (%d to %d)",
				gozarr.ErrCorrupt, slot, length, offset, from, to)
		case length == 0 || length > longest:
			return nil, fmt.Errorf("%w: shard index: entry %d has %d bytes, want 1 to %d", gozarr.ErrCorrupt, slot, length, longest)
		}
	}
	return index, nil
}

func innerError(coords []int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("inner chunk %v: %w", coords, err)
}
