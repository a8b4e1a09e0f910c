package gozarr_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/rechunk"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func int32Spec(shape, chunks, shards []int) array.Spec {
	return array.Spec{Shape: shape, Type: dtype.Int32, Chunks: chunks, Shards: shards}
}

// A diskJob works on the array "a", which holds 1 to 6. It calls fail when the fault is to begin.
type diskJob struct {
	run    func(ctx context.Context, a *array.Array, fail func()) error
	result string
	want   []int32
}

// Faults injected into a store in memory cannot leak a file. Here a folder takes the place
// of each file that a job touches, or of its lock, in turn.
func TestFaultsOnDiskLeakNothing(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // The collector would close what leaks.
	goroutines := runtime.NumGoroutine()
	for name, job := range map[string]diskJob{
		"create": {func(ctx context.Context, a *array.Array, fail func()) error {
			fail()
			_, err := array.Create(ctx, a.Store(), "g/b", int32Spec([]int{2}, nil, nil))
			return err
		}, "g/b", []int32{0, 0}},
		"write": {func(ctx context.Context, a *array.Array, fail func()) error {
			fail()
			return array.Write(ctx, a, []int32{7, 8, 9, 10}, array.Range(1, 5))
		}, "a", []int32{1, 7, 8, 9, 10, 6}},
		"resize": {func(ctx context.Context, a *array.Array, fail func()) error {
			fail()
			return a.Resize(ctx, []int{1})
		}, "a", []int32{1}},
		"append": {func(ctx context.Context, a *array.Array, fail func()) error {
			fail()
			_, err := array.Append(ctx, a, 0, []int32{7, 8, 9})
			return err
		}, "a", []int32{1, 2, 3, 4, 5, 6, 7, 8, 9}},
		"copy": {func(ctx context.Context, a *array.Array, fail func()) error {
			spec := rechunk.Spec{Chunks: rechunk.Lengths{ByPosition: []int{3}}}
			return rechunk.Copy(ctx, a.Store().Sub("a"), a.Store().Sub("b"), spec, rechunk.WithProgress(func(p rechunk.Progress) {
				if p.Done == 0 {
					fail()
				}
			}))
		}, "b", []int32{1, 2, 3, 4, 5, 6}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, shards := range [][]int{nil, {4}} {
				files, failures := job.obstructed(t, shards, ""), 0
				for _, file := range files {
					for _, suffix := range []string{"", ".__lock"} {
						if job.obstructed(t, shards, file+suffix) == nil {
							failures++
						}
					}
				}
				if failures == 0 {
					t.Errorf("no fault among %q made the job fail", files)
				}
			}
		})
	}
	// The deadline only ends a failing test.
	for deadline := time.Now().Add(time.Minute); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines, and %d before", runtime.NumGoroutine(), goroutines)
		}
	}
}

// obstructed runs the job with a folder in place of one file, if any. It returns the files
// that were there before or after, or nil if the job failed.
func (job diskJob) obstructed(t *testing.T, shards []int, file string) (files []string) {
	ctx := t.Context()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	succeed(t, err)
	st, err := blobstore.Open(ctx, dir, blobstore.WithoutSync())
	succeed(t, err)
	defer func() {
		succeed(t, st.Close())
		descriptors, err := filepath.Glob("/proc/self/fd/*")
		succeed(t, err)
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, dir) {
				t.Errorf("a fault at %s left %s open", file, target)
			}
		}
	}()
	a, err := array.Create(ctx, st, "a", int32Spec([]int{6}, []int{2}, shards))
	succeed(t, err)
	succeed(t, array.Write(ctx, a, []int32{1, 2, 3, 4, 5, 6}))
	noteFiles := func() {
		succeed(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !slices.Contains(files, name) {
				files = append(files, name)
			}
			return err
		}))
	}
	noteFiles()

	path := filepath.Join(dir, file)
	obstacle := filepath.Join(path, "obstacle")
	original, absent := os.ReadFile(path)
	err = job.run(ctx, a, func() {
		if file != "" {
			succeed(t, os.RemoveAll(path))
			succeed(t, os.MkdirAll(path, 0o777))
			succeed(t, os.WriteFile(obstacle, nil, 0o666))
		}
	})
	if err != nil && file != "" {
		return nil
	}
	succeed(t, err)
	if file != "" && os.Remove(obstacle) == nil {
		if succeed(t, os.Remove(path)); absent == nil {
			succeed(t, os.WriteFile(path, original, 0o666))
		}
	}
	result, err := array.Open(ctx, st, job.result)
	succeed(t, err)
	if got, err := array.Read[int32](ctx, result); err != nil || !slices.Equal(got.Data, job.want) {
		t.Errorf("the job succeeded despite a fault at %s, with %v, %v", file, got.Data, err)
	}
	noteFiles()
	return files
}
