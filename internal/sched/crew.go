// Package sched shares goroutines and memory among concurrent operations.
package sched

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
)

// A Crew is a shared allowance of helper goroutines. The caller of a job always
// works on it too, so nested jobs neither multiply goroutines nor deadlock.
type Crew struct {
	size int
	free atomic.Int64
}

// NewCrew returns a crew with which one job runs on up to size goroutines.
func NewCrew(size int) *Crew {
	c := &Crew{size: size}
	c.free.Store(int64(size - 1))
	return c
}

// Size returns the most goroutines that one job runs on.
func (c *Crew) Size() int { return c.size }

// takeOne lowers a count, unless it is used up.
func takeOne(count *atomic.Int64) bool {
	for {
		n := count.Load()
		if n <= 0 {
			return false
		}
		if count.CompareAndSwap(n, n-1) {
			return true
		}
	}
}

// A Worker handles the items it is given, and may keep state between them.
type Worker func(ctx context.Context, items iter.Seq[int]) error

// Run has each item below n handled once, by the caller and by as many helpers as
// are or become free. It stops at the first error, and returns when all have stopped.
// A panic on a helper is raised again on the caller.
func (c *Crew) Run(ctx context.Context, n int, work Worker) error {
	return c.RunOn(ctx, c.size, n, work)
}

// RunOn is Run on at most so many goroutines, the caller's included.
func (c *Crew) RunOn(ctx context.Context, goroutines, n int, work Worker) error {
	if err := ctx.Err(); err != nil || n == 0 {
		return err
	}
	if n == 1 {
		return work(ctx, first)
	}
	j := &job{crew: c, work: work}
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	defer j.cancel(nil)
	j.left.Store(int64(n))
	j.vacancies.Store(int64(goroutines - 1))
	j.run(j.join(n))
	if j.helped.Load() {
		// The caller's core is idle now, so a helper with nested work may use it.
		c.free.Add(1)
		j.done.Wait()
		c.free.Add(-1)
	}
	if p := j.panicked.Load(); p != nil {
		panic(p)
	}
	if j.ctx.Err() == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return context.Cause(j.ctx)
}

func first(yield func(int) bool) { yield(0) }

type job struct {
	crew   *Crew
	work   Worker
	ctx    context.Context
	cancel context.CancelCauseFunc
	left   atomic.Int64 // items not yet begun
	helped atomic.Bool
	done   sync.WaitGroup

	vacancies atomic.Int64 // how many more helpers may join
	panicked  atomic.Pointer[relayedPanic]

	mu     sync.Mutex // taken to join and to steal, not for each item
	shares []*share
}

// A share is the items that one worker has yet to begin. Neighbouring items touch the
// same pages and folders, so workers that stay far apart contend less.
type share struct {
	mu       sync.Mutex
	from, to int
}

func (s *share) take() (item int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ok = s.from < s.to; ok {
		s.from++
	}
	return s.from - 1, ok
}

// join adds a worker whose share is the first n items.
func (j *job) join(n int) *share {
	s := &share{to: n}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.shares = append(j.shares, s)
	return s
}

// steal refills an empty share with the far half of the largest, unless all are empty.
func (j *job) steal(own *share) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	var largest *share
	most := 0
	for _, s := range j.shares {
		s.mu.Lock()
		if s.to-s.from > most {
			largest, most = s, s.to-s.from
		}
		s.mu.Unlock()
	}
	if largest == nil {
		return false
	}
	largest.mu.Lock()
	from, to := largest.from+(largest.to-largest.from)/2, largest.to
	largest.to = from
	largest.mu.Unlock()
	own.from, own.to = from, to // Others look at it only under j.mu.
	return true
}

// run works on the job until nothing is left. A panic stops the other workers too, so that
// none of them outlives the call.
func (j *job) run(own *share) {
	err := Catch(func() error { return j.work(j.ctx, j.items(own)) })
	if p, ok := err.(*relayedPanic); ok {
		j.panicked.CompareAndSwap(nil, p)
	}
	if err != nil {
		j.cancel(err)
	}
}

func (j *job) items(own *share) iter.Seq[int] {
	return func(yield func(int) bool) {
		for j.ctx.Err() == nil {
			item, ok := own.take()
			if !ok {
				if j.steal(own) {
					continue
				}
				return
			}
			if j.left.Add(-1) > 0 {
				j.recruit()
			}
			if !yield(item) {
				return
			}
		}
	}
}

// recruit starts one helper, if one is free; that helper starts the next.
func (j *job) recruit() {
	if j.crew.free.Load() <= 0 || !takeOne(&j.vacancies) {
		return
	}
	if !takeOne(&j.crew.free) {
		j.vacancies.Add(1)
		return
	}
	j.helped.Store(true)
	j.done.Go(func() {
		defer j.crew.free.Add(1)
		j.run(j.join(0))
	})
	// The runtime keeps the newest goroutine for its starter's core, and an idle core
	// sleeps before it takes that one. Starting another frees the helper at once.
	go func() {}()
}
