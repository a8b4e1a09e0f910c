package openfiles

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func shareOf(size int) *Share {
	s := newShare(1)
	s.resize(size)
	return s
}

func TestAShareBoundsItsFilesAndServesEveryone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := shareOf(3)
		var open, served atomic.Int64
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() {
				_ = s.Use(t.Context(), func() error {
					defer open.Add(-1)
					if n := open.Add(1); n > 3 {
						t.Errorf("%d files are open", n)
					}
					time.Sleep(patience / 2)
					served.Add(1)
					return nil
				})
			})
		}
		callers.Wait()
		if served.Load() != 50 || s.used.Load() != 0 {
			t.Errorf("%d were served, and %d places are still taken", served.Load(), s.used.Load())
		}
	})
}

func TestFilesThatNeverComeBackDoNotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := shareOf(4), time.Now()
		for range 12 {
			if err := s.Open(t.Context(), func() error { return nil }); err != nil {
				t.Fatal(err)
			}
		}
		if waited := time.Since(start); waited != 3*patience {
			t.Errorf("growing twice took %v", waited)
		}
		for range 12 {
			s.Release()
		}
		for range 4 {
			s.Adopt()
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience/2)
		defer cancel()
		if err := s.Use(ctx, func() error { return nil }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the share kept its growth, or a wait outlasted its context: %v", err)
		}
	})
}

func TestRetryOutlastsAShortageButNotForEver(t *testing.T) {
	defer Measure()
	synctest.Test(t, func(t *testing.T) {
		for _, shortage := range []error{syscall.EMFILE, syscall.ENFILE} {
			attempts := 0
			err := Retry(t.Context(), func() error {
				if attempts++; attempts < 5 {
					return shortage
				}
				return nil
			})
			if err != nil {
				t.Error(err)
			}
			start := time.Now()
			err = Retry(t.Context(), func() error { return Retry(t.Context(), func() error { return shortage }) })
			if waited := time.Since(start); !errors.Is(err, shortage) || waited >= 2*shortWait {
				t.Errorf("after %v: %v", waited, err)
			}
		}
		if endShortage() || Ranged.size.Load() != 1 {
			t.Errorf("just after a shortage, a share has %d places", Ranged.size.Load())
		}
		time.Sleep(shortageLasts)
		if !endShortage() || Ranged.size.Load() != Ranged.full.Load() {
			t.Error("the shares stayed small")
		}
	})
}
