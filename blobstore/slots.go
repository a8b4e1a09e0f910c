package blobstore

import (
	"context"
	"sync"
	"time"
)

const (
	// A throttled answer closes a slot, and this many others open one. So the limit settles where
	// about one request in ten is throttled, and a rare 503 costs nothing.
	answersPerSlot = 10
	// After so long without throttling, every answer opens a slot.
	calmAfter = time.Second
	// The last open slot rests after a throttled answer, for up to 2^5 first pauses.
	mostRestDoublings = 5
)

// slots limits a remote store's requests in flight, and lowers that limit while the server
// throttles. A request that holds a slot never depends on another getting one, and one slot
// always stays open, so they cannot deadlock.
type slots struct {
	taken  chan struct{} // has one element for each request in flight, and for each closed slot
	passed chan struct{} // hands a slot from a request that ends to one in takeNext

	mu       sync.Mutex
	closed   int       // slots that are kept from requests
	toClose  int       // how many should be; the rest close as their requests end
	answers  int       // since a slot was last opened
	streak   int       // throttled answers since the last other one
	refused  time.Time // when the last throttled answer came
	answered time.Time // when the last other one did
}

func newSlots(n int) *slots {
	return &slots{taken: make(chan struct{}, n), passed: make(chan struct{})}
}

// take waits for a slot, behind the requests that came earlier.
func (s *slots) take(ctx context.Context) error {
	select {
	case s.taken <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// takeNext waits for a slot, ahead of the requests in take.
func (s *slots) takeNext(ctx context.Context) error {
	select {
	case s.taken <- struct{}{}:
		return nil
	case <-s.passed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *slots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed < s.toClose {
		s.closed++
		return
	}
	s.handOn()
}

func (s *slots) handOn() {
	select {
	case s.passed <- struct{}{}:
	default:
		<-s.taken
	}
}

// releaseThrottled is release after a throttled answer. Once the limit is one, only a rest
// between requests can lower the load further. It doubles from delay while the throttling lasts.
func (s *slots) releaseThrottled(delay time.Duration) {
	s.mu.Lock()
	last, rest := s.closed == cap(s.taken)-1, delay<<min(s.streak, mostRestDoublings)
	s.mu.Unlock()
	if last && rest > 0 {
		time.AfterFunc(rest, s.release)
		return
	}
	s.release()
}

// noteThrottled lowers the limit by one slot, and by half of the free ones, which hold nothing back.
func (s *slots) noteThrottled() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused = time.Now()
	s.streak++
	s.toClose = min(s.toClose+1+s.free()/2, cap(s.taken)-1)
	for s.closed < s.toClose {
		select {
		case s.taken <- struct{}{}:
			s.closed++
		default:
			return
		}
	}
}

// noteAnswered records a request that the server dealt with, and raises the limit again.
func (s *slots) noteAnswered() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answered, s.streak = time.Now(), 0
	if s.toClose == 0 {
		return
	}
	if s.answers++; s.answers < answersPerSlot && s.answered.Sub(s.refused) < calmAfter {
		return
	}
	s.answers = 0
	s.toClose--
	if s.closed > s.toClose {
		s.closed--
		s.handOn()
	}
}

// throttled reports whether the store has yet to recover from throttling.
func (s *slots) throttled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.toClose > 0 || s.streak > 0
}

// answeredWithin reports whether the server has lately dealt with any request.
func (s *slots) answeredWithin(d time.Duration) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.answered) < d
}

// free returns how many slots are free at this moment. It reserves none of them.
func (s *slots) free() int { return cap(s.taken) - len(s.taken) }

// limit returns how many requests are worth running at once, which is one if there are no slots.
func (s *slots) limit() int {
	if s == nil {
		return 1
	}
	return cap(s.taken)
}
