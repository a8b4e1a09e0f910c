package main

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gozarr/gozarr/array"
)

// writeGroupOfMaps puts two copies of what writeMaps makes in a consolidated group, as maps and more.
func writeGroupOfMaps(t *testing.T) string {
	t.Helper()
	first := writeMaps(t)
	dir := filepath.Dir(first)
	if err := os.WriteFile(filepath.Join(dir, "zarr.json"), []byte(`{"zarr_format":3,"node_type":"group"}`), 0o644); err != nil {
		t.Fatal(err)
	}
	mustRun(t, "copy", first, filepath.Join(dir, "more"))
	mustRun(t, "consolidate", dir)
	return dir
}

func TestCopyOfASubset(t *testing.T) {
	src, dst := writeGroupOfMaps(t), filepath.Join(t.TempDir(), "part")
	args := []string{"copy", src, dst, "--vars", "maps", "--sel", "time=5..20", "--sel", "y=3", "--sel", "x=9,2", "--chunks", "4,2", "--zarr-format", "2"}
	if out := mustRun(t, append(args, "--dry-run")...); !strings.Contains(out, "maps  (16, 2) of (64, 16, 16), 128 B") || strings.Contains(out, "more") {
		t.Errorf("the plan is:\n%s", out)
	}
	mustFail(t, 2, "--vars needs names", "copy", src, dst, "--vars", "")
	mustFail(t, 2, "--vars needs names", "copy", src, dst, "--vars", "maps,,more")
	mustFail(t, 2, "NAME=VALUE", "copy", src, dst, "--sel", "time")
	mustFail(t, 1, `"maps", "more"`, "copy", src, dst, "--vars", "t2m")
	mustFail(t, 1, "name it in --vars", "copy", filepath.Join(src, "maps"), dst, "--sel", "y=3")
	if _, err := os.Stat(dst); err == nil {
		t.Error("a dry run or a refused one made the destination")
	}
	pass := decodeJSON[planReport](t, mustRun(t, append(args, "--json")...)).Stages[0].Arrays[0]
	if !slices.Equal(pass.Shape, []int{16, 2}) || !slices.Equal(pass.SelectedFrom, []int{64, 16, 16}) || pass.BytesRead != 16*1024 {
		t.Errorf("the report is %+v", pass)
	}
	if mustRun(t, "cat", filepath.Join(dst, "maps"), "--format", "raw") != mustRun(t, "cat", filepath.Join(src, "maps"), "--select", "5:21,3,[9,2]", "--format", "raw") {
		t.Error("the values differ from the source's")
	}
}

func TestCopyOfASubsetKilledHalfWayResumes(t *testing.T) {
	src, dir := writeGroupOfMaps(t), t.TempDir()
	var holding atomic.Bool
	holding.Store(true)
	files := http.FileServer(http.Dir(src))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Planning asks for ranges only.
		if parts := strings.Split(r.URL.Path, "/"); len(parts) > 3 && r.Method == http.MethodGet && r.Header.Get("Range") == "" {
			if step, _ := strconv.Atoi(parts[3]); step >= 32 && holding.Load() {
				<-r.Context().Done()
				return
			}
		}
		files.ServeHTTP(w, r)
	}))
	defer server.Close()
	args := func(name, y string) []string {
		return []string{"copy", server.URL, filepath.Join(dir, name), "--vars", "maps", "--sel", "time=4..59", "--sel", y}
	}
	p := copyProcess(t, args("part", "y=3..12"))
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() { exited <- p.Wait() }()
	for marks := []string(nil); len(marks) == 0; {
		select {
		case err := <-exited:
			t.Fatalf("the copy ended early: %v\n%s", err, p.Stdout)
		case <-time.After(5 * time.Millisecond):
			marks, _ = filepath.Glob(filepath.Join(dir, "part", "__gozarr_copy", "runs", "*", "done", "0", "*[0-9]"))
		}
	}
	if err := p.Process.Kill(); err != nil || <-exited == nil {
		t.Fatalf("the copy was not killed: %v", err)
	}
	holding.Store(false)
	mustFail(t, 1, "no Zarr array", "cat", filepath.Join(dir, "part", "maps"))
	mustFail(t, 1, "selection", args("part", "y=4..13")...)
	if r := run(t, args("part", "y=3..12")...); r.code != 0 || !strings.Contains(r.stderr, "resuming stage 0") {
		t.Fatalf("exit %d: %s", r.code, r.stderr)
	}
	mustRun(t, args("plain", "y=3..12")...)
	if !maps.Equal(folderContents(t, filepath.Join(dir, "part")), folderContents(t, filepath.Join(dir, "plain"))) {
		t.Error("the resumed copy differs from an undisturbed one")
	}
}

func TestInfoGivesTheExtentOfAnArcAcrossTheSeam(t *testing.T) {
	src := t.TempDir()
	putArray(t, src, "lon", array.Spec{DimensionNames: []string{"lon"}}, 0.0, 60, 120, 180, 240, 300)
	putFile(t, src, "zarr.json", `{"zarr_format": 3, "node_type": "group"}`)
	for where, want := range map[string]string{"lon=-130..70": "240.0 to 60.0", "lon=60..240": "60.0 to 240.0", "lon=120,0,60": "0.0 to 120.0"} {
		dst := filepath.Join(t.TempDir(), "arc")
		mustRun(t, "copy", src, dst, "--sel", where)
		if out := mustRun(t, "info", dst); !strings.Contains(out, want) {
			t.Errorf("%s: want %s in\n%s", where, want, out)
		}
	}
}
