// Package lru is a cache that loads each value once, and drops the least recently used.
package lru

import (
	"container/list"
	"context"
	"maps"
	"slices"
	"sync"
)

// A Cache keeps values up to a total cost. However many goroutines want a value, one loads it.
// Keys come in groups, which can be dropped together. It is safe for concurrent use.
type Cache[G, K comparable, V any] struct {
	capacity int
	dropped  func(V)

	mu     sync.Mutex
	groups map[G]map[K]*Entry[G, K, V] // loading and loaded
	order  list.List                   // of the loaded entries, most recently used first
	stats  Stats
}

// Stats counts the claims that found an entry and those that did not, and the cost of what is kept.
type Stats struct {
	Hits, Misses int64
	Cost         int
}

// An Entry is a value that is loaded, or that somebody is loading.
type Entry[G, K comparable, V any] struct {
	// Value is the loader's to set until [Cache.Finish], and is read-only after that.
	Value V

	group  G
	key    K
	ready  chan struct{}
	loaded bool
	cost   int
	place  *list.Element // nil unless it is kept
}

// New returns an empty cache. If not nil, dropped is told of each loaded value that the cache
// lets go of. It must not call the cache.
func New[G, K comparable, V any](capacity int, dropped func(V)) *Cache[G, K, V] {
	return &Cache[G, K, V]{capacity: capacity, dropped: dropped, groups: map[G]map[K]*Entry[G, K, V]{}}
}

// Get returns a value. Unless that is there or on its way, Get calls load for it and for its cost.
func (c *Cache[G, K, V]) Get(ctx context.Context, group G, key K, load func() (V, int, error)) (value V, err error) {
	if value, ok := c.Peek(group, key); ok {
		return value, nil
	}
	for {
		e, mine := c.Claim(group, key)
		if mine {
			cost, loaded := 0, false
			defer func() { c.Finish(e, cost, loaded) }() // also after a panic
			e.Value, cost, err = load()
			loaded = err == nil
			return e.Value, err
		}
		if loaded, err := e.Wait(ctx); err != nil {
			return value, err
		} else if loaded {
			return e.Value, nil
		}
	}
}

// Peek returns a value if it is kept, and never waits.
func (c *Cache[G, K, V]) Peek(group G, key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.groups[group][key]
	if e == nil || e.place == nil {
		return value, false
	}
	c.order.MoveToFront(e.place)
	return e.Value, true
}

// Claim returns a key's entry. If mine is set, the caller must load it and call
// [Cache.Finish], and must do so before it waits for any other entry.
func (c *Cache[G, K, V]) Claim(group G, key K) (e *Entry[G, K, V], mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.groups[group][key]; e != nil {
		c.stats.Hits++
		if e.place != nil {
			c.order.MoveToFront(e.place)
		}
		return e, false
	}
	c.stats.Misses++
	if c.groups[group] == nil {
		c.groups[group] = map[K]*Entry[G, K, V]{}
	}
	e = &Entry[G, K, V]{group: group, key: key, ready: make(chan struct{})}
	c.groups[group][key] = e
	return e, true
}

// Finish ends a claim. A loaded value is kept, unless it costs more than the capacity or its
// group was dropped meanwhile.
func (c *Cache[G, K, V]) Finish(e *Entry[G, K, V], cost int, loaded bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(e.ready)
	e.loaded = loaded
	if !loaded || cost > c.capacity || c.groups[e.group][e.key] != e {
		c.remove(e)
		return
	}
	e.cost, e.place = cost, c.order.PushFront(e)
	c.stats.Cost += cost
	for c.stats.Cost > c.capacity {
		c.remove(c.order.Back().Value.(*Entry[G, K, V]))
	}
}

// Wait reports whether the entry was loaded. A loader's failure may be its own, such as a
// cancelled context, so it is not passed on: claim the key again.
func (e *Entry[G, K, V]) Wait(ctx context.Context) (loaded bool, err error) {
	select {
	case <-e.ready:
		return e.loaded, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (c *Cache[G, K, V]) remove(e *Entry[G, K, V]) {
	if entries := c.groups[e.group]; entries[e.key] == e {
		delete(entries, e.key)
		if len(entries) == 0 {
			delete(c.groups, e.group)
		}
	}
	if e.place != nil {
		c.order.Remove(e.place)
		c.stats.Cost -= e.cost
	}
	if e.loaded && c.dropped != nil {
		c.dropped(e.Value)
	}
}

// Drop removes a group's values, and keeps those that are on their way from being added.
func (c *Cache[G, K, V]) Drop(group G) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.groups[group] {
		c.remove(e)
	}
}

// Groups lists the groups that have entries.
func (c *Cache[G, K, V]) Groups() []G {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.groups))
}

// Stats returns the counts so far.
func (c *Cache[G, K, V]) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}
