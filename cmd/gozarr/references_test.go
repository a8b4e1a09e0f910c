package main

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/dtype"
)

// setOf returns a reference set whose array "v" is two bytes of a target, from its second on.
func setOf(t *testing.T, target string) string {
	location, err := json.Marshal(target)
	noError(t, err)
	return fmt.Sprintf(`{".zgroup":{"zarr_format":2},"v/0":[%s,1,2],
		"v/.zarray":{"zarr_format":2,"shape":[2],"chunks":[2],"dtype":"|u1","fill_value":0,"order":"C","compressor":null,"filters":null}}`, location)
}

// publishedData returns a folder in which each of some addresses leads to the values 1 and 2.
func publishedData(t *testing.T) (dir string, paths []string) {
	ctx, dir := t.Context(), t.TempDir()
	putFile(t, dir, "a.nc", "\x09\x01\x02")
	putFile(t, dir, "refs.json", setOf(t, "a.nc"))
	putFile(t, dir, "refs", setOf(t, "a.nc"))
	putArray(t, dir, "plain.json/v", array.Spec{Shape: []int{2}}, uint8(1), 2)
	repo, err := icechunk.Create(ctx, folderStore(t, dir+"/data"))
	noError(t, err)
	session, err := repo.Session(ctx, "main")
	noError(t, err)
	for _, path := range []string{"g/v", "repo", "chunks"} {
		a, err := array.Create(ctx, session.Store(), path, array.Spec{Shape: []int{2}, Type: dtype.Uint8})
		noError(t, err)
		noError(t, array.Write(ctx, a, []uint8{1, 2}))
	}
	_, err = session.Commit(ctx, "add")
	noError(t, err)
	return dir, []string{
		"refs.json/v", "refs.json/v/", "refs.json/v/.zarray", "refs.json|zarr2:v", "refs.json|kerchunk:v", "refs|KERCHUNK|zarr:v", "plain.json/v",
		"data/g/v", "data/g/v/zarr.json", "data/repo", "data/chunks", "data|zarr3:g/v", "data|icechunk:g/v", "data/|icechunk:@branch.main/g|zarr3:v",
	}
}

func TestAddressesOfSetsAndRepositories(t *testing.T) {
	dir, paths := publishedData(t)
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	archive := filepath.Join(t.TempDir(), "all.zip")
	file, err := os.Create(archive)
	noError(t, err)
	w := zip.NewWriter(file)
	noError(t, errors.Join(w.AddFS(os.DirFS(dir)), w.Close(), file.Close()))

	for _, root := range []string{dir + "/", server.URL + "/", archive + "/", archive + "|zip:"} {
		for _, path := range paths {
			wantOutput(t, "1\n2\n", "cat", root+path)
			// The store's URL leads to the same place.
			st, err := blobstore.Open(t.Context(), root+path)
			noError(t, err)
			_, err = st.Detect(t.Context())
			noError(t, err)
			wantOutput(t, "1\n2\n", "cat", st.URL())
			noError(t, st.Close())
		}
		mustRun(t, "verify", root+"data")
		// What has opened as a set or a repository is not also described as a file of the wrong kind.
		for _, absent := range []string{"data/absent", "refs.json/absent", "refs|kerchunk:absent"} {
			mustFail(t, 1, "(no zarr.json, .zarray or .zgroup)\n", "cat", root+absent)
		}
		mustFail(t, 1, "the node is Zarr v3", "cat", root+"data|zarr2:g/v")
	}
	wantOutput(t, "1\n2\n", "cat", dir+"/refs/v")
	mustFail(t, 1, `"|kerchunk:"`, "cat", server.URL+"/refs/v")

	// A download cache keeps the file under another name, in another folder.
	cache := t.TempDir()
	putFile(t, cache, "0a1b", setOf(t, "a.nc"))
	if os.Symlink(filepath.Join(cache, "0a1b"), dir+"/linked.json") == nil {
		wantOutput(t, "1\n2\n", "cat", dir+"/linked.json/v")
		wantOutput(t, "1\n2\n", "cat", dir+"/linked.json|kerchunk:v")
	}
}

