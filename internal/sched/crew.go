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

func (c *Crew) borrow() bool {
	for {
		free := c.free.Load()
		if free <= 0 {
			return false
		}
		if c.free.CompareAndSwap(free, free-1) {
			return true
		}
	}
}

// A Worker handles the items it is given, and may keep state between them.
type Worker func(ctx context.Context, items iter.Seq[int]) error

// Run has each item below n handled once, by the caller and by as many helpers as
// are or become free. It stops at the first error, and returns when all have stopped.
func (c *Crew) Run(ctx context.Context, n int, work Worker) error {
	if err := ctx.Err(); err != nil || n == 0 {
		return err
	}
	if n == 1 {
		return work(ctx, first)
	}
	j := &job{crew: c, n: n, work: work}
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	defer j.cancel(nil)
	j.run()
	if j.helpers.Load() > 0 {
		// The caller's core is idle now, so a helper with nested work may use it.
		c.free.Add(1)
		j.done.Wait()
		c.free.Add(-1)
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
	crew    *Crew
	n       int
	work    Worker
	ctx     context.Context
	cancel  context.CancelCauseFunc
	next    atomic.Int64
	helpers atomic.Int64
	done    sync.WaitGroup
}

func (j *job) run() {
	if err := j.work(j.ctx, j.items); err != nil {
		j.cancel(err)
	}
}

// items claims stretches that shrink as the job nears its end. Neighbouring items
// touch the same pages and folders, so workers that stay apart contend less.
func (j *job) items(yield func(int) bool) {
	for {
		from := int(j.next.Load())
		if from >= j.n {
			return
		}
		to := from + max((j.n-from)/(2*j.crew.size), 1)
		if !j.next.CompareAndSwap(int64(from), int64(to)) {
			continue
		}
		for i := from; i < to; i++ {
			j.recruit()
			if j.ctx.Err() != nil || !yield(i) {
				return
			}
		}
	}
}

// recruit starts one helper if there is unclaimed work; that helper starts the next.
func (j *job) recruit() {
	if int(j.next.Load()) < j.n && j.crew.borrow() {
		j.helpers.Add(1)
		j.done.Go(func() {
			defer j.crew.free.Add(1)
			j.run()
		})
	}
}
