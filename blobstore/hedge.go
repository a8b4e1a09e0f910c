package blobstore

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/sched"
)

// A question is a driver's Read or Stat, which may be sent twice at once.
type question func(ctx context.Context) (Object, error)

// A rival is one of the two requests that may carry a question.
type rival struct {
	ctx    context.Context
	cancel context.CancelFunc
	ended  chan struct{}

	object Object
	err    error // which may be a panic
}

func newRival(ctx context.Context) *rival {
	ctx, cancel := context.WithCancel(ctx)
	return &rival{ctx: ctx, cancel: cancel, ended: make(chan struct{})}
}

// run sends the question, and tells the policy how it went.
func (r *rival) run(q question, policy *hedgePolicy) {
	start := time.Now()
	r.err = sched.Catch(func() (err error) {
		r.object, err = q(r.ctx)
		return err
	})
	if r.answered() {
		policy.answered(time.Since(start))
	} else if _, transient := errors.AsType[*TransientError](fromWire(r.err)); transient && r.ctx.Err() == nil {
		policy.troubled()
	}
}

func (r *rival) answered() bool { return r.err == nil || errors.Is(r.err, gozarr.ErrNotFound) }

func (r *rival) discard() {
	if r.err == nil && r.object.Body != nil {
		_ = r.object.Body.Close()
	}
}

// ask sends a question in the caller's slot, and once more if its answer is late. The two race
// only as far as their headers, so no buffer is written by both. When ask returns, the loser has
// ended, and the winner's body lasts until the caller cancels ctx, which it must do.
func (d *driven) ask(ctx context.Context, kind *atomic.Int64, q question) (Object, error) {
	if d.hedging == nil {
		return q(ctx)
	}
	start, first, hedge := time.Now(), newRival(ctx), newRival(ctx)
	var decided atomic.Bool
	timer := time.AfterFunc(leastAnswerPatience, func() {
		defer close(hedge.ended)
		if d.awaitHedge(hedge.ctx, start) != nil {
			return
		}
		defer d.slots.release()
		d.countHedge(kind)
		// A hedge that fails leaves the first request to go on.
		if hedge.run(q, d.hedging); !hedge.answered() || decided.Swap(true) {
			hedge.discard()
			return
		}
		first.cancel()
		<-first.ended // Only then is its slot free for the winner.
	})
	first.run(q, d.hedging)
	winner, loser := first, hedge
	if decided.Swap(true) {
		first.discard()
		winner, loser = hedge, first
	}
	loser.cancel()
	close(first.ended)
	if !timer.Stop() {
		<-hedge.ended
	}
	if sched.Panicked(loser.err) {
		winner.discard()
		winner = loser
	}
	return winner.object, sched.Rethrow(winner.err)
}

// awaitHedge waits until a request is late and a hedge has been earned, and takes a slot for it.
// The hedge goes ahead of the queue, since its caller has already waited the longest.
func (d *driven) awaitHedge(ctx context.Context, start time.Time) error {
	for {
		if err := d.hedging.awaitLate(ctx, start, 0); err != nil {
			return err
		}
		if d.spendHedge() {
			return d.slots.takeNext(ctx)
		}
		if err := sleep(ctx, time.Since(start)/2); err != nil {
			return err
		}
	}
}

// spendHedge reports whether a hedge may be sent, which none may until throttling is over.
func (d *driven) spendHedge() bool { return !d.slots.throttled() && d.hedging.spend() }

func (d *driven) countHedge(kind *atomic.Int64) {
	kind.Add(1)
	d.hedges.Add(1)
}

var errSlowBody = errors.New("the response arrived far more slowly than others")

// fillWatched is fill, which it times. It drops a body that is late and would stay so for as long
// again, since a new request then ends sooner. Two bodies never race: that would take a second buffer.
func (b *body) fillWatched(p []byte) error {
	start, end := time.Now(), b.received.Load()+int64(len(p))
	if b.drop != nil {
		filling, stop := context.WithCancel(context.Background())
		defer stop()
		defer time.AfterFunc(leastBodyPatience, func() { b.dropIfSlow(filling, start, end, len(p)) }).Stop()
	}
	err := b.fillPlainly(p)
	if err == nil {
		b.hedging.received(len(p), time.Since(start))
	}
	return err
}

// dropIfSlow watches the n bytes of a body that come before offset end, until ctx ends.
func (b *body) dropIfSlow(ctx context.Context, start time.Time, end int64, n int) {
	for before := int64(n); b.hedging.awaitLate(ctx, start, n) == nil; {
		left := end - b.received.Load()
		if left > before-left && b.spendHedge() {
			b.drop(errSlowBody)
			return
		}
		start, before = time.Now(), left
		if sleep(ctx, leastBodyPatience) != nil {
			return
		}
	}
}
