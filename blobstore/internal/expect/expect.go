// Package expect holds the assertions that the tests of local and cloud stores share.
package expect

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

// NoError ends the test on an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Error checks an error's kind, if one is given, and its text. Only ErrNotFound may be ErrNotFound.
func Error(t testing.TB, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) ||
		kind != gozarr.ErrNotFound && errors.Is(err, gozarr.ErrNotFound) {
		t.Errorf("got error %v; want %v with %q", err, kind, text)
	}
}

// Open returns a store that is closed with the test. It does not hedge, so its requests can be
// counted on a machine that stalls.
func Open(t testing.TB, url string, opts ...blobstore.Option) *blobstore.Store {
	t.Helper()
	s, err := blobstore.Open(t.Context(), url, append([]blobstore.Option{blobstore.WithoutHedging()}, opts...)...)
	NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// Object checks an object's content.
func Object(t testing.TB, s *blobstore.Store, key, want string) {
	t.Helper()
	if got, err := s.Get(t.Context(), key, math.MaxInt64); err != nil || string(got) != want {
		t.Errorf("%q: got %.40q, %v; want %.40q", key, got, err, want)
	}
}
