package main

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

// toSeries needs an intermediate array for what writeMaps makes.
var toSeries = []string{"--chunks", "time=-1,y=2,x=4", "--max-memory", "16KiB"}

// writeMaps stores 64 maps of 16 by 16, and returns their folder.
func writeMaps(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "maps")
	st, err := blobstore.Open(t.Context(), dir, blobstore.WithoutSync())
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	values := make([]int32, 64*16*16)
	for i := range values {
		values[i] = int32(i + 1)
	}
	a, err := array.Create(t.Context(), st, "", array.Spec{
		Shape: []int{64, 16, 16}, Chunks: []int{1, 16, 16}, Type: dtype.Int32, DimensionNames: []string{"time", "y", "x"},
	})
	if err == nil {
		err = array.Write(t.Context(), a, values)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func copyArgs(src, dst string, more ...string) []string {
	return slices.Concat([]string{"copy", src, dst}, toSeries, more)
}

// folderContents returns the files and folders beneath dir.
func folderContents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(filepath.Join(dir, name))
		}
		files[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// wantPlainCopy checks that dst is what one undisturbed run gives.
func wantPlainCopy(t *testing.T, src, dst string) {
	t.Helper()
	plain := filepath.Join(t.TempDir(), "plain")
	mustRun(t, copyArgs(src, plain)...)
	if got, want := folderContents(t, dst), folderContents(t, plain); !maps.Equal(got, want) {
		t.Errorf("the copy differs from a plain one; it has %q", slices.Sorted(maps.Keys(got)))
	}
	if mustRun(t, "cat", dst, "--format", "raw") != mustRun(t, "cat", src, "--format", "raw") {
		t.Error("the values differ from the source's")
	}
}

func TestCopyChangesTheLayout(t *testing.T) {
	src, dir := writeMaps(t), t.TempDir()
	want := mustRun(t, "cat", src, "--format", "raw")
	for i, c := range []struct{ flags, dst, layout string }{
		{"--chunks -1,4,4 --shards 64,8,16 --codec blosc:zstd", "sharded", "v3, chunks (64, 4, 4) in shards (64, 8, 16), bytes + blosc + crc32c"},
		{"", "same.zip", "v3, chunks (64, 4, 4) in shards (64, 8, 16), bytes + blosc + crc32c"},
		{"--shards none --codec none", "bare", "v3, chunks (64, 4, 4), bytes"},
		{"--zarr-format 2 --codec gzip --chunks time=10", "v2", "v2, chunks (10, 4, 4), bytes + gzip"},
	} {
		dst := filepath.Join(dir, c.dst)
		if out := mustRun(t, append([]string{"copy", src, dst}, strings.Fields(c.flags)...)...); out != "" {
			t.Errorf("copy printed %q", out)
		}
		plan := decodeJSON[planReport](t, mustRun(t, "copy", dst, filepath.Join(dir, "unused"), "--dry-run", "--json"))
		if got := plan.Stages[0].Arrays[0].From; got != c.layout || mustRun(t, "cat", dst, "--format", "raw") != want {
			t.Errorf("step %d gave %q, or other values", i, got)
		}
		src = dst
	}
}

func TestCopyDryRunWritesNothing(t *testing.T) {
	src, dir := writeMaps(t), t.TempDir()
	for _, name := range []string{"series", "series.zip"} {
		out := mustRun(t, copyArgs(src, filepath.Join(dir, name), "--dry-run")...)
		for _, text := range []string{"2 stages within 16 KiB", "stage 1:", "temporary", "chunks (64, 2, 4)"} {
			if !strings.Contains(out, text) {
				t.Errorf("the plan lacks %q:\n%s", text, out)
			}
		}
	}
	if files := folderContents(t, dir); len(files) != 1 {
		t.Errorf("a dry run left %q", files)
	}
}

func TestCopyRefusals(t *testing.T) {
	src, taken, dir := writeMaps(t), writeMaps(t), t.TempDir()
	dst, archive := filepath.Join(dir, "new"), filepath.Join(t.TempDir(), "maps.zip")
	mustRun(t, "copy", src, archive)
	before := folderContents(t, src)
	for _, c := range []struct {
		code    int
		message string
		args    []string
	}{
		{1, "--overwrite", []string{src, taken}},
		{1, "--overwrite", []string{src, taken, "--dry-run"}},
		{1, "exists", []string{src, archive}},
		{1, "is the destination", []string{archive, archive, "--overwrite"}},
		{1, "inside the source", []string{src, filepath.Join(src, "inner")}},
		{1, "inside the source", []string{src, filepath.Join(src, "inner.zip")}},
		{1, "inside the destination", []string{src, filepath.Dir(src), "--overwrite"}},
		{1, "that works is 4KiB", []string{src, dst, "--chunks", "64,2,2", "--max-memory", "1KiB"}},
		{1, "no shards", []string{src, dst, "--shards", "2,16,16", "--zarr-format", "2"}},
		{1, "3 dimensions", []string{src, dst, "--chunks", "4,4"}},
		{1, "no Zarr array or group", []string{dst, filepath.Join(dir, "other")}},
		{2, "missing DST", []string{src}},
		{2, "--chunks", []string{src, dst, "--chunks", "4,x=4"}},
		{2, "--chunks", []string{src, dst, "--chunks", "none"}},
		{2, "--share", []string{src, dst, "--stage", "0", "--share", "4/4"}},
		{2, "needs --stage", []string{src, dst, "--share", "0/4"}},
		{2, "1 stage", []string{src, dst, "--stage", "1"}},
		{2, "--stage start", []string{src, dst, "--stage", "0", "--overwrite"}},
		{2, "one run", []string{src, dst + ".zip", "--stage", "0"}},
	} {
		mustFail(t, c.code, c.message, append([]string{"copy"}, c.args...)...)
	}
	if !maps.Equal(folderContents(t, src), before) || !maps.Equal(folderContents(t, taken), before) || len(folderContents(t, dir)) != 1 {
		t.Error("a refused copy wrote something")
	}
	mustRun(t, copyArgs(src, taken, "--overwrite")...)
	wantPlainCopy(t, src, taken)
	mustRun(t, "copy", taken, archive, "--overwrite")
}

const copyProcessVariable = "GOZARR_TEST_COPY_ARGS"

// TestCopyProcess is the body of the processes that copyProcess starts.
func TestCopyProcess(t *testing.T) {
	args := os.Getenv(copyProcessVariable)
	if args == "" {
		t.Skip("runs only as another test's child")
	}
	mustRun(t, strings.Split(args, "\n")...)
}

func copyProcess(t *testing.T, args []string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestCopyProcess$")
	cmd.Env = append(os.Environ(), copyProcessVariable+"="+strings.Join(args, "\n"))
	cmd.Stdout = new(bytes.Buffer)
	return cmd
}

func TestCopyInFourProcesses(t *testing.T) {
	src, dst := writeMaps(t), filepath.Join(t.TempDir(), "series")
	for stage := range 2 {
		mustFail(t, 1, "no Zarr array", "cat", dst)
		var processes []*exec.Cmd
		for share := range 4 {
			p := copyProcess(t, copyArgs(src, dst, "--stage", strconv.Itoa(stage), "--share", strconv.Itoa(share)+"/4"))
			if err := p.Start(); err != nil {
				t.Fatal(err)
			}
			processes = append(processes, p)
		}
		for _, p := range processes {
			if err := p.Wait(); err != nil {
				t.Errorf("%v\n%s", err, p.Stdout)
			}
		}
		if stage == 0 {
			mustFail(t, 1, "stage 1 is not finished", copyArgs(src, dst, "--stage", "finish")...)
		}
	}
	mustRun(t, copyArgs(src, dst, "--stage", "finish")...)
	mustFail(t, 1, "already exists", copyArgs(src, dst, "--stage", "0", "--share", "1/4")...)
	wantPlainCopy(t, src, dst)

	mustRun(t, copyArgs(src, dst, "--stage", "start", "--overwrite")...)
	mustFail(t, 1, "stage 0 is not finished", copyArgs(src, dst, "--stage", "1")...)
}

func TestCopyKilledHalfWayResumes(t *testing.T) {
	src, dst := writeMaps(t), filepath.Join(t.TempDir(), "series")
	// The source is served over HTTP, to hold the first run back at the middle map and to see what the second reads.
	// The query tells the runs apart, since a hedge of the first may be served after it is killed.
	var reread sync.Map
	files := http.FileServer(http.Dir(src))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if parts := strings.Split(r.URL.Path, "/"); parts[1] == "c" && r.Method == http.MethodGet && r.Header.Get("Range") == "" {
			if step, _ := strconv.Atoi(parts[2]); r.URL.RawQuery != "first" {
				reread.Store(step, true)
			} else if step >= 32 {
				<-r.Context().Done()
				return
			}
		}
		files.ServeHTTP(w, r)
	}))
	defer server.Close()

	p := copyProcess(t, copyArgs(server.URL+"?first", dst))
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() { exited <- p.Wait() }()
	tasks := decodeJSON[planReport](t, mustRun(t, copyArgs(src, dst+"2", "--dry-run", "--json")...)).Stages[0].Tasks
	for marks := []string(nil); len(marks) < tasks/2; {
		select {
		case err := <-exited:
			t.Fatalf("the copy ended early: %v\n%s", err, p.Stdout)
		case <-time.After(5 * time.Millisecond):
			marks, _ = filepath.Glob(filepath.Join(dst, "__gozarr_copy", "runs", "*", "done", "0", "*[0-9]"))
		}
	}
	if err := p.Process.Kill(); err != nil || !errors.As(<-exited, new(*exec.ExitError)) {
		t.Fatalf("the copy was not killed: %v", err)
	}
	mustFail(t, 1, "no Zarr array", "cat", dst)

	if r := run(t, copyArgs(server.URL, dst)...); r.code != 0 || !strings.Contains(r.stderr, "resuming stage 0: 32 KiB of 64 KiB") {
		t.Fatalf("exit %d: %s", r.code, r.stderr)
	}
	for step := range 64 {
		if _, read := reread.Load(step); read != (step >= 32) {
			t.Errorf("map %d was read again: %t", step, read)
		}
	}
	wantPlainCopy(t, src, dst)
}
