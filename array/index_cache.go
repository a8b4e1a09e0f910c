package array

import (
	"slices"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
)

// A shardIndex is good for one version of its shard, read as one shape.
type shardIndex struct {
	codec.ShardIndex
	info  blobstore.Info
	shape []int
}

// indexCache keeps an array's recently used shard indexes. Its zero value is empty.
type indexCache struct{ sharedLRU[*shardIndex] }

func (c *indexCache) get(key string, shape []int) *shardIndex {
	if index, ok := c.lookUp(key); ok && slices.Equal(index.shape, shape) {
		return index
	}
	return nil
}

func (c *indexCache) put(key string, index *shardIndex, size int) {
	const capacity, overhead = 32 << 20, 256
	c.keep(key, index, size+overhead, capacity)
}
