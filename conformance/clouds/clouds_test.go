// Package clouds runs the conformance suite over the cloud stores. It is apart from
// package conformance because the SDKs are slow to link.
package clouds

import (
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/conformance"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

func TestClouds(t *testing.T) {
	for name, open := range map[string]func(testing.TB, ...blobstore.Option) *blobstore.Store{
		"S3":  testserver.S3,
		"GCS": testserver.GCS,
	} {
		t.Run(name, func(t *testing.T) {
			conformance.Run(t, func(t *testing.T) *blobstore.Store { return open(t) })
		})
	}
}
