package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/internal/node"
)

// withOnlyRootDocuments copies a hierarchy without the documents of the nodes beneath its root.
func withOnlyRootDocuments(t *testing.T, dir string) string {
	bare := t.TempDir()
	for name, content := range filesIn(t, dir) {
		if !strings.Contains(name, "/") || !node.IsDocument(path.Base(name)) {
			putFile(t, bare, name, content)
		}
	}
	return bare
}

// hostings publish a folder, and return the address of a path in it.
var hostings = map[string]func(t *testing.T, dir string) func(path string) string{
	"a folder": func(_ *testing.T, dir string) func(string) string {
		return func(path string) string { return filepath.Join(dir, path) }
	},
	"a web server": func(t *testing.T, dir string) func(string) string {
		server := httptest.NewServer(http.StripPrefix("/data/in.zarr", http.FileServer(http.Dir(dir))))
		t.Cleanup(server.Close)
		return func(path string) string { return server.URL + "/data/in.zarr/" + path }
	},
	// Without the right to list, S3 also denies that a key is missing.
	"a bucket that may not be listed": func(t *testing.T, dir string) func(string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			key, inside := strings.CutPrefix(r.URL.Path, "/bucket/in.zarr/")
			if info, err := os.Stat(filepath.Join(dir, key)); inside && err == nil && !info.IsDir() {
				http.ServeFile(w, r, filepath.Join(dir, key))
				return
			}
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w, "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>")
		}))
		t.Cleanup(server.Close)
		return func(path string) string {
			return "s3://bucket/in.zarr/" + path + "?anonymous=true&region=us-east-1&forbidden_as_missing=true&endpoint=" + server.URL
		}
	},
}

// wantEveryCommand checks a group that holds the array t, against the same group with all its documents on disk.
func wantEveryCommand(t *testing.T, at func(string) string, group, original string) {
	t.Helper()
	array, originalArray := path.Join(group, "t"), filepath.Join(original, "t")
	if got := mustRun(t, "tree", at(group)); !strings.Contains(got, "└── t") || !strings.Contains(got, "(y: 2, x: 3)") {
		t.Errorf("tree printed\n%s", got)
	}
	if got := mustRun(t, "info", at(group)); !strings.Contains(got, "1 array and 0 groups") {
		t.Errorf("info printed\n%s", got)
	}
	wantOutput(t, mustRun(t, "attrs", original, "--json"), "attrs", at(group), "--json")
	for _, command := range []string{"tree", "info", "cat", "stats", "attrs"} {
		wantOutput(t, mustRun(t, command, originalArray), command, at(array))
	}
	mustFail(t, 1, "its arrays: t", "cat", at(group))
	mustFail(t, 1, "no Zarr array or group", "cat", at(path.Join(group, "absent")))
	for path, want := range map[string]string{group: original, array: originalArray} {
		wantOutput(t, mustRun(t, "verify", want), "verify", at(path), "--strict")
		mustRun(t, "diff", "--attrs", at(path), want)
		copied := t.TempDir()
		mustRun(t, "copy", at(path), "file://"+filepath.ToSlash(copied)+"?sync=false")
		mustRun(t, "diff", "--attrs", copied, want)
	}
}

func TestASubgroupByItsOwnAddress(t *testing.T) {
	const group = "measurements/r10m"
	v2, v3 := "testdata/subgroup.zarr", t.TempDir()
	mustRun(t, "copy", v2, v3, "--zarr-format", "3")
	for format, whole := range map[string]string{"v2": v2, "v3": v3} {
		for documents, dir := range map[string]string{"all documents": whole, "the root's documents": withOnlyRootDocuments(t, whole)} {
			for hosting, host := range hostings {
				t.Run(format+" with "+documents+" in "+hosting, func(t *testing.T) {
					wantEveryCommand(t, host(t, dir), group, filepath.Join(whole, group))
				})
			}
		}
	}
}

func TestConsolidatedMetadataNamedWithoutItsDot(t *testing.T) {
	const whole = "testdata/undotted.zarr"
	alone := withOnlyRootDocuments(t, whole)
	noError(t, os.Remove(filepath.Join(alone, ".zgroup")))
	for hosting, host := range hostings {
		t.Run(hosting, func(t *testing.T) {
			wantEveryCommand(t, host(t, whole), "", whole)
			at := host(t, alone)
			mustRun(t, "diff", "--attrs", at(""), whole)
			mustRun(t, "diff", "--attrs", at("t"), whole+"/t")
		})
	}
}

func TestADatasetWithoutDocumentsIsNoPlainGroup(t *testing.T) {
	dir := t.TempDir()
	noError(t, os.CopyFS(filepath.Join(dir, "rows"), os.DirFS(releasedDataset)))
	mustRun(t, "consolidate", dir)
	at := hostings["a web server"](t, withOnlyRootDocuments(t, dir))
	wantOutput(t, mustRun(t, "dataset", "info", releasedDataset, "--json"), "dataset", "info", at("rows"), "--json")
}
