package blobstore

import (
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
func (d *driven) attempt(ctx context.Context, kind *atomic.Int64, upload int, r request) error {
	if d.slots == nil {
		kind.Add(1)
		return fromWire(r(ctx, func() {}))
	}
	if err := d.slots.take(ctx); err != nil {
		return err
	}
	defer d.slots.release()
	kind.Add(1)
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := d.config.retries.Timeout
	if scaled := timeout * time.Duration(1+upload/uploadBytesPerTimeout); scaled > timeout {
		timeout = scaled
	}
	watchdog := time.AfterFunc(timeout, func() { cancel(errStalled) })
	defer watchdog.Stop()
	err := r(watched, func() { watchdog.Reset(timeout) })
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

func fromWire(err error) error {
	if transient, ok := errors.AsType[*wire.Transient](err); ok {
		return (*TransientError)(transient)
	}
	return err
}

// backoff paces the attempts of one request.
type backoff struct {
	*driven
	failures, stalls int
}

// pause waits before the next attempt, or returns the error that ends the request. That
// error is not transient, so a store that is read through another does not multiply retries.
func (b *backoff) pause(ctx context.Context, err error) error {
	transient, ok := errors.AsType[*TransientError](err)
	if !ok {
		return err
	}
	b.failures++
	if errors.Is(err, errStalled) {
		b.stalls++
	}
	if b.failures >= b.config.retries.Attempts || b.stalls >= maxStalls {
		return fmt.Errorf("%w after attempt %d: %w", errGaveUp, b.failures, transient.Err)
	}
	if transient.RetryAfter > maxRetryAfter {
		return fmt.Errorf("%w, since the server asks for a pause of %v: %w", errGaveUp, transient.RetryAfter, transient.Err)
	}
	longest := b.config.retries.Delay << min(b.failures-1, 7)
	if stop := sleep(ctx, transient.RetryAfter+jitter(longest)); stop != nil {
		return fmt.Errorf("%w, while waiting to retry after: %w", stop, transient.Err)
	}
	b.retries.Add(1)
	return nil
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
