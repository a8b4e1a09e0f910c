package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr/array"
)

func TestCatSelectsAndFormats(t *testing.T) {
	url := putArray(t, t.TempDir(), "a", array.Spec{Shape: []int{3, 4}, Chunks: []int{2, 3}}, oneToN(12)...)
	wantOutput(t, "1 2 3 4\n5 6 7 8\n9 10 11 12\n", "cat", url)
	wantOutput(t, "1 2 3 4\n5 6 7 8\n9 10 11 12\n", "cat", url, "--max-memory", "8B")
	wantOutput(t, "[9,10,11,12]\n", "cat", url, "--select=-1", "--format", "json")
	wantOutput(t, "[9,10,11,12]\n", "cat", "--select", "-1", url, "--format=json")
	wantOutput(t, "12,9\n4,1\n", "cat", url, "--select", "[2,0], [-1,0]", "--format", "csv")
	wantOutput(t, "9\n5\n1\n", "cat", url, "--select", "::-1, 0")
	wantOutput(t, "[[],[],[]]\n", "cat", url, "--select", ":, []", "--format", "json")
	wantOutput(t, "\x07\x00\x00\x00", "cat", url, "--select", "1,2", "--format", "raw")
	wantOutput(t, "\x02\x00\x00\x00é\x00\x00\x00\x00", "cat", putArray(t, t.TempDir(), "", array.Spec{}, "é", ""), "--format", "raw")
}

func TestCatFailures(t *testing.T) {
	dir := t.TempDir()
	url := putArray(t, dir, "temperature", array.Spec{}, oneToN(4)...)
	mustFail(t, 1, "temperature", "cat", dir)
	mustFail(t, 1, "not found", "cat", filepath.Join(dir, "absent"))
	mustFail(t, 1, "index 4", "cat", url, "--select", "4")
	mustFail(t, 2, "--select", "cat", url, "--select", "1:x")
	mustFail(t, 2, "--format", "cat", url, "--format", "xml")
	noError(t, os.Truncate(filepath.Join(url, "c/0"), 5))
	for _, format := range []string{"text", "json", "csv", "npy", "raw"} {
		if r := run(t, "cat", url, "--format", format); r.code != 1 || r.stdout != "" || !strings.Contains(r.stderr, "c/0") {
			t.Errorf("%s of a damaged chunk: %+v", format, r)
		}
	}
}

func TestCatOnATerminalReadsOnlyTheCorners(t *testing.T) {
	dir := putArray(t, t.TempDir(), "", array.Spec{Shape: []int{100, 100}, Chunks: []int{10, 10}}, oneToN(10000)...)
	var chunks atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := strings.TrimPrefix(r.URL.Path, "/bucket/")
		if strings.HasPrefix(key, "c/") {
			chunks.Add(1)
		} else if key != "zarr.json" {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
			return
		}
		http.ServeFile(w, r, filepath.Join(dir, key))
	}))
	defer server.Close()
	// The server plays S3, since an HTTP URL cannot turn off hedges, which would add to the count.
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_PROFILE": "", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}

	r := runWith(t, onTerminal, "cat", "s3://bucket?region=us-east-1&hedging=false&endpoint="+server.URL, "--select", "::-1, 2:")
	want := `[[ 9903  9904  9905 ...  9998  9999 10000]
 [ 9803  9804  9805 ...  9898  9899  9900]
 [ 9703  9704  9705 ...  9798  9799  9800]
 ...
 [  203   204   205 ...   298   299   300]
 [  103   104   105 ...   198   199   200]
 [    3     4     5 ...    98    99   100]]
`
	if r.stdout != want || !strings.Contains(r.stderr, "(100, 98), abbreviated") || chunks.Load() != 4 {
		t.Errorf("read %d chunks, and printed\n%s%s", chunks.Load(), r.stdout, r.stderr)
	}
	if r := runWith(t, onTerminal, "cat", dir, "--all"); len(strings.Fields(r.stdout)) != 10000 {
		t.Errorf("--all printed %d bytes", len(r.stdout))
	}
	if r := runWith(t, onTerminal, "cat", dir, "--format", "raw"); r.code != 2 || r.stdout != "" {
		t.Errorf("raw on a terminal: exit %d", r.code)
	}
}
