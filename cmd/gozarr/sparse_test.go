package main

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// putSparse stores a square array of one-element chunks. Each key holds the given bytes.
func putSparse(t *testing.T, side int, dataType, fill string, chunks map[string]string) string {
	dir := filepath.Join(t.TempDir(), "sparse")
	putFile(t, dir, "zarr.json", fmt.Sprintf(`{"zarr_format":3,"node_type":"array","shape":[%d,%[1]d],"data_type":%q,"fill_value":%s,
		"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[1,1]}},"chunk_key_encoding":{"name":"default"},
		"codecs":[{"name":"bytes","configuration":{"endian":"little"}}]}`, side, dataType, fill))
	for key, content := range chunks {
		putFile(t, dir, key, content)
	}
	return dir
}

func TestAHugeSparseArrayCostsWhatItHolds(t *testing.T) {
	a := putSparse(t, 1e6, "int8", "2", map[string]string{"c/0/0": "\x05", "c/999999/7": "\xfe", "c/0/.DS_Store": "stray"})
	type stats struct{ Count, Min, Max, Mean, Std float64 }
	got := decodeJSON[stats](t, mustRun(t, "stats", a, "--json"))
	if want := (stats{1e12, -2, 5, 2 - 1e-12, got.Std}); got != want || math.Abs(got.Std-5e-6) > 1e-15 {
		t.Errorf("got %+v, want %+v with a deviation of 5e-6", got, want)
	}
	mustRun(t, "plot", a)
	mustRun(t, "diff", a, a)
	for want, b := range map[string]string{
		"2 different values, the first at [500, 3]: 2 in A, 9 in B":             putSparse(t, 1e6, "int8", "2", map[string]string{"c/0/0": "\x05", "c/500/3": "\x09"}),
		"999,999,999,999 different values, the first at [0, 1]: 2 in A, 5 in B": putSparse(t, 1e6, "int8", "5", nil),
	} {
		if r := run(t, "diff", a, b); r.code != 1 || !strings.Contains(r.stdout, want) {
			t.Errorf("exit %d with %q, want %q", r.code, r.stdout+r.stderr, want)
		}
	}
	mustFail(t, 1, "limit", "stats", putSparse(t, 1<<40, "int8", "0", nil))
}

// A server that cannot list has every chunk read, which is the plain twin.
func TestListingChangesNoResult(t *testing.T) {
	one, minusTwo := "\x00\x00\x80\x3f", "\x00\x00\x00\xc0"
	for _, c := range [][2]string{{"float32", "0.5"}, {"float32", `"NaN"`}, {"float32", `"-Infinity"`}, {"int32", "-7"}, {"uint32", "7"}} {
		dir := putSparse(t, 10, c[0], c[1], map[string]string{"c/1/2": one, "c/8/8": minusTwo})
		server := httptest.NewServer(http.FileServer(http.Dir(dir)))
		defer server.Close()
		listed, read := decodeJSON[map[string]any](t, mustRun(t, "stats", dir, "--json")), decodeJSON[map[string]any](t, mustRun(t, "stats", server.URL, "--json"))
		for name, want := range read {
			if fmt.Sprintf("%.12v", listed[name]) != fmt.Sprintf("%.12v", want) {
				t.Errorf("%s: %s is %v, want %v", c, name, listed[name], want)
			}
		}
		if c[0] == "float32" && mustRun(t, "plot", dir, "--title", "") != mustRun(t, "plot", server.URL, "--title", "") {
			t.Errorf("%s: the plots differ", c)
		}
	}
}

func TestTooManyChunksToTryAreRefused(t *testing.T) {
	server := httptest.NewServer(http.FileServer(http.Dir(putSparse(t, 1e6, "int8", "0", nil))))
	defer server.Close()
	mustFail(t, 1, "limit is 4294967296", "stats", server.URL)
	mustFail(t, 1, "limit is 4294967296", "plot", server.URL)
	mustRun(t, "stats", server.URL, "--select", "0, :3")
}

func TestAListingDoesNotTakeDamageForFill(t *testing.T) {
	for _, stray := range []string{"c/3", "c/3/4/file", "link"} {
		dir := putSparse(t, 20, "int8", "0", map[string]string{"c/0/0": "\x01", stray: "x"})
		if stray == "link" && os.Symlink("nowhere", filepath.Join(dir, "c", "3")) != nil {
			continue
		}
		mustFail(t, 1, "c/3", "stats", dir)
		mustFail(t, 1, "c/3", "copy", dir, dir+"2", "--chunks", "1,2")
	}
}
