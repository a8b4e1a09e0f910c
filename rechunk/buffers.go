package rechunk

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/gozarr/gozarr/internal/pool"
)

// buffers lends the memory that blocks pass through. Unlike a sync.Pool it counts idle
// buffers against its limit too, and never makes one while another of that size is idle.
type buffers struct {
	limit int
	gate  *semaphore.Weighted // bytes that are lent

	mu      sync.Mutex
	idle    map[int][][]byte // by length
	held    int              // bytes that are lent or idle
	dropped int              // bytes left to the collector since it last ran for them
}

func newBuffers(limit int) *buffers {
	return &buffers{limit: limit, gate: semaphore.NewWeighted(int64(limit)), idle: map[int][][]byte{}}
}

// A loan is memory that a block may use until it calls release, which can be repeated.
type loan struct {
	buffer  []byte // of arbitrary content; nil if the block allocates for itself
	release func()
}

// borrow waits for a buffer of n bytes. n is within the limit.
func (b *buffers) borrow(ctx context.Context, n int) (loan, error) {
	if err := b.gate.Acquire(ctx, int64(n)); err != nil {
		return loan{}, err
	}
	buffer := b.take(n)
	return loan{buffer, sync.OnceFunc(func() {
		b.mu.Lock()
		b.idle[n] = append(b.idle[n], buffer)
		b.mu.Unlock()
		b.gate.Release(int64(n))
	})}, nil
}

func (b *buffers) take(n int) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if idle := b.idle[n]; len(idle) > 0 {
		last := len(idle) - 1
		buffer := idle[last]
		idle[last], b.idle[n] = nil, idle[:last]
		return buffer
	}
	b.hold(n)
	buffer := make([]byte, n)
	pool.AdviseHuge(buffer)
	return buffer
}

// reserve waits for room for n bytes that the caller allocates.
func (b *buffers) reserve(ctx context.Context, n int) (loan, error) {
	if err := b.gate.Acquire(ctx, int64(n)); err != nil {
		return loan{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hold(n)
	return loan{release: sync.OnceFunc(func() {
		b.mu.Lock()
		b.held -= n
		b.mu.Unlock()
		b.gate.Release(int64(n))
	})}, nil
}

// hold counts n more bytes, and drops the idle buffers if they are in the way.
func (b *buffers) hold(n int) {
	if b.held += n; b.held <= b.limit {
		return
	}
	for length, idle := range b.idle {
		b.held -= length * len(idle)
		b.dropped += length * len(idle)
	}
	clear(b.idle)
	// Left to its own pace, the collector would let old and new buffers exist side by side.
	if b.dropped > max(b.limit/4, 16<<20) {
		b.dropped = 0
		runtime.GC()
	}
}
