package blobstore_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
)

const noLimit = math.MaxInt64

var quickRetries = blobstore.WithRetries(blobstore.Retries{Delay: 10 * time.Microsecond})

var must, open, wantError, wantObject = expect.NoError, expect.Open, expect.Error, expect.Object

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
