package storetest_test

import (
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/storetest"
)

func TestMyDriver(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() *blobstore.Store {
		driver := blobstore.NewMemoryDriver() // yours, on a new and empty place
		return func() *blobstore.Store { return blobstore.New(driver) }
	})
}

// The suite runs from a test of your own.
func ExampleRun() {
	testFolder := func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) func() *blobstore.Store {
			dir := t.TempDir()
			return func() *blobstore.Store {
				st, err := blobstore.Open(t.Context(), dir)
				if err != nil {
					t.Fatal(err)
				}
				return st
			}
		})
	}
	_ = testFolder
}
