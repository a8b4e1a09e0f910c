package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/describe"
	"github.com/gozarr/gozarr/internal/shapes"
)

// labelledSpec describes a variable by its dimensions, and its attributes in JSON.
func labelledSpec(t *testing.T, dims, attributes string, shape ...int) array.Spec {
	t.Helper()
	spec := array.Spec{Shape: append([]int{}, shape...), DimensionNames: strings.Fields(dims)}
	noError(t, json.Unmarshal([]byte("{"+attributes+"}"), &spec.Attributes))
	return spec
}

// putStations stores a small group, in which t2m is 280 K plus half its place in C order, and returns its folder.
func putStations(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "w.zarr")
	putArray(t, dir, "time", labelledSpec(t, "time", `"units": "days since 2023-02-27", "calendar": "noleap"`, 3), int32(0), 1, 2)
	putArray(t, dir, "lat", labelledSpec(t, "lat", `"units": "degrees_north"`, 2), float32(59.9), 48.8)
	putArray(t, dir, "city", labelledSpec(t, "lat", "", 2), "=1+1", "Paris\x1b")
	putArray(t, dir, "height", labelledSpec(t, "", `"units": "m"`), 2.0)
	putArray(t, dir, "t2m", labelledSpec(t, "time lat", `"units": "K", "long_name": "Temperature", "coordinates": "city height",
		"scale_factor": 0.5, "add_offset": 280, "_FillValue": -1`, 3, 2), int16(0), 1, 2, -1, 4, 5)
	return dir
}

func TestSelAndDecode(t *testing.T) {
	dir := putStations(t)
	t2m := filepath.Join(dir, "t2m")
	wantOutput(t, "0 1\n2 -1\n", "cat", t2m, "--sel", "time=2023-02")
	wantOutput(t, "280.0 280.5\n281.0 nan\n", "cat", t2m, "--sel", "time=2023-02", "--decode")
	wantOutput(t, "[280.5,\"NaN\"]\n", "cat", t2m, "--sel", "lat=49", "--select", ":2", "--decode", "--format", "json")
	wantOutput(t, "2023-02-27T00:00:00\n2023-02-28T00:00:00\n2023-03-01T00:00:00\n", "cat", filepath.Join(dir, "time"), "--decode", "--format", "csv")
	wantOutput(t, "lat,time,city,height,t2m\n59.9,2023-03-01T00:00:00,\"'=1+1\",2.0,4\n48.8,2023-03-01T00:00:00,\"Paris\x1b\",2.0,5\n",
		"cat", t2m, "--select=-1", "--format", "csv", "--coords")
	wantOutput(t, "time,lat,city,height,t2m\n", "cat", t2m, "--select", ":0", "--format", "csv", "--coords", "--decode")
	if r := runWith(t, onTerminal, "cat", t2m, "--format", "csv", "--coords"); !strings.Contains(r.stdout, `"Paris\x1b"`) {
		t.Errorf("a terminal got %q", r.stdout)
	}
	if r := runWith(t, onTerminal, "cat", t2m, "--decode", "--sel", "lat=60"); r.stdout != "[280.0 281.0 282.0]\n" {
		t.Errorf("a terminal got %q", r.stdout)
	}
}

func TestCoordsOfABareArrayArePositions(t *testing.T) {
	url := putArray(t, t.TempDir(), "=x", array.Spec{Shape: []int{2, 3, 3}, DimensionNames: []string{"", "i", "i"}}, oneToN(18)...)
	wantOutput(t, "dim_0,dim_2,\"'=x\"\n1,2,12\n1,0,10\n", "cat", url, "--select", "1:, 0, ::-2", "--format", "csv", "--coords")
}

