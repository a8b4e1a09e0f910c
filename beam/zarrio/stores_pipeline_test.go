package zarrio

import (
	"path/filepath"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
)

func TestWorkersGetTheWholeOfAPipeline(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	inner, err := blobstore.CreateZip(ctx, filepath.Join(dir, "inner.zip"))
	ok(err)
	ok(inner.Close())
	folder, root, err := openOnLauncher(ctx, dir)
	ok(err)
	defer folder.Close()
	data, err := folder.Get(ctx, "inner.zip", 1<<10)
	ok(err)
	outer, err := blobstore.CreateZip(ctx, filepath.Join(dir, "outer.zip"))
	ok(err)
	ok(outer.Put(ctx, "inner.zip", data))
	ok(outer.Close())

	for address, want := range map[string]string{
		dir + "|zarr2:a b":                                 root + "/a%20b|zarr2",
		root + "?sync=false|zarr3:a":                       root + "/a?sync=false|zarr3",
		dir + "/inner.zip|zip:|zarr:":                      root + "/inner.zip",
		root + "/outer.zip?sync=false|zip:inner.zip|zip:a": root + "/outer.zip/inner.zip?sync=false|zip:a",
	} {
		st, got, err := openOnLauncher(ctx, address)
		ok(err)
		ok(st.Close())
		if got != want {
			t.Errorf("for %s the workers get %s, want %s", address, got, want)
		}
	}
}
