// Package openfiles keeps the files that all stores have open well under the process's limit.
//
// The allowance is cut into shares by what a file's holder may wait for. A holder in one share
// can then wait for a file from another without deadlock.
package openfiles

import (
	"context"
	"sync/atomic"
	"time"
)

var (
	// Brief is for files whose holders wait for nothing but the disk.
	Brief = newShare(16)
	// Nested is Brief for a caller that has a place in Brief already.
	Nested = newShare(32)
	// Locked is for lock files that are held while the caller's code runs.
	Locked = newShare(16)
	// Ranged is for files that are read in parts, and those kept open between reads.
	Ranged = newShare(4)

	shares = [...]*Share{Brief, Nested, Locked, Ranged}
)

const (
	// highestLimit stands in for any higher limit, and for none.
	highestLimit = 16384
	// patience is how long a full share waits for any of its files to come back, the first time.
	patience = 500 * time.Millisecond
)

// Limit returns how many files the process may have open, or 16,384 if that is less.
// Go raises the soft limit to the hard one at start, and a program may change it later.
func Limit() int { return int(min(softLimit(), highestLimit)) }

// Connections returns how many connections one remote store may have by default.
func Connections() int { return max(Limit()/8, 1) }

// Measure fits the shares to the process's present limit.
func Measure() {
	limit := Limit()
	for _, s := range shares {
		s.resize(limit)
	}
}

// A Share has a place for each of its open files. Callers wait their turn when it is full.
//
// Holders may depend on a waiter, as when one goroutine holds many snapshots. So if no place
// comes back for a while, the share stops counting the files that are open then.
type Share struct {
	divisor int // of the process's limit

	used    atomic.Int64
	size    atomic.Int64 // full, or less after a shortage
	full    atomic.Int64
	pinned  atomic.Int64 // the part of used that is not counted against size
	waiting atomic.Int64

	// These are made once, so that no testing/synctest bubble owns them.
	front chan struct{} // held by the first waiter
	freed chan struct{} // wakes it

	closeIdle func() bool
}

func newShare(divisor int) *Share {
	s := &Share{divisor: divisor, front: make(chan struct{}, 1), freed: make(chan struct{}, 1), closeIdle: func() bool { return false }}
	s.resize(Limit())
	return s
}

func (s *Share) resize(limit int) {
	size := int64(max(limit/s.divisor, 1))
	s.full.Store(size)
	s.size.Store(size)
	s.wake()
}

// ReclaimWith sets how the share closes a file that nobody is using. closeIdle reports whether
// there was one. Call it from an init function.
func (s *Share) ReclaimWith(closeIdle func() bool) { s.closeIdle = closeIdle }

// Open takes a place and calls open as [Retry] does. If that succeeds, the caller must call
// [Share.Release] once the file is closed.
func (s *Share) Open(ctx context.Context, open func() error) error {
	return Retry(ctx, func() (err error) {
		if err := s.take(ctx); err != nil {
			return err
		}
		if err = open(); err != nil {
			s.Release()
		}
		return err
	})
}

// Use is Open for work that closes its file again.
func (s *Share) Use(ctx context.Context, work func() error) error {
	return Retry(ctx, func() error {
		if err := s.take(ctx); err != nil {
			return err
		}
		defer s.Release()
		return work()
	})
}

// Adopt takes a place, without waiting, for a file that is open already.
func (s *Share) Adopt() { s.used.Add(1) }

// Release gives a place back.
func (s *Share) Release() {
	used := s.used.Add(-1)
	if pinned := s.pinned.Load(); used < pinned {
		s.pinned.CompareAndSwap(pinned, used)
	}
	s.wake()
}

// NoteIdle is told when a file may have lost its last user. A share that has grown keeps no idle file.
func (s *Share) NoteIdle() {
	if s.pinned.Load() > 0 && s.used.Load() > s.size.Load() {
		s.closeIdle()
	}
	s.wake()
}

func (s *Share) wake() {
	if s.waiting.Load() > 0 {
		select {
		case s.freed <- struct{}{}:
		default:
		}
	}
}

func (s *Share) take(ctx context.Context) error {
	if s.waiting.Load() == 0 && s.tryTake() {
		return nil
	}
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	select {
	case s.front <- struct{}{}:
		defer func() { <-s.front }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for !s.tryTake() {
		// Each time the share has grown it waits twice as long, since the disk may only be slow.
		growths := min(s.pinned.Load()/s.full.Load(), 8)
		select {
		case <-s.freed:
		case <-time.After(patience << growths):
			s.pinned.Store(s.used.Load())
			s.size.Store(s.full.Load())
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Share) tryTake() bool {
	for {
		if used := s.used.Load(); used < s.size.Load()+s.pinned.Load() {
			if s.used.CompareAndSwap(used, used+1) {
				return true
			}
		} else if !endShortage() && !s.closeIdle() {
			return false
		}
	}
}
