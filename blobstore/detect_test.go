package blobstore_test

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
)

// These tests import neither package icechunk nor package kerchunk.

const (
	plainGroup  = `{"zarr_format":3,"node_type":"group"}`
	parquetMark = `{"metadata":{".zgroup":{"zarr_format":2}},"record_size":10}`
)

func TestAMissingImportIsNamed(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"two/repo": "ICE\U0001F9CACHUNK...", "one/refs/branch.main/ref.json": `{"snapshot":"1CECHNKREP0F1RSTCMT0"}`,
		"damaged/repo": "", "damaged/snapshots/1CECHNKREP0F1RSTCMT0": "ICE\U0001F9CACHUNK...",
		"emptied/refs/branch.main/ref.json": "", "emptied/snapshots/1CECHNKREP0F1RSTCMT0": "ICE\U0001F9CACHUNK...",
		"refs.json": `{"version":1}`, "refs.parq/.zmetadata": parquetMark, "set/.zmetadata": parquetMark,
	} {
		writeFile(t, dir+"/"+name, content)
	}
	for host, at := range hosts(t, dir) {
		for path, name := range map[string]string{
			"two": "icechunk", "two/g/t2m": "icechunk", "one/t2m": "icechunk", "damaged": "icechunk", "emptied": "icechunk",
			"refs.json": "kerchunk", "refs.json/t2m": "kerchunk", "refs.parq/t2m": "kerchunk", "set": "kerchunk", "set/t2m": "kerchunk",
		} {
			t.Run(host+" "+path, func(t *testing.T) {
				s, err := blobstore.Open(t.Context(), at(path, ""))
				if err == nil {
					defer s.Close()
					_, err = group.Open(t.Context(), s, "")
					_, createErr := group.Create(t.Context(), s, "", group.Spec{})
					wantError(t, createErr, nil, "")
				}
				wantError(t, err, gozarr.ErrUnsupported, `import _ "github.com/gozarr/gozarr/blobstore/`+name+`"`)
			})
		}
	}
	wantFiles(t, dir+"/two", "repo")
}

func TestPlainFoldersKeepTheirMeaning(t *testing.T) {
	dir := t.TempDir()
	paths := []string{"a.json", "a.json/b", "a.parq", "a.parq/b", "implied.json.zst/b", "work/b"}
	for _, path := range paths {
		writeFile(t, dir+"/"+path+"/zarr.json", plainGroup)
	}
	writeFile(t, dir+"/work/repo", "the notes of somebody")
	for _, at := range hosts(t, dir) {
		for _, path := range paths {
			wantObject(t, open(t, at(path, "")), "zarr.json", plainGroup)
		}
		_, err := group.Open(t.Context(), open(t, at("work/new", "")), "")
		if err == nil || errors.Is(err, gozarr.ErrUnsupported) {
			t.Errorf("a missing group gives %v", err)
		}
	}
	for _, path := range []string{"new.json", "new.parq/b", "work/new"} {
		_, err := group.Create(t.Context(), open(t, dir+"/"+path), "", group.Spec{})
		must(t, err)
	}
}

func TestAPlainStorePaysNothingForDetection(t *testing.T) {
	for document, content := range map[string]string{"zarr.json": plainGroup, ".zgroup": `{"zarr_format":2}`} {
		var probes atomic.Int64
		files := site(map[string][]byte{document: []byte(content)}, sendRanges)
		s := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/repo") {
				probes.Add(1)
			}
			files.ServeHTTP(w, r)
		}))+"/data")
		_, err := group.Open(t.Context(), s, "")
		must(t, err)
		_, err = array.Open(t.Context(), s, "missing")
		if wantError(t, err, gozarr.ErrNotFound, ""); probes.Load() != 0 {
			t.Errorf("with a %s, the store looked for a repository", document)
		}
		// Where no node is found, each of the two folders is looked at, once.
		s = open(t, s.URL())
		for range 3 {
			_, _ = array.Open(t.Context(), s, "missing")
			_, _ = s.Detect(t.Context())
		}
		if probes.Load() != 2 {
			t.Errorf("with a %s, it looked %d times", document, probes.Load())
		}
	}
}
