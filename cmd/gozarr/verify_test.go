package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
)

// wantFindings takes each finding as "kind key".
func wantFindings(t *testing.T, code int, args []string, want ...string) {
	t.Helper()
	r := run(t, append([]string{"verify", "--json"}, args...)...)
	report := decodeJSON[struct {
		OK       bool
		Findings []finding
	}](t, r.stdout)
	var got []string
	for _, f := range report.Findings {
		got = append(got, f.Kind+" "+f.Key)
	}
	slices.Sort(got)
	if r.code != code || report.OK != (code == 0) || !slices.Equal(got, want) {
		t.Errorf("verify %q: exit %d with %q, want %d with %q\n%s", args, r.code, got, code, want, r.stderr)
	}
}

func TestVerifyReportsEachKind(t *testing.T) {
	for format, prefix := range map[int]string{2: "g/a/", 3: "g/a/c/"} {
		dir := t.TempDir()
		url := putArray(t, dir, "g/a", array.Spec{Format: format, Chunks: []int{2}}, oneToN(8)...)
		mustRun(t, "consolidate", dir)
		wantOutput(t, "ok: checked 4 objects in 1 array\n", "verify", dir)

		noError(t, os.Remove(filepath.Join(dir, prefix+"1")))
		putFile(t, dir, prefix+"4", "past the shape")
		putFile(t, dir, "g/notes/a.txt", "")
		harmless := []string{"missing " + prefix + "1", "stray " + prefix + "4", "stray g/notes/a.txt"}
		wantFindings(t, 0, []string{dir}, harmless...)
		wantFindings(t, 1, []string{dir, "--strict"}, harmless...)

		mustRun(t, "attrs", url, "--set", "units=K")
		putFile(t, dir, prefix+"0", "")
		putFile(t, dir, prefix+"3", "damaged, and long enough")
		wantFindings(t, 1, []string{dir}, "corrupt "+prefix+"0", "corrupt "+prefix+"3", harmless[0], "stale g/a", harmless[1], harmless[2])
		if r := run(t, "verify", dir); !strings.HasSuffix(r.stdout, "FAILED: checked 3 objects in 1 array; 2 corrupt, 1 missing, 1 stale, 2 stray\n") {
			t.Errorf("printed\n%s", r.stdout)
		}
	}
}

const unknownCodecArray = `{"zarr_format":3,"node_type":"array","shape":[1],"data_type":"int8","fill_value":0,
"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[1]}},"chunk_key_encoding":{"name":"default"},"codecs":["bytes","frobnicate"]}`

func TestVerifyGoesOnPastBadMetadata(t *testing.T) {
	dir := t.TempDir()
	putArray(t, dir, "z", array.Spec{}, oneToN(2)...)
	putFile(t, dir, "z/c/0", "damaged")
	putFile(t, dir, "cut/zarr.json", "{")
	putFile(t, dir, "odd/zarr.json", unknownCodecArray)
	putFile(t, dir, "odd/c/0", "x")
	wantFindings(t, 1, []string{dir}, "corrupt cut", "corrupt z/c/0", "unsupported odd")
	wantFindings(t, 1, []string{filepath.Join(dir, "cut")}, "corrupt ")
}

func TestVerifyCountsAHugeSparseGrid(t *testing.T) {
	dir := putArray[int32](t, t.TempDir(), "", array.Spec{Shape: []int{1 << 40, 1 << 40}, Chunks: []int{1, 1}, Compression: "none"})
	for _, key := range []string{"c/0/1", "c/1099511627775/0", "c/1099511627775/1"} {
		putFile(t, dir, key, "1234")
	}
	wantOutput(t, `missing      c/0/0: reads as the fill value
missing      c/0/2: reads as the fill value
missing      /: 1,208,925,819,614,629,174,706,171 more not named here
ok: checked 3 objects in 1 array; 1,208,925,819,614,629,174,706,173 missing
`, "verify", dir, "--max-missing", "2")
}

