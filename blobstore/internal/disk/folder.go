// Package disk keeps objects as files beneath a folder.
//
// A file is never changed in place. A writer locks KEY.__lock, fills that file and
// renames it to KEY, so readers need no lock. The lock belongs to the open file and
// dies with its process. TensorStore follows the same rules, so both can write one folder.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
)

const lockSuffix = ".__lock"

// These errors are documented where package blobstore exports them.
var (
	ErrObstructed = fmt.Errorf("%w store layout", gozarr.ErrCorrupt)
	ErrNotFolder  = fmt.Errorf("%w: a file is in the place of a folder", ErrObstructed)

	errFolder  = fmt.Errorf("%w: a folder is in the place of the file", ErrObstructed)
	errSpecial = fmt.Errorf("%w: not a regular file", ErrObstructed)
)

// Options configure a Folder.
type Options struct {
	// Sync makes a write wait until its file and folders are on disk.
	Sync bool
	// SingleWriter lets writes go on where the file system has no locks.
	SingleWriter bool
}

// A Folder is a tree of objects. Its keys are clean relative paths with forward slashes.
type Folder struct {
	*tree
	batch *batch // nil unless folder syncs are put off
}

type tree struct {
	Options
	root       string // absolute, with a separator at the end
	seen       atomic.Bool
	kept       *keptFiles
	system     system
	lastDevice atomic.Pointer[knownDevice]
}

// New returns the folder at an absolute path, which need not exist yet.
func New(root string, opts Options) *Folder {
	const separator = string(filepath.Separator)
	t := &tree{Options: opts, root: strings.TrimSuffix(root, separator) + separator, kept: newKeptFiles(), system: host{}}
	openfiles.Measure()
	if _, err := os.Stat(root); err == nil {
		t.seen.Store(true)
	}
	runtime.AddCleanup(t, (*keptFiles).clear, t.kept)
	return &Folder{tree: t}
}

// Close releases the files that snapshots left open.
func (f *Folder) Close() { f.kept.clear() }

// CheckKey refuses the keys that a file system cannot hold beneath the root.
func CheckKey(key string) error {
	if strings.HasSuffix(key, lockSuffix) || strings.Contains(key, lockSuffix+"/") {
		return fmt.Errorf("%w: names ending in %s are kept for locks", gozarr.ErrInvalid, lockSuffix)
	}
	if runtime.GOOS == "windows" && key != "" && !validOnWindows(key) {
		return fmt.Errorf("%w: not a valid file name on Windows", gozarr.ErrInvalid)
	}
	return nil
}

// Windows drops the dots and spaces at the end of a name, which would alias two keys.
func validOnWindows(key string) bool {
	return filepath.IsLocal(key) && !strings.Contains(key, `\`) &&
		!strings.Contains(key+"/", "./") && !strings.Contains(key+"/", " /")
}

func (t *tree) path(key string) string { return filepath.Join(t.root, key) }

func (t *tree) markSeen() {
	if !t.seen.Load() {
		t.seen.Store(true)
	}
}

func parent(key string) string { return key[:max(strings.LastIndexByte(key, '/'), 0)] }

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// explain turns a failure to reach key into ErrNotFound only if the key is plainly
// absent: the nearest part of its path that exists is a folder.
func (t *tree) explain(key string, cause error) error {
	if !isMissing(cause) {
		return cause
	}
	for name := key; name != ""; name = parent(name) {
		info, err := os.Lstat(t.path(name))
		if isMissing(err) {
			continue
		}
		if err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			if info, err = os.Stat(t.path(name)); isMissing(err) {
				return fmt.Errorf("%w: %q is a broken symbolic link", ErrObstructed, name)
			}
		}
		if err != nil {
			return err
		}
		if name != key && !info.IsDir() {
			return fmt.Errorf("%w: %q", ErrNotFolder, name)
		}
		return gozarr.ErrNotFound
	}
	if err := t.checkRoot(); err != nil {
		return err
	}
	return gozarr.ErrNotFound
}

// checkRoot accepts a root that exists, or that has never been seen to.
func (t *tree) checkRoot() error {
	seen := t.seen.Load()
	_, err := os.Stat(t.root)
	switch {
	case err == nil:
		t.markSeen()
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case seen:
		return errors.New("the store's folder has vanished")
	}
	return nil
}

// openObject opens the regular file of a key.
func (t *tree) openObject(key string) (file, status, error) {
	fd, err := t.system.openForReading(t.root, key)
	if err != nil {
		return fd, status{}, t.explain(key, err)
	}
	t.markSeen()
	st, err := fd.status()
	if err == nil {
		err = checkRegular(st)
	}
	if err != nil {
		_ = fd.close()
	}
	return fd, st, err
}

func checkRegular(st status) error {
	switch {
	case st.regular:
		return nil
	case st.folder:
		return errFolder
	}
	return errSpecial
}

// Size returns the length of an object.
func (f *Folder) Size(key string) (int64, error) {
	var st status
	err := whileStale(func() (err error) {
		st, err = f.system.statusOf(f.root, key, "")
		return err
	})
	if err != nil {
		return 0, f.explain(key, err)
	}
	f.markSeen()
	return st.size, checkRegular(st)
}

// Read returns an object in a buffer from alloc. If it is longer than limit, Read
// returns only its size, with a bare ErrTooLarge.
func (f *Folder) Read(ctx context.Context, key string, limit int64, alloc func(int) []byte) (data []byte, size int64, err error) {
	err = openfiles.Brief.Use(ctx, func() (err error) {
		data, size, err = f.read(key, limit, alloc)
		return err
	})
	return data, size, err
}

// Read is [Folder.Read] of the locked key. It does not wait for a file: if there is none to
// spare, other holders of locks may be waiting for this one's.
func (l *Lock) Read(limit int64, alloc func(int) []byte) ([]byte, int64, error) {
	return l.folder.read(l.key, limit, alloc)
}

func (t *tree) read(key string, limit int64, alloc func(int) []byte) (data []byte, size int64, err error) {
	err = whileStale(func() (err error) {
		data, size, err = t.readOnce(key, limit, alloc)
		return err
	})
	return data, size, err
}

func (t *tree) readOnce(key string, limit int64, alloc func(int) []byte) ([]byte, int64, error) {
	fd, st, err := t.openObject(key)
	if err != nil {
		return nil, 0, err
	}
	defer fd.close() //nolint:errcheck // Nothing was written.
	if st.size > limit {
		return nil, st.size, gozarr.ErrTooLarge
	}
	data := alloc(int(st.size))
	if err := readFull(t.system, fd, data, 0); err != nil {
		return nil, 0, err
	}
	return data, st.size, nil
}

func readFull(sys system, fd file, p []byte, off int64) error {
	err := sys.readAt(fd, p, off)
	if err == io.EOF {
		return fmt.Errorf("%w: the file shrank while it was read", gozarr.ErrCorrupt)
	}
	return err
}
