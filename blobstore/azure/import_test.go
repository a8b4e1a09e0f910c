package azure_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

// This test needs a binary that has gocloud's S3 driver but not package blobstore/s3.
func TestBucketOfAnotherCloudNamesItsImport(t *testing.T) {
	bucket, err := s3blob.OpenBucket(t.Context(), s3.New(s3.Options{}), "bucket", nil)
	if err != nil {
		t.Fatal(err)
	}
	_, err = blobstore.FromBucket(blob.PrefixedBucket(blob.PrefixedBucket(bucket, "a/"), "b/"))
	if !errors.Is(err, gozarr.ErrUnsupported) || !strings.Contains(err.Error(), "gozarr/blobstore/s3") {
		t.Errorf("got %v", err)
	}
}
