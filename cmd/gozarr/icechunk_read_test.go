package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
)

func TestARepositoryReadsAsThePlainStoreOfTheSameObjects(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	sound := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	arrayWith := func(attributes string) string {
		return fmt.Sprintf(`{"zarr_format":3,"node_type":"array","shape":[4],"data_type":"uint8","fill_value":0,"codecs":[{"name":"bytes"}],
			"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[2]}},"chunk_key_encoding":{"name":"default"},
			"dimension_names":["x"],"attributes":{%s}}`, attributes)
	}
	both, err := blobstore.Open(ctx, dir, blobstore.WithoutSync())
	sound(err)
	defer both.Close()
	repo, err := icechunk.Create(ctx, both.Sub("forecast"))
	sound(err)
	session, err := repo.Session(ctx, "main")
	sound(err)
	for object := range slices.Chunk([]string{
		"zarr.json", `{"zarr_format":3,"node_type":"group"}`,
		"x/zarr.json", arrayWith(""), "x/c/0", "\x0a\x14", "x/c/1", "\x1e\x28",
		"t/zarr.json", arrayWith(`"scale_factor":0.5`), "t/c/0", "\x01\x02", "t/c/1", "\x03\x04",
	}, 2) {
		sound(session.Store().Put(ctx, object[0], []byte(object[1])))
		sound(both.Put(ctx, "plain/"+object[0], []byte(object[1])))
	}
	id, err := session.Commit(ctx, "first")
	sound(err)
	version := `branch "main" at snapshot ` + id.String()
	withoutVersion := strings.NewReplacer(", "+version, "", "Version     "+version+"\n", "")

	plain, forecast := filepath.Join(dir, "plain"), filepath.Join(dir, "forecast")
	for _, root := range []string{forecast, forecast + "|icechunk://branch.main"} {
		if got := mustRun(t, "cat", root+"/t", "--sel", "x=30", "--decode"); got != "1.5\n" {
			t.Errorf("%s: got %q, want 1.5", root, got)
		}
		for _, command := range []string{"tree /", "verify /", "info /t", "cat /t", "cat /t --decode", "cat /t --format csv --coords", "stats /t --decode"} {
			on := func(root string) string {
				args := strings.Fields(command)
				args[1] = root + args[1]
				return mustRun(t, args...)
			}
			if got, want := withoutVersion.Replace(on(root)), on(plain); got != want {
				t.Errorf("%s in %s:\n%s\nwant:\n%s", command, root, got, want)
			}
		}
		copied := filepath.Join(t.TempDir(), "copy")
		mustRun(t, "copy", root, copied)
		mustRun(t, "diff", copied, plain)
	}
}
