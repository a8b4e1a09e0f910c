package blobstore

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/gozarr/gozarr"
)

// A Snapshot reads ranges of one version of an object. Its reads may run concurrently.
type Snapshot struct {
	store   *Store
	key     string
	version objectVersion
	closed  atomic.Bool
}

type objectVersion interface {
	readAt(ctx context.Context, p []byte, off int64) error
	info(ctx context.Context) (Info, error)
	close()
}

// Snapshot starts reading an object by range. known is the Info under which the caller
// cached something about it, or zero. If it has a version, then any other version, or a
// missing object, gives [gozarr.ErrConflict].
//
// On local disk the file is open from here on, so later reads conflict only if an NFS server
// drops it. Elsewhere nothing is sent until the first read, and every response's version is compared
// with the first. So ErrConflict and [gozarr.ErrNotFound] come from Snapshot or from a read.
func (s *Store) Snapshot(ctx context.Context, key string, known Info) (*Snapshot, error) {
	s = s.current()
	full, err := s.resolve(ctx, key)
	if err != nil {
		return nil, s.fail("read", key, err)
	}
	version, err := s.backend.snapshot(ctx, full, known)
	if err != nil {
		return nil, s.fail("read", key, err)
	}
	return &Snapshot{store: s, key: key, version: version}, nil
}

// ReadAt fills p from offset off, or fails: with [gozarr.ErrCorrupt] if the object is too
// short. An off of -len(p) reads the object's end, in one request where the store can.
func (o *Snapshot) ReadAt(ctx context.Context, p []byte, off int64) error {
	err := o.usable(ctx)
	switch n := int64(len(p)); {
	case err != nil:
	case off < 0 && off != -n, off > math.MaxInt64-n:
		err = fmt.Errorf("%w: %d bytes at offset %d", gozarr.ErrInvalid, n, off)
	default:
		err = o.version.readAt(ctx, p, off)
	}
	return o.store.fail("read", o.key, err)
}

// Info describes the version being read. It costs a request only if no read has been answered yet.
func (o *Snapshot) Info(ctx context.Context) (Info, error) {
	if err := o.usable(ctx); err != nil {
		return Info{}, o.store.fail("stat", o.key, err)
	}
	info, err := o.version.info(ctx)
	return info, o.store.fail("stat", o.key, err)
}

// Close releases the snapshot. No read may be under way. Closing it again does nothing.
func (o *Snapshot) Close() error {
	if !o.closed.Swap(true) {
		o.version.close() // Nothing was written, so nothing can be lost.
	}
	return nil
}

func (o *Snapshot) usable(ctx context.Context) error {
	if o.closed.Load() {
		return errClosed
	}
	return o.store.usable(ctx)
}

// locate returns where n bytes at off, which may count from the end, start in an object.
func locate(size, off int64, n int) (int64, error) {
	start := off
	if off < 0 {
		start += size
	}
	if start < 0 || start > size-int64(n) {
		return 0, tooShort(size, off, n)
	}
	return start, nil
}
