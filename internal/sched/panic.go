package sched

import (
	"fmt"
	"runtime/debug"
)

// A relayedPanic is a panic on its way from a helper goroutine to the caller it worked for.
type relayedPanic struct {
	value any
	stack []byte
}

func (p *relayedPanic) Error() string { return fmt.Sprintf("%v\n\n%s", p.value, p.stack) }

// Catch runs work on a helper goroutine, where a panic would end the process. It returns a
// panic as an error, which the caller must pass to [Rethrow].
func Catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &relayedPanic{value, debug.Stack()}
		}
	}()
	return work()
}

// Panicked reports whether err is a panic that [Catch] returned.
func Panicked(err error) bool {
	_, ok := err.(*relayedPanic)
	return ok
}

// Rethrow panics if err is a panic that [Catch] returned, and otherwise returns it.
func Rethrow(err error) error {
	if p, ok := err.(*relayedPanic); ok {
		panic(p)
	}
	return err
}
