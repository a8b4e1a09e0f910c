package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/node/address"
)

// takeFileParameters applies the query of a file URL to c.
func (c *config) takeFileParameters(rawQuery string) error {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return fmt.Errorf("%w: %w", gozarr.ErrInvalid, err)
	}
	sync := !c.noSync
	if err := errors.Join(wire.TakeFlag(query, "sync", &sync), c.takeParameters(query)); err != nil {
		return err
	}
	for name := range query {
		return fmt.Errorf("%w: unknown parameter %q; a file URL takes sync, read_only and single_writer", gozarr.ErrInvalid, name)
	}
	c.noSync = !sync
	return nil
}

// urlPath gives a path as a file URL has it, which on Windows turns `C:\data` into "/C:/data".
func urlPath(path string) string {
	if path = filepath.ToSlash(path); !strings.HasPrefix(path, "/") {
		return "/" + path
	}
	return path
}

// splitExisting cuts a path into the longest part that exists, made absolute and with its
// links resolved, and the rest.
func splitExisting(path string) (existing string, info fs.FileInfo, rest string, err error) {
	if path == "" || strings.IndexByte(path, 0) >= 0 {
		return "", nil, "", fmt.Errorf("%w: the path is empty or holds a zero byte", gozarr.ErrInvalid)
	}
	// Links come first, because making a path absolute also cancels ".." against a link's name.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if existing, err = absolute(path); err != nil {
		return "", nil, "", err
	}
	for {
		if info, err = os.Stat(existing); err == nil {
			break
		}
		above := filepath.Dir(existing)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) || above == existing {
			return "", nil, "", err
		}
		if target, err := os.Readlink(existing); err == nil {
			return "", nil, "", fmt.Errorf("%s is a broken symbolic link to %s", existing, target)
		}
		existing, rest = above, filepath.Join(filepath.Base(existing), rest)
	}
	if resolved, err := filepath.EvalSymlinks(existing); err == nil {
		existing = resolved
	}
	return existing, info, filepath.ToSlash(rest), nil
}

// absolute starts from the real working folder, which $PWD may name through a link.
func absolute(path string) (string, error) {
	if runtime.GOOS == "windows" || filepath.IsAbs(path) {
		return filepath.Abs(path)
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return filepath.Join(dir, path), err
}

// joinLocal adds a key to a path. filepath.Join would also cancel ".." against the name of a link.
func joinLocal(path, key string) string {
	if path == "" || key == "" {
		return path
	}
	return path + string(filepath.Separator) + filepath.FromSlash(key)
}

func openLocal(ctx context.Context, path string, t target, c config) (*Store, error) {
	path = joinLocal(path, t.beneath)
	// The document's own folder is meant, also when the document is a link to somewhere else.
	if dir, name := filepath.Split(path); isDocument(name) {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			path = dir + "."
		}
	}
	existing, info, rest, err := splitExisting(path)
	switch {
	case err != nil:
		return nil, err
	case t.adapted && info.IsDir():
		return newLocal(existing, c).rootedAt(rest), nil
	case t.adapted && rest == "":
		if t.set {
			existing = unfollowed(path, existing, rest)
		}
		return newLocal(filepath.Dir(existing), c).rootedAt(filepath.Base(existing)), nil
	case !info.IsDir():
		return openFile(ctx, existing, unfollowed(path, existing, rest), rest, c)
	}
	if archive, _, ok := cutArchive(rest); ok {
		return nil, fmt.Errorf("the archive %s: %w", filepath.Join(existing, archive), gozarr.ErrNotFound)
	}
	return newLocal(filepath.Join(existing, rest), c), nil
}

// unfollowed is the file that splitExisting has found, by the name and in the folder that the path
// gives it. git-annex and download caches keep the real files elsewhere, under other names.
func unfollowed(path, existing, rest string) string {
	named := strings.TrimSuffix(filepath.Clean(path), string(filepath.Separator)+filepath.FromSlash(rest))
	folder, _, _, err := splitExisting(filepath.Dir(named))
	named = filepath.Join(folder, filepath.Base(named))
	if resolved, _ := filepath.EvalSymlinks(named); err != nil || resolved != existing {
		return existing
	}
	return named
}

// openFile opens a folder inside a local file, which is an archive or a reference set of any name.
func openFile(ctx context.Context, file, named, inside string, c config) (*Store, error) {
	holder := newLocal(filepath.Dir(file), c)
	archive, err := openArchive(ctx, holder, filepath.Base(file), inside)
	if err == nil {
		return archive, nil
	}
	// A repository's node may have the name of its chief file.
	if filepath.Base(file) == repoFile && (&candidate{folder: holder}).hasRepoFile(ctx) {
		return holder.rootedAt(joinKeys(repoFile, inside)), nil
	}
	_ = holder.Close()
	name := filepath.Base(named)
	if other, ok := errors.AsType[address.NotStoreError](err); !ok || !other.Kind.MayBeReferenceSet(name) {
		return nil, err
	}
	folder := newLocal(filepath.Dir(named), c)
	set, setErr := mount(ctx, kerchunkAdapter, folder.stored(), name, "")
	if setErr == nil {
		set.owned = append(set.owned, folder)
		return set.rootedAt(inside), nil
	}
	_ = folder.Close()
	if address.IsReferenceSet(name) {
		return nil, setErr
	}
	return nil, fmt.Errorf("%w (as a kerchunk reference set: %s)", err, setErr.Error())
}
