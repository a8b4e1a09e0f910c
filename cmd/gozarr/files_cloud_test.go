//go:build !nocloud

package main

import (
	"strings"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/testing/testserver"
	"github.com/gozarr/gozarr/rechunk"
)

func TestFilesGoThroughACloud(t *testing.T) {
	files := objects{"README": "", "raw/scan 1+.tiff": strings.Repeat("0123456", 100_000)}
	for name, open := range map[string]func(testing.TB, ...blobstore.Option) *blobstore.Store{
		"S3": testserver.S3, "GCS": testserver.GCS, "MinIO": testserver.MinIO, "Azurite": testserver.Azurite,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, bucket, back := t.Context(), open(t), t.TempDir()
			src := folderStore(t, storeOf(t, v2Variable("0", ""), files))
			spec := rechunk.Spec{MaxMemory: 256 << 10}
			noError(t, rechunk.Copy(ctx, src, bucket.Sub("a.zarr/x/y"), spec))
			noError(t, rechunk.Copy(ctx, bucket.Sub("a.zarr"), folderStore(t, back), spec))
			got := filesIn(t, back)
			for key, want := range files {
				if content, ok := got["x/y/"+key]; !ok || content != want {
					t.Errorf("%s came back as %d bytes", key, len(content))
				}
			}
			if _, err := bucket.Stat(ctx, "a.zarr/x/.zgroup"); err != nil {
				t.Error(err)
			}
			if c, err := inspect.Diff(ctx, src, bucket.Sub("a.zarr/x/y"), inspect.WithAttributes()); err != nil || !c.Equal || c.Files != len(files) {
				t.Errorf("diff: %+v, %v", c, err)
			}
		})
	}
}
