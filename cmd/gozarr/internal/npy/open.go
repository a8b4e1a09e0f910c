package npy

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/gozarr/gozarr/cmd/gozarr/internal/interrupt"
)

// Open returns the .npy file that r holds, and a function that releases it. Anything
// but a regular file is first copied to a temporary one, since boxes are read in any
// order and a truncated array must be noticed before any of it is used.
func Open(ctx context.Context, r io.Reader) (_ *File, release func(), err error) {
	if f, ok := r.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			file, err := NewFile(f, info.Size())
			return file, func() {}, err
		}
	}
	r = interrupt.Reader(ctx, r)
	var header bytes.Buffer
	h, err := ReadHeader(io.TeeReader(r, &header))
	if err != nil {
		return nil, nil, err
	}
	spool, err := os.CreateTemp("", "gozarr-*.npy")
	if err != nil {
		return nil, nil, err
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	named := os.Remove(spool.Name()) != nil
	release = func() {
		_ = spool.Close()
		if named {
			_ = os.Remove(spool.Name())
		}
	}
	// One byte too many is enough to tell that something follows the array.
	size, err := io.Copy(spool, io.MultiReader(&header, io.LimitReader(r, int64(h.DataBytes())+1)))
	if err != nil {
		release()
		return nil, nil, fmt.Errorf("keep the input in %s: %w", os.TempDir(), err)
	}
	file, err := NewFile(spool, size)
	if err != nil {
		release()
		return nil, nil, err
	}
	return file, release, nil
}