func TestPreviewDecodesCharactersAndDates(t *testing.T) {
	dir := t.TempDir()
	days := putArray(t, dir, "days", labelledSpec(t, "day", `"units": "days since 2000-01-01", "calendar": "360_day"`, 1080), oneToN(1080)...)
	r := runWith(t, onTerminal, "cat", days, "--decode")
	if want := "[2000-01-02T00:00:00 2000-01-03T00:00:00 2000-01-04T00:00:00 ...\n 2002-12-29T00:00:00 2002-12-30T00:00:00 2003-01-01T00:00:00]\n"; r.stdout != want {
		t.Errorf("got %+v", r)
	}
	putFile(t, dir, "names/.zarray", `{"zarr_format": 2, "shape": [2000, 2], "chunks": [2000, 2], "dtype": "|S1", "compressor": null, "filters": null, "fill_value": null, "order": "C"}`)
	putFile(t, dir, "names/.zattrs", `{"_ARRAY_DIMENSIONS": ["station", "letter"]}`)
	putFile(t, dir, "names/0.0", "a\x00"+strings.Repeat("bc", 1998)+"yz")
	if r := runWith(t, onTerminal, "cat", filepath.Join(dir, "names"), "--decode"); r.stdout != `["a" "bc" "bc" ... "bc" "bc" "yz"]`+"\n" {
		t.Errorf("got %+v", r)
	}
}

func TestExportedDatesTakeTheFinestUnitThatFits(t *testing.T) {
	for units, want := range map[string]string{
		"days since 2000-01-01": "<M8[ns]", "days since 1600-01-01": "<M8[us]", "days since 400000-01-01": "<M8[s]", "days since 1500-01-01": "<U19",
	} {
		url := putArray(t, t.TempDir(), "t", labelledSpec(t, "t", fmt.Sprintf(`"units": %q`, units), 2), 0.0, 0.5)
		if got := mustRun(t, "cat", url, "--decode", "--format", "npy"); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %s", units, got, want)
		}
	}
}

func TestLabelWindowsHoldLittle(t *testing.T) {
	dir := t.TempDir()
	putArray(t, dir, "cell", labelledSpec(t, "x t y", "", 5, 2, 4), oneToN(40)...)
	putArray[int32](t, dir, "v", labelledSpec(t, "t y z x", `"coordinates": "cell"`, 2, 4, 3, 5))
	ds, err := cf.Open(t.Context(), folderStore(t, dir), "")
	noError(t, err)
	v, err := ds.Variable("v")
	noError(t, err)
	v, err = v.Slice(array.At(1), array.Indices(3, 0, 1), array.All(), array.From(1))
	noError(t, err)
	for room := 1; room <= 12; room++ {
		w, _ := newLabelWindow(v.Coordinates()[0], v.Dimensions(), room)
		for index, more := make([]int, 3), true; more; more = shapes.Next(index, v.Shape()) {
			got, err := w.at(t.Context(), index)
			noError(t, err)
			if want := fmt.Sprint((index[2]+1)*8 + 4 + []int{3, 0, 1}[index[0]] + 1); got != want || len(w.labels) > room {
				t.Fatalf("with room for %d, %v has %s of %d labels, want %s", room, index, got, len(w.labels), want)
			}
		}
	}
}

func TestSelFindsTheGroupAtAnyAddress(t *testing.T) {
	dir := putStations(t)
	zipped := filepath.Join(filepath.Dir(dir), "w.zip")
	mustRun(t, "copy", dir, zipped)
	server := serveFolder(t, filepath.Dir(dir), http.StatusNotFound)
	t.Chdir(filepath.Join(dir, "t2m"))
	for range 2 {
		for _, url := range []string{
			".", "zarr.json", dir + "/t2m/", dir + "|zarr3:t2m", zipped + "/t2m", zipped + "|zip:t2m",
			server + "/w.zarr/t2m", server + "/w.zarr/t2m?token=1", server + "/w.zip|zip:|zarr:t2m",
		} {
			wantOutput(t, "282.5\n", "cat", url, "--sel", "lat=49", "--sel", "time=2023-03-01", "--decode")
		}
		mustRun(t, "consolidate", dir)
	}

	alone := serveFolder(t, filepath.Join(dir, "t2m"), http.StatusNotFound)
	wantOutput(t, "282.5\n", "cat", alone, "--select", "2,1", "--decode")
	mustFail(t, 1, "no group above", "cat", alone, "--sel", "lat=1")
}

