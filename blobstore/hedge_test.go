package blobstore_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

const (
	// leastPatience is how long a store waits for an answer when its others come in usualDelay.
	leastPatience = 50 * time.Millisecond
	straggle      = 5 * time.Second
)

// warmed returns a store that has had one answer, from a server that holds "k".
func warmed(t *testing.T, server *simulated, opts ...blobstore.Option) *blobstore.Store {
	server.put(t, "k", nil)
	s := blobstore.New(server, opts...)
	wantBytes(t, s, "k", nil)
	return s
}

// straggling has one read answered late.
func straggling(late int) func(int, *simulatedRead) {
	return func(n int, r *simulatedRead) {
		if n == late {
			r.delay = straggle
		}
	}
}

func TestALateAnswerIsHedged(t *testing.T) {
	simulate(t, "after one other", func(t *testing.T, server *simulated) {
		s := warmed(t, server)
		server.plan = straggling(1)
		lasts(t, leastPatience+usualDelay, func() { wantBytes(t, s, "k", nil) })
		server.plan = straggling(3)
		lasts(t, leastPatience+usualDelay, func() { wantError(t, get(t, s, "absent"), gozarr.ErrNotFound, "") })
		wantReads(t, s, 5, 2)
	})
	simulate(t, "among a store's first", func(t *testing.T, server *simulated) {
		server.put(t, "k", nil)
		server.plan = straggling(0)
		s := blobstore.New(server)
		lasts(t, leastPatience+usualDelay, func() { together(3, func() { wantBytes(t, s, "k", nil) }) })
	})
	simulate(t, "unless it has no fellows", func(t *testing.T, server *simulated) {
		server.plan = straggling(0)
		wantReads(t, warmed(t, server), 1, 0)
	})
	simulate(t, "unless that is turned off", func(t *testing.T, server *simulated) {
		s := warmed(t, server, blobstore.WithoutHedging())
		server.plan = straggling(1)
		lasts(t, straggle, func() { wantBytes(t, s, "k", nil) })
	})
	simulate(t, "and outlives a hedge that fails", func(t *testing.T, server *simulated) {
		s := warmed(t, server)
		server.plan = func(n int, r *simulatedRead) {
			if straggling(1)(n, r); n == 2 {
				r.err = fs.ErrPermission
			}
		}
		lasts(t, straggle, func() { wantBytes(t, s, "k", nil) })
		wantReads(t, s, 3, 1)
	})
	simulate(t, "and both end with the call", func(t *testing.T, server *simulated) {
		s := warmed(t, server)
		server.plan = func(_ int, r *simulatedRead) { r.delay = straggle }
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := s.Get(ctx, "k", noLimit)
		wantError(t, err, context.DeadlineExceeded, "")
		wantReads(t, s, 3, 1)
	})
	simulate(t, "in the next free slot", func(t *testing.T, server *simulated) {
		s := warmed(t, server, blobstore.WithMaxRequests(2))
		server.plan = straggling(1)
		var late sync.WaitGroup
		// The other slot is next free after three answers.
		late.Go(func() { lasts(t, 4*usualDelay, func() { wantBytes(t, s, "k", nil) }) })
		synctest.Wait()
		together(20, func() { wantBytes(t, s, "k", nil) })
		if late.Wait(); server.mostOpen != 2 {
			t.Errorf("%d requests at once", server.mostOpen)
		}
	})
	simulate(t, "but not with one slot", func(t *testing.T, server *simulated) {
		s := warmed(t, server, blobstore.WithMaxRequests(1))
		server.plan = straggling(1)
		wantBytes(t, s, "k", nil)
		wantReads(t, s, 2, 0)
	})
}

func TestHedgesAreRationed(t *testing.T) {
	simulate(t, "when a server slows down", func(t *testing.T, server *simulated) {
		s := warmed(t, server)
		server.plan = func(_ int, r *simulatedRead) { r.delay = straggle }
		for range 3 {
			together(100, func() { wantBytes(t, s, "k", nil) })
		}
		if stats := s.Stats(); stats.Hedges > 2+100/20 || stats.Reads != 301+stats.Hedges {
			t.Errorf("%+v", stats)
		}
	})
	simulate(t, "when a server throttles", func(t *testing.T, server *simulated) {
		s := warmed(t, server)
		server.plan = func(n int, r *simulatedRead) {
			if straggling(2)(n, r); n == 1 {
				r.err = &blobstore.TransientError{Err: errors.New("slow down")}
			}
		}
		wantBytes(t, s, "k", nil)
		wantReads(t, s, 3, 0)
	})
}

func TestASlowBodyIsAskedForAgain(t *testing.T) {
	data := noise()[:mib]
	for name, c := range map[string]struct {
		perMiB time.Duration
		hedges int64
	}{
		"stalled":     {time.Minute, 1},
		"nearly done": {320 * time.Millisecond, 0},
	} {
		simulate(t, name, func(t *testing.T, server *simulated) {
			server.put(t, "k", data)
			server.plan = func(n int, r *simulatedRead) {
				if n == 1 {
					r.perMiB = c.perMiB
				}
			}
			s := blobstore.New(server)
			wantBytes(t, s, "k", data)
			wantBytes(t, s, "k", data)
			wantReads(t, s, 2+c.hedges, c.hedges)
		})
	}
}

func TestADriversPanicReachesTheCaller(t *testing.T) {
	for name, size := range map[string]int{"from a hedge": 0, "from a part": 6 * mib} {
		simulate(t, name, func(t *testing.T, server *simulated) {
			s := blobstore.New(panicking{server})
			server.put(t, "k", noise()[:size])
			if size == 0 {
				wantBytes(t, s, "k", nil)
				server.plan = straggling(1)
			}
			defer func() {
				if value := fmt.Sprint(recover()); !strings.Contains(value, "broken driver") {
					t.Errorf("recovered %s", value)
				}
			}()
			_ = get(t, s, "k")
		})
	}
}

// panicking panics in any read that is sent beside another.
type panicking struct{ *simulated }

func (p panicking) Read(ctx context.Context, key string, r blobstore.Range) (blobstore.Object, error) {
	p.mu.Lock()
	beside := p.open > 0
	p.mu.Unlock()
	if beside {
		panic("broken driver")
	}
	return p.simulated.Read(ctx, key, r)
}
