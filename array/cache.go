package array

import (
	"slices"
	"sync"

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
	maxBytes int

	mu      sync.Mutex
	objects map[objectID]map[int]*cachedChunk // by slot; loading and loaded
	loaded  *lru.Cache[*cachedChunk, struct{}]
	stats   CacheStats
}

// CacheStats counts a [Cache]'s lookups and contents.
type CacheStats struct {
	// Hits includes lookups that waited for another's fetch.
	Hits, Misses int64
	Bytes        int
}

type objectID struct {
	store     *blobstore.Store
	path, key string
}

type cachedChunk struct {
	object    objectID
	slot      int
	signature signature
	shape     []int

	ready  chan struct{} // closed once the fields below are set
	failed bool
	chunk  dtype.Buffer // zero if the chunk is absent
}

// NewCache returns a cache of at most maxBytes, for [WithCache].
func NewCache(maxBytes int) *Cache {
	c := &Cache{maxBytes: maxBytes, objects: map[objectID]map[int]*cachedChunk{}}
	c.loaded = lru.New(max(maxBytes, 0), func(entry *cachedChunk, _ struct{}) { c.forget(entry) })
	return c
}

// Stats returns the counts so far.
func (c *Cache) Stats() CacheStats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := c.stats
	if c.loaded != nil {
		stats.Bytes = c.loaded.Cost()
	}
	return stats
}

func (c *Cache) forget(entry *cachedChunk) {
	if slots := c.objects[entry.object]; slots[entry.slot] == entry {
		if delete(slots, entry.slot); len(slots) == 0 {
			delete(c.objects, entry.object)
		}
	}
}

// claim returns a chunk's entry. If it is new, the caller must load it and call finish.
func (c *Cache) claim(object objectID, slot int, signature signature, shape []int) (entry *cachedChunk, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry := c.objects[object][slot]; entry != nil && entry.signature == signature && slices.Equal(entry.shape, shape) {
		c.stats.Hits++
		c.loaded.Get(entry)
		return entry, false
	}
	c.stats.Misses++
	if c.objects[object] == nil {
		c.objects[object] = map[int]*cachedChunk{}
	}
	entry = &cachedChunk{object: object, slot: slot, signature: signature, shape: shape, ready: make(chan struct{})}
	c.objects[object][slot] = entry
	return entry, true
}

func (c *Cache) finish(entry *cachedChunk, failed bool) {
	const overhead = 256
	size := overhead + len(entry.chunk.Bytes)
	for _, item := range entry.chunk.Items {
		size += 16 + len(item)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.failed = failed; failed {
		c.forget(entry)
	} else if c.objects[entry.object][entry.slot] == entry { // Otherwise a write came in between.
		c.loaded.Put(entry, struct{}{}, size)
	}
	close(entry.ready)
}

func (c *Cache) dropObject(object objectID) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropLocked(object)
}

func (c *Cache) dropArray(a *Array) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for object := range c.objects {
		if object.store == a.store && object.path == a.path {
			c.dropLocked(object)
		}
	}
}

func (c *Cache) dropLocked(object objectID) {
	for _, entry := range c.objects[object] {
		c.loaded.Remove(entry)
	}
	delete(c.objects, object)
}
