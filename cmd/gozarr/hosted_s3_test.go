//go:build !nocloud

package main

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// bucketFor starts an S3 server, and puts its credentials where the command looks for them.
func bucketFor(t *testing.T, wrap testserver.Wrapper) testserver.Bucket {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": testserver.S3User, "AWS_SECRET_ACCESS_KEY": testserver.S3Secret, "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	return testserver.S3Bucket(t, wrap)
}

func TestForbiddenIsNeverMissingWhereAHierarchyIsWritten(t *testing.T) {
	var denying atomic.Bool
	var writes atomic.Int64
	bucket := bucketFor(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			reads := r.Method == http.MethodGet || r.Method == http.MethodHead
			if denying.Load() && reads && strings.Contains(r.URL.Path, "/group/t/") {
				w.WriteHeader(http.StatusForbidden)
				_, _ = w.Write([]byte("<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"))
				return
			}
			if !reads {
				writes.Add(1)
			}
			next.ServeHTTP(w, r)
		})
	})
	mustRun(t, "copy", "testdata/v2.zarr", bucket.URL("group"))
	denying.Store(true)
	writes.Store(0)
	for _, args := range [][]string{
		{"consolidate", bucket.URL("group")},
		{"migrate", bucket.URL("group")},
		{"copy", "testdata/v2.zarr/t", bucket.URL("group/t"), "--overwrite"},
		{"copy", "testdata/v2.zarr/t", bucket.URL("group/t/a.zip")},
		{"import", npyFile("int32"), bucket.URL("group/t"), "--overwrite"},
	} {
		mustFail(t, 1, "--forbidden-as-missing does not apply", append(args, "--forbidden-as-missing")...)
	}
	if n := writes.Load(); n > 0 {
		t.Errorf("%d writes were sent", n)
	}
}

func TestPipelinesInABucket(t *testing.T) {
	bucket := bucketFor(t, nil)
	mustRun(t, "copy", "testdata/v2.zarr", bucket.URL("in/123")+"|zip:g")
	mustRun(t, "copy", bucket.URL("in/123")+"|zip:|zarr2:g", bucket.URL("out.ozx")+"|zarr3:")
	wantOutput(t, tableText, "cat", bucket.URL("out.ozx")+"|zip:t|zarr3:")
	mustFail(t, 1, "inside the destination", "copy", bucket.URL("in/123")+"|zip:g", bucket.URL("in/123")+"|zip:", "--overwrite")
	mustFail(t, 1, "a folder has the archive's name", "copy", "testdata/v2.zarr", bucket.URL("in")+"|zip:")

	mustRun(t, "copy", "testdata/v2.zarr/t", bucket.URL("")+"|zarr:array")
	mustFail(t, 1, "inside the array", "copy", "testdata/v2.zarr/t", bucket.URL("")+"|zarr3:array/new")

	// A folder with an archive's name stays a folder.
	noError(t, bucket.Open(t).Put(t.Context(), "old.ozx/.zgroup", []byte(`{"zarr_format":2}`)))
	mustRun(t, "copy", "testdata/v2.zarr/t", bucket.URL("old.ozx/t"))
	_, err := bucket.Open(t).Stat(t.Context(), "old.ozx/t/.zarray")
	noError(t, err)

	noError(t, bucket.Open(t).Put(t.Context(), "a.tif", []byte("II*\x00")))
	mustFail(t, 1, "a.tif is a TIFF file", "info", bucket.URL("a.tif"))
}
