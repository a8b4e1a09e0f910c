package cf_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

func folderStore(t *testing.T, dir string) *blobstore.Store {
	st := noError(blobstore.Open(t.Context(), dir, blobstore.WithoutSync()))
	t.Cleanup(func() { _ = st.Close() })
	return st
}

func TestAppendsAreXarraysConcat(t *testing.T) {
	dir := t.TempDir()
	peertest.Zarr(t, "testdata/appends.py", "make", dir, "18", "12")
	appendAndJudge(t, dir, 12)
}

func TestRealFilesJoinUpAgain(t *testing.T) {
	dir := t.TempDir()
	peertest.Zarr(t, "testdata/appends.py", "real", dir, peertest.MeasuredData(t))
	appendAndJudge(t, dir, 20)
}

func appendAndJudge(t *testing.T, dir string, leastCases int) {
	ctx := t.Context()
	cases := noError(filepath.Glob(filepath.Join(dir, "*", "case.json")))
	if len(cases) < leastCases {
		t.Fatalf("only %d cases", len(cases))
	}
	for i, file := range cases {
		var c struct {
			Dimension, Group string
			Added            int
		}
		if err := json.Unmarshal(noError(os.ReadFile(file)), &c); err != nil {
			t.Fatal(err)
		}
		folder := filepath.Dir(file)
		src := noError(cf.Open(ctx, folderStore(t, filepath.Join(folder, "src")), ""))
		// As from the command line, the store starts at the dataset, beneath any root.
		dst := folderStore(t, filepath.Join(folder, "dst", c.Group))
		got, err := cf.Append(ctx, dst, "", c.Dimension, src, cf.WithMaxMemory(i%2*1000))
		if err != nil || got.Added != c.Added {
			t.Errorf("%s: %+v, %v; want %d added", filepath.Base(folder), got, err, c.Added)
			continue
		}
		before := objectsIn(t, dst)
		if got, err := cf.Append(ctx, dst, "", c.Dimension, src); err != nil || got.Added != 0 || !maps.Equal(before, objectsIn(t, dst)) {
			t.Errorf("%s: the repeat changed something: %+v, %v", filepath.Base(folder), got, err)
		}
	}
	if complaints := peertest.Zarr(t, "testdata/appends.py", "judge", dir); len(complaints) > 0 {
		t.Errorf("%s", complaints)
	}
}

func objectsIn(t *testing.T, st *blobstore.Store) map[string]string {
	objects := map[string]string{}
	for entry, err := range st.List(t.Context(), "") {
		entry = noError(entry, err)
		objects[entry.Key] = string(noError(st.Get(t.Context(), entry.Key, 1<<30)))
	}
	return objects
}
