package blobstore

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// A request is late once it has taken this many times as long as nine in ten of the recent ones.
	lateFactor = 2
	// Shorter delays than these are as likely to be this process's own. A body also gets the
	// time in which TCP sends a lost packet again.
	leastAnswerPatience = 50 * time.Millisecond
	leastBodyPatience   = 250 * time.Millisecond
	// A shorter body than this shows the network's latency, and not its speed.
	leastTimedBody = networkOverhead

	// One hedge is earned for each so many answers, which bounds the extra load to 5%.
	answersPerHedge = 20
	// A new store may send a few hedges that it has not earned, and none saves up more than a burst needs.
	advancedHedges  = 2
	mostSavedHedges = 16
)

// A hedgePolicy learns from a store's recent reads when one is late, and rations the hedges.
// It is safe for concurrent use.
type hedgePolicy struct {
	mu      sync.Mutex
	answers recentTimes // from sending a request to its headers
	bodies  recentTimes // for one MiB
	credit  int         // in answers
}

func newHedgePolicy() *hedgePolicy { return &hedgePolicy{credit: advancedHedges * answersPerHedge} }

// recentTimes keeps the latest durations of one kind.
type recentTimes struct {
	ring  [128]time.Duration
	added uint64
}

func (r *recentTimes) add(d time.Duration) {
	r.ring[r.added%uint64(len(r.ring))] = d
	r.added++
}

// usual returns the 90th percentile, or false if there is no time yet. It rounds the rank down,
// so that one straggler among a store's first few requests does not pass for usual.
func (r *recentTimes) usual() (time.Duration, bool) {
	if r.added == 0 {
		return 0, false
	}
	ring := r.ring
	times := ring[:min(r.added, uint64(len(ring)))]
	slices.Sort(times)
	return times[(len(times)-1)*9/10], true
}

// answered records a request that got the object's headers, or a definite "no such key".
func (p *hedgePolicy) answered(took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answers.add(took)
	p.credit = min(p.credit+1, mostSavedHedges*answersPerHedge)
}

// received records n bytes of a body.
func (p *hedgePolicy) received(n int, took time.Duration) {
	if n < leastTimedBody {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bodies.add(time.Duration(float64(took) / mebibytes(n)))
}

func mebibytes(n int) float64 { return float64(n) / (1 << 20) }

// troubled records a request that failed or was throttled. Such a server needs less load, so
// hedges must be earned anew.
func (p *hedgePolicy) troubled() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.credit = 0
}

// spend reports whether a hedge may be sent, and if so counts it.
func (p *hedgePolicy) spend() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.credit < answersPerHedge {
		return false
	}
	p.credit -= answersPerHedge
	return true
}

// patience returns how long a request for n bytes may take before it is late, or false if
// there is nothing to compare it with.
func (p *hedgePolicy) patience(n int) (time.Duration, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	usual, known := p.answers.usual()
	if known && n >= leastTimedBody {
		var perMiB time.Duration
		perMiB, known = p.bodies.usual()
		usual += time.Duration(float64(perMiB) * mebibytes(n))
	}
	return lateFactor * usual, known
}

// awaitLate waits until a transfer of n bytes that began at start is late, or ctx ends. It keeps
// looking again, since the requests that were sent with this one are what it is best judged by.
func (p *hedgePolicy) awaitLate(ctx context.Context, start time.Time, n int) error {
	for {
		elapsed := time.Since(start)
		pause := max(elapsed, leastAnswerPatience) / 2
		if patience, known := p.patience(n); known && elapsed >= patience {
			return ctx.Err()
		} else if known {
			pause = min(pause, patience-elapsed)
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}
