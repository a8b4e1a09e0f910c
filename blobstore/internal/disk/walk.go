package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
)

// eachEntry streams a folder's entries. A missing folder, or a file, has none.
func (f *Folder) eachEntry(ctx context.Context, share *openfiles.Share, dir string, visit func(key string, entry fs.DirEntry) error) error {
	var folder *os.File
	err := share.Open(ctx, func() (err error) {
		// The trailing dot fails on anything but a folder, where opening a named pipe would block.
		folder, err = os.Open(f.path(dir) + string(os.PathSeparator) + ".")
		return err
	})
	if err != nil {
		if err = f.explain(dir, err); err == gozarr.ErrNotFound || errors.Is(err, ErrNotFolder) {
			return nil
		}
		return err
	}
	f.markSeen()
	entries, err := readEntries(folder)
	// visit may take long and open other files, so only a folder with more to read stays open.
	if err != nil {
		_ = folder.Close()
	} else {
		openfiles.Ranged.Adopt()
		defer openfiles.Ranged.Release()
		defer folder.Close()
	}
	share.Release()
	for ; ; entries, err = readEntries(folder) {
		for _, entry := range entries {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := visit(path.Join(dir, entry.Name()), entry); err != nil {
				return err
			}
		}
		if err == io.EOF || isMissing(err) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// readEntries returns a folder's next entries, and io.EOF with the last of them.
func readEntries(folder *os.File) (entries []fs.DirEntry, err error) {
	const atOnce = 1024
	for len(entries) < atOnce && err == nil {
		var more []fs.DirEntry
		more, err = folder.ReadDir(atOnce - len(entries))
		entries = append(entries, more...)
	}
	return entries, err
}

// eachEntryListedFirst lets visit change the folder, which can make a streamed listing skip entries.
func (f *Folder) eachEntryListedFirst(ctx context.Context, dir string, visit func(key string, entry fs.DirEntry) error) error {
	var entries []fs.DirEntry
	err := f.eachEntry(ctx, openfiles.Brief, dir, func(_ string, entry fs.DirEntry) error {
		entries = append(entries, entry)
		return nil
	})
	for ; err == nil && len(entries) > 0; entries = entries[1:] {
		err = cmp.Or(visit(path.Join(dir, entries[0].Name()), entries[0]), ctx.Err())
	}
	return err
}

// Walk visits the objects beneath dir or, if shallow, its objects and folders. It follows
// symbolic links, as reads do. A broken link is listed, and fails when it is read.
func (f *Folder) Walk(ctx context.Context, dir string, shallow bool, visit func(key string, size int64, folder bool) error) error {
	var step func(key string, entry fs.DirEntry) error
	step = func(key string, entry fs.DirEntry) error {
		if strings.HasSuffix(key, lockSuffix) {
			return nil
		}
		info, err := os.Stat(f.path(key))
		switch {
		case err != nil && entry.Type()&fs.ModeSymlink != 0:
			return visit(key, 0, false)
		case isMissing(err):
			return nil
		case err != nil:
			return err
		case !info.IsDir():
			return visit(key, info.Size(), false)
		case entry.Type()&fs.ModeSymlink != 0 && f.linksUpward(key, info):
			return nil
		case shallow:
			return visit(key, 0, true)
		}
		return f.eachEntry(ctx, openfiles.Brief, key, step)
	}
	return f.eachEntry(ctx, openfiles.Brief, dir, step)
}

// linksUpward reports a link to a folder that holds it. Following one would never end,
// and all that it leads to has a shorter name.
func (f *Folder) linksUpward(key string, target fs.FileInfo) bool {
	for dir := key; dir != ""; {
		dir = parent(dir)
		if info, err := os.Stat(f.path(dir)); err == nil && os.SameFile(info, target) {
			return true
		}
	}
	return false
}

// DeleteAll removes everything beneath dir and returns the number of objects. It removes
// symbolic links, never what they point to. The root itself stays.
func (f *Folder) DeleteAll(ctx context.Context, dir string) (deleted int64, err error) {
	if dir != "" && !isFolder(f.path(dir)) {
		switch info, err := os.Stat(f.path(dir)); {
		case err == nil && info.IsDir() && isLink(f.path(dir)):
			return 1, f.Delete(ctx, dir)
		case err != nil && !isMissing(err):
			return 0, err
		}
		return 0, f.checkRoot() // A folder that a writer has just made comes after this call.
	}
	var step func(key string, entry fs.DirEntry) error
	step = func(key string, entry fs.DirEntry) error {
		if entry.IsDir() {
			err := f.eachEntryListedFirst(ctx, key, step)
			if removeFolder(f.path(key)) != nil && err == nil {
				return f.changed(key) // It stays if a writer has just added to it.
			}
			return err
		}
		key, isLock := strings.CutSuffix(key, lockSuffix)
		if isLock && !isLeftover(key, entry) {
			return removeFile(f.path(key + lockSuffix))
		}
		lock, err := f.Lock(ctx, key)
		if errors.Is(err, syscall.ENAMETOOLONG) { // No writer can lock it either.
			deleted++
			return removeFile(f.path(key))
		} else if err != nil {
			return fmt.Errorf("%q: %w", key, err)
		}
		defer lock.unlock()
		if isLock {
			return nil
		}
		deleted++
		return lock.unlink()
	}
	if err := f.eachEntryListedFirst(ctx, dir, step); err != nil {
		return deleted, err
	}
	return deleted, f.changed(f.prune(dir))
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 // A Windows junction is irregular.
}

// isLeftover reports whether an entry named key+lockSuffix can be the lock file of key.
func isLeftover(key string, entry fs.DirEntry) bool {
	return entry.Type().IsRegular() && key != "" && !strings.HasSuffix(key, "/")
}

// RemoveHollow removes a folder that holds no object, only folders and the lock files
// of dead writers. It reports whether the folder is gone. The caller holds a lock, so its
// files come from a share for which no lock waits.
func (f *Folder) RemoveHollow(dir string) bool {
	if !isFolder(f.path(dir)) {
		return false
	}
	err := f.eachEntry(context.Background(), openfiles.Nested, dir, func(name string, entry fs.DirEntry) error {
		if entry.IsDir() && f.RemoveHollow(name) {
			return nil
		}
		key, isLock := strings.CutSuffix(name, lockSuffix)
		if !isLock || !isLeftover(key, entry) {
			return errFolder
		}
		lock, err := f.tryLock(context.Background(), key, openfiles.Nested)
		switch err {
		case nil:
			lock.unlock()
		case errLeftover:
			return nil // It has been removed.
		}
		return err
	})
	return err == nil && removeFolder(f.path(dir)) == nil
}