// xarray's DataTree stores the coordinates that groups share only in the group above them.
func TestSelFindsCoordinatesInHigherGroups(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "tree.zarr")
	putArray(t, dir, "lat", labelledSpec(t, "lat", "", 3), 2.0, 1, 0)
	putArray(t, dir, "level", labelledSpec(t, "level", "", 2), 5.0, 6)
	putArray(t, dir, "a/level", labelledSpec(t, "level", "", 2), 1.0, 0)
	putArray(t, dir, "a/b/v", labelledSpec(t, "level lat", "", 2, 3), oneToN(6)...)
	shorter := putArray(t, dir, "c/v", labelledSpec(t, "lat", "", 2), oneToN(2)...)
	server := serveFolder(t, filepath.Dir(dir), http.StatusNotFound)
	for range 2 {
		wantOutput(t, "level,lat,v\n1.0,2.0,1\n0.0,2.0,4\n", "cat", dir+"/a/b/v", "--sel", "lat=2", "--format", "csv", "--coords")
		wantOutput(t, "lat,v\n0,1\n1,2\n", "cat", shorter, "--format", "csv", "--coords")
		mustRun(t, "consolidate", dir)
	}
	wantOutput(t, "6\n", "cat", server+"/tree.zarr/a/b/v", "--sel", "lat=0", "--sel", "level=0")
	part := filepath.Join(t.TempDir(), "part")
	mustFail(t, 1, `"a/b/NAME"`, "copy", dir+"/a/b", part, "--sel", "lat=0")
	mustRun(t, "copy", dir, part, "--vars", "a/b/v", "--sel", "lat=0", "--sel", "level=0")
	wantOutput(t, "6\n", "cat", part+"/a/b/v")
}

func TestSelIgnoresArraysInFoldersAboveTheHierarchy(t *testing.T) {
	dir := t.TempDir()
	putArray(t, filepath.Join(dir, "member"), "", labelledSpec(t, "member", "", 3), 2.0, 1, 0)
	dataset := filepath.Join(dir, "runs", "a.zarr")
	v := putArray(t, dataset, "v", labelledSpec(t, "member", "", 3), oneToN(3)...)
	wantOutput(t, "1\n", "cat", v, "--sel", "member=0")
	part := filepath.Join(t.TempDir(), "part")
	mustRun(t, "copy", dataset, part, "--sel", "member=0")
	wantOutput(t, "1\n", "cat", part+"/v")
}

// recordRequests serves a folder, and returns its URL and a function that takes the paths asked for so far.
func recordRequests(t *testing.T, dir string) (string, func() []string) {
	var mu sync.Mutex
	var paths []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		paths = append(paths, r.URL.Path)
		mu.Unlock()
		http.ServeFile(w, r, filepath.Join(dir, r.URL.Path))
	}))
	t.Cleanup(server.Close)
	return server.URL, func() (taken []string) {
		mu.Lock()
		defer mu.Unlock()
		taken, paths = paths, nil
		slices.Sort(taken)
		return slices.Compact(taken) // A slow request may be sent twice.
	}
}

func TestCommandsReadOnlyWhatTheyNeed(t *testing.T) {
	dir := putStations(t)
	long := labelledSpec(t, "step", "", 100)
	long.Chunks = []int{1}
	putArray(t, dir, "step", long, oneToN(100)...)
	mustRun(t, "consolidate", dir)
	url, requests := recordRequests(t, dir)
	for _, command := range []string{"cat", "stats"} {
		mustRun(t, command, url+"/t2m")
		if paths := requests(); slices.ContainsFunc(paths, func(p string) bool { return !strings.HasPrefix(p, "/t2m/") }) {
			t.Errorf("plain %s asked for %q", command, paths)
		}
	}
	for want, args := range map[string][]string{
		"/t2m/c/0/0":          {"cat", url + "/t2m", "--decode"},
		"/lat/c/0 /t2m/c/0/0": {"stats", url + "/t2m", "--sel", "lat=50"},
		"/city/c/0 /height/c /lat/c/0 /step/c/0 /step/c/99 /time/c/0": {"info", url},
	} {
		mustRun(t, args...)
		chunks := slices.DeleteFunc(requests(), func(p string) bool { return strings.Count(p, "/") == 1 })
		if got := strings.Join(chunks, " "); got != want {
			t.Errorf("%q asked for %s", args, got)
		}
	}
}

