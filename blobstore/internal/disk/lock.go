package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
	"github.com/gozarr/gozarr/internal/wording"
)

// A Lock is the sole right to change one key. Replace, Remove or Release ends it.
type Lock struct {
	folder *Folder
	key    string
	fd     file
	mount  mount
	share  *openfiles.Share
	held   bool
}

var (
	errBusy     = errors.New("another writer holds the lock")
	errLeftover = errors.New("the lock file is not empty, or has another name")
)

// Lock waits for a key's lock, and makes the folders that lead to it. The caller must
// wait for nothing else while it holds the lock.
func (f *Folder) Lock(ctx context.Context, key string) (Lock, error) {
	return f.lock(ctx, key, openfiles.Brief)
}

// Hold is Lock for a caller that may wait meanwhile, or use other files.
func (f *Folder) Hold(ctx context.Context, key string) (Lock, error) {
	return f.lock(ctx, key, openfiles.Locked)
}

func (f *Folder) lock(ctx context.Context, key string, share *openfiles.Share) (Lock, error) {
	// A blocking lock call cannot be cancelled and pins a thread, so poll.
	const firstPause, longestPause = 100 * time.Microsecond, 5 * time.Millisecond
	// Others may prune a new folder before the lock file is in it, or remove that file, but not for ever.
	const mostRestarts = 1000
	for pause, restarts := firstPause, 0; ; {
		lock, err := f.tryLock(ctx, key, share)
		switch {
		case err == nil:
			return lock, nil
		case err == errBusy:
			time.Sleep(pause/2 + rand.N(pause/2))
			pause = min(2*pause, longestPause)
		case (err == errLeftover || isStale(err)) && restarts < mostRestarts:
			restarts++
		case isMissing(err) && restarts < mostRestarts:
			restarts++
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

func (f *Folder) tryLock(ctx context.Context, key string, share *openfiles.Share) (Lock, error) {
	l := Lock{folder: f, key: key, share: share}
	err := share.Open(ctx, func() (err error) {
		if l.fd, err = f.system.openLockFile(f.root, key, false); err != nil {
			return err
		}
		f.markSeen()
		if err = l.claim(); err != nil {
			_ = l.fd.close()
		}
		return err
	})
	l.held = err == nil
	return l, err
}

// claim locks an open lock file, and makes sure that it is safe to fill.
//
// A file that has content or a second name is never written, since it may be the object itself.
// Only its name is removed, under the lock, and claim returns errLeftover.
func (l *Lock) claim() error {
	f := l.folder
	switch err := f.system.tryLock(l.fd); {
	case err == nil:
	case !isUnsupported(err) && !errors.Is(err, syscall.ENOLCK):
		return err
	case !f.SingleWriter:
		return fmt.Errorf("%w: the file system has no locks (%v); if nothing else writes here, use %s", gozarr.ErrUnsupported, err, wording.SingleWriter)
	}
	held, err := l.fd.status()
	if err != nil {
		return err
	}
	l.mount = f.mountOf(l.fd, held)
	leftover := held.size > 0 || held.links > 1
	err = l.checkName(held)
	if err == nil && (leftover || l.mount != localMount) {
		if err = l.refreshName(); err == nil {
			err = l.checkName(held)
		}
	}
	if err != nil || !leftover {
		return err
	}
	if err := removeFile(f.path(l.key) + lockSuffix); err != nil {
		return fmt.Errorf("remove the lock file that another writer left: %w", err)
	}
	return errLeftover
}

// checkName makes sure that the lock counts. The last holder may have renamed or removed the
// file since it was opened.
func (l *Lock) checkName(held status) error {
	named, err := l.folder.system.statusOf(l.folder.root, l.key, lockSuffix)
	if isMissing(err) || err == nil && !sameFile(held, named) {
		return errBusy
	}
	if err != nil {
		return err
	}
	return checkRegular(held)
}

// refreshName makes a client ask its server what a lock file's name leads to. NFS goes on
// giving the file that another machine has renamed to the key, except to an exclusive create.
func (l *Lock) refreshName() error {
	fd, err := l.folder.system.openLockFile(l.folder.root, l.key, true)
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	_ = fd.close()
	return errBusy // The name was free, and the next attempt finds the new file.
}

// Release gives the lock up with the key unchanged. It does nothing once the lock has ended.
func (l *Lock) Release() {
	if l.held {
		l.unlock()
		l.folder.prune(parent(l.key))
	}
}

func (l *Lock) unlock() {
	// A lock file that stays behind is harmless: the next writer clears it away.
	_ = removeFile(l.folder.path(l.key) + lockSuffix)
	_ = l.close()
}

func (l *Lock) close() error {
	l.held = false
	defer l.share.Release()
	return l.fd.close()
}
