package chunkio

import (
	"context"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A Budget is the goroutines and the memory that reads and writes share.
type Budget struct {
	workers  *sched.Crew         // goroutines that compute
	requests *sched.Crew         // goroutines that wait on a store, and take turns to compute
	cores    *semaphore.Weighted // limits how many of the requests crew compute at once

	bytes  int
	memory *semaphore.Weighted // of bytes
	// large is the share of memory that large holds may take. They queue for it first, so that
	// the slow upload of a huge shard never keeps small reads waiting.
	large *semaphore.Weighted

	mu      sync.Mutex
	sharing map[int]int // the calls under way in holdForOneChunk, by the size of their chunk
}

// NewBudget takes positive limits.
func NewBudget(workers, requests, bytes int) *Budget {
	return &Budget{
		workers: sched.NewCrew(workers), requests: sched.NewCrew(requests),
		bytes: bytes, memory: semaphore.NewWeighted(int64(bytes)), large: semaphore.NewWeighted(int64(bytes - bytes/8)),
		cores: semaphore.NewWeighted(int64(workers)), sharing: map[int]int{},
	}
}

// A Scheduler runs one operation's requests and decoding within a [Budget].
type Scheduler struct {
	*Budget
	waits       bool // goroutines mostly wait on the store, so there are more of them than cores
	parallelism int  // how many chunks may be decoded or encoded at once
	prepaid     bool // an outer hold covers all that is done, so further ones take nothing
}

// Schedule returns the scheduler of an operation whose requests wait, or do not.
func (b *Budget) Schedule(waits bool) Scheduler {
	return Scheduler{Budget: b, waits: waits, parallelism: b.workers.Size()}
}

// serial is the parent of tasks that run on the caller's goroutine, with no limit on memory.
var serial = &Task{Scheduler: NewBudget(1, 1, math.MaxInt).Schedule(false)}

// hold runs work with memory set aside for some stored bytes, and for decoding some chunks of
// one size. It decodes as many of them at once as fit in half the budget. Work that needs more
// than the budget runs beside small work only. Calls must not nest, or they could deadlock.
func (s *Scheduler) hold(ctx context.Context, stored, chunkSize, chunks int, work func() error) error {
	defer func(parallelism int) { s.parallelism = parallelism }(s.parallelism)
	s.parallelism = max(min(s.parallelism, chunks, s.bytes/2/max(chunkSize, 1)), 1)
	if s.prepaid {
		return work()
	}
	held := int64(min(shapes.Add(stored, s.parallelism*chunkSize), s.bytes-s.bytes/8))
	if s.isLarge(int(held)) {
		if err := s.takeLarge(ctx, int(held)); err != nil {
			return err
		}
		defer s.releaseLarge(int(held))
		return work()
	}
	if err := s.memory.Acquire(ctx, held); err != nil {
		return err
	}
	defer s.memory.Release(held)
	return work()
}

// holdForOneChunk is hold for work that waits for one chunk's stored bytes, and decodes them in
// compute. Only as many such chunks are decoded at once as there are cores, so large ones of one
// size share that many reserves for decoding, and the rest of the budget goes to requests.
func (s *Scheduler) holdForOneChunk(ctx context.Context, stored, chunkSize int, work func() error) error {
	if s.prepaid || !s.waits || !s.isLarge(chunkSize) || shapes.Add(stored, chunkSize) > s.bytes-s.bytes/8 {
		return s.hold(ctx, stored, chunkSize, 1, work)
	}
	cores := s.workers.Size()
	s.mu.Lock()
	if s.sharing[chunkSize] < cores || !s.tryLarge(stored) {
		// A call that waits must not keep the others' reserves from being released, so it waits for one of its own.
		s.mu.Unlock()
		if err := s.takeLarge(ctx, stored+chunkSize); err != nil {
			return err
		}
		s.mu.Lock()
		if s.sharing[chunkSize] >= cores {
			s.releaseLarge(chunkSize)
		}
	}
	s.sharing[chunkSize]++
	s.mu.Unlock()

	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.sharing[chunkSize]--; s.sharing[chunkSize] < cores {
			stored += chunkSize
		}
		if s.sharing[chunkSize] == 0 {
			delete(s.sharing, chunkSize)
		}
		s.releaseLarge(stored)
	}()
	return work()
}

func (b *Budget) isLarge(n int) bool { return n > b.bytes/64 }

func (b *Budget) takeLarge(ctx context.Context, n int) error {
	if err := b.large.Acquire(ctx, int64(n)); err != nil {
		return err
	}
	err := b.memory.Acquire(ctx, int64(n))
	if err != nil {
		b.large.Release(int64(n))
	}
	return err
}

// tryLarge is takeLarge if that need not wait.
func (b *Budget) tryLarge(n int) bool {
	if !b.large.TryAcquire(int64(n)) {
		return false
	}
	taken := b.memory.TryAcquire(int64(n))
	if !taken {
		b.large.Release(int64(n))
	}
	return taken
}

func (b *Budget) releaseLarge(n int) {
	b.memory.Release(int64(n))
	b.large.Release(int64(n))
}

// hasRoom reports whether n bytes could be held at this moment without waiting.
func (b *Budget) hasRoom(n int) bool {
	taken := b.tryLarge(n)
	if taken {
		b.releaseLarge(n)
	}
	return taken
}

// holdBytes is hold for work that decodes no chunk.
func (s *Scheduler) holdBytes(ctx context.Context, n int, work func() error) error {
	return s.hold(ctx, n, 0, 1, work)
}

// compute runs the decoding or encoding of one chunk, on a core of its own if goroutines
// outnumber cores. Any shard inside that chunk stays on this goroutine.
func (s *Scheduler) compute(ctx context.Context, work func() error) error {
	if s.waits {
		if err := s.cores.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.cores.Release(1)
	}
	defer func(outer Scheduler) { *s = outer }(*s)
	s.waits, s.parallelism = false, 1
	return work()
}

// workerShare returns the memory that one worker may use for a buffer that is only a speed-up.
func (s *Scheduler) workerShare() int { return s.bytes / (4 * s.workers.Size()) }
