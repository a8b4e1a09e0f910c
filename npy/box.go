package npy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

const (
	// Runs closer than maxGap are read together, a window at a time: skipping less
	// than a page saves nothing, and costs a system call.
	maxGap      = 4 << 10
	windowBytes = 1 << 20
)

// scratch is memory that one reader of boxes reuses. The zero value is ready.
type scratch struct{ stored, reordered, window []byte }

// readBox returns a non-empty box in C order and little-endian, valid until the next
// use of the scratch. Here shape is the file's shape, with any axes of length 1 added or
// removed, and the box has its axes.
func (f *File) readBox(ctx context.Context, s *scratch, shape, start, box []int) (dtype.Buffer, error) {
	result := dtype.Buffer{Type: f.typ, Shape: box}
	if f.fortran {
		shape, start, box = reversed(shape), reversed(start), reversed(box)
	}
	count := shapes.Count(box)
	s.stored = resized(s.stored, count*f.element.size)
	if err := f.readRuns(ctx, s, shape, start, box); err != nil {
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w: the .npy file was truncated while it was being read", gozarr.ErrCorrupt)
		}
		return result, err
	}
	result.Bytes = s.stored
	if f.element.padded {
		result.Bytes = f.element.pack(s.stored[:0], s.stored, count)
	}
	if normalize := f.typ.Normalizer(f.order); normalize != nil {
		normalize(result.Bytes)
	}
	if f.fortran && len(box) > 1 {
		s.reordered = resized(s.reordered, len(result.Bytes))
		reverseAxes(s.reordered, result.Bytes, box, f.typ.Size())
		result.Bytes = s.reordered
	}
	return result, nil
}

// readRuns fills s.stored with a box of an array in C order.
func (f *File) readRuns(ctx context.Context, s *scratch, shape, start, box []int) error {
	// The box is contiguous from the last axis that it does not cover.
	outer := len(box)
	for outer > 0 {
		if outer--; box[outer] != shape[outer] {
			break
		}
	}
	size, strides := f.element.size, shapes.Strides(shape)
	run, first, last := shapes.Count(box[outer:])*size, 0, 0
	for axis, stride := range strides {
		first += start[axis] * stride * size
		last += (start[axis] + box[axis] - 1) * stride * size
	}
	windowed := outer > 0 && strides[outer-1]*size-run <= maxGap && run < maxGap

	var window []byte
	windowAt, index := 0, make([]int, outer)
	for dst := range slices.Chunk(s.stored, run) {
		at := first
		for axis, i := range index {
			at += i * strides[axis] * size
		}
		shapes.Next(index, box[:outer])
		switch {
		case !windowed:
			if err := f.readAt(ctx, dst, at); err != nil {
				return err
			}
			continue
		case at+run > windowAt+len(window):
			line := (box[outer-1]-1)*strides[outer-1]*size + run
			s.window = resized(s.window, min(windowBytes, line, last+size-at))
			window, windowAt = s.window, at
			if err := f.readAt(ctx, window, at); err != nil {
				return err
			}
		}
		copy(dst, window[at-windowAt:])
	}
	return nil
}

func (f *File) readAt(ctx context.Context, dst []byte, at int) error {
	if n, err := f.data.ReadAt(dst, int64(at)); n < len(dst) {
		return err
	}
	return ctx.Err()
}

func reversed(s []int) []int {
	s = slices.Clone(s)
	slices.Reverse(s)
	return s
}

func resized(b []byte, n int) []byte {
	if cap(b) < n {
		return make([]byte, n)
	}
	return b[:n]
}
