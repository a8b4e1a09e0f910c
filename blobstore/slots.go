package blobstore

import "context"

// slots limits a remote store's requests in flight. A request that holds a slot never depends on
// another getting one, so they cannot deadlock.
type slots struct {
	taken  chan struct{} // has one element for each request in flight
	passed chan struct{} // hands a slot from a request that ends to one in takeNext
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
	select {
	case s.passed <- struct{}{}:
	default:
		<-s.taken
	}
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
