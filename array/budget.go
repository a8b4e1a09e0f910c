package array

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/gozarr/gozarr/internal/sched"
)

// Limits size a [Budget]. A field left at zero takes its default.
type Limits struct {
	// Workers is how many goroutines decode or encode for one operation. Operations
	// share all but their callers' own. The default is GOMAXPROCS.
	Workers int
	// Requests is the same for goroutines that wait on a remote store or a disk sync.
	// The default is 256. Each store also limits its own requests in flight.
	Requests int
	// Bytes bounds the chunks in flight, stored and decoded, apart from results. A
	// chunk that needs more runs alone. The default is 64 MiB a worker, and at least 160 MiB.
	Bytes int
}

// A Budget is the workers, requests and memory that operations share. Handles that
// are given none, or the zero Budget, share one with the default [Limits].
//
// That one may be used inside and outside a [testing/synctest] bubble, in turn. A bubble
// that runs in parallel with other tests needs a budget of its own, made inside it.
type Budget struct {
	limits   Limits
	workers  *sched.Crew
	requests *sched.Crew
	cores    chan struct{} // the idle ones; a goroutine of the requests crew takes one to compute
	bytes    *semaphore.Weighted
}

const mostGoroutines = 1 << 20

// The default budget is sized at its first use, by when the program has set GOMAXPROCS. Its
// channel is made at once, since one made in a synctest bubble is fatal to use outside it.
var (
	defaultCores  = newCores()
	defaultBudget = sync.OnceValue(func() *Budget { return newBudget(Limits{}, defaultCores) })
)

// newCores has room for any number of workers, which takes no memory.
func newCores() chan struct{} { return make(chan struct{}, mostGoroutines) }

// NewBudget returns a budget for [WithBudget].
func NewBudget(limits Limits) *Budget { return newBudget(limits, newCores()) }

func newBudget(limits Limits, cores chan struct{}) *Budget {
	if limits.Workers <= 0 {
		limits.Workers = runtime.GOMAXPROCS(0)
	}
	if limits.Requests <= 0 {
		limits.Requests = 256
	}
	limits.Workers, limits.Requests = min(limits.Workers, mostGoroutines), min(limits.Requests, mostGoroutines)
	if limits.Bytes <= 0 {
		limits.Bytes = max(limits.Workers*64<<20, 160<<20)
	}
	for range limits.Workers {
		cores <- struct{}{}
	}
	return &Budget{
		limits:   limits,
		workers:  sched.NewCrew(limits.Workers),
		requests: sched.NewCrew(limits.Requests),
		cores:    cores,
		bytes:    semaphore.NewWeighted(int64(limits.Bytes)),
	}
}

// A pace is a budget as one operation uses it. Where the store makes goroutines wait,
// many of them run and take turns to compute; otherwise there is one for each core.
type pace struct {
	*Budget
	waits bool
}

// transfers returns the crew for work that touches the store.
func (p pace) transfers() *sched.Crew {
	if p.waits {
		return p.requests
	}
	return p.workers
}

// compute runs work that neither blocks nor starts more work.
func (p pace) compute(work func() error) error {
	if p.waits {
		<-p.cores
		defer func() { p.cores <- struct{}{} }()
	}
	return work()
}

// holding runs work that holds n bytes. Calls must not nest, or they could deadlock.
func (p pace) holding(ctx context.Context, n int, work func() error) error {
	// The size of the crew already bounds small chunks, which so skip a shared lock.
	if n <= p.limits.Bytes/(4*p.transfers().Size()) {
		return work()
	}
	held := int64(min(n, p.limits.Bytes))
	if err := p.bytes.Acquire(ctx, held); err != nil {
		return err
	}
	defer p.bytes.Release(held)
	return work()
}
