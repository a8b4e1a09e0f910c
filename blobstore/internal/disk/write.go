package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/wording"
)

// A Lock is the sole right to change one key. Replace, Remove or Release ends it.
type Lock struct {
	folder *Folder
	key    string
	fd     file
	held   bool
}

var errBusy = errors.New("another writer holds the lock")

// Lock waits for a key's lock, and makes the folders that lead to it.
func (f *Folder) Lock(ctx context.Context, key string) (Lock, error) {
	// A blocking lock call cannot be cancelled and pins a thread, so poll.
	const firstPause, longestPause = 100 * time.Microsecond, 5 * time.Millisecond
	// A delete may prune a new folder before the lock file is in it, but not for ever.
	const mostPrunes = 1000
	for pause, prunes := firstPause, 0; ; {
		lock, err := f.tryLock(key)
		switch {
		case err == nil:
			return lock, nil
		case err == errBusy:
			time.Sleep(pause/2 + rand.N(pause/2))
			pause = min(2*pause, longestPause)
		case isMissing(err) && prunes < mostPrunes:
			prunes++
			if err := f.explain(key+lockSuffix, err); err != gozarr.ErrNotFound {
				return Lock{}, err
			}
			if err := f.makeFolder(f.path(parent(key))); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return Lock{}, refusal(err)
			}
		default:
			return Lock{}, refusal(err)
		}
		if err := ctx.Err(); err != nil {
			return Lock{}, err
		}
	}
}

func refusal(err error) error {
	if errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("%w: %w", gozarr.ErrReadOnly, err)
	}
	return err
}

func (f *Folder) tryLock(key string) (Lock, error) {
	fd, err := openLockFile(f.root, key)
	if err != nil {
		return Lock{}, err
	}
	f.markSeen()
	st, err := f.claim(fd, key)
	if err == nil && st.size > 0 {
		err = fd.truncate() // A writer died here.
	}
	if err != nil {
		_ = fd.close()
		return Lock{}, err
	}
	return Lock{folder: f, key: key, fd: fd, held: true}, nil
}

// claim locks an open lock file. The lock counts only if the file still has its name:
// the last holder may have renamed or removed it since it was opened.
func (f *Folder) claim(fd file, key string) (status, error) {
	switch err := fd.tryLock(); {
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.ENOLCK):
		if !f.SingleWriter {
			return status{}, fmt.Errorf("%w: the file system has no locks (%v); if nothing else writes here, use %s", gozarr.ErrUnsupported, err, wording.SingleWriter)
		}
	case err != nil:
		return status{}, err
	}
	held, err := fd.status()
	if err != nil {
		return held, err
	}
	named, err := statusOf(f.root, key, lockSuffix)
	if isMissing(err) || err == nil && !sameFile(held, named) {
		return held, errBusy
	}
	if err != nil {
		return held, err
	}
	return held, checkRegular(held)
}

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
	l.held = false
	if err := l.fd.close(); err != nil {
		return fmt.Errorf("%w: %w", gozarr.ErrOutcomeUnknown, err)
	}
	return f.changed(parent(l.key))
}

func (l *Lock) publish(data []byte) error {
	f := l.folder
	if err := l.fd.write(data); err != nil {
		return err
	}
	if f.Sync {
		if err := l.fd.sync(); err != nil {
			return err
		}
	}
	f.open.forget(l.key)
	err := renameLockFile(f.root, l.key)
	if err != nil && isFolder(f.path(l.key)) {
		if !f.RemoveHollow(l.key) {
			return errFolder
		}
		return renameLockFile(f.root, l.key)
	}
	return err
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
	l.folder.open.forget(l.key)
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

// Release gives the lock up with the key unchanged. It does nothing once the lock has ended.
func (l *Lock) Release() {
	if l.held {
		l.unlock()
		l.folder.prune(parent(l.key))
	}
}

func (l *Lock) unlock() {
	l.held = false
	// A lock file that stays behind is harmless: the next writer takes it over.
	_ = removeFile(l.folder.path(l.key) + lockSuffix)
	_ = l.fd.close()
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
