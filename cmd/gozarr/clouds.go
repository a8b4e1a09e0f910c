//go:build !nocloud

package main

// Each of these adds a URL scheme. The build tag nocloud leaves them and their SDKs out.
import (
	_ "github.com/gozarr/gozarr/blobstore/azure"
	_ "github.com/gozarr/gozarr/blobstore/gcs"
	_ "github.com/gozarr/gozarr/blobstore/s3"
)
