package main

import (
	"archive/zip"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
)

// tableText is what cat prints for the array t of the stores in testdata.
const tableText = "1 2 3\n4 5 6\n"

// serveFolder serves files, and answers with a status for anything else. For 0 it lists folders.
func serveFolder(t *testing.T, dir string, status int) string {
	files := http.FileServer(http.Dir(dir))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if info, err := os.Stat(filepath.Join(dir, r.URL.Path)); status == 0 || err == nil && !info.IsDir() {
			files.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte("<!doctype html>"))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestForbiddenAsMissing(t *testing.T) {
	const flag = "--forbidden-as-missing"
	root := serveFolder(t, "testdata", http.StatusForbidden) + "/v2.zarr"
	for _, args := range [][]string{
		{"cat", root + "/t"}, {"info", root}, {"tree", root}, {"stats", root + "/t"}, {"attrs", root}, {"verify", root},
		{"plot", root + "/t"}, {"dataset", "info", root}, {"diff", "testdata/v2.zarr", root}, {"copy", root, t.TempDir()},
	} {
		mustFail(t, 1, "use "+flag, args...)
		mustRun(t, append(args, flag)...)
	}
	wantOutput(t, tableText, flag, "cat", root+"/t")
	wantOutput(t, tableText, "cat", root+"|zarr2:t") // No zarr.json is asked for.
}

func TestRemoteArchivesByTheirNames(t *testing.T) {
	dir := t.TempDir()
	archive := filesIn(t, "testdata")["in.ozx"]
	for _, name := range []string{"in.ozx", "files/in.zarr.zip/content", "123"} {
		putFile(t, dir, name, archive)
	}
	for _, status := range []int{0, http.StatusNotFound} {
		server := serveFolder(t, dir, status)
		for _, name := range []string{"/in.ozx", "/files/in.zarr.zip/content", "/files/in.zarr.zip/content|zip:", "/123|zip:"} {
			mustRun(t, "diff", server+name, "testdata/in.ozx", "--attrs")
			wantOutput(t, tableText, "cat", server+name+"/t")
			if r := run(t, "cat", server+name+"/absent"); r.code != 1 || strings.Contains(r.stderr, ";") {
				t.Errorf("%s/absent: exit %d with %q", name, r.code, r.stderr)
			}
		}
		mustFail(t, 1, "whose address is "+server+"/123|zip:", "tree", server+"/123")
	}
}

func TestPipelinesAsDestinations(t *testing.T) {
	v2 := putArray(t, t.TempDir(), "", array.Spec{Format: 2}, oneToN(2)...)
	npy := filepath.Join(t.TempDir(), "a.npy")
	noError(t, os.WriteFile(npy, []byte(mustRun(t, "cat", v2, "--format", "npy")), 0o666))
	for command, from := range map[string]string{"copy": v2, "import": npy} {
		dir := t.TempDir() + "/"
		for address, member := range map[string]string{
			"out.ozx|zarr3:": "zarr.json", "OUT2.OZX|zarr2:": ".zarray", "plain|zip:|zarr3:": "zarr.json", "deep.dat|zip:g|zarr2:a%20b": "g/a b/.zarray",
		} {
			mustRun(t, command, from, dir+address)
			wantOutput(t, "1\n2\n", "cat", dir+address)
			file, _, _ := strings.Cut(address, "|")
			archive, err := zip.OpenReader(dir + file)
			noError(t, err)
			_, err = archive.Open(member)
			noError(t, err)
			noError(t, archive.Close())
		}
		mustRun(t, command, from, dir+"plain|zip", "--overwrite")
		mustRun(t, command, from, dir+"folder|zarr3:a")
		mustFail(t, 1, "the node is Zarr v3", "cat", dir+"folder/a|zarr2:")
		mustRun(t, command, from, dir+"folder|zarr2:a", "--overwrite")
		mustFail(t, 1, "the node is Zarr v2", "cat", dir+"folder/a|zarr3:")

		putFile(t, dir, "data.nc", "CDF\x01")
		before := filesIn(t, dir)
		mustFail(t, 2, "says zarr3", command, from, dir+"new|zarr3:", "--zarr-format", "2")
		mustFail(t, 1, "no Icechunk repository", command, from, dir+"new|icechunk:")
		mustFail(t, 1, "NetCDF classic file; refusing", command, from, dir+"data.nc|zip:", "--overwrite")
		mustFail(t, 1, "replaced whole", command, from, dir+"deep.dat|zip:other", "--overwrite")
		mustFail(t, 1, "inside another file", command, from, dir+"new.zip|zip:inner.zip|zip:")
		mustFail(t, 1, "inside the array", command, from, dir+"folder/a/new|zip:")
		mustFail(t, 2, "one run", "copy", v2, dir+"staged|zip:", "--stage", "start")
		mustFail(t, 1, "is the destination", "copy", dir+"folder|zarr2:a", dir+"folder/a", "--overwrite")
		mustFail(t, 1, "inside the destination", "copy", dir+"deep.dat|zip:g/a b", dir+"deep.dat|zip:", "--overwrite")
		if !maps.Equal(filesIn(t, dir), before) {
			t.Errorf("a refused %s changed files", command)
		}
	}
}

func TestDeflate64IsNamed(t *testing.T) {
	mustFail(t, 1, "Deflate64 (method 9); unpack the archive", "tree", "testdata/deflate64.zip")
}

func TestFilesThatAreNoStores(t *testing.T) {
	dir := t.TempDir()
	putFile(t, dir, "data/a.nc", "\x89HDF\r\n\x1a\n")
	const want = "a.nc is an HDF5 or NetCDF-4 file, not a Zarr store"
	for _, root := range []string{dir, serveFolder(t, dir, 0), serveFolder(t, dir, http.StatusNotFound), serveFolder(t, dir, http.StatusForbidden)} {
		file := root + "/data/a.nc"
		for _, args := range [][]string{
			{"info", file}, {"tree", file + "|zarr:g"}, {"cat", file + "/g/t2m"}, {"verify", file}, {"dataset", "info", file},
			{"copy", file, t.TempDir()}, {"diff", "testdata/v2.zarr", file},
		} {
			mustFail(t, 1, want, args...)
		}
		if r := run(t, "info", root+"/data/absent"); r.code != 1 || strings.Contains(r.stderr, "not a Zarr store") {
			t.Errorf("exit %d with %q", r.code, r.stderr)
		}
	}
	mustFail(t, 1, "zarr.json is an HTML page", "info", serveFolder(t, dir, http.StatusOK)+"/absent")
}