func TestVerifyNoticesAFolderInPlaceOfAChunk(t *testing.T) {
	dir := putArray[int32](t, t.TempDir(), "", array.Spec{Shape: []int{1}})
	noError(t, os.MkdirAll(filepath.Join(dir, "c/0"), 0o777))
	wantFindings(t, 1, []string{dir}, "corrupt c/0")
}

func TestVerifyOverHTTPTriesTheGrid(t *testing.T) {
	dir := t.TempDir()
	putArray(t, dir, "a", array.Spec{Chunks: []int{1}}, oneToN(4)...)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/a/c/3" {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	defer server.Close()
	mustFail(t, 1, "consolidated", "verify", server.URL)
	wantOutput(t, "Group  Zarr v3\n", "info", server.URL)

	mustRun(t, "consolidate", dir)
	noError(t, os.Remove(filepath.Join(dir, "a/c/1")))
	putFile(t, dir, "a/c/2", "damaged")
	wantFindings(t, 1, []string{server.URL}, "corrupt a/c/2", "missing a/c/1", "unreadable a/c/3")
}

func TestVerifyFindsAHoleInAShardWhenStrict(t *testing.T) {
	dir := putArray[int32](t, t.TempDir(), "", array.Spec{Chunks: []int{1}, Shards: []int{2}}, 1, 2, 3, 0, 5)
	wantFindings(t, 0, []string{dir})
	wantFindings(t, 1, []string{dir, "--strict"}, "missing c/1")
}

func TestVerifyAndConsolidateADataset(t *testing.T) {
	dir := t.TempDir()
	w, err := dataset.Create(t.Context(), folderStore(t, dir), "d", dataset.Spec{
		Splits: []string{"train"}, Columns: []dataset.Column{{Name: "label", Type: dtype.Int32}},
	})
	noError(t, err)
	type row struct {
		Label int32 `zarr:"label"`
	}
	root, label := filepath.Join(dir, "d"), filepath.Join(dir, "d/train/label")
	beforeCommit := filesIn(t, label)["zarr.json"]
	_, err = dataset.Append(t.Context(), w, "train", []row{{0}, {0}})
	noError(t, err)
	wantFindings(t, 0, []string{dir, "--strict"})

	mustFail(t, 1, "manifest", "attrs", root, "--delete", "gozarr_dataset")
	putFile(t, label, "zarr.json", beforeCommit)
	wantFindings(t, 1, []string{dir}, "stale d/train/label", "unfinished-commit d/train/label")
	mustRun(t, "consolidate", root)
	wantOutput(t, "0\n0\n", "cat", label)

	noError(t, os.Remove(filepath.Join(label, "c/0")))
	wantFindings(t, 1, []string{dir}, "missing d/train/label/c/0")
}

func TestArraysKnownOnlyToConsolidatedMetadataAreNotPassedOver(t *testing.T) {
	one, two := t.TempDir(), t.TempDir()
	for i, dir := range []string{one, two} {
		putArray(t, dir, "a", array.Spec{Format: 2}, int32(i+1))
		putArray(t, dir, "b", array.Spec{Format: 2}, int32(7))
		mustRun(t, "consolidate", dir)
		noError(t, os.Remove(filepath.Join(dir, "a/.zarray")))
	}
	wantFindings(t, 1, []string{one}, "corrupt a", "stale a")
	if r := run(t, "diff", one, two); r.code != 1 || !strings.HasPrefix(r.stdout, "/a: cannot compare") {
		t.Errorf("with one document lost: exit %d\n%s", r.code, r.stdout)
	}
	noError(t, os.Remove(filepath.Join(one, "b/.zarray")))
	noError(t, os.Remove(filepath.Join(two, "b/.zarray")))
	if r := run(t, "diff", one, two); r.code != 1 || !strings.HasPrefix(r.stdout, "/a: 1 different value") {
		t.Errorf("with the consolidated copy alone: exit %d\n%s", r.code, r.stdout)
	}
}
