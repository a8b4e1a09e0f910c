//go:build !nocloud

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSetsAndRepositoriesInABucket(t *testing.T) {
	dir, paths := publishedData(t)
	bucket := bucketFor(t, nil)
	st, stored := bucket.Open(t), 0
	for entry, err := range folderStore(t, dir).List(t.Context(), "") {
		noError(t, err)
		data, err := os.ReadFile(filepath.Join(dir, entry.Key))
		noError(t, err)
		noError(t, st.Put(t.Context(), "pub/"+entry.Key, data))
		stored++
	}
	for _, path := range paths {
		root, adapters, piped := strings.Cut(path, "|")
		if root = bucket.URL("pub/" + root); piped {
			root += "|" + adapters
		}
		wantOutput(t, "1\n2\n", "cat", root)
	}
	checkWritesAreRefused(t, func(path string) string { return bucket.URL("pub/" + path) })
	for _, err := range st.List(t.Context(), "") {
		noError(t, err)
		stored--
	}
	if stored != 0 {
		t.Errorf("%d objects were added", -stored)
	}

	putFile(t, dir, "far.json", setOf(t, "s3://elsewhere/d/a.nc"))
	wantOutput(t, "1\n2\n", "cat", dir+"/far.json/v", "--allow-refs", "s3://elsewhere/d="+bucket.URL("pub"))
}
