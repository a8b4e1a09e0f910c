package array

import (
	"slices"
	"sync"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/internal/lru"
)

// A shardIndex is good for one version of its shard, read as one shape.
type shardIndex struct {
	codec.ShardIndex
	info  blobstore.Info
	shape []int
}

// indexCache keeps an array's recently used shard indexes. Its zero value is empty.
type indexCache struct {
	mu      sync.Mutex
	entries *lru.Cache[string, *shardIndex]
}

func (c *indexCache) get(key string, shape []int) *shardIndex {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		return nil
	}
	if index, ok := c.entries.Get(key); ok && slices.Equal(index.shape, shape) {
		return index
	}
	return nil
}

func (c *indexCache) put(key string, index *shardIndex, size int) {
	const capacity, overhead = 32 << 20, 256
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = lru.New[string, *shardIndex](capacity, nil)
	}
	c.entries.Put(key, index, size+overhead)
}

func (c *indexCache) drop(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries != nil {
		c.entries.Remove(key)
	}
}
