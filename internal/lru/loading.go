package lru

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Loading is a cache whose values are loaded once, however many goroutines ask for them
// meanwhile. Its keys come in groups, which can be dropped together. It is safe for concurrent use.
type Loading[G, K comparable, V any] struct {
	mu           sync.Mutex
	groups       map[G]map[K]*Entry[G, K, V] // loading and loaded
	loaded       *Cache[*Entry[G, K, V], struct{}]
	hits, misses int64
}

// An Entry is a value that is loaded, or that somebody is loading.
type Entry[G, K comparable, V any] struct {
	// Value is the loader's to set until [Loading.Finish], and is read-only after that.
	Value V

	group  G
	key    K
	ready  chan struct{}
	failed bool
}

// NewLoading returns an empty cache. If not nil, dropped is told of each loaded value that
// leaves, and must not call the cache.
func NewLoading[G, K comparable, V any](capacity int, dropped func(V)) *Loading[G, K, V] {
	c := &Loading[G, K, V]{groups: map[G]map[K]*Entry[G, K, V]{}}
	c.loaded = New(capacity, func(e *Entry[G, K, V], _ struct{}) {
		c.forget(e)
		if dropped != nil {
			dropped(e.Value)
		}
	})
	return c
}

// Get returns a value. Unless it is there or on its way, Get calls load for it and for its cost.
// If another goroutine's load fails, this one tries its own.
func (c *Loading[G, K, V]) Get(ctx context.Context, group G, key K, load func() (V, int, error)) (value V, err error) {
	for {
		e, mine := c.Claim(group, key)
		if mine {
			cost, loaded := 0, false
			defer func() { c.Finish(e, cost, loaded) }()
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

// Claim returns a key's entry. If mine is set, the caller must load it and call
// [Loading.Finish], and must do so before it waits for any other entry.
func (c *Loading[G, K, V]) Claim(group G, key K) (e *Entry[G, K, V], mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.groups[group][key]; e != nil {
		c.hits++
		c.loaded.Get(e)
		return e, false
	}
	c.misses++
	if c.groups[group] == nil {
		c.groups[group] = map[K]*Entry[G, K, V]{}
	}
	e = &Entry[G, K, V]{group: group, key: key, ready: make(chan struct{})}
	c.groups[group][key] = e
	return e, true
}

// Finish ends a claim. A loaded value is kept, unless its group was dropped meanwhile.
func (c *Loading[G, K, V]) Finish(e *Entry[G, K, V], cost int, loaded bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.failed = !loaded
	if !loaded {
		c.forget(e)
	} else if c.groups[e.group][e.key] == e {
		c.loaded.Put(e, struct{}{}, cost)
	}
	close(e.ready)
}

// Wait reports whether the entry was loaded. A loader's failure may be its own, such as a
// cancelled context, so it is not passed on: claim the key again.
func (e *Entry[G, K, V]) Wait(ctx context.Context) (loaded bool, err error) {
	select {
	case <-e.ready:
		return !e.failed, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (c *Loading[G, K, V]) forget(e *Entry[G, K, V]) {
	if entries := c.groups[e.group]; entries[e.key] == e {
		delete(entries, e.key)
		if len(entries) == 0 {
			delete(c.groups, e.group)
		}
	}
}

// Drop removes a group's values, and keeps those that are on their way from being added.
func (c *Loading[G, K, V]) Drop(group G) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.groups[group] {
		c.loaded.Remove(e)
	}
	delete(c.groups, group)
}

// Groups lists the groups that have entries.
func (c *Loading[G, K, V]) Groups() []G {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.groups))
}

// Stats returns how many claims found an entry, how many did not, and the cost of what is kept.
func (c *Loading[G, K, V]) Stats() (hits, misses int64, cost int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hits, c.misses, c.loaded.Cost()
}
