package main

import (
	"image/png"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/describe"
	"github.com/gozarr/gozarr/dtype"
)

func TestInfoAndTree(t *testing.T) {
	dir := t.TempDir()
	url := putArray(t, dir, "g/a", array.Spec{
		Shape: []int{4, 6}, Chunks: []int{2, 3}, Shards: []int{4, 3}, Compression: "none", DimensionNames: []string{"y", ""},
	}, oneToN(24)...)
	mustRun(t, "attrs", url, "--set", "units=K")
	putFile(t, dir, "odd/zarr.json", unknownCodecArray)
	putFile(t, dir, "torn/zarr.json", "")

	wantOutput(t, `Array       Zarr v3
Shape       (4, 6)
Dimensions  (y, _)
Data type   int32
Fill value  0
Chunks      (2, 3), 24 B each
Shards      (4, 3), 48 B each
Grid        (1, 2): 2 shards, with keys like c/0/0
Codecs      sharding_indexed chunk_shape=[2,3] index_codecs=bytes+crc32c index_location=end
              bytes endian=little
Size        96 B
Stored      168 B in 2 objects, ratio 0.57
Attributes  units: "K"
`, "info", url, "--size")
	wantOutput(t, `/          Zarr v3, 2 arrays
├── g/
│   └── a  int32  (y: 4, 6)  chunks (2, 3), shards (4, 3)
├── odd    int8   (1,)       chunks (1,)  unsupported codec "frobnicate"
└── torn   torn/zarr.json: corrupt: the document is empty
`, "tree", dir)
	if got := mustRun(t, "info", filepath.Join(dir, "odd")); !strings.Contains(got, `Unreadable  unsupported codec "frobnicate"`) {
		t.Errorf("printed\n%s", got)
	}
	mustFail(t, 1, "zarr.json", "info", filepath.Join(dir, "torn"))

	root := decodeJSON[describe.Description](t, mustRun(t, "tree", dir, "--json", "--size", "--depth", "1"))
	if g := root.Children[0]; len(root.Children) != 3 || root.Stored.Bytes != 168 || g.Arrays != 1 || g.Children != nil {
		t.Errorf("got %+v", root)
	}
}

func TestDiff(t *testing.T) {
	a, b := t.TempDir(), t.TempDir()
	values := []float64{math.NaN(), 1, 2, 3, 4, 5}
	putArray(t, a, "g/x", array.Spec{Shape: []int{2, 3}, Chunks: []int{1, 3}, Format: 2, DimensionNames: []string{"y", "x"}}, values...)
	x := putArray(t, b, "g/x", array.Spec{Shape: []int{2, 3}, Chunks: []int{2, 1}, Shards: []int{2, 2}, DimensionNames: []string{"y", "x"}}, values...)
	wantOutput(t, "", "diff", a, b, "--attrs")
	mustRun(t, "attrs", x, "--set", "units=K")
	wantOutput(t, "", "diff", a, b)

	changed, err := array.Open(t.Context(), folderStore(t, x), "")
	noError(t, err)
	noError(t, array.Write(t.Context(), changed, []float64{-2, -3}, array.Points([]int{0, 2}, []int{1, 0})))
	putArray(t, a, "only/here", array.Spec{Format: 2}, 1.0)
	putArray(t, b, "there", array.Spec{}, 1.0)
	putArray(t, a, "long", array.Spec{Format: 2}, 1.0)
	putArray[float32](t, b, "long", array.Spec{}, 1, 2)
	putArray(t, a, "torn", array.Spec{Format: 2}, 1.0)
	putFile(t, putArray(t, b, "torn", array.Spec{}, 1.0), "c/0", "")
	r := run(t, "diff", a, b, "--attrs")
	want := `/g/x: attribute "units": absent in A, "K" in B
/long: shape: (1,) in A, (2,) in B
/long: data type: float64 in A, float32 in B
/only: group in A, absent in B
/there: absent in A, array in B
/g/x: 2 different values, the first at [0, 2]: 2.0 in A, -2.0 in B
/torn: cannot compare: `
	if r.code != 1 || !strings.HasPrefix(r.stdout, want) || r.stderr != "" {
		t.Errorf("exit %d\n%s%s", r.code, r.stdout, r.stderr)
	}
	if r := run(t, "diff", a, b, "--json"); r.code != 1 || decodeJSON[map[string]any](t, r.stdout)["equal"] != false {
		t.Errorf("exit %d\n%s", r.code, r.stdout)
	}
}

func TestDiffSeesNoChangeInAMigration(t *testing.T) {
	fill, err := dtype.ValueOf(dtype.Float64, -9999)
	noError(t, err)
	spec := array.Spec{Format: 2, Fill: fill, DimensionNames: []string{"x"}}
	a, b := putArray(t, t.TempDir(), "", spec, 1.0), putArray(t, t.TempDir(), "", spec, 1.0)
	mustRun(t, "migrate", b)
	mustRun(t, "attrs", b, "--get", "_FillValue")
	wantOutput(t, "", "diff", a, b, "--attrs")
}

