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
)

// parseFileURL returns the path in what follows "file:", and applies its parameters to c.
// People paste paths into such URLs unescaped, so "#" is literal, and so is "%" where
// that names something that exists or is no valid escape.
func parseFileURL(rest string, c *config) (string, error) {
	if i := strings.LastIndexByte(rest, '?'); i >= 0 && strings.Contains(rest[i:], "=") {
		query, err := url.ParseQuery(rest[i+1:])
		if err != nil {
			return "", fmt.Errorf("%w: %w", gozarr.ErrInvalid, err)
		}
		sync := !c.noSync
		if err := errors.Join(wire.TakeFlag(query, "sync", &sync), c.takeParameters(query)); err != nil {
			return "", err
		}
		for name := range query {
			return "", fmt.Errorf("%w: unknown parameter %q; a file URL takes sync, read_only and single_writer", gozarr.ErrInvalid, name)
		}
		rest, c.noSync = rest[:i], !sync
	}
	if path, ok := strings.CutPrefix(rest, "//localhost/"); ok {
		rest = "/" + path
	} else {
		rest = strings.TrimPrefix(rest, "//")
	}
	path, err := url.PathUnescape(rest)
	if err != nil || !exists(localPath(path)) && exists(localPath(rest)) {
		path = rest
	}
	return localPath(path), nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// localPath and urlPath convert between "/C:/data" and `C:\data` on Windows.
func localPath(path string) string {
	if runtime.GOOS == "windows" && len(path) > 2 && path[0] == '/' && path[2] == ':' {
		path = path[1:]
	}
	return filepath.FromSlash(path)
}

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

func openLocal(ctx context.Context, path string, c config) (*Store, error) {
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
	case !info.IsDir():
		holder := newLocal(filepath.Dir(existing), c)
		archive, err := openArchive(ctx, holder, filepath.Base(existing), rest)
		if err != nil {
			_ = holder.Close()
		}
		return archive, err
	}
	if archive, _, ok := cutArchive(rest); ok {
		return nil, fmt.Errorf("the archive %s: %w", filepath.Join(existing, archive), gozarr.ErrNotFound)
	}
	return newLocal(filepath.Join(existing, rest), c), nil
}
