package blobstore_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

func TestObstructedKeysAreNotMissing(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	writeFile(t, filepath.Join(dir, "file"), "x")
	writeFile(t, filepath.Join(dir, "folder/k"), "x")
	symlink(t, "nowhere", filepath.Join(dir, "broken"))
	s := open(t, dir)
	for _, key := range []string{"file/0", "file/0/0", "folder", "broken", "broken/0/0"} {
		_, statErr := s.Stat(ctx, key)
		_, rangeErr := readAt(t, s, key, 0, 1)
		errs := []error{get(t, s, key), statErr, rangeErr, s.Update(ctx, key, noLimit, appending("x")), s.Create(ctx, key, nil)}
		if key != "broken" {
			errs = append(errs, s.Put(ctx, key, nil), s.Delete(ctx, key))
		}
		for _, err := range errs {
			wantError(t, err, blobstore.ErrObstructed, key)
			if errors.Is(err, blobstore.ErrNotFolder) != strings.HasPrefix(key, "file/") {
				t.Errorf("wrong kind of obstruction: %v", err)
			}
		}
	}
	wantFiles(t, dir, "broken", "file", "folder")
	wantObject(t, s, "folder/k", "x")
}

func TestVanishedRoot(t *testing.T) {
	dir, ctx := filepath.Join(t.TempDir(), "root"), t.Context()
	early := open(t, dir)
	must(t, early.Put(ctx, "a/k", nil))
	late := open(t, dir)
	must(t, os.RemoveAll(dir))
	for _, s := range []*blobstore.Store{early, late} {
		errs := []error{get(t, s, "a/k"), s.Put(ctx, "a/k", nil), s.Delete(ctx, "a/k"), s.DeleteAll(ctx, "a"), nil}
		for _, err := range s.List(ctx, "") {
			errs[4] = err
		}
		for _, err := range errs {
			wantError(t, err, nil, "vanished")
		}
	}
}

func TestNothingIsLeftBehind(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	s := open(t, dir)
	must(t, s.Put(ctx, "a/b/c", nil))
	must(t, s.Delete(ctx, "a/b/c"))
	must(t, s.Put(ctx, "d/e/f/g", nil))
	must(t, s.DeleteAll(ctx, "d/e"))
	must(t, s.Update(ctx, "h/i", 1, func([]byte, bool) (blobstore.Change, error) { return blobstore.Change{Skip: true}, nil }))
	func() {
		defer func() { _ = recover() }()
		_ = s.Update(ctx, "j/k", 1, func([]byte, bool) (blobstore.Change, error) { panic("in f") })
	}()
	wantFiles(t, dir)
	must(t, s.Update(ctx, "j/k", 1, appending("x")))
}

func TestLeftoversOfACrash(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	for _, name := range []string{"k.__lock", "hollow/0/1.__lock", "hollow2/0.__lock", "gone/0.__lock"} {
		writeFile(t, filepath.Join(dir, name), "half of a long object")
	}
	s := open(t, dir)
	wantKeys(t, s)
	wantError(t, get(t, s, "k"), gozarr.ErrNotFound, "")
	wantError(t, get(t, s, "k.__lock"), gozarr.ErrInvalid, "locks")
	must(t, s.Put(ctx, "k", []byte("short")))
	must(t, s.Put(ctx, "hollow", []byte("x")))
	must(t, s.Create(ctx, "hollow2", []byte("x")))
	must(t, s.DeleteAll(ctx, "gone"))
	wantObject(t, s, "k", "short")
	wantFiles(t, dir, "hollow", "hollow2", "k")
}

func TestLinksAreReadButNeverDeletedThrough(t *testing.T) {
	dir, outside, ctx := t.TempDir(), t.TempDir(), t.Context()
	writeFile(t, filepath.Join(outside, "k"), "precious")
	writeFile(t, filepath.Join(dir, "a/own"), "x")
	for link, target := range map[string]string{"a/folder": outside, "a/file": outside + "/k", "a/loop": "..", "b": outside, "c.__lock": outside + "/k"} {
		symlink(t, target, filepath.Join(dir, link))
	}
	s := open(t, dir)
	wantKeys(t, s, "a/file", "a/folder/k", "a/own", "b/k")
	wantObject(t, s, "a/folder/k", "precious")
	must(t, s.Put(ctx, "a/file", []byte("replaces the link")))
	wantError(t, s.Put(ctx, "c", []byte("through the lock")), nil, "")
	must(t, s.DeleteAll(ctx, "b"))
	must(t, s.DeleteAll(ctx, ""))
	wantFiles(t, dir)
	wantObject(t, open(t, outside), "k", "precious")
}