func TestStats(t *testing.T) {
	url := putArray[uint64](t, t.TempDir(), "", array.Spec{}, math.MaxUint64, 1, math.MaxUint64-2, 3)
	wantOutput(t, "Count  2\nMin    1\nMax    3\nMean   2.0\nStd    1.0\n", "stats", url, "--select", "[3,1]")
	s := decodeJSON[struct{ Min, Max uint64 }](t, mustRun(t, "stats", url, "--select", "::2", "--json"))
	if s.Min != math.MaxUint64-2 || s.Max != math.MaxUint64 {
		t.Errorf("got %+v", s)
	}
	mustRun(t, "attrs", url, "--set", "missing_value=1")
	if r := run(t, "stats", url); !strings.Contains(r.stderr, "--mask") {
		t.Errorf("no hint in %q", r.stderr)
	}
	wantOutput(t, "Count   2\nMasked  1\nMin     3\nMax     3\nMean    3.0\nStd     0.0\n", "stats", url, "--select", "1::2", "--mask")
	mustFail(t, 1, "string", "stats", putArray(t, t.TempDir(), "", array.Spec{}, "a"))
}

func TestPlot(t *testing.T) {
	dir := t.TempDir()
	cube := putArray(t, dir, "cube", array.Spec{Shape: []int{2, 50, 60}, Chunks: []int{1, 7, 9}}, oneToN(6000)...)
	plane := putArray(t, dir, "plane", array.Spec{Shape: []int{50, 60}}, oneToN(3000)...)
	column := make([]int32, 50)
	for i := range column {
		column[i] = int32(60*i + 4)
	}
	heatMap := mustRun(t, "plot", plane, "--title", "")
	if _, err := png.Decode(strings.NewReader(heatMap)); err != nil {
		t.Fatal(err)
	}
	// The same values give the same picture, whichever axes they lie along.
	wantOutput(t, heatMap, "plot", putArray(t, dir, "deep", array.Spec{Shape: []int{50, 60, 1}}, oneToN(3000)...), "--title", "")
	wantOutput(t, mustRun(t, "plot", putArray(t, dir, "line", array.Spec{}, column...), "--title", ""), "plot", plane, "--select", ":, 3", "--title", "")
	mustRun(t, "attrs", plane, "--set", "missing_value=3000")
	wantOutput(t, heatMap, "plot", plane, "--title", "", "--no-mask")
	if mustRun(t, "plot", plane, "--title", "") == heatMap {
		t.Error("a missing value is drawn")
	}

	file := filepath.Join(dir, "a.png")
	mustFail(t, 1, "--select '0'", "plot", cube, "-o", file)
	mustFail(t, 2, "--min", "plot", plane, "--min", "2", "--max", "1")
	wantOutput(t, "", "plot", cube, "--select", "1", "-o", file)
	mustFail(t, 1, "--overwrite", "plot", plane, "-o", file)
	mustRun(t, "plot", plane, "-o", file, "--overwrite", "--title", "", "--no-mask")
	if got, err := os.ReadFile(file); err != nil || string(got) != heatMap {
		t.Errorf("the file differs from stdout: %v", err)
	}
}

func TestAttrs(t *testing.T) {
	dir := t.TempDir()
	for _, url := range []string{putArray(t, dir, "a", array.Spec{Format: 2}, 1.0), dir} {
		wantOutput(t, "", "attrs", url, "--set", "note=a=b, c", "--set", "scale=2.0", "--set", "id=18446744073709551615", "--set", "gap=NaN", "--set", "old=[1]")
		wantOutput(t, "", "attrs", url, "--delete", "old")
		mustFail(t, 1, `"old"`, "attrs", url, "--delete", "old", "--set", "lost=1")
		mustFail(t, 1, `"old"`, "attrs", url, "--get", "old")
		mustFail(t, 2, "JSON", "attrs", url, "--set", "list=[1,")
		wantOutput(t, "note: \"a=b, c\"\nscale: 2.0\nid: 18446744073709551615\ngap: NaN\n", "attrs", url)
		wantOutput(t, "a=b, c\n", "attrs", url, "--get", "note")
		wantOutput(t, "{\n  \"note\": \"a=b, c\",\n  \"scale\": 2.0,\n  \"id\": 18446744073709551615,\n  \"gap\": \"NaN\"\n}\n", "attrs", url, "--json")
	}
}

func TestMigrate(t *testing.T) {
	dir := t.TempDir()
	url := putArray(t, dir, "a", array.Spec{Format: 2}, oneToN(2)...)
	wantOutput(t, "{\n  \"consolidated\": [\n    \"a\"\n  ]\n}\n", "consolidate", dir, "--json")
	before := filesIn(t, dir)
	if got := strings.Fields(mustRun(t, "migrate", dir, "--dry-run")); len(got) != 2 || !maps.Equal(before, filesIn(t, dir)) {
		t.Errorf("a dry run printed %q, or wrote", got)
	}
	mustRun(t, "migrate", dir, "--remove-v2")
	if after := filesIn(t, dir); len(after) != 3 || after["a/0"] != before["a/0"] || after["a/zarr.json"] == "" {
		t.Errorf("the store holds %q", after)
	}
	wantOutput(t, "1\n2\n", "cat", url)
	wantFindings(t, 0, []string{dir, "--strict"})
	mustFail(t, 1, "array", "consolidate", url)
}
