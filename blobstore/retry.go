package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"time"

	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

const (
	// An upload shows no progress, so it gets one more timeout for each so many bytes.
	uploadBytesPerTimeout = 512 << 10
	// Stalls are slow to find, so fewer of them end a request.
	maxStalls = 3
	// A server that asks for a longer pause than this is given up on.
	maxRetryAfter = 2 * time.Minute
	// An object store throttles for as long as it takes to spread a busy prefix over more servers.
	throttlePatience = 5 * time.Minute
	// The longest pause is the first one doubled so many times.
	mostDoublings          = 7
	mostThrottledDoublings = 8
)

var (
	errStalled = fmt.Errorf("the request stalled: %w", os.ErrDeadlineExceeded)
	errGaveUp  = errors.New("gave up")
)

// A request is one attempt. It calls progress whenever bytes arrive.
type request func(ctx context.Context, progress func()) error

// send runs a request that is safe to repeat until it succeeds or fails for good.
func (d *driven) send(ctx context.Context, kind *atomic.Int64, upload int, r request) error {
	for b := (backoff{driven: d}); ; {
		err := d.attempt(ctx, kind, upload, r)
		if err == nil {
			return nil
		}
		if err = b.pause(ctx, err); err != nil {
			return err
		}
	}
}

// attempt runs a request once, within the budget and under the stall timeout.
func (d *driven) attempt(ctx context.Context, kind *atomic.Int64, upload int, r request) (err error) {
	if d.slots == nil {
		kind.Add(1)
		return fromWire(r(ctx, func() {}))
	}
	if err := d.slots.take(ctx); err != nil {
		return err
	}
	defer func() { d.leaveSlot(ctx, err) }()
	kind.Add(1)
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := d.config.retries.Timeout
	if scaled := timeout * time.Duration(1+upload/uploadBytesPerTimeout); scaled > timeout {
		timeout = scaled
	}
	watchdog := time.AfterFunc(timeout, func() { cancel(errStalled) })
	defer watchdog.Stop()
	progress := func() { watchdog.Reset(timeout) }
	if upload > wire.LargeUpload {
		watched = wire.WithPauses(watched, func() wire.Pause { return d.partPause(progress) })
	}
	err = r(watched, progress)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case watched.Err() != nil:
		return &TransientError{Err: fmt.Errorf("%w after %v", errStalled, timeout)}
	}
	return fromWire(err)
}

// leaveSlot frees the slot of a request that ended with err, and adapts the limit to that.
func (d *driven) leaveSlot(ctx context.Context, err error) {
	transient, failed := errors.AsType[*TransientError](err)
	if failed && transient.Throttled {
		d.noteThrottled()
		d.slots.releaseThrottled(d.config.retries.Delay)
		return
	}
	if !failed && ctx.Err() == nil {
		d.slots.noteAnswered()
	}
	d.slots.release()
}

func (d *driven) noteThrottled() {
	d.slots.noteThrottled()
	if d.hedging != nil {
		d.hedging.troubled()
	}
}

// partPause paces one part of an upload. The upload keeps its slot meanwhile.
func (d *driven) partPause(progress func()) wire.Pause {
	b := backoff{driven: d, attempts: wire.PartAttempts}
	return func(ctx context.Context, failure *wire.Transient) bool {
		if failure.Throttled {
			d.noteThrottled()
			progress() // The server is answering, so this is no stall.
		}
		return b.pause(ctx, (*TransientError)(failure)) == nil
	}
}

func fromWire(err error) error {
	if transient, ok := errors.AsType[*wire.Transient](err); ok {
		return (*TransientError)(transient)
	}
	return err
}

// backoff paces the attempts of one request.
type backoff struct {
	*driven
	attempts         int // if not zero, takes the place of the store's
	failures, stalls int

	throttles      int
	firstThrottled time.Time
	throttledFor   time.Duration // the sum of the pauses after throttling
}

// pause waits before the next attempt, or returns the error that ends the request. That
// error is not transient, so a store that is read through another does not multiply retries.
func (b *backoff) pause(ctx context.Context, err error) error {
	transient, ok := errors.AsType[*TransientError](err)
	if !ok {
		return err
	}
	next := b.afterFailure
	if transient.Throttled && b.config.patient {
		next = b.afterThrottling
	}
	wait, err := next(transient)
	if err != nil {
		return err
	}
	if stop := sleep(ctx, wait); stop != nil {
		return fmt.Errorf("%w, while waiting to retry after: %w", stop, transient.Err)
	}
	b.retries.Add(1)
	return nil
}

// afterFailure returns the next pause, until the attempts are used up.
func (b *backoff) afterFailure(failure *TransientError) (time.Duration, error) {
	b.failures++
	if errors.Is(failure, errStalled) {
		b.stalls++
	}
	if b.failures >= cmp.Or(b.attempts, b.config.retries.Attempts) || b.stalls >= maxStalls {
		return 0, fmt.Errorf("%w after attempt %d: %w", errGaveUp, b.failures+b.throttles, failure.Err)
	}
	if failure.RetryAfter > maxRetryAfter {
		return 0, pauseTooLong(failure)
	}
	return failure.RetryAfter + jitter(b.config.retries.Delay<<min(b.failures-1, mostDoublings)), nil
}

// afterThrottling returns the next pause, until patience runs out. Time spent waiting for a slot
// counts only if the server has dealt with no request, since a slow queue is no reason to give up.
func (b *backoff) afterThrottling(failure *TransientError) (time.Duration, error) {
	if b.throttles++; b.throttles == 1 {
		b.firstThrottled = time.Now()
	}
	elapsed := time.Since(b.firstThrottled)
	if b.throttledFor >= throttlePatience || elapsed >= throttlePatience && !b.slots.answeredWithin(throttlePatience) {
		return 0, fmt.Errorf("%w, since the server has been throttling or unavailable for %v: %w", errGaveUp, elapsed.Round(time.Second), failure.Err)
	}
	if failure.RetryAfter > throttlePatience {
		return 0, pauseTooLong(failure)
	}
	wait := failure.RetryAfter + jitter(b.config.retries.Delay<<min(b.throttles-1, mostThrottledDoublings))
	b.throttledFor += wait
	return wait, nil
}

func pauseTooLong(failure *TransientError) error {
	return fmt.Errorf("%w, since the server asks for a pause of %v: %w", errGaveUp, failure.RetryAfter, failure.Err)
}

func jitter(longest time.Duration) time.Duration { return rand.N(max(longest, 1)) }

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 { // Timers that are due at once can crash the race detector in a synctest bubble.
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
