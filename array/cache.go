package array

import (
	"sync"
	"unique"
	"weak"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/lru"
)

// A Cache keeps decoded chunks (inner chunks, if sharded) for any number of arrays,
// and drops the least recently used. Concurrent misses of one chunk make one fetch.
//
// A cached chunk is not checked against the store. It is dropped when a handle with
// this cache, on the same Store value, writes to it or is refreshed; other writers'
// changes are not seen until then.
//
// Make one with [NewCache]. The zero Cache keeps nothing.
type Cache struct {
	chunks *lru.Cache[objectID, chunkID, cachedChunk]
	// claiming is held while all the chunks of a run are claimed.
	claiming *sync.Mutex
}

// CacheStats counts a [Cache]'s lookups and contents.
type CacheStats struct {
	// Hits includes lookups that waited for another's fetch.
	Hits, Misses int64
	Bytes        int
}

// An arrayID does not keep its store alive, since a cache may outlive many stores.
type arrayID struct {
	store weak.Pointer[blobstore.Store]
	path  string
}

type objectID struct {
	array arrayID
	key   string
}

// A chunkID tells apart the chunks of one object, and the ways in which they were decoded.
type chunkID struct {
	signature unique.Handle[signature]
	place     string // the object's shape, and the chunk's coordinates in it
}

type cachedChunk struct {
	stored   bool
	elements dtype.Buffer
	// incomplete marks a shard, cached whole because of a codec around it, that lacks an inner chunk.
	incomplete bool
}

type cacheEntry = lru.Entry[objectID, chunkID, cachedChunk]

// NewCache returns a cache of at most maxBytes, for [WithCache].
func NewCache(maxBytes int) *Cache {
	return &Cache{lru.New[objectID, chunkID, cachedChunk](max(maxBytes, 0), nil), new(sync.Mutex)}
}

// Stats returns the counts so far.
func (c *Cache) Stats() CacheStats {
	if c.chunks == nil {
		return CacheStats{}
	}
	stats := c.chunks.Stats()
	return CacheStats{stats.Hits, stats.Misses, stats.Cost}
}

func (c *cachedChunk) cost() int {
	const overhead = 256
	return overhead + len(c.elements.Bytes) + footprint(c.elements.Items)
}

func (c *Cache) dropObject(a *Array, key string) {
	if c != nil {
		c.chunks.Drop(objectID{a.id, key})
	}
}

func (c *Cache) dropArray(a *Array) {
	if c == nil {
		return
	}
	for _, object := range c.chunks.Groups() {
		if object.array == a.id {
			c.chunks.Drop(object)
		}
	}
}