// checkWritesAreRefused takes a function that gives the address of a path in publishedData's folder.
func checkWritesAreRefused(t *testing.T, at func(path string) string) {
	src := at("plain.json/v")
	for path, advice := range map[string]string{
		"data": "|icechunk://branch.main/", "data/new": "|icechunk://branch.main/new", "data/g/v": "|icechunk://branch.main/g/v", "refs.json/new": "copy it",
	} {
		mustFail(t, 1, advice, "copy", src, at(path))
		mustFail(t, 1, advice, "copy", src, at(path), "--overwrite")
		mustFail(t, 1, advice, "import", npyFile("bool"), at(path))
	}
	mustFail(t, 1, "|icechunk://branch.main/", "attrs", at("data"), "--set", "a=1")
	mustFail(t, 1, "|icechunk://branch.main/", "consolidate", at("data"))
}

func TestNoPlainFileIsWrittenIntoARepository(t *testing.T) {
	dir, _ := publishedData(t)
	before := filesIn(t, dir)
	checkWritesAreRefused(t, func(path string) string { return dir + "/" + path })
	for _, path := range []string{"data", "data/new"} {
		_, err := array.Create(t.Context(), folderStore(t, dir+"/"+path), "a", array.Spec{Shape: []int{2}, Type: dtype.Uint8})
		if !errors.Is(err, gozarr.ErrReadOnly) {
			t.Errorf("creating an array in %s: %v", path, err)
		}
	}
	if !maps.Equal(before, filesIn(t, dir)) {
		t.Error("the files have changed")
	}
}

func TestTheRefusalPrintsTheFlagThatAllowsTheReference(t *testing.T) {
	dir := t.TempDir()
	for _, folder := range []string{"plain", "a,b", "year=2024", "x=/y", "it's 50%25 #1", "été"} {
		putFile(t, dir, folder+"/a.nc", "\x09\x01\x02")
		putFile(t, dir, "set/refs.json", setOf(t, filepath.Join(dir, folder, "a.nc")))
		for _, args := range [][]string{{"cat"}, {"stats"}, {"verify"}, {"copy", "mem://"}} {
			args = append([]string{args[0], dir + "/set/refs.json/v"}, args[1:]...)
			r := run(t, args...)
			_, word, found := strings.Cut(r.stdout+r.stderr, "use --allow-refs ")
			if word, _, _ = strings.Cut(word, "\n"); r.code != 1 || !found {
				t.Fatalf("%q: %+v", args, r)
			}
			mustRun(t, append(args, "--allow-refs", "s3://unused/", "--allow-refs", strings.Trim(word, "'"))...)
		}
	}
	putFile(t, dir, "set/refs.json", setOf(t, "s3://bucket/year=2024/a.nc"))
	wantOutput(t, "1\n2\n", "cat", dir+"/set/refs.json/v", "--allow-refs", "s3://bucket/year=2024="+dir+"/a,b")
	mustFail(t, 1, "it is missing", "cat", dir+"/set/refs.json/v", "--allow-refs", "s3://bucket="+dir+"/plain", "--forbidden-as-missing")
	if r := run(t, "tree", dir, "--allow-refs", "https://me:SECRET@host.invalid/"); r.code != 2 || strings.Contains(r.stderr, "SECRET") {
		t.Errorf("a prefix with a password: %+v", r)
	}
}

func TestOverwritingSparesTheTargetsOfTheSource(t *testing.T) {
	dir := t.TempDir()
	old := putArray(t, dir, "old.zarr", array.Spec{}, uint8(1))
	putFile(t, old, "c/0", "\x09\x01\x02")
	for target, flags := range map[string][]string{
		"old.zarr/c/0": nil, "s3://bucket/c/0": {"--allow-refs", "s3://bucket=" + old}, old + "/c/0": nil,
	} {
		putFile(t, dir, "refs.json", setOf(t, target))
		mustFail(t, 1, "inside the destination", append([]string{"copy", dir + "/refs.json", old, "--overwrite"}, flags...)...)
		wantOutput(t, "1\n2\n", append([]string{"cat", dir + "/refs.json/v"}, flags...)...)
		mustRun(t, append([]string{"copy", dir + "/refs.json", dir + "/old.zarr2", "--overwrite"}, flags...)...)
	}
}
