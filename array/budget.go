package array

import (
	"runtime"
	"sync"

	"github.com/gozarr/gozarr/internal/chunkio"
)

// Limits size a [Budget]. A field left at zero takes its default.
type Limits struct {
	// Workers is how many goroutines decode or encode for one operation. Operations
	// share all but their callers' own. The default is GOMAXPROCS.
	Workers int
	// Requests is the same for goroutines that wait on a remote store or a disk sync.
	// The default is 256. Each store also limits its own requests in flight.
	Requests int
	// Bytes bounds the chunks in flight for all callers together, stored and decoded, apart from
	// results. A chunk that needs more runs beside small ones only. The default is 64 MiB a worker, and at least 160 MiB.
	Bytes int
}

// A Budget is the workers, requests and memory that operations share. Handles that
// are given none, or the zero Budget, share one with the default [Limits].
//
// That one may be used inside and outside a [testing/synctest] bubble, in turn. A bubble
// that runs in parallel with other tests needs a budget of its own, made inside it.
type Budget struct {
	limits Limits
	shared *chunkio.Budget
}

// defaultBudget is sized at its first use, by when the program has set GOMAXPROCS.
var defaultBudget = sync.OnceValue(func() *Budget { return NewBudget(Limits{}) })

// NewBudget returns a budget for [WithBudget].
func NewBudget(limits Limits) *Budget {
	const mostGoroutines = 1 << 20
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
	return &Budget{limits, chunkio.NewBudget(limits.Workers, limits.Requests, limits.Bytes)}
}
