package blobstore_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

const noLimit = math.MaxInt64

var quickRetries = blobstore.WithRetries(blobstore.Retries{Delay: 10 * time.Microsecond})

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, url string, opts ...blobstore.Option) *blobstore.Store {
	t.Helper()
	s, err := blobstore.Open(t.Context(), url, opts...)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

func symlink(t *testing.T, target, link string) {
	t.Helper()
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
}

func wantObject(t *testing.T, s *blobstore.Store, key, want string) {
	t.Helper()
	if got, err := s.Get(t.Context(), key, noLimit); err != nil || string(got) != want {
		t.Errorf("%q: got %.40q, %v; want %.40q", key, got, err, want)
	}
}

// wantError checks an error's kind, if one is given, and its text. Only ErrNotFound may be ErrNotFound.
func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) ||
		kind != gozarr.ErrNotFound && errors.Is(err, gozarr.ErrNotFound) {
		t.Errorf("got error %v; want %v with %q", err, kind, text)
	}
}

func get(t *testing.T, s *blobstore.Store, key string) error {
	_, err := s.Get(t.Context(), key, noLimit)
	return err
}

func readAt(t *testing.T, s *blobstore.Store, key string, off int64, n int) (string, error) {
	o, err := s.Snapshot(t.Context(), key, blobstore.Info{})
	if err != nil {
		return "", err
	}
	defer o.Close()
	p := make([]byte, n)
	err = o.ReadAt(t.Context(), p, off)
	return string(p), err
}

func wantKeys(t *testing.T, s *blobstore.Store, want ...string) {
	t.Helper()
	var got []string
	for e, err := range s.List(t.Context(), "") {
		must(t, err)
		got = append(got, e.Key)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("listed %.200q, want %.200q", got, want)
	}
}

// wantFiles checks what a folder directly holds, hidden files included.
func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got []string
	for _, e := range entries {
		got = append(got, e.Name())
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func appending(text string) func([]byte, bool) (blobstore.Change, error) {
	return func(old []byte, _ bool) (blobstore.Change, error) {
		return blobstore.Change{Data: []byte(string(old) + text)}, nil
	}
}
