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

// File reads boxes of elements out of a .npy file. It is safe for concurrent use.
type File struct {
	Header
	data io.ReaderAt
}

// NewFile reads the header, and checks that the size is that of the whole array.
func NewFile(r io.ReaderAt, size int64) (*File, error) {
	h, err := ReadHeader(io.NewSectionReader(r, 0, size))
	if err != nil {
		return nil, err
	}
	switch have, want := int(size)-h.start, h.DataBytes(); {
	case have < want:
		return nil, fmt.Errorf("%w: the file is truncated: it has %d bytes of data, and its header promises %d", gozarr.ErrCorrupt, have, want)
	case have > want:
		return nil, fmt.Errorf("%w: the file goes on after its array, perhaps with further arrays", gozarr.ErrCorrupt)
	}
	return &File{*h, io.NewSectionReader(r, int64(h.start), size-int64(h.start))}, nil
}

// Scratch is memory that one reader of boxes reuses. The zero value is ready.
type Scratch struct{ stored, reordered, window []byte }

// ReadBox returns a non-empty box in C order and little-endian, valid until the next
// use of the scratch. Shape is the file's shape, with any axes of length 1 added or
// removed, and the box has its axes.
func (f *File) ReadBox(ctx context.Context, s *Scratch, shape, start, box []int) (dtype.Buffer, error) {
	result := dtype.Buffer{Type: f.Type, Shape: box}
	if f.Fortran {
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
	if normalize := f.Type.Normalizer(f.order); normalize != nil {
		normalize(result.Bytes)
	}
	if f.Fortran && len(box) > 1 {
		s.reordered = resized(s.reordered, len(result.Bytes))
		reverseAxes(s.reordered, result.Bytes, box, f.Type.Size())
		result.Bytes = s.reordered
	}
	return result, nil
}

// readRuns fills s.stored with a box of an array in C order.
func (f *File) readRuns(ctx context.Context, s *Scratch, shape, start, box []int) error {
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