func TestEveryChangeWaitsForTheLock(t *testing.T) {
	dir := t.TempDir()
	holder, other := open(t, dir), open(t, dir)
	must(t, holder.Put(t.Context(), "a/k", []byte("old")))
	must(t, holder.Update(t.Context(), "a/k", noLimit, func([]byte, bool) (blobstore.Change, error) {
		for _, change := range []func(context.Context) error{
			func(ctx context.Context) error { return other.Put(ctx, "a/k", nil) },
			func(ctx context.Context) error { return other.Delete(ctx, "a/k") },
			func(ctx context.Context) error { return other.DeleteAll(ctx, "a") },
			func(ctx context.Context) error { return holder.Update(ctx, "a/k", noLimit, appending("x")) },
		} {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			wantError(t, change(ctx), context.DeadlineExceeded, "")
			cancel()
		}
		wantObject(t, other, "a/k", "old")
		return blobstore.Change{Data: []byte("new")}, nil
	}))
	wantObject(t, other, "a/k", "new")
}

func TestWritesRaceWithPruning(t *testing.T) {
	s := open(t, t.TempDir(), blobstore.WithoutSync())
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			key := fmt.Sprintf("a/b/c/%d", i)
			for range 200 {
				if err := errors.Join(s.Put(t.Context(), key, nil), get(t, s, key), s.Delete(t.Context(), key)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestLocalVersionIsTheOpenFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no file is kept open here")
	}
	dir, ctx := t.TempDir(), t.Context()
	path := filepath.Join(dir, "k")
	s := open(t, dir)
	versions := map[string]bool{}
	for range 20 {
		// The same size and time, and on most file systems the same inode if it were free.
		_ = os.Remove(path)
		writeFile(t, path, "data")
		must(t, os.Chtimes(path, time.Unix(1e9, 0), time.Unix(1e9, 0)))
		for range 2 {
			o, err := s.Snapshot(ctx, "k", blobstore.Info{})
			must(t, err)
			info, err := o.Info(ctx)
			must(t, err)
			versions[info.Version] = true
			o.Close()
		}
	}
	if len(versions) != 20 {
		t.Errorf("20 files had %d versions", len(versions))
	}
}

func TestLongKeys(t *testing.T) {
	s, key := open(t, t.TempDir(), blobstore.WithoutSync()), strings.Repeat(strings.Repeat("x", 100)+"/", 6)+"k"
	must(t, s.Put(t.Context(), key, []byte("v")))
	wantObject(t, s, key, "v")
}

func TestDeleteAllReportsAFolderThatItCannotReach(t *testing.T) {
	dir := t.TempDir()
	symlink(t, "loop", filepath.Join(dir, "loop"))
	wantError(t, open(t, dir).DeleteAll(t.Context(), "loop/a"), nil, "loop/a")
}

func TestALockFileThatIsAlsoAnObjectIsNeverWritten(t *testing.T) {
	for _, old := range []string{"old", ""} {
		for _, linked := range []string{"k", "other"} {
			if old == "" && runtime.GOOS == "windows" {
				continue
			}
			dir, ctx := t.TempDir(), t.Context()
			s := open(t, dir)
			must(t, errors.Join(s.Put(ctx, "k", []byte(old)), s.Put(ctx, "other", []byte(old))))
			link := func() {
				if err := os.Link(filepath.Join(dir, linked), filepath.Join(dir, "k.__lock")); err != nil {
					t.Skip(err)
				}
			}
			link()
			wantError(t, s.Create(ctx, "k", []byte("refused")), gozarr.ErrExists, "")
			wantObject(t, s, linked, old)

			link()
			reader, err := s.Snapshot(ctx, linked, blobstore.Info{})
			must(t, err)
			must(t, s.Update(ctx, "k", noLimit, appending("+")))
			p := make([]byte, len(old))
			if must(t, errors.Join(reader.ReadAt(ctx, p, 0), reader.Close())); string(p) != old {
				t.Errorf("a reader of %q got %q", old, p)
			}
			wantObject(t, s, "k", old+"+")
			wantObject(t, s, "other", old)
			wantFiles(t, dir, "k", "other")
		}
	}
}
