// Package conformance holds gozarr's reference fixtures and runs them over a store.
//
// The fixtures cover every data type, codec, chunk grid and key encoding, and every
// pair of them that the formats allow. Each was written by zarr-python or TensorStore
// or, where neither has the feature, by an encoder made from the specification. Their
// expected values come from NumPy. Further fixtures hold the oddities of real stores,
// and stores that must be refused.
//
// Call [Run] from a test to learn whether arrays work on a store of your own.
package conformance

import (
	"slices"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
)

// Run puts each fixture into a store and reads it, whole and by a selection; then it
// creates each array anew, writes it and reads it back. The fixtures take turns at the
// kinds of selection, and at writing whole chunks or parts. Each is a subtest, and they
// run in parallel. They are embedded, so nothing else need be installed.
//
// newStore returns an empty, writable store, and is called some dozens of times. A
// store that cannot compare and swap needs [blobstore.WithSingleWriter]: no two subtests
// touch the same key. Run leaves its objects in the store and does not close it.
func Run(t *testing.T, newStore func(t *testing.T) *blobstore.Store) {
	t.Helper()
	run(t, newStore, false)
}

// fixturesPerStore keeps stores small, since emulators scan a whole bucket for one key.
const fixturesPerStore = 25

// A trial is one fixture on one store.
type trial struct {
	*fixture
	store      *blobstore.Store
	exhaustive bool // every variant of each check, and not one in turn
}

func run(t *testing.T, newStore func(t *testing.T) *blobstore.Store, exhaustive bool) {
	part := func(name string, fixtures []*fixture, check func(trial, *testing.T)) {
		t.Run(name, func(t *testing.T) {
			for batch := range slices.Chunk(fixtures, fixturesPerStore) {
				st := newStore(t)
				for _, f := range batch {
					t.Run(f.Name, func(t *testing.T) {
						t.Parallel()
						check(trial{f, st, exhaustive}, t)
					})
				}
			}
		})
	}
	m := loadManifest(t)
	part("read", m.Fixtures, trial.checkReading)
	part("write", m.designed(), trial.checkWriting)
}

// share returns the variants of a check that a trial gets.
func share[T any](tr trial, variants []T) []T {
	if tr.exhaustive || len(variants) == 0 {
		return variants
	}
	return variants[tr.number%len(variants):][:1]
}
