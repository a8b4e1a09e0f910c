package ziparchive

import (
	"context"
	"sync"
)

const inflatedBudget = 64 << 20

// inflatedCache keeps the compressed members that were last read by range. Without it,
// each inner chunk of a deflated shard would inflate the shard again.
type inflatedCache struct {
	mu      sync.Mutex
	entries map[*Member]*inflatedEntry
	order   []*Member // oldest first
	bytes   int64
}

type inflatedEntry struct {
	turn chan struct{} // held while data is read or made
	data []byte
}

func (c *inflatedCache) get(ctx context.Context, m *Member) ([]byte, error) {
	e := c.entry(m)
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if e.data == nil {
		data := make([]byte, m.Size)
		if err := m.readAll(ctx, data); err != nil {
			return nil, err
		}
		e.data = data
	}
	return e.data, nil
}

func (c *inflatedCache) entry(m *Member) *inflatedEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[m]; e != nil {
		return e
	}
	for c.bytes += m.Size; c.bytes > inflatedBudget; c.order = c.order[1:] {
		c.bytes -= c.order[0].Size
		delete(c.entries, c.order[0])
	}
	if c.entries == nil {
		c.entries = map[*Member]*inflatedEntry{}
	}
	e := &inflatedEntry{turn: make(chan struct{}, 1)}
	c.entries[m], c.order = e, append(c.order, m)
	return e
}
