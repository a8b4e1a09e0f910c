package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gozarr/gozarr"
)

// Writer takes content ahead of [Lock.Replace], whose data then follows it.
func (l *Lock) Writer() io.Writer { return fileWriter{l.fd} }

type fileWriter struct{ fd file }

func (w fileWriter) Write(p []byte) (int, error) {
	if err := w.fd.write(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Replace makes data the key's content. On failure the old content stays.
func (l *Lock) Replace(data []byte) error {
	f := l.folder
	if err := l.publish(data); err != nil {
		l.Release()
		return err
	}
	if err := l.close(); err != nil {
		return fmt.Errorf("%w: %w", gozarr.ErrOutcomeUnknown, err)
	}
	return f.changed(parent(l.key))
}

func (l *Lock) publish(data []byte) error {
	f := l.folder
	if err := l.fd.write(data); err != nil {
		return err
	}
	if err := l.settle(); err != nil {
		return err
	}
	f.kept.forget(l.key)
	err := renameLockFile(f.root, l.key)
	if err != nil && isFolder(f.path(l.key)) {
		if !f.RemoveHollow(l.key) {
			return errFolder
		}
		return renameLockFile(f.root, l.key)
	}
	return err
}

// settle brings out the errors of earlier writes, while the old object is still there.
// A server may report a full quota only when the file is synced or closed.
func (l *Lock) settle() error {
	switch {
	case l.folder.Sync:
		return l.fd.sync()
	case l.mount != localMount:
		return l.folder.system.flush(l.fd)
	}
	return nil
}

// Remove deletes the key, and the folders that this leaves empty.
func (l *Lock) Remove() error {
	err := l.unlink()
	l.unlock()
	dir := l.folder.prune(parent(l.key))
	if err != nil {
		return err
	}
	return l.folder.changed(dir)
}

func (l *Lock) unlink() error {
	l.folder.kept.forget(l.key)
	path := l.folder.path(l.key)
	if isFolder(path) {
		if l.folder.RemoveHollow(l.key) {
			return nil
		}
		return errFolder
	}
	if err := removeFile(path); err != nil && !isMissing(err) {
		return err
	}
	return nil
}

// Delete removes a key. One that is absent already needs no lock: the delete simply
// comes before whichever write is under way.
func (f *Folder) Delete(ctx context.Context, key string) error {
	if _, err := os.Lstat(f.path(key)); err != nil {
		if err = f.explain(key, err); err == gozarr.ErrNotFound {
			return nil
		}
		return err
	}
	lock, err := f.Lock(ctx, key)
	if err != nil {
		return err
	}
	return lock.Remove()
}

// makeFolder makes a folder and its missing parents, each durable in turn.
func (f *Folder) makeFolder(path string) error {
	above := filepath.Dir(path)
	err := os.Mkdir(path, 0o777)
	if errors.Is(err, fs.ErrNotExist) && above != path {
		if err = f.makeFolder(above); err == nil {
			err = os.Mkdir(path, 0o777)
		}
	}
	// Whoever won a race to make it may not have synced yet.
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return f.syncSoon(above)
}

// prune removes dir and its parents while they are empty, and returns the first that stays.
func (f *Folder) prune(dir string) string {
	for dir != "" && removeFolder(f.path(dir)) == nil {
		dir = parent(dir)
	}
	return dir
}

// isFolder reports whether path is a folder, and not a link to one.
func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
