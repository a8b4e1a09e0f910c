package disk

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
)

// A File is one version of an object, held open. Inode, time and size can all repeat,
// but an inode cannot be used again while it is open, so the open file is the version.
type File struct {
	Size int64
	// Version is empty on Windows, where an open file would block its replacement and
	// so none is kept.
	Version string

	key    string
	fd     file
	status status
	mount  mount
	system system
	kept   *keptFiles
	users  atomic.Int64 // kept counts as one while it has the file
}

// ReadAt fills p from an offset inside the file. An NFS server does not keep a file for its
// readers once another machine has replaced it, which gives [gozarr.ErrConflict].
func (o *File) ReadAt(p []byte, off int64) error {
	err := readFull(o.system, o.fd, p, off)
	if isStale(err) {
		o.kept.forget(o.key)
		return fmt.Errorf("%w: the file was replaced or removed while it was open: %w", gozarr.ErrConflict, err)
	}
	return err
}

// Modified returns when the file was last written.
func (o *File) Modified() time.Time { return o.status.modTime() }

// Close must be called once for each [Folder.Open].
func (o *File) Close() {
	switch o.users.Add(-1) {
	case 0:
		_ = o.fd.close()
		openfiles.Ranged.Release()
	case 1:
		openfiles.Ranged.NoteIdle()
	}
}

// Open returns the current version of an object.
func (f *Folder) Open(ctx context.Context, key string) (*File, error) {
	if o := f.kept.get(key); o != nil {
		if f.isCurrent(ctx, o) {
			return o, nil
		}
		o.Close()
	}
	o := &File{key: key, system: f.system, kept: f.kept}
	err := openfiles.Ranged.Open(ctx, func() error {
		return whileStale(func() (err error) {
			o.fd, o.status, err = f.openObject(key)
			return err
		})
	})
	if err != nil {
		f.kept.forget(key)
		return nil, err
	}
	o.Size, o.mount = o.status.size, f.mountOf(o.fd, o.status)
	o.users.Store(1)
	if runtime.GOOS == "windows" {
		return o, nil
	}
	return f.kept.keep(o), nil
}

// isCurrent reports whether a file's key still leads to it. An NFS client answers stat from
// its cache for up to a minute, and asks the server when a file is opened.
func (f *Folder) isCurrent(ctx context.Context, o *File) bool {
	if o.mount != nfsMount {
		st, err := f.system.statusOf(f.root, o.key, "")
		return err == nil && unchanged(o.status, st)
	}
	current := false
	_ = openfiles.Brief.Use(ctx, func() error {
		fd, st, err := f.openObject(o.key)
		if err == nil {
			current = unchanged(o.status, st)
			_ = fd.close()
		}
		return err
	})
	return current
}
