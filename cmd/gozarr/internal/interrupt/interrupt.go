// Package interrupt lets a context end a read or a write that is stuck on a pipe. The
// call itself is left behind with its buffer, so this is for a process about to exit.
package interrupt

import (
	"context"
	"io"
)

// Reader returns a reader whose calls end with the context.
func Reader(ctx context.Context, r io.Reader) io.Reader { return stream{ctx, r.Read} }

// Writer returns a writer whose calls end with the context.
func Writer(ctx context.Context, w io.Writer) io.Writer { return stream{ctx, w.Write} }

type stream struct {
	ctx      context.Context
	transfer func([]byte) (int, error)
}

func (s stream) Write(p []byte) (int, error) { return s.Read(p) }

func (s stream) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = s.transfer(p)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-s.ctx.Done():
		return 0, s.ctx.Err()
	}
}
