package wire

import (
	"context"
	"errors"
	"slices"
)

// A Pause waits before a piece of a request is sent again, and reports whether it should be.
// Each one serves a single piece, whose failures it counts.
type Pause func(ctx context.Context, failure *Transient) bool

type pausesKey struct{}

// WithPauses lends a store's retry policy to a driver that makes many requests for one call,
// where starting again would lose the work of all the others.
func WithPauses(ctx context.Context, newPause func() Pause) context.Context {
	return context.WithValue(ctx, pausesKey{}, newPause)
}

// Retrier returns a function for one piece of a request. Given the piece's classified error,
// it waits and reports whether to send the piece again.
func Retrier(ctx context.Context) func(error) bool {
	newPause, ok := ctx.Value(pausesKey{}).(func() Pause)
	if !ok {
		return func(error) bool { return false }
	}
	pause := newPause()
	return func(err error) bool {
		failure, ok := errors.AsType[*Transient](err)
		return ok && pause(ctx, failure)
	}
}

// WhileRefused repeats a piece that must not be applied twice, for as long as the service
// itself turns it away for its load. It returns the last error as send gave it.
func WhileRefused(ctx context.Context, classify func(error) error, send func() error) error {
	for again := Retrier(ctx); ; {
		err := send()
		if err == nil {
			return nil
		}
		failure, ok := errors.AsType[*Transient](classify(err))
		if !ok || !failure.Throttled || !failure.NotApplied || !again(failure) {
			return err
		}
	}
}

// Undeleted is the failure of a bulk delete that has removed all but some of its keys.
type Undeleted struct {
	Keys      []string
	Err       error
	throttled bool
}

// Add records a key whose deletion met a passing failure.
func (e *Undeleted) Add(key string, err error, throttled bool) {
	e.Keys, e.Err, e.throttled = append(e.Keys, key), err, e.throttled || throttled
}

// Outcome returns the bulk delete's error, which is nil if no key was added.
func (e *Undeleted) Outcome() error {
	if e.Err == nil {
		return nil
	}
	return &Transient{Err: e, Throttled: e.throttled}
}

func (e *Undeleted) Error() string { return e.Err.Error() }
func (e *Undeleted) Unwrap() error { return e.Err }

// StillToDelete returns the keys to send again after a bulk delete of keys gave err. A server
// that throttles key by key might never take all of them at once.
func StillToDelete(keys []string, err error) []string {
	left, ok := errors.AsType[*Undeleted](err)
	if !ok || len(left.Keys) == 0 || slices.ContainsFunc(left.Keys, func(key string) bool { return !slices.Contains(keys, key) }) {
		return keys
	}
	return left.Keys
}
