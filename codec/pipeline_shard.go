package codec

import (
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/chunkio"
)

// Shard is a pipeline whose stored object is separately encoded inner chunks and an
// index of where they lie. Its axes are those of the pipeline's own chunks, even
// when they are transposed before sharding.
type Shard struct {
	inner *Pipeline
	stage *chunkio.Shard
}

// Grid returns the shard's division into inner chunks.
func (s *Shard) Grid() *chunkgrid.Grid { return s.stage.Grid }

// Inner returns the pipeline of the inner chunks.
func (s *Shard) Inner() *Pipeline { return s.inner }

// Slots returns the number of inner chunks.
func (s *Shard) Slots() int { return s.stage.Slots }

// Slot returns an inner chunk's position in the index.
func (s *Shard) Slot(coords []int) int { return s.stage.Slot(coords) }

// IndexSize returns the length of the stored index.
func (s *Shard) IndexSize() int { return s.stage.IndexSize() }

// IndexOffset returns where the stored index starts: 0, or a negative distance from
// the object's end.
func (s *Shard) IndexOffset() int { return s.stage.IndexOffset() }

// PlainIndex reports whether the stored index starts with its entries in slot order, each an
// offset and a length as little-endian uint64, as it does under the usual index codecs.
func (s *Shard) PlainIndex() bool { return s.stage.PlainIndex }

// A ShardIndex says where a shard's inner chunks lie. It is immutable.
type ShardIndex struct{ index chunkio.Index }

// Range returns the bytes of an inner chunk, or false if it is absent.
func (x ShardIndex) Range(slot int) (offset, length int, present bool) {
	offset, length = int(x.index[slot][0]), int(x.index[slot][1])
	return offset, length, length > 0
}

// Chunk returns an inner chunk as a part of the whole object, or nil if it is absent.
func (x ShardIndex) Chunk(object []byte, slot int) []byte { return x.index.Chunk(object, slot) }

// IndexOf decodes the index of a whole stored object.
func (s *Shard) IndexOf(object []byte) (ShardIndex, error) {
	index, err := s.stage.IndexOf(object)
	return ShardIndex{index}, err
}

// DecodeIndex decodes a stored index, and checks that every entry lies inside an
// object of the given size and outside the index. It does not keep encoded.
func (s *Shard) DecodeIndex(encoded []byte, objectSize int) (ShardIndex, error) {
	index, err := s.stage.DecodeIndex(encoded, objectSize)
	return ShardIndex{index}, err
}

// Assemble appends to dst the shard made of the encoded inner chunks, which are
// given by slot, with nil for an absent one.
func (s *Shard) Assemble(dst []byte, chunks [][]byte) ([]byte, error) {
	if len(chunks) != s.Slots() {
		return nil, invalidf("%d inner chunks for a shard of %d", len(chunks), s.Slots())
	}
	w := s.stage.NewWriter(0, nil)
	for slot, chunk := range chunks {
		w.Add(slot, chunk)
	}
	shard, err := w.Finish(true)
	return append(dst, shard.Bytes...), err
}
