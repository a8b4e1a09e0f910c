package conformance_test

import (
	"testing"

	"gocloud.dev/blob/memblob"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/conformance"
)

// Any gocloud bucket can be put through the suite, and so can a [blobstore.Driver].
func ExampleRun() {
	// In a test file, this is func TestMyBucket(t *testing.T).
	_ = func(t *testing.T) {
		conformance.Run(t, func(t *testing.T) *blobstore.Store {
			st, err := blobstore.FromBucket(memblob.OpenBucket(nil), blobstore.WithSingleWriter())
			if err != nil {
				t.Fatal(err)
			}
			return st
		})
	}
}
