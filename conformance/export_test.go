package conformance

import (
	"testing"

	"github.com/gozarr/gozarr/blobstore"
)

// RunExhaustively is [Run] with every selection and way of writing for every fixture.
func RunExhaustively(t *testing.T, newStore func(t *testing.T) *blobstore.Store) {
	run(t, newStore, true)
}
