package blobstore_test

import (
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gozarr/gozarr/blobstore"
)

const (
	mib         = 1 << 20
	usualDelay  = 20 * time.Millisecond
	usualPerMiB = 10 * time.Millisecond
)

// noise is longer than any object that the tests of parts and hedges read.
var noise = sync.OnceValue(func() []byte {
	data := make([]byte, 9*mib)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

// A simulated is a remote driver whose reads take time on a bubble's clock.
type simulated struct {
	blobstore.Driver
	blobstore.Writer

	mu sync.Mutex
	// plan, if set, may change how the n-th read goes. Its calls do not overlap.
	plan           func(n int, r *simulatedRead)
	ranges         []blobstore.Range
	open, mostOpen int
}

type simulatedRead struct {
	delay, perMiB time.Duration
	err           error // in place of the headers
	bodyErr       error // in place of the body

	ctx    context.Context
	server *simulated
	body   io.Reader
}

// simulate runs a test in a bubble, which fails if a goroutine is left over. So does an open response.
func simulate(t *testing.T, name string, test func(*testing.T, *simulated)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			memory := blobstore.NewMemoryDriver()
			server := &simulated{Driver: memory, Writer: memory.(blobstore.Writer)}
			if test(t, server); server.open != 0 {
				t.Errorf("%d responses are still open", server.open)
			}
		})
	})
}

func (s *simulated) put(t *testing.T, key string, data []byte) {
	if err := s.Write(t.Context(), key, data, blobstore.WriteOptions{}); err != nil {
		t.Error(err)
	}
}

func (s *simulated) Traits() blobstore.Traits {
	traits := s.Driver.Traits()
	traits.Remote = true
	return traits
}

func (s *simulated) Read(ctx context.Context, key string, r blobstore.Range) (object blobstore.Object, err error) {
	read := &simulatedRead{delay: usualDelay, perMiB: usualPerMiB, ctx: ctx, server: s}
	s.mu.Lock()
	if s.plan != nil {
		s.plan(len(s.ranges), read)
	}
	s.ranges, s.open, s.mostOpen = append(s.ranges, r), s.open+1, max(s.mostOpen, s.open+1)
	s.mu.Unlock()
	if err = read.wait(read.delay, read.err); err == nil {
		object, err = s.Driver.Read(ctx, key, r)
	}
	if err != nil {
		_ = read.Close()
		return object, err
	}
	read.body, object.Body = object.Body, read
	return object, nil
}

func (r *simulatedRead) wait(d time.Duration, outcome error) error {
	// A timer that is already due runs on the goroutine that waits for it. In a bubble all timers
	// share one state in the race detector, which crashes if two of them run at once.
	if d <= 0 {
		return cmp.Or(r.ctx.Err(), outcome)
	}
	select {
	case <-time.After(d):
		return outcome
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}

func (r *simulatedRead) Read(p []byte) (int, error) {
	n, err := r.body.Read(p[:min(len(p), mib/4)])
	if failure := r.wait(r.perMiB*time.Duration(n)/mib, r.bodyErr); failure != nil {
		return 0, failure
	}
	return n, err
}

func (r *simulatedRead) Close() error {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.server.open--
	return nil
}

// lasts checks how long work takes on the bubble's clock.
func lasts(t *testing.T, want time.Duration, work func()) {
	t.Helper()
	start := time.Now()
	if work(); time.Since(start) != want {
		t.Errorf("took %v, want %v", time.Since(start), want)
	}
}

// together runs n copies of work at once.
func together(n int, work func()) {
	var group sync.WaitGroup
	for range n {
		group.Go(work)
	}
	group.Wait()
}
