package blobstore

import (
	"context"
	"io"
	"os"

	"github.com/gozarr/gozarr/blobstore/internal/disk"
)

// PutFrom is [Store.Put] for an object that is too large to hold in memory: it stores all that r
// gives. Unless the store is on local disk, that passes through a file in [os.TempDir].
func (s *Store) PutFrom(ctx context.Context, key string, r io.Reader) error {
	s = s.current()
	write := func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	}
	return s.write(ctx, "write", key, s.singleWriter, func(full string) error {
		if folder, ok := s.backend.(*local); ok {
			return folder.stream(ctx, full, true, write)
		}
		return spool("", write, func(data []byte) error { return s.backend.put(ctx, full, data) })
	})
}

// spool writes a temporary file in a folder, and lets use see it as mapped memory, which the
// system can drop and read again. So its size is not bound by memory.
func spool(dir string, write func(io.Writer) error, use func([]byte) error) error {
	f, err := os.CreateTemp(dir, "gozarr-upload")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if err := write(f); err != nil {
		return err
	}
	size, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	if size == 0 { // An empty file cannot be mapped.
		return use(nil)
	}
	data, unmap, err := disk.Map(f, int(size))
	if err != nil {
		return err
	}
	defer unmap()
	return use(data)
}
