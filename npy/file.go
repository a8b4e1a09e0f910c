package npy

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
)

// A File is a .npy file that is open for reading. It is safe for concurrent use.
type File struct {
	header
	data io.ReaderAt // from the first element on
	// path is the file's absolute path on disk, so that overwriting can spare it. It may be empty.
	path  string
	close func() error // nil if there is nothing to release
}

// NewFile opens the .npy file that r holds, which is size bytes long. It reads the header, and
// fails with [gozarr.ErrCorrupt] if the size is not what the header calls for.
func NewFile(r io.ReaderAt, size int64) (*File, error) {
	f, err := newFile(r, size)
	if onDisk, ok := r.(*os.File); ok && err == nil {
		f.notePath(onDisk.Name())
	}
	return f, err
}

// notePath resolves a name at once, since the working directory may change.
func (f *File) notePath(name string) { f.path, _ = filepath.Abs(name) }

func newFile(r io.ReaderAt, size int64) (*File, error) {
	h, err := readHeader(io.NewSectionReader(r, 0, size))
	if err != nil {
		return nil, err
	}
	switch have, want := int(size)-h.start, h.dataBytes(); {
	case have < want:
		return nil, fmt.Errorf("%w: the file is truncated: it has %d bytes of data, and its header promises %d", gozarr.ErrCorrupt, have, want)
	case have > want:
		return nil, fmt.Errorf("%w: the file goes on after its array, perhaps with further arrays", gozarr.ErrCorrupt)
	}
	return &File{header: *h, data: io.NewSectionReader(r, int64(h.start), size-int64(h.start))}, nil
}

// Type returns the data type of the elements.
func (f *File) Type() dtype.Type { return f.typ }

// Shape returns the shape of the file's array.
func (f *File) Shape() []int { return slices.Clone(f.shape) }

// ReadRegion returns the elements in a region of the file's array, in C order whatever the
// file's own. The region must lie inside the shape.
func (f *File) ReadRegion(ctx context.Context, region array.Region) (dtype.Buffer, error) {
	inside := len(region.Start) == len(f.shape) && len(region.Shape) == len(f.shape)
	for axis := 0; inside && axis < len(f.shape); axis++ {
		start, length := region.Start[axis], region.Shape[axis]
		inside = start >= 0 && length >= 0 && length <= f.shape[axis]-start
	}
	if !inside {
		return dtype.Buffer{}, fmt.Errorf("%w: a region of shape %s at %s, in a file of shape %s",
			gozarr.ErrBounds, wording.Shape(region.Shape), wording.Shape(region.Start), wording.Shape(f.shape))
	}
	shape := slices.Clone(region.Shape)
	if shapes.Count(shape) == 0 {
		return dtype.NewBuffer(f.typ, shape), nil
	}
	return f.readBox(ctx, new(scratch), f.shape, region.Start, shape)
}

// Close releases what [Open] or [Spool] holds. It leaves the reader of [NewFile] alone.
func (f *File) Close() error {
	if f.close == nil {
		return nil
	}
	return f.close()
}
