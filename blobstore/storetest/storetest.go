// Package storetest checks that a store keeps the promises of package blobstore. Run it on
// a driver of your own, or against your own server before trusting it with data.
package storetest

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
)

// Run checks a writable store. For each subtest, create must make a new, empty place and return
// a function that opens it. Each opening stands for another process, so it should share as little
// with the others as it can. The suite does not close the stores.
//
// The checks of listing and of Update are skipped where the store gives [gozarr.ErrUnsupported].
func Run(t *testing.T, create func(t *testing.T) (open func() *blobstore.Store)) {
	RunReads(t, func(t *testing.T, objects map[string][]byte) *blobstore.Store {
		open := create(t)
		putAll(t, open(), objects)
		return open()
	})
	for _, check := range []struct {
		name string
		run  func(*testing.T, func() *blobstore.Store)
	}{
		{"Put", checkPut},
		{"Create", checkCreate},
		{"Delete", checkDelete},
		{"DeleteAll", checkDeleteAll},
		{"Batch", checkBatch},
		{"BadKeys", checkBadKeys},
		{"Update", checkUpdate},
		{"RacingCreators", checkRacingCreators},
		{"RacingUpdates", checkRacingUpdates},
		{"ReplacedSnapshot", checkReplacedSnapshot},
		{"WholeObjects", checkWholeObjects},
	} {
		t.Run(check.name, func(t *testing.T) { check.run(t, create(t)) })
	}
}

// RunReads checks the reading half, which is all that a read-only store has. serve must return
// a store that holds exactly the given objects.
func RunReads(t *testing.T, serve func(t *testing.T, objects map[string][]byte) *blobstore.Store) {
	objects := map[string][]byte{
		"zarr.json": []byte("{}"), "empty": {}, "one": {7}, "ranges": noise(1000), "large": noise(120_000),
		"t/.zarray": noise(20), "t/c/0/0": noise(21), "t/c/0/1": noise(22), "t/c/10/0": noise(23),
		"t-max/0": noise(24), "t.0": noise(25), "t0/0": noise(26),
		"odd/a b": noise(30), "odd/a+b": noise(31), "odd/a%20b": noise(32), "odd/#1": noise(33),
		"odd/température/日本": noise(34), "odd/a&b=c;d": noise(35), "odd/a..b/..c": noise(36),
	}
	s := serve(t, objects)
	t.Run("Get", func(t *testing.T) { checkGet(t, s, objects) })
	t.Run("Missing", func(t *testing.T) { checkMissing(t, s) })
	t.Run("Ranges", func(t *testing.T) { checkRanges(t, s, objects) })
	t.Run("List", func(t *testing.T) { checkList(t, s, objects) })
	t.Run("Cancelled", func(t *testing.T) { checkCancelled(t, s) })
}

const noLimit = math.MaxInt64

// noise returns the same bytes for the same length.
func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8), byte(n >> 16)}).Read(data)
	return data
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

func wantObject(t *testing.T, s *blobstore.Store, key string, want []byte) {
	t.Helper()
	if got, err := s.Get(t.Context(), key, noLimit); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%q: got %d bytes %.20q and error %v, want %d bytes %.20q", key, len(got), got, err, len(want), want)
	}
}

func putAll(t *testing.T, s *blobstore.Store, objects map[string][]byte) {
	t.Helper()
	for key, data := range objects {
		must(t, s.Put(t.Context(), key, data))
	}
}
