package main

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/cmd/gozarr/internal/describe"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

func TestImportEveryNumPyType(t *testing.T) {
	listing, err := os.ReadFile(filepath.Join(npyFolder, "cases.json"))
	noError(t, err)
	dir := t.TempDir()
	for _, c := range decodeJSON[[]struct {
		Name  string
		Shape []int
		Raw   []byte
	}](t, string(listing)) {
		url := filepath.Join(dir, c.Name+".zarr")
		args := []string{"import", npyFile(c.Name), folderStore(t, url).URL() + "?sync=false"}
		if len(c.Shape) == 3 {
			args = append(args, "--chunks", "1,2,3")
		}
		if c.Name == "struct" || strings.HasPrefix(c.Name, "aligned") { // only v2 has sub-arrays
			args = append(args, "--zarr-format", "2")
		}
		wantOutput(t, "", args...)
		wantOutput(t, string(c.Raw), "cat", url, "--format", "raw")
		putFile(t, dir, c.Name+".npy", mustRun(t, "cat", url, "--format", "npy"))
	}
	t.Run("NumPy and zarr-python agree", func(t *testing.T) {
		if got := strings.TrimSpace(string(peertest.Zarr(t, npyFolder+"/compare.py", dir))); got != "44 38" {
			t.Errorf("compared %s", got)
		}
	})
}

func TestImportKeepsTheLayoutGiven(t *testing.T) {
	url := filepath.Join(t.TempDir(), "a.zip")
	mustRun(t, "import", npyFile("int32"), url, "--chunks", "1,2,9", "--shards", "2,4,9", "--codec", "gzip:1", "--dimension-names", "t,y,x")
	d := decodeJSON[describe.Description](t, mustRun(t, "info", url, "--json"))
	if !slices.Equal(d.Chunks, []int{1, 2, 9}) || !slices.Equal(d.Shards, []int{2, 4, 9}) || d.DimensionNames[2] != "x" ||
		!strings.Contains(string(d.Codecs[0].Config), "gzip") {
		t.Errorf("got %+v", d.ArrayFacts)
	}
	mustFail(t, 1, "--overwrite", "import", npyFile("scalar"), url)
	mustRun(t, "import", npyFile("scalar"), url, "--overwrite")
	wantOutput(t, "2.5\n", "cat", url)
}

func TestImportReadsLengthsAsCopyDoes(t *testing.T) {
	dir := t.TempDir()
	mustRun(t, "import", npyFile("int32"), dir+"/plain")
	for i, layout := range [][]string{{"--chunks", "1,-1,3", "--shards", "-1,-1,-1"}, {"--chunks", "-1,2,2", "--shards", "none"}, {"--shards", "none"}} {
		imported, copied := filepath.Join(dir, "imported", strconv.Itoa(i)), filepath.Join(dir, "copied", strconv.Itoa(i))
		mustRun(t, append([]string{"import", npyFile("int32"), imported}, layout...)...)
		mustRun(t, append([]string{"copy", dir + "/plain", copied}, layout...)...)
		wantOutput(t, mustRun(t, "info", copied), "info", imported)
	}
	mustFail(t, 1, "chunks", "import", npyFile("int32"), dir+"/new", "--chunks", "-1,-1,-1,-1")
	mustFail(t, 2, "by position", "import", npyFile("int32"), dir+"/new", "--chunks", "x=2")
}

func TestImportIntoAnArray(t *testing.T) {
	url := filepath.Join(t.TempDir(), "a")
	file, err := os.ReadFile(npyFile("bool"))
	noError(t, err)
	if r := runWith(t, func(a *app) { a.stdin = bytes.NewReader(file) }, "import", "-", url, "--chunks", "3,2,3"); r.code != 0 {
		t.Fatal(r.stderr)
	}
	want := mustRun(t, "cat", url)
	mustRun(t, "import", npyFile("bool"), url, "--append", "--axis", "-1")
	wantOutput(t, want, "cat", url, "--select", "..., 4:")
	mustRun(t, "import", npyFile("bool"), url, "--select", "..., ::-2")
	wantOutput(t, want, "cat", url, "--select", "..., ::-2")
}

func TestRefusedImportsChangeNothing(t *testing.T) {
	dir := t.TempDir()
	existing, fresh, plain := filepath.Join(dir, "a"), filepath.Join(dir, "new"), filepath.Join(dir, "plain")
	good := npyFile("int32")
	mustRun(t, "import", good, existing)
	file, err := os.ReadFile(good)
	noError(t, err)
	putFile(t, dir, "plain/short.npy", string(file[:len(file)-1]))
	putFile(t, existing, "inside.npy", string(file))
	short := filepath.Join(plain, "short.npy")
	before := filesIn(t, dir)

	mustFail(t, 1, "truncated", "import", short, fresh)
	mustFail(t, 1, "truncated", "import", short, existing, "--overwrite")
	mustFail(t, 1, "truncated", "import", short, existing, "--append")
	mustFail(t, 1, "pickled", "import", npyFile("refused-object"), fresh)
	mustFail(t, 1, "absent.npy", "import", "absent.npy", fresh)
	mustFail(t, 1, "--overwrite", "import", good, existing)
	mustFail(t, 1, "no array or group", "import", good, plain)
	mustFail(t, 1, "is a file", "import", good, short, "--overwrite")
	mustFail(t, 1, "refusing", "import", good, plain, "--overwrite")
	mustFail(t, 1, "would delete", "import", filepath.Join(existing, "inside.npy"), existing, "--overwrite")
	mustFail(t, 1, "chunks", "import", good, existing, "--overwrite", "--chunks", "2,2")
	mustFail(t, 1, "v2", "import", good, fresh, "--shards", "2,2,2", "--zarr-format", "2")
	mustFail(t, 1, "int64", "import", npyFile("int64"), existing, "--append")
	mustFail(t, 1, "(3, 0)", "import", npyFile("empty"), existing, "--append")
	mustFail(t, 1, "axis 3", "import", good, existing, "--append", "--axis", "3")
	mustFail(t, 1, "(3, 4)", "import", good, existing, "--select", "0")
	mustFail(t, 1, "not found", "import", good, fresh, "--append")
	mustFail(t, 2, "not both", "import", good, existing, "--append", "--select", "0")
	mustFail(t, 2, "--chunks", "import", good, existing, "--append", "--chunks", "1,1,1")
	mustFail(t, 2, "--chunks", "import", good, fresh, "--chunks", "0,1,1")
	mustFail(t, 2, "--codec", "import", good, fresh, "--codec", "lzw")
	if _, err := os.Stat(fresh); !maps.Equal(before, filesIn(t, dir)) || err == nil {
		t.Errorf("the folder now holds %q", slices.Sorted(maps.Keys(filesIn(t, dir))))
	}
}
