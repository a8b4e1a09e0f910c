package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

const npyFolder = "../../npy/testdata"

func npyFile(name string) string { return filepath.Join(npyFolder, name+".npy") }

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folderStore(t *testing.T, dir string) *blobstore.Store {
	t.Helper()
	st, err := blobstore.Open(t.Context(), dir, blobstore.WithoutSync())
	noError(t, err)
	t.Cleanup(func() { st.Close() })
	return st
}

// putArray stores an array beneath a folder, and returns its own folder. With no values,
// nothing is written.
func putArray[T any](t *testing.T, dir, path string, spec array.Spec, values ...T) string {
	t.Helper()
	if spec.Shape == nil {
		spec.Shape = []int{len(values)}
	}
	spec.Type, _ = dtype.Of[T]()
	a, err := array.Create(t.Context(), folderStore(t, dir), path, spec)
	if err == nil && len(values) > 0 {
		err = array.Write(t.Context(), a, values)
	}
	noError(t, err)
	return filepath.Join(dir, path)
}

// oneToN returns 1, 2, ..., n.
func oneToN(n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(i + 1)
	}
	return values
}

func putFile(t *testing.T, dir, name, content string) {
	t.Helper()
	noError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
	noError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
}

// filesIn returns the content of every file beneath a folder.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	noError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

func wantOutput(t *testing.T, want string, args ...string) {
	t.Helper()
	if got := mustRun(t, args...); got != want {
		t.Errorf("gozarr %q printed\n%s\nwant\n%s", args, got, want)
	}
}

func onTerminal(a *app) { a.columns = 80 }
