package blobstore_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/gozarr/blobstore"
)

var errSlowDown = &blobstore.TransientError{Err: errors.New("slow down"), NotApplied: true, Throttled: true}

// failingFor fails every read from now until d has passed.
func failingFor(d time.Duration, err error) func(int, *simulatedRead) {
	end := time.Now().Add(d)
	return func(_ int, r *simulatedRead) {
		if time.Now().Before(end) {
			r.err = err
		}
	}
}

// load has each of 128 readers read "k" n times.
func load(t *testing.T, s *blobstore.Store, n int) {
	together(128, func() {
		for range n {
			wantBytes(t, s, "k", nil)
		}
	})
}

// wantFailureAfter checks when, on the bubble's clock, a read gives up.
func wantFailureAfter(t *testing.T, s *blobstore.Store, least, most time.Duration, text string) {
	t.Helper()
	start := time.Now()
	if wantError(t, get(t, s, "k"), nil, text); time.Since(start) < least || time.Since(start) > most {
		t.Errorf("gave up after %v, want %v to %v", time.Since(start), least, most)
	}
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	simulate(t, "for minutes, with few requests", func(t *testing.T, server *simulated) {
		const outage = 4 * time.Minute
		s := warmed(t, server)
		server.plan = failingFor(outage, errSlowDown)
		load(t, s, 1)
		if reads := s.Stats().Reads; reads > 2*128+2*int64(outage/time.Second) {
			t.Errorf("%d reads", reads)
		}
	})
	simulate(t, "but not for ever", func(t *testing.T, server *simulated) {
		s := warmed(t, server)
		server.plan = failingFor(time.Hour, errSlowDown)
		together(128, func() { wantFailureAfter(t, s, 5*time.Minute, 8*time.Minute, "throttling") })
	})
	simulate(t, "nor for one key, while others are served", func(t *testing.T, server *simulated) {
		type hot struct{}
		s := warmed(t, server)
		server.plan = func(_ int, r *simulatedRead) {
			if r.ctx.Value(hot{}) != nil {
				r.err = errSlowDown
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		var others sync.WaitGroup
		others.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(time.Second) {
				wantBytes(t, s, "k", nil)
			}
		})
		_, err := s.Get(context.WithValue(ctx, hot{}, true), "k", noLimit)
		wantError(t, err, nil, "throttling")
		cancel()
		others.Wait()
	})
	simulate(t, "for as long as the server asks", func(t *testing.T, server *simulated) {
		s := warmed(t, server)
		server.plan = failingFor(time.Second, &blobstore.TransientError{Err: errSlowDown.Err, Throttled: true, RetryAfter: 3 * time.Minute})
		start := time.Now()
		if wantBytes(t, s, "k", nil); time.Since(start) < 3*time.Minute {
			t.Errorf("tried again after %v", time.Since(start))
		}
		server.plan = failingFor(time.Second, &blobstore.TransientError{Err: errSlowDown.Err, Throttled: true, RetryAfter: time.Hour})
		wantFailureAfter(t, s, 0, time.Second, "asks for a pause")
	})
	simulate(t, "unlike other failures", func(t *testing.T, server *simulated) {
		s := warmed(t, server)
		server.plan = failingFor(time.Hour, &blobstore.TransientError{Err: errors.New("connection refused"), NotApplied: true})
		wantFailureAfter(t, s, 0, 10*time.Second, "attempt 10")
	})
	simulate(t, "unless the caller has set the attempts", func(t *testing.T, server *simulated) {
		s := warmed(t, server, blobstore.WithRetries(blobstore.Retries{Attempts: 3}))
		server.plan = failingFor(time.Hour, errSlowDown)
		wantFailureAfter(t, s, 0, time.Second, "attempt 3")
	})
}

func TestThrottlingLowersTheConcurrency(t *testing.T) {
	simulate(t, "to what the server takes, until that ends", func(t *testing.T, server *simulated) {
		const taken = 8
		s := warmed(t, server)
		server.plan = func(_ int, r *simulatedRead) {
			if server.open >= taken {
				r.err, r.delay = errSlowDown, time.Millisecond
			}
		}
		load(t, s, 10)
		if stats := s.Stats(); stats.Retries > 128+128*10/5 {
			t.Errorf("%+v", stats)
		}
		server.plan = nil
		load(t, s, 12)
		server.mostOpen = 0
		if load(t, s, 1); server.mostOpen != 128 {
			t.Errorf("afterwards, %d requests at once", server.mostOpen)
		}
	})
	simulate(t, "and the rate, with no reader starved", func(t *testing.T, server *simulated) {
		s := warmed(t, server)
		var next time.Time
		server.plan = func(_ int, r *simulatedRead) {
			if time.Now().Before(next) {
				r.err = errSlowDown
			} else {
				next = time.Now().Add(time.Second)
			}
		}
		load(t, s, 8)
	})
	simulate(t, "but hardly for a rare refusal", func(t *testing.T, server *simulated) {
		s, random := warmed(t, server), rand.New(rand.NewPCG(1, 2))
		server.plan = func(_ int, r *simulatedRead) {
			if random.IntN(50) == 0 {
				r.err = errSlowDown
			}
		}
		start := time.Now()
		if load(t, s, 20); time.Since(start) > 2*20*usualDelay {
			t.Errorf("took %v", time.Since(start))
		}
	})
}

func TestNoHedgeIsSentWhileThrottled(t *testing.T) {
	simulate(t, "though one has been earned", func(t *testing.T, server *simulated) {
		s := warmed(t, server)
		server.plan = failingFor(time.Millisecond, errSlowDown)
		load(t, s, 1)
		server.plan = straggling(len(server.ranges))
		if wantBytes(t, s, "k", nil); s.Stats().Hedges != 0 {
			t.Errorf("%+v", s.Stats())
		}
		load(t, s, 2)
		server.plan = straggling(len(server.ranges))
		if wantBytes(t, s, "k", nil); s.Stats().Hedges != 1 {
			t.Errorf("after recovering, %+v", s.Stats())
		}
	})
}
