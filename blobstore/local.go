package blobstore

import (
	"context"
	"errors"
	"io"
	"net/url"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/disk"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
)

// local is the backend for a folder on disk.
type local struct {
	folder *disk.Folder
	names  *stagedNames // nil unless the folder stages a new archive
	*counters
}

// newLocal returns the store at an absolute path.
func newLocal(root string, c config) *Store {
	s := &shared{config: c, location: fileURL(root), durable: !c.noSync, counters: c.newCounters()}
	folder := disk.New(root, disk.Options{Sync: !c.noSync, SingleWriter: c.singleWriter})
	return &Store{shared: s, backend: &local{folder: folder, counters: s.counters}}
}

func fileURL(path string) url.URL { return url.URL{Scheme: "file", Path: urlPath(path)} }

func (l *local) checkKey(key string) error { return disk.CheckKey(key) }

func (l *local) get(ctx context.Context, key string, limit int64, alloc func(int) []byte) ([]byte, error) {
	data, size, err := l.folder.Read(ctx, l.names.toDisk(key), limit, alloc)
	return l.countRead(data, size, limit, err)
}

func (l *local) countRead(data []byte, size, limit int64, err error) ([]byte, error) {
	l.reads.Add(1)
	if err == gozarr.ErrTooLarge {
		return nil, tooLarge(size, limit)
	}
	l.bytesRead.Add(size)
	return data, err
}

func (l *local) stat(_ context.Context, key string) (Info, error) {
	l.lookups.Add(1)
	size, err := l.folder.Size(l.names.toDisk(key))
	return Info{Size: size}, err
}

func (l *local) put(ctx context.Context, key string, data []byte) error {
	lock, err := l.folder.Lock(ctx, l.names.toDisk(key))
	if err != nil {
		return err
	}
	return l.replace(&lock, data)
}

func (l *local) replace(lock *disk.Lock, data []byte) error {
	l.writes.Add(1)
	err := lock.Replace(data)
	if err == nil {
		l.bytesWritten.Add(int64(len(data)))
	}
	return err
}

func (l *local) create(ctx context.Context, key string, data []byte) error {
	lock, err := l.folder.Lock(ctx, l.names.toDisk(key))
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := l.checkVacant(key); err != nil {
		return err
	}
	return l.replace(&lock, data)
}

// stream is put or create for an object that is too large to hold in memory.
func (l *local) stream(ctx context.Context, key string, overwrite bool, write func(io.Writer) error) error {
	lock, err := l.folder.Hold(ctx, l.names.toDisk(key))
	if err != nil {
		return err
	}
	defer lock.Release()
	if !overwrite {
		if err := l.checkVacant(key); err != nil {
			return err
		}
	}
	if err := write(lock.Writer()); err != nil {
		return err
	}
	return lock.Replace(nil)
}

func (l *local) checkVacant(key string) error {
	switch _, err := l.folder.Size(l.names.toDisk(key)); {
	case err == nil:
		return gozarr.ErrExists
	case !l.vacant(key, err):
		return err
	}
	return nil
}

// vacant reports whether a failed read of a locked key leaves it free for a new object.
func (l *local) vacant(key string, err error) bool {
	return err == gozarr.ErrNotFound || errors.Is(err, ErrObstructed) && l.folder.RemoveHollow(l.names.toDisk(key))
}

func (l *local) update(ctx context.Context, key string, limit int64, f updateFunc) error {
	var lock disk.Lock
	defer lock.Release()
	var old []byte
	var exists bool
	err := openfiles.Retry(ctx, func() (err error) {
		if lock, err = l.folder.Hold(ctx, l.names.toDisk(key)); err != nil {
			return err
		}
		data, size, err := lock.Read(limit, pool.Get)
		old, err = l.countRead(data, size, limit, err)
		if exists = err == nil; exists || l.vacant(key, err) {
			return nil
		}
		lock.Release()
		return err
	})
	if err != nil {
		return err
	}
	defer pool.Put(old)
	switch change, err := f(old, exists); {
	case err != nil, change.Skip, change.Delete && !exists:
		return err
	case change.Delete:
		l.deletes.Add(1)
		return lock.Remove()
	default:
		return l.replace(&lock, change.Data)
	}
}

func (l *local) delete(ctx context.Context, key string) error {
	l.deletes.Add(1)
	return l.folder.Delete(ctx, l.names.toDisk(key))
}

func (l *local) list(ctx context.Context, dir string, shallow bool, visit func(Entry) error) error {
	l.lists.Add(1)
	return l.folder.Walk(ctx, l.names.toDisk(dir), shallow, func(key string, size int64, folder bool) error {
		return visit(Entry{Key: l.names.fromDisk(key), Size: size, Dir: folder})
	})
}

func (l *local) deleteAll(ctx context.Context, dir string) error {
	n, err := l.folder.DeleteAll(ctx, l.names.toDisk(dir))
	l.deletes.Add(n)
	return err
}

func (l *local) batch() (backend, func() error) {
	view, commit := l.folder.Batch()
	return &local{folder: view, names: l.names, counters: l.counters}, commit
}

func (l *local) close() error {
	l.folder.Close()
	return nil
}

func (l *local) snapshot(ctx context.Context, key string, known Info) (objectVersion, error) {
	file, err := l.folder.Open(ctx, l.names.toDisk(key))
	if err == gozarr.ErrNotFound && known.Version != "" {
		return nil, errReplaced
	}
	if err != nil {
		return nil, err
	}
	if known.Version != "" && known.Version != file.Version {
		file.Close()
		return nil, errReplaced
	}
	return &localVersion{file: file, counters: l.counters}, nil
}

type localVersion struct {
	file *disk.File
	*counters
}

func (v *localVersion) readAt(_ context.Context, p []byte, off int64) error {
	start, err := locate(v.file.Size, off, len(p))
	if err != nil {
		return err
	}
	v.reads.Add(1)
	v.bytesRead.Add(int64(len(p)))
	return v.file.ReadAt(p, start)
}

func (v *localVersion) info(context.Context) (Info, error) {
	return Info{Size: v.file.Size, Version: v.file.Version}, nil
}

func (v *localVersion) close() { v.file.Close() }
