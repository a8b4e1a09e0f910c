package stored

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/sched"
)

// A key takes about keyBytes while it is gathered. Many are taken at once, since the chunks of a
// file may lie in any order.
const (
	keyBytes  = 320
	leastKeys = 1 << 10
	mostKeys  = 1 << 16
)

// KeysAtOnce returns how many keys to give [blobstore.Store.Gather] within some memory.
func KeysAtOnce(memory int) int { return min(max(memory/keyBytes, leastKeys), mostKeys) }

// mostRuns bounds the runs that a Prefetcher holds, and so its goroutines.
const mostRuns = 256

// A Prefetcher serves a job that reads a store in many small steps, each by itself. It fetches the
// runs that the steps share, ahead of them and within some memory. It is safe for concurrent use.
type Prefetcher struct {
	store  *blobstore.Store
	limit  int
	memory *semaphore.Weighted
	// turn admits one call of Each at a time. Two could each hold memory that the other waits for.
	turn *semaphore.Weighted
}

// NewPrefetcher returns a prefetcher that holds at most so many bytes.
func NewPrefetcher(st *blobstore.Store, memory int) *Prefetcher {
	return &Prefetcher{st, memory, semaphore.NewWeighted(int64(memory)), semaphore.NewWeighted(1)}
}

// Keys returns about how many keys one call of Each should be given.
func (p *Prefetcher) Keys() int { return KeysAtOnce(p.limit / 2) }

// A sharedRun is a run, and the steps that read from it.
type sharedRun struct {
	*blobstore.Run
	cost     int // in memory
	lastStep int // in the order in which they start
	users    atomic.Int64

	held     atomic.Bool // it has memory, and is fetched or on its way
	fetched  sync.WaitGroup
	panicked error
}

type step struct {
	number int
	runs   []*sharedRun
}

// Each calls start for each step, whose keys are given, in an order that follows the files. A step
// names all the keys that it reads, or none. It reads with the context that it is given, and may outlast
// start. It must call done once when it has read, even if it fails. Each stops at the first error of start.
func (p *Prefetcher) Each(ctx context.Context, keys [][]string, start func(ctx context.Context, step int, done func()) error) error {
	gathered, runs := p.store.Gather(ctx, slices.Concat(keys...), p.limit/4)
	steps := p.arrange(keys, runs)
	if len(runs) > 0 {
		if err := p.turn.Acquire(ctx, 1); err != nil {
			return err
		}
		defer p.turn.Release(1)
	}
	fetching, cancel := context.WithCancel(ctx)
	started := 0
	defer func() {
		cancel()
		for _, s := range steps[started:] {
			p.leave(s)
		}
	}()
	ahead := &lookahead{Prefetcher: p, steps: steps}
	for i, s := range steps {
		if err := ahead.advance(fetching, i); err != nil {
			return err
		}
		for _, r := range s.runs {
			r.fetched.Wait()
			_ = sched.Rethrow(r.panicked)
		}
		started++
		reading := gathered
		if len(keys[s.number]) == 0 {
			reading = ctx // It could otherwise read from a run that is not kept for it.
		}
		if err := start(reading, s.number, func() { p.leave(s) }); err != nil {
			return err
		}
	}
	return nil
}

// arrange puts the steps that share a run side by side, where the first of them was.
func (p *Prefetcher) arrange(keys [][]string, runs []*blobstore.Run) []step {
	steps := make([]step, len(keys))
	var stepOf []int // each key
	for i, own := range keys {
		steps[i].number = i
		for range own {
			stepOf = append(stepOf, i)
		}
	}
	for _, run := range runs {
		// A step gathers its own keys.
		if stepOf[run.Keys[0]] == stepOf[run.Keys[len(run.Keys)-1]] {
			continue
		}
		r := &sharedRun{Run: run, cost: max(run.Size, p.limit/mostRuns)}
		for _, key := range run.Keys {
			if s := &steps[stepOf[key]]; len(s.runs) == 0 || s.runs[len(s.runs)-1] != r {
				s.runs = append(s.runs, r)
				r.users.Add(1)
			}
		}
	}
	leader := func(s step) int {
		if len(s.runs) == 0 {
			return s.number
		}
		return stepOf[s.runs[0].Keys[0]]
	}
	slices.SortStableFunc(steps, func(a, b step) int { return leader(a) - leader(b) })
	for i, s := range steps {
		for _, r := range s.runs {
			r.lastStep = i
		}
	}
	return steps
}

// leave ends a step's use of its runs.
func (p *Prefetcher) leave(s step) {
	for _, r := range s.runs {
		if r.users.Add(-1) == 0 && r.held.Load() {
			r.fetched.Wait()
			r.Release()
			p.memory.Release(int64(r.cost))
		}
	}
}

// A lookahead starts the fetches of the steps to come.
type lookahead struct {
	*Prefetcher
	steps []step
	next  int // the first step that may lack a run
	kept  int // the memory of the runs that are held for that step or later ones
}

// advance starts the runs of the step that is due, and those of later steps while memory is free.
// A run is passed over if the runs kept for later steps leave no room. The step then reads without it.
func (l *lookahead) advance(ctx context.Context, due int) error {
	for ; l.next < len(l.steps); l.next++ {
		runs := l.steps[l.next].runs
		for _, r := range runs {
			switch {
			case r.held.Load() || l.kept+r.cost > l.limit || r.lastStep == l.next:
				continue
			case l.next <= due:
				if err := l.memory.Acquire(ctx, int64(r.cost)); err != nil {
					return err
				}
			case !l.memory.TryAcquire(int64(r.cost)):
				return nil
			}
			l.kept += r.cost
			r.fetched.Go(func() {
				r.panicked = sched.Catch(func() error {
					r.Fetch(ctx)
					return nil
				})
			})
			r.held.Store(true)
		}
		for _, r := range runs {
			if r.held.Load() && r.lastStep == l.next {
				l.kept -= r.cost
			}
		}
	}
	return nil
}
