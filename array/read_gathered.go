package array

import (
	"context"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/chunkio/stored"
)

// A gatheredRead is a read from a store in which several objects may lie side by side in one file.
// It tells the store which objects it will take whole, and fetches each run of them with one request.
type gatheredRead struct {
	a     *Array
	v     *view
	parts chunkgrid.Parts
}

// A request is one object's part of the selection, or the parts of all the objects in a run.
type request struct {
	parts []int
	run   *blobstore.Run // nil for one object
}

func (g gatheredRead) read(ctx context.Context, t *chunkio.Task) error {
	share := g.a.opts.budget.limits.Bytes / 8
	for from, to := 0, 0; from < g.parts.Len(); from = to {
		to = from + min(stored.KeysAtOnce(share), g.parts.Len()-from)
		if err := g.readParts(ctx, t, from, to, share); err != nil {
			return err
		}
	}
	return nil
}

func (g gatheredRead) readParts(ctx context.Context, t *chunkio.Task, from, to, maxRun int) error {
	keys := make([]string, 0, to-from)
	partOf := make([]int, 0, to-from) // each key
	var largest *chunkio.Chain
	cost := chunkio.Cost(g.a.store.Cost(g.a.path))
	for i := from; i < to; i++ {
		o, err := g.load(t, i)
		if err != nil {
			return err
		}
		if g.fetchesWhole(o, cost, t) {
			keys, partOf = append(keys, o.key), append(partOf, i)
			if largest == nil || o.chain.Size > largest.Size {
				largest = o.chain
			}
		}
	}
	ctx, runs := g.a.store.Gather(ctx, keys, maxRun)
	if len(runs) == 0 {
		return t.EachRequest(ctx, to-from, func(ctx context.Context, t *chunkio.Task, i int) error {
			return g.readPart(ctx, t, from+i, nil)
		})
	}
	requests := arrangeRequests(from, to, runs, partOf)
	return t.EachRequest(ctx, len(requests), func(ctx context.Context, t *chunkio.Task, i int) error {
		switch r := requests[i]; {
		case r.run == nil:
			return g.readPart(ctx, t, r.parts[0], nil)
		case g.a.opts.cache != nil:
			return g.readRunCached(ctx, t, r, largest)
		default:
			return largest.EachOfRun(ctx, t, r.run, r.run.Size, len(r.parts), func(ctx context.Context, t *chunkio.Task, i int) error {
				return g.readPart(ctx, t, r.parts[i], nil)
			})
		}
	})
}

// arrangeRequests covers a range of parts, in the order of each request's first.
func arrangeRequests(from, to int, runs []*blobstore.Run, partOf []int) []request {
	inRun := make([]bool, to-from)
	var requests []request
	for part := from; part < to; part++ {
		if len(runs) > 0 && partOf[runs[0].Keys[0]] == part {
			r := request{run: runs[0]}
			for _, key := range r.run.Keys {
				r.parts, inRun[partOf[key]-from] = append(r.parts, partOf[key]), true
			}
			requests, runs = append(requests, r), runs[1:]
		} else if !inRun[part-from] {
			requests = append(requests, request{parts: []int{part}})
		}
	}
	return requests
}

func (g gatheredRead) load(t *chunkio.Task, part int) (storedObject, error) {
	g.parts.Load(part, &t.Part)
	return g.a.objectOf(g.v, t)
}

// fetchesWhole reports whether reading an object would ask the store for all of it.
func (g gatheredRead) fetchesWhole(o storedObject, cost chunkio.Cost, t *chunkio.Task) bool {
	if cache := g.a.opts.cache; cache != nil {
		if o.chain.Shard() != nil {
			return false // The cache takes only the inner chunks that it lacks.
		}
		_, cached := cache.chunks.Peek(g.cacheID(o))
		return !cached
	}
	t.AllInside = o.selectsAllInside(t)
	return !o.chain.PrefersRanges(cost, t)
}

// cacheID names an object that is one chunk.
func (g gatheredRead) cacheID(o storedObject) (objectID, chunkID) {
	return objectID{g.a.id, o.key}, o.chunkID(make([]int, len(o.chain.Shape)))
}

func (g gatheredRead) readPart(ctx context.Context, t *chunkio.Task, part int, claimed *cacheEntry) error {
	o, err := g.load(t, part)
	if err != nil {
		g.abandon(claimed)
		return err
	}
	o.claimed = claimed
	return o.wrap(g.a.readObject(ctx, o, t, part))
}

func (g gatheredRead) abandon(claimed *cacheEntry) {
	if claimed != nil {
		g.a.opts.cache.chunks.Finish(claimed, 0, false)
	}
}

// readRunCached claims a run's chunks before it fetches them, so that concurrent reads make one fetch.
// It waits for other readers' chunks last, when it holds neither memory nor claims.
func (g gatheredRead) readRunCached(ctx context.Context, t *chunkio.Task, r request, largest *chunkio.Chain) error {
	others, err := g.loadRun(ctx, t, r, largest)
	if err != nil {
		return err
	}
	return t.EachRequest(ctx, len(others), func(ctx context.Context, t *chunkio.Task, i int) error {
		return g.readPart(ctx, t, others[i], nil)
	})
}

// loadRun reads the parts of a run that it can claim, and returns the others.
func (g gatheredRead) loadRun(ctx context.Context, t *chunkio.Task, r request, largest *chunkio.Chain) (others []int, _ error) {
	var mine []int
	var claims []*cacheEntry // nil once passed on
	defer func() {
		for _, entry := range claims {
			g.abandon(entry)
		}
	}()
	// Two readers that claimed by turns would each get half the run, and both fetch all of it.
	g.a.opts.cache.claiming.Lock()
	for _, part := range r.parts {
		if o, err := g.load(t, part); err != nil {
			others = append(others, part)
		} else if entry, claimed := g.a.opts.cache.chunks.Claim(g.cacheID(o)); claimed {
			mine, claims = append(mine, part), append(claims, entry)
		} else {
			others = append(others, part)
		}
	}
	g.a.opts.cache.claiming.Unlock()
	if len(mine) == 0 {
		return others, nil
	}
	return others, largest.EachOfRun(ctx, t, r.run, r.run.Size, len(mine), func(ctx context.Context, t *chunkio.Task, i int) error {
		entry := claims[i]
		claims[i] = nil
		return g.readPart(ctx, t, mine[i], entry)
	})
}
