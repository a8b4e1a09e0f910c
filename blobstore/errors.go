package blobstore

import (
	"fmt"
	"io/fs"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/disk"
	"github.com/gozarr/gozarr/internal/node/address"
)

var (
	// ErrObstructed reports a key on local disk that is neither an object nor plainly
	// absent: a folder, a special file, a broken link, or a path through a file. It wraps
	// [gozarr.ErrCorrupt], so that such a chunk never reads as the fill value.
	ErrObstructed = disk.ErrObstructed
	// ErrNotFolder is the kind of [ErrObstructed] for a path through a file. To a caller
	// that probes "x/zarr.json", it means that x is a stray file and no node.
	ErrNotFolder = disk.ErrNotFolder

	errReadOnly      = fmt.Errorf("the store is %w", gozarr.ErrReadOnly)
	errIndexReadOnly = fmt.Errorf("a store of references is %w; copy it to change it", gozarr.ErrReadOnly)
	errClosed        = fmt.Errorf("the store is closed (%w)", fs.ErrClosed)
	errReplaced      = fmt.Errorf("%w: the object has changed since it was first read", gozarr.ErrConflict)
)

// An opError is formatted late, since most are missing chunks that nobody prints.
type opError struct {
	store   *Store
	op, key string
	err     error
}

func (e *opError) Error() string {
	if e.key == "" {
		return fmt.Sprintf("%s %s: %v", e.op, e.store.name(), e.err)
	}
	return fmt.Sprintf("%s %q in %s: %v", e.op, e.key, e.store.name(), e.err)
}

func (e *opError) Unwrap() error { return e.err }

func (s *Store) fail(op, key string, err error) error {
	if err == nil {
		return nil
	}
	return &opError{store: s, op: op, key: key, err: err}
}

// name is the store as a person would type it.
func (s *Store) name() string {
	u, adapters := s.address()
	if u.Scheme == "file" && u.Host == "" {
		return address.FromURLPath(u.Path) + adapters
	}
	u.RawQuery = ""
	return u.String() + adapters
}

func tooLarge(size, limit int64) error {
	return fmt.Errorf("%w: the object has %d bytes, and the limit is %d", gozarr.ErrTooLarge, size, limit)
}

func tooShort(size, off int64, n int) error {
	if off < 0 {
		return fmt.Errorf("%w: the object has %d bytes, too few for its last %d", gozarr.ErrCorrupt, size, n)
	}
	return fmt.Errorf("%w: the object has %d bytes, too few for %d at offset %d", gozarr.ErrCorrupt, size, n, off)
}
