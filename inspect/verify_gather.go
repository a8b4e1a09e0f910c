package inspect

import (
	"context"

	"github.com/gozarr/gozarr/internal/chunkio/stored"
)

// prefetchBytes bounds the runs of neighbouring objects that are held for their checks.
const prefetchBytes = 48 << 20

// A checkQueue starts the checks of objects. Where objects may lie side by side in a file, it
// collects many first, so that neighbours share a request.
type checkQueue struct {
	prefetcher *stored.Prefetcher // nil if each check starts at once
	start      func(context.Context, task)
	keys       [][]string
	checks     []task
}

func (q *checkQueue) add(ctx context.Context, key string, check task) error {
	if q.prefetcher == nil {
		q.start(ctx, check)
		return nil
	}
	if q.keys, q.checks = append(q.keys, []string{key}), append(q.checks, check); len(q.keys) < q.prefetcher.Keys() {
		return nil
	}
	return q.flush(ctx)
}

func (q *checkQueue) flush(ctx context.Context) error {
	keys, checks := q.keys, q.checks
	if q.keys, q.checks = nil, nil; len(keys) == 0 {
		return nil
	}
	return q.prefetcher.Each(ctx, keys, func(ctx context.Context, i int, done func()) error {
		q.start(ctx, func(ctx context.Context) {
			defer done()
			checks[i](ctx)
		})
		return ctx.Err()
	})
}
