package array

import (
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// Default sizes. A chunk is large enough to compress well and small enough to fetch for
// one value; a shard is an object of the size that cloud stores handle best.
const (
	defaultChunkBytes = 1 << 20
	defaultShardBytes = 64 << 20
	shardedFromBytes  = 256 << 20
)

// expectedWidth returns the bytes to reckon with for one element.
func expectedWidth(t dtype.Type) int {
	if t.Variable() {
		return 64 // A short text.
	}
	return max(t.Size(), 1)
}

func (s *Spec) chooseLayout() {
	if s.Chunks != nil || s.Edges != nil {
		return
	}
	width := expectedWidth(s.Type)
	if s.Shards != nil {
		s.Chunks = divideShape(s.Shards, defaultChunkBytes/width)
		return
	}
	s.Chunks = chooseChunks(s.Shape, defaultChunkBytes/width)
	nested := slices.ContainsFunc(s.Codecs, func(c metadata.Codec) bool { return c.Name == metadata.ShardingName })
	if s.Format == 3 && !nested && shapes.Mul(shapes.Count(s.Shape), width) >= shardedFromBytes {
		s.Shards = chooseShards(s.Shape, s.Chunks, defaultShardBytes/width)
	}
}

// chooseChunks halves the longest axis until a chunk is small enough. An empty axis is
// about to be appended to, and gets the room that the others leave.
func chooseChunks(shape []int, elements int) []int {
	chunks := make([]int, len(shape))
	for axis, length := range shape {
		chunks[axis] = max(length, 1)
	}
	for shapes.Count(chunks) > max(elements, 1) {
		axis := slices.Index(chunks, slices.Max(chunks))
		chunks[axis] = shapes.CeilDiv(chunks[axis], 2)
	}
	for slices.Contains(shape, 0) && 2*shapes.Count(chunks) <= elements {
		for axis, length := range shape {
			if length == 0 && 2*shapes.Count(chunks) <= elements {
				chunks[axis] *= 2
			}
		}
	}
	return chunks
}

// chooseShards doubles the axis that has most shards until one is large enough.
func chooseShards(shape, chunks []int, elements int) []int {
	shards := slices.Clone(chunks)
	for 2*shapes.Count(shards) <= elements {
		counts := make([]int, len(shape))
		for axis, length := range shape {
			counts[axis] = shapes.CeilDiv(length, shards[axis])
		}
		shards[slices.Index(counts, slices.Max(counts))] *= 2
	}
	if slices.Equal(shards, chunks) {
		return nil
	}
	return shards
}

// divideShape returns a divisor of shape that has about so many elements.
func divideShape(shape []int, elements int) []int {
	part := slices.Clone(shape)
	for shapes.Count(part) > max(elements, 1) {
		axis := slices.Index(part, slices.Max(part))
		factor := 2
		for part[axis]%factor != 0 && factor < 1<<16 {
			factor++
		}
		if part[axis]%factor != 0 {
			factor = part[axis]
		}
		part[axis] /= factor
	}
	return part
}
