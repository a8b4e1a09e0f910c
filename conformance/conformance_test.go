package conformance_test

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"gocloud.dev/blob/fileblob"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/conformance"
)

func TestMemory(t *testing.T) {
	conformance.RunExhaustively(t, func(*testing.T) *blobstore.Store { return blobstore.NewMemory() })
}

func TestLocalDisk(t *testing.T) {
	conformance.Run(t, func(t *testing.T) *blobstore.Store {
		path := "/" + strings.TrimPrefix(filepath.ToSlash(t.TempDir()), "/")
		location := url.URL{Scheme: "file", Path: path, RawQuery: "sync=false"}
		st, err := blobstore.Open(t.Context(), location.String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { st.Close() })
		return st
	})
}

func TestFileblob(t *testing.T) {
	conformance.Run(t, func(t *testing.T) *blobstore.Store {
		bucket, err := fileblob.OpenBucket(t.TempDir(), &fileblob.Options{NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { bucket.Close() })
		st, err := blobstore.FromBucket(bucket, blobstore.WithSingleWriter())
		if err != nil {
			t.Fatal(err)
		}
		return st
	})
}
