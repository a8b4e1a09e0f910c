package npy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// Open opens a .npy file on disk. A pipe is read to its end, as by [Spool].
func Open(ctx context.Context, name string) (*File, error) {
	input, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	f, err := adopt(ctx, input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.notePath(name)
	return f, nil
}

// adopt takes over an open file, and closes it unless the result reads from it.
func adopt(ctx context.Context, input *os.File) (*File, error) {
	if info, err := input.Stat(); err == nil && info.Mode().IsRegular() {
		return newOwnedFile(input, info.Size(), input.Close)
	}
	defer input.Close()
	// The deadline ends a read that waits for the pipe's writer.
	stop := context.AfterFunc(ctx, func() { _ = input.SetReadDeadline(time.Now()) })
	defer stop()
	f, err := Spool(ctx, input)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return f, nil
}

// newOwnedFile is [NewFile] for a reader that must be released, which it does at once if it fails.
func newOwnedFile(r io.ReaderAt, size int64, release func() error) (*File, error) {
	f, err := newFile(r, size)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	f.close = release
	return f, nil
}

// Spool copies the .npy file that a stream holds to a temporary file, which [File.Close] removes.
// A stream cannot be used directly: chunks take their values from all over the file, and a
// truncated one must be noticed before anything is written. The context is checked between reads.
func Spool(ctx context.Context, r io.Reader) (*File, error) {
	r = cancellable{ctx, r}
	var headerBytes bytes.Buffer
	h, err := readHeader(io.TeeReader(r, &headerBytes))
	if err != nil {
		return nil, err
	}
	spool, err := os.CreateTemp("", "gozarr-*.npy")
	if err != nil {
		return nil, err
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	release := spool.Close
	if os.Remove(spool.Name()) != nil {
		release = func() error { return errors.Join(spool.Close(), os.Remove(spool.Name())) }
	}
	// One byte too many is enough to tell that something follows the array.
	size, err := io.Copy(spool, io.MultiReader(&headerBytes, io.LimitReader(r, int64(h.dataBytes())+1)))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("keep the input in %s: %w", os.TempDir(), err), release())
	}
	return newOwnedFile(spool, size, release)
}

// cancellable is a reader that fails once its context has ended.
type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