func TestBadSelections(t *testing.T) {
	dir := putStations(t)
	putArray(t, dir, "wavy", labelledSpec(t, "time", "", 3), 1.0, 3, 2)
	putArray(t, dir, "plane", labelledSpec(t, "time lat", "", 3, 2), oneToN(6)...)
	t2m := filepath.Join(dir, "t2m")
	mustRun(t, "attrs", t2m, "--set", "coordinates=city height wavy plane")
	for _, command := range []string{"cat", "stats"} {
		for sel, message := range map[string]string{
			"lon=3":           `there are "city", "height", "lat", "plane", "time", "wavy"`,
			"time=2024-02-29": "the noleap calendar has no day 2024-02-29",
			"lat=-20":         "outside",
			"lat=50..51":      "empty",
			"time=2023-04":    "empty",
			"wavy=1..2":       "monotonic",
			"plane=1":         "2 dimensions",
			"city=Rome":       "Rome",
		} {
			mustFail(t, 1, message, command, t2m, "--sel", sel)
		}
		mustFail(t, 1, "twice", command, t2m, "--sel", "time=2023-02", "--select", "0")
		mustFail(t, 2, "NAME=VALUE", command, t2m, "--sel", "lat")
		mustFail(t, 1, "add one of its variables to the URL: t2m\n", command, dir, "--sel", "lat=50")
		mustFail(t, 1, "there are t2m\n", command, filepath.Join(dir, "tm2"), "--decode")
	}
	mustFail(t, 2, "--format csv", "cat", t2m, "--coords")

	// Labels must not turn into positions because the coordinates cannot be read.
	putFile(t, dir, "lat/zarr.json", "{")
	mustFail(t, 1, "lat/zarr.json", "cat", t2m, "--sel", "lat=1")
	wantOutput(t, "280.0\n", "cat", t2m, "--select", "0,0", "--decode")
	mustRun(t, "attrs", t2m, "--set", "scale_factor=half")
	mustFail(t, 1, "scale_factor", "cat", t2m, "--decode")
	mustFail(t, 1, "scale_factor", "stats", t2m, "--decode")
	mustRun(t, "stats", t2m)
}

func TestDecodeWarns(t *testing.T) {
	dir := putStations(t)
	months := putArray(t, dir, "months", labelledSpec(t, "months", `"units": "months since 2000-01-01"`, 1), 1.0)
	big := putArray(t, dir, "big", labelledSpec(t, "n", `"_FillValue": -1`, 2), int64(7), math.MaxInt64)
	signed := putArray(t, dir, "signed", labelledSpec(t, "byte", `"_Unsigned": true`, 1), int8(-1))
	mustRun(t, "consolidate", dir)
	mustRun(t, "attrs", filepath.Join(dir, "t2m"), "--set", "add_offset=0")
	added := filepath.Join(dir, "added")
	noError(t, os.CopyFS(added, os.DirFS(filepath.Join(dir, "t2m"))))
	for _, command := range []string{"cat", "stats"} {
		for url, want := range map[string]string{added: "out of date", months: "given as numbers", big: "rounded", signed: "_Unsigned is true", filepath.Join(dir, "t2m"): "out of date"} {
			if r := run(t, command, url, "--decode"); r.code != 0 || !strings.Contains(r.stderr, want) || strings.Count(r.stderr, "\n") != 1 {
				t.Errorf("%s %s: %+v", command, url, r)
			}
		}
		if r := run(t, command, big, "--decode", "--select", "0"); r.code != 0 || r.stderr != "" {
			t.Errorf("%s of a small integer: %+v", command, r)
		}
	}
}

