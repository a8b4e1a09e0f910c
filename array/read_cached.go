package array

import (
	"context"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/pool"
)

// readCached reads the task's part of an object through the cache, which keeps innermost chunks.
func (a *Array) readCached(ctx context.Context, object storedObject, t *chunkio.Task) error {
	innermost := object.chain.Innermost()
	parts := object.chain.InnermostGrid.Split(t.Selection)
	inner := &chunkio.Task{Transfer: t.Transfer}
	// A batch pins its chunks whatever the cache's size, so it is only a share of the budget.
	batch := max(a.opts.budget.limits.Bytes/8/max(innermost.Size, 1), 1)
	for done := 0; done < parts.Len(); {
		var entries, claimed []*cacheEntry
		var corners []int // of the claimed chunks
		for i := done; i < min(done+batch, parts.Len()); i++ {
			parts.Load(i, &inner.Part)
			entry, mine := object.claimed, true
			if entry == nil {
				entry, mine = a.opts.cache.chunks.Claim(objectID{a.id, object.key}, object.chunkID(inner.Coords))
			}
			entries = append(entries, entry)
			if mine {
				claimed = append(claimed, entry)
				for axis, coord := range inner.Coords {
					corners = append(corners, coord*innermost.Shape[axis])
				}
			}
		}
		if err := a.opts.cache.load(ctx, object, t.Scheduler, claimed, corners); err != nil {
			return err
		}
		for _, entry := range entries {
			loaded, err := entry.Wait(ctx)
			if err != nil {
				return err
			}
			if !loaded {
				break // The next batch claims it again.
			}
			parts.Load(done, &inner.Part)
			switch chunk := &entry.Value; {
			case chunk.incomplete && t.Missing != nil:
				// Only the stored shard tells whether a selected element is missing.
				return object.v.objects.Read(ctx, object.key, object.chain, t)
			case chunk.stored:
				inner.Plan(innermost.Chunk).Scatter(t.Elements, chunk.elements)
			default:
				if err := innermost.Read(ctx, chunkio.Source{}, inner); err != nil {
					return err
				}
			}
			done++
		}
	}
	return nil
}

// chunkID names one of the object's innermost chunks.
func (o storedObject) chunkID(coords []int) chunkID {
	return chunkID{o.v.signature, keyOf(o.chain.Shape, coords)}
}

// load fills and finishes claimed entries of one object. Selecting each chunk's first element
// reuses the ordinary way to fetch. Point i belongs to claimed[i].
func (c *Cache) load(ctx context.Context, object storedObject, scheduler chunkio.Scheduler, claimed []*cacheEntry, corners []int) error {
	if len(claimed) == 0 {
		return nil
	}
	loaded := false
	defer func() {
		for _, entry := range claimed {
			c.chunks.Finish(entry, entry.Value.cost(), loaded)
		}
	}()
	t := &chunkio.Task{Scheduler: scheduler}
	if rank := len(object.chain.Shape); rank > 0 {
		t.Selection = chunkgrid.Selection{chunkgrid.Listed(rank, corners)}
	}
	t.Visit = func(ctx context.Context, chain *chunkio.Chain, src chunkio.Source, t *chunkio.Task) error {
		if len(claimed) == 1 { // An array of no axes has no points.
			return claimed[0].Value.decode(ctx, chain, src, t)
		}
		// Only a shard that is not stored has several points.
		for i := range t.Selection[0].Len() {
			if err := claimed[t.Selection[0].Place(i)].Value.decode(ctx, chain, src, t); err != nil {
				return err
			}
		}
		return nil
	}
	err := object.v.objects.Read(ctx, object.key, object.chain, t)
	loaded = err == nil
	return err
}

// decode replaces all of c, since an earlier attempt may have read another version of the object.
func (c *cachedChunk) decode(ctx context.Context, innermost *chunkio.Chain, src chunkio.Source, t *chunkio.Task) (err error) {
	*c = cachedChunk{stored: src.Stored()}
	if !c.stored {
		return nil
	}
	t.Missing = func() error {
		c.incomplete = true
		return nil
	}
	c.elements, err = innermost.ReadWhole(ctx, src, t, func() dtype.Buffer {
		if innermost.Type.Variable() {
			return dtype.NewBuffer(innermost.Type, innermost.Shape)
		}
		return dtype.Buffer{Type: innermost.Type, Bytes: pool.Fresh(innermost.Size)}
	})
	return err
}
