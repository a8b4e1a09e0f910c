package openfiles

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// shortageLasts is how long the shares stay small after the system has refused a file.
	shortageLasts = 10 * time.Second
	// A refused call is repeated for longWait while files of ours are in use, which are likely to
	// come back, and otherwise for shortWait.
	longWait, shortWait = 5 * time.Second, 250 * time.Millisecond
)

// lastShortage is nil unless the shares are small.
var lastShortage atomic.Pointer[time.Time]

var errNoneToSpare = errors.New("no more files can be opened")

// IsShortage reports whether the process or the system has run out of files.
func IsShortage(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// Retry calls attempt, which must close what it opened if it fails. If it fails for a shortage
// of files, Retry gives back those that are idle and calls it again.
func Retry(ctx context.Context, attempt func() error) error {
	var start time.Time
	inUse := false
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		err := attempt()
		if err == nil || !IsShortage(err) || errors.Is(err, errNoneToSpare) {
			return err
		}
		if start.IsZero() {
			start = time.Now()
		}
		inUse = shrink() || inUse
		if waited := time.Since(start); waited > longWait || waited > shortWait && !inUse {
			return fmt.Errorf("%w (the process may have %d): %w", errNoneToSpare, softLimit(), err)
		}
		time.Sleep(pause/2 + rand.N(pause/2))
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// shrink closes the idle files, and leaves each share half of what it had open, so that the
// rest of the program has room too. It reports whether any file is in use.
func shrink() (inUse bool) {
	now := time.Now()
	lastShortage.Store(&now)
	for _, s := range shares {
		s.size.Store(max(min(s.used.Load(), s.size.Load())/2, 1))
		for s.closeIdle() {
		}
		inUse = inUse || s.used.Load() > 0
	}
	return inUse
}

// endShortage restores the shares if it is time to, and reports whether it did.
func endShortage() bool {
	last := lastShortage.Load()
	if last == nil || time.Since(*last).Abs() < shortageLasts || !lastShortage.CompareAndSwap(last, nil) {
		return false
	}
	Measure()
	return true
}