func TestStatsOfLabelledData(t *testing.T) {
	dir := putStations(t)
	t2m := filepath.Join(dir, "t2m")
	wantOutput(t, "Count  3\nNaN    1\nMin    280.5\nMax    282.5\nMean   281.5\nStd    1.0\nUnits  K\n", "stats", t2m, "--sel", "lat=49", "--decode")
	wantOutput(t, "Count     3\nNaT       0\nMin       2023-02-27T00:00:00\nMax       2023-03-01T00:00:00\nCalendar  noleap\n", "stats", filepath.Join(dir, "time"), "--decode")

	r := run(t, "stats", t2m, "--select", "2")
	if r.stdout != "Count  2\nMin    4\nMax    5\nMean   4.5\nStd    0.5\n" || !strings.Contains(r.stderr, "packed, with scale_factor 0.5 and add_offset 280; --decode") {
		t.Errorf("got %+v", r)
	}
	if got := decodeJSON[Packing](t, mustRun(t, "stats", t2m, "--json")); got != (Packing{true, 0.5, 280}) {
		t.Errorf("got %+v", got)
	}
	for _, args := range [][]string{{"stats", t2m, "--decode", "--json"}, {"stats", filepath.Join(dir, "lat"), "--json"}} {
		if r := run(t, args...); r.code != 0 || strings.Contains(r.stdout+r.stderr, "packed") {
			t.Errorf("%q: %+v", args, r)
		}
	}
}

func TestInfoOfLabelledData(t *testing.T) {
	dir := putStations(t)
	wantOutput(t, `Group        Zarr v3
Holds        5 arrays and 0 groups
Dimensions   time: 3, lat: 2
Coordinates  time(time)  int32    2023-02-27T00:00:00 to 2023-03-01T00:00:00  days since 2023-02-27, noleap calendar
             lat(lat)    float32  59.9 to 48.8                                degrees_north
             city(lat)   string   first "=1+1", last "Paris\u001b"
             height      float64  2.0                                         m
Variables    t2m(time, lat)  int16, packed  K  Temperature
`, "info", dir)

	putArray(t, dir, "seen", labelledSpec(t, "time lat", `"units": "hours since 2000-01-01"`, 3, 2), int64(5), math.MinInt64, 30, 2, 7, 8)
	mustRun(t, "attrs", dir, "--set", "coordinates=seen")
	noError(t, os.Truncate(filepath.Join(dir, "lat/c/0"), 3))
	putFile(t, dir, "torn/zarr.json", "")
	d := decodeJSON[describe.Description](t, mustRun(t, "info", dir, "--json"))
	got := map[string]string{}
	for _, v := range d.Variables {
		got[v.Name] = fmt.Sprintf("%s %s %s %s %t", v.Role, v.Axis, v.Min, v.Max, v.Error != "")
	}
	for name, want := range map[string]string{
		"seen": `coordinate time "2000-01-01T02:00:00" "2000-01-02T06:00:00" false`,
		"lat":  "coordinate latitude   true", "t2m": "data    false", "torn": "unreadable    true",
	} {
		if got[name] != want {
			t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
	if d.Arrays != 6 || !slices.Equal(d.Dimensions, []describe.Dimension{{Name: "time", Length: 3}, {Name: "lat", Length: 2}}) {
		t.Errorf("got %+v", d)
	}

	pyramid := t.TempDir()
	putArray[uint8](t, pyramid, "0", labelledSpec(t, "y x", "", 4, 4))
	putArray[uint8](t, pyramid, "1", labelledSpec(t, "y x", "", 2, 2))
	wantOutput(t, "Group  Zarr v3\nHolds  2 arrays and 0 groups\n", "info", pyramid)
}
