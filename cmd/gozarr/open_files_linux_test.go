package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/processtest"
)

const asCommandVariable = "GOZARR_TEST_AS_COMMAND"

// With the variable set, the test binary is the command.
func init() {
	if os.Getenv(asCommandVariable) != "" {
		go func() {
			time.Sleep(time.Minute)
			panic("the command hangs")
		}()
		main()
	}
}

// runUnderFileLimit returns the stdout of a command that succeeds in a process of its own.
func runUnderFileLimit(t *testing.T, files, procs int, args ...string) string {
	t.Helper()
	script := fmt.Sprintf(`ulimit -n %d && exec "$@"`, files)
	child := exec.CommandContext(t.Context(), "sh", slices.Concat([]string{"-c", script, "sh", os.Args[0]}, args)...)
	var stderr strings.Builder
	child.Env, child.Stderr = append(os.Environ(), asCommandVariable+"=1", fmt.Sprint("GOMAXPROCS=", procs)), &stderr
	stdout, err := child.Output()
	if err != nil {
		t.Errorf("gozarr %q: %v\n%s", args, err, &stderr)
	}
	return string(stdout)
}

func TestCommandsWorkWithFewOpenFiles(t *testing.T) {
	processtest.SkipIfEmulated(t)
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	unsynced := func(name string) string { return "file://" + at(name) + "?sync=false" }
	spec := array.Spec{Shape: []int{160, 160}, Chunks: []int{2, 2}, Shards: []int{8, 8}}
	source := putArray(t, dir, "source", spec, oneToN(160*160)...)
	mustRun(t, "copy", source, at("source.zip"))
	putFile(t, dir, "source.npy", mustRun(t, "cat", source, "--format", "npy"))

	type row struct {
		N int32 `zarr:"N"`
	}
	w, err := dataset.Create(t.Context(), folderStore(t, dir), "rows", dataset.Spec{
		Columns: []dataset.Column{{Name: "N", Type: dtype.Int32}},
		Layouts: map[string]dataset.Layout{"N": {Chunk: 1, Shard: 4}},
	})
	noError(t, err)
	rows := make([]row, 4*150)
	for i := range rows {
		rows[i].N = int32(i)
	}
	_, err = dataset.Append(t.Context(), w, "train", rows)
	noError(t, err)
	noError(t, w.Close(t.Context()))

	// Selecting one chunk of each shard makes it a read by range, which keeps the file open.
	const sparse = "::8,::8"
	reads := [][]string{
		{"cat", source, "--format", "csv"},
		{"cat", source, "--format", "csv", "--select", sparse},
		{"cat", at("source.zip"), "--format", "csv", "--select", sparse},
		{"stats", source},
		{"stats", source, "--select", sparse},
		{"verify", source},
		{"plot", source, "--select", sparse},
		{"diff", source, at("source.zip")},
		{"verify", at("rows")},
		{"dataset", "rows", at("rows"), "--split", "train", "--index", everyFourth(len(rows))},
	}
	for _, limits := range []struct{ files, procs int }{{128, 2}, {64, 128}} {
		name := fmt.Sprint(limits.files, "-files")
		t.Run(name, func(t *testing.T) {
			for _, args := range reads {
				if got, want := runUnderFileLimit(t, limits.files, limits.procs, args...), mustRun(t, args...); got != want {
					t.Errorf("gozarr %q printed %.200q, want %.200q", args, got, want)
				}
			}
			for _, args := range [][]string{
				{"copy", source, unsynced(name + "-copy"), "--chunks", "2,80", "--shards", "2,160"},
				{"copy", at("source.zip"), at(name + ".zip")},
				{"import", at("source.npy"), at(name + "-import"), "--chunks", "2,2", "--shards", "8,8"},
			} {
				runUnderFileLimit(t, limits.files, limits.procs, args...)
				runUnderFileLimit(t, limits.files, limits.procs, "diff", source, args[2])
			}
		})
	}

	t.Run("http", func(t *testing.T) {
		files := http.FileServer(http.Dir(dir))
		var open, most atomic.Int64
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(2 * time.Millisecond)
			files.ServeHTTP(w, r)
		}))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				most.Store(max(most.Load(), open.Add(1)))
			case http.StateClosed:
				open.Add(-1)
			}
		}
		server.Start()
		defer server.Close()
		runUnderFileLimit(t, 64, 2, "diff", server.URL+"/source", source)
		if most.Load() > 32 {
			t.Errorf("%d connections were open at once", most.Load())
		}
	})
}

func everyFourth(rows int) string {
	var indices []string
	for i := 0; i < rows; i += 4 {
		indices = append(indices, fmt.Sprint(i))
	}
	return strings.Join(indices, ",")
}
