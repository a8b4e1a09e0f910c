// Package lru is a map that drops its least recently used entries to stay under a cost.
package lru

import (
	"container/list"
	"sync"
)

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu             sync.Mutex
	capacity, cost int
	entries        map[K]*list.Element
	order          list.List // most recent first
	dropped        func(K, V)
}

type entry[K comparable, V any] struct {
	key   K
	value V
	cost  int
}

// New returns an empty cache. If not nil, dropped is told of each entry that leaves, and
// must not call the cache.
func New[K comparable, V any](capacity int, dropped func(K, V)) *Cache[K, V] {
	return &Cache[K, V]{capacity: capacity, entries: map[K]*list.Element{}, dropped: dropped}
}

// Get returns a value and marks it as used.
func (c *Cache[K, V]) Get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.entries[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(element)
	return element.Value.(entry[K, V]).value, true
}

// Put adds or replaces a value. One that costs more than the capacity is dropped at once.
func (c *Cache[K, V]) Put(key K, value V, cost int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
	c.entries[key] = c.order.PushFront(entry[K, V]{key, value, cost})
	c.cost += cost
	if cost > c.capacity {
		c.remove(key)
	}
	for c.cost > c.capacity {
		c.remove(c.order.Back().Value.(entry[K, V]).key)
	}
}

// Remove drops a key, if it is there.
func (c *Cache[K, V]) Remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
}

func (c *Cache[K, V]) remove(key K) {
	element, ok := c.entries[key]
	if !ok {
		return
	}
	e := c.order.Remove(element).(entry[K, V])
	delete(c.entries, key)
	c.cost -= e.cost
	if c.dropped != nil {
		c.dropped(key, e.value)
	}
}

// Cost returns the total cost of the entries.
func (c *Cache[K, V]) Cost() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cost
}
