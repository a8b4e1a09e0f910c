package array

import (
	"sync"

	"github.com/gozarr/gozarr/internal/lru"
)

// A sharedLRU is safe for concurrent use. Its zero value is empty and takes no memory.
type sharedLRU[V any] struct {
	mu      sync.Mutex
	entries *lru.Cache[string, V]
}

func (c *sharedLRU[V]) lookUp(key string) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		return value, false
	}
	return c.entries.Get(key)
}

// keep adds a value. Every call gives the same capacity.
func (c *sharedLRU[V]) keep(key string, value V, cost, capacity int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = lru.New[string, V](capacity, nil)
	}
	c.entries.Put(key, value, cost)
}

func (c *sharedLRU[V]) cost() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		return 0
	}
	return c.entries.Cost()
}

func (c *sharedLRU[V]) drop(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries != nil {
		c.entries.Remove(key)
	}
}
