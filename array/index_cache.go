package array

import (
	"math"
	"slices"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
)

// A shardIndex is good for one version of its shard, read as one shape.
type shardIndex struct {
	info  blobstore.Info
	shape []int
	// bounds has where each slot starts, and the last ends, if the inner chunks lie end to
	// end in slot order. That takes a quarter of the memory of entries, which is then unset.
	bounds  []uint32
	entries codec.ShardIndex
	// digest, if set, replaces all of the above but shape, and is good for any version.
	digest *indexDigest
}

// pack replaces entries with bounds, if it can.
func (x *shardIndex) pack(slots int) {
	if x.info.Size > math.MaxUint32 {
		return
	}
	var bounds []uint32
	end := 0
	for slot := range slots {
		offset, length, present := x.entries.Range(slot)
		switch {
		case !present:
		case bounds == nil:
			bounds, end = slices.Repeat([]uint32{uint32(offset)}, slots+1), offset+length
		case offset == end:
			end += length
		default:
			return
		}
		if bounds != nil {
			bounds[slot+1] = uint32(end)
		}
	}
	if bounds != nil {
		x.bounds, x.entries = bounds, codec.ShardIndex{}
	}
}

// locate is [codec.ShardIndex.Range]. No stored inner chunk is empty.
func (x *shardIndex) locate(slot int) (offset, length int, present bool) {
	if x.bounds == nil {
		return x.entries.Range(slot)
	}
	offset, end := int(x.bounds[slot]), int(x.bounds[slot+1])
	return offset, end - offset, end > offset
}

// indexCache keeps an array's recently used shard indexes. Its zero value is empty.
type indexCache struct{ sharedLRU[*shardIndex] }

func (c *indexCache) get(key string, shape []int) *shardIndex {
	if index, ok := c.lookUp(key); ok && slices.Equal(index.shape, shape) {
		return index
	}
	return nil
}

// crowdedBy reports whether an index is better kept as a digest, in a local folder. That
// costs a small read for each chunk, and keeps memory from growing with the array.
func (c *indexCache) crowdedBy(slots int) bool {
	const room = 512 << 10
	return slots > pageSlots && c.cost()+4*slots > room
}

// put takes an index that nobody else is using yet.
func (c *indexCache) put(key string, index *shardIndex, slots int) {
	const capacity, overhead = 32 << 20, 256
	size := entryBytes * slots
	if index.digest != nil {
		size = 8 * len(index.digest.pages)
	} else if index.pack(slots); index.bounds != nil {
		size = 4 * len(index.bounds)
	}
	c.keep(key, index, size+overhead, capacity)
}
