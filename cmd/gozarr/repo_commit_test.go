package main

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/internal/testing/icetest"
)

// npyOf returns a .npy file of an array.
func npyOf(t *testing.T, url string) string {
	t.Helper()
	dir := t.TempDir()
	putFile(t, dir, "a.npy", mustRun(t, "cat", url, "--format", "npy"))
	return filepath.Join(dir, "a.npy")
}

// putNoise stores an array whose chunks are too long to be inline.
func putNoise(t *testing.T, format int) string {
	t.Helper()
	return putArray(t, t.TempDir(), "", array.Spec{Format: format, Chunks: []int{500}, Compression: "none"}, oneToN(2000)...)
}

func TestEachWritingCommandIsOneCommit(t *testing.T) {
	dir, main := initRepo(t)
	mustCommit(t, dir, "copy", putDays(t, "", cf.Encoding{}, 0, 271, 272), main)
	mustRun(t, "repo", "tag", dir, "v1")
	day := putDays(t, "", cf.Encoding{}, 2, 273)
	if c := mustCommit(t, dir, "append", day, main, "--dim", "time", "--message", "Día 3"); c.Message != "Día 3" {
		t.Errorf("the message is %q", c.Message)
	}
	wantOutput(t, "271.0\n272.0\n273.0\n", "cat", dir+"/t2m", "--format", "csv")
	wantOutput(t, "271.0\n272.0\n", "cat", dir+"|icechunk://tag.v1/t2m", "--format", "csv")
	if got := mustRun(t, "tree", dir); strings.Contains(got, "consolidated") {
		t.Errorf("the repository is consolidated:\n%s", got)
	}

	file := npyOf(t, putArray(t, t.TempDir(), "", array.Spec{}, oneToN(2)...))
	nested := main + "/x/y.zarr/a"
	mustCommit(t, dir, "import", file, nested)
	mustCommit(t, dir, "import", file, nested, "--append")
	mustCommit(t, dir, "import", file, nested+"/zarr.json", "--select", "1:3")
	mustCommit(t, dir, "copy", nested, nested, "--chunks", "3", "--overwrite")
	wantOutput(t, "1\n1\n2\n2\n", "cat", nested, "--format", "csv")
	mustCommit(t, dir, "attrs", main+"/x", "--set", "a=1") // It is a group with a document of its own.
	mustCommit(t, dir, "import", file, nested, "--overwrite")
	mustCommit(t, dir, "consolidate", main)
	mustRun(t, "verify", dir, "--strict")

	commits := len(logOf(t, dir))
	for _, args := range [][]string{
		{"append", day, main, "--dim", "time"}, {"append", main, "--abandon"}, {"attrs", main + "/x", "--set", "a=1"},
		{"consolidate", main}, {"migrate", main, "-m", "x"}, {"copy", day, main + "/day", "--dry-run"},
	} {
		if got := mustRun(t, append(args, "--json")...); strings.Contains(got, `"snapshot"`) || len(logOf(t, dir)) != commits {
			t.Errorf("gozarr %q made a commit: %s", args, got)
		}
	}
	for _, args := range [][]string{{"copy", dir + "|icechunk://tag.v1", main, "--overwrite"}, {"append", day, main, "--dim", "time"}, {"consolidate", main}} {
		if got := decodeJSON[committed](t, mustRun(t, append(args, "--json")...)); got.Snapshot != logOf(t, dir)[0].ID.String() {
			t.Errorf("gozarr %q reports the snapshot %q", args, got.Snapshot)
		}
	}
	mustFail(t, exitFailure, "not found", "info", main+"/x")
}

func TestAFailedCommandLeavesTheRepositoryAsItWas(t *testing.T) {
	dir, main := initRepo(t)
	src, damaged := putNoise(t, 3), putNoise(t, 3)
	putFile(t, damaged, "c/3", "short")
	file := npyOf(t, src)
	id := mustCommit(t, dir, "copy", src, main+"/a").ID.String()
	mustRun(t, "repo", "tag", dir, "v1")
	before := filesIn(t, dir)

	absent := filepath.Join(t.TempDir(), "absent")
	for _, command := range [][]string{{"copy", src}, {"import", file}, {"append", "--dim", "time", src}, {"attrs", "--set", "a=1"}, {"consolidate"}, {"migrate"}} {
		with := func(args ...string) []string { return slices.Concat(command, args) }
		mustFail(t, exitFailure, "only a branch takes commits", with(dir+"|icechunk://tag.v1/b")...)
		mustFail(t, exitFailure, "only a branch takes commits", with(dir+"|icechunk://"+id+"/b")...)
		mustFail(t, exitFailure, `no branch "dev"; it has "main"`, with(dir+"|icechunk://branch.dev/b")...)
		mustFail(t, exitFailure, "gozarr repo init", with(absent+"|icechunk:")...)
		mustFail(t, exitFailure, "only Zarr v3", with(main+"|zarr2:b")...)
		mustFail(t, exitUsage, "needs the address of a branch", with(absent, "-m", "x")...)
		mustFail(t, exitUsage, "needs text", with(main+"/b", "-m", "")...)
	}
	mustFail(t, exitFailure, "gozarr: read-only: "+dir+" is an Icechunk repository, which changes only by a commit", "copy", src, dir+"/b")
	mustFail(t, exitFailure, "only Zarr v3", "copy", src, main+"/b", "--zarr-format", "2")
	mustFail(t, exitFailure, "only Zarr v3", "import", file, main+"/b", "--zarr-format", "2")
	mustFail(t, exitUsage, "without --stage", "copy", src, main+"/b", "--stage", "start")
	mustFail(t, exitUsage, "needs --set or --delete", "attrs", main+"/a", "-m", "x")
	mustFail(t, exitFailure, "inside the array", "import", file, main+"/a/b")
	mustFail(t, exitFailure, "already exists", "copy", src, main)
	mustFail(t, exitFailure, "strict JSON", "attrs", main+"/a", "--set", "a=NaN")
	mustFail(t, exitFailure, "nothing was committed", "attrs", main+"/a", "--set", "a=1", "--get", "b")
	mustFail(t, exitFailure, "; nothing was committed\n", "copy", damaged, main+"/a", "--chunks", "400", "--overwrite")

	// The warning about the stray file comes once the old array has been deleted in the session.
	putFile(t, src, "notes.txt", "")
	ctx, interrupt := context.WithCancel(t.Context())
	var stderr strings.Builder
	a := newApp(nil, io.Discard, hookedWriter{&stderr, interrupt})
	if code := a.run(ctx, []string{"copy", src, main + "/a", "--overwrite"}); code != exitFailure || !strings.HasSuffix(stderr.String(), "interrupted; nothing was committed\n") {
		t.Errorf("exit %d with %q", code, &stderr)
	}
	if _, err := os.Stat(absent); err == nil || !maps.Equal(filesIn(t, dir), before) {
		t.Error("a failure left something behind")
	}
}

// A hookedWriter calls hook before each write.
type hookedWriter struct {
	io.Writer
	hook func()
}

func (w hookedWriter) Write(p []byte) (int, error) {
	w.hook()
	return w.Writer.Write(p)
}

func TestCommandsThatOverlapInTime(t *testing.T) {
	dir, main := initRepo(t)
	src, slow := putNoise(t, 3), putNoise(t, 2)
	putFile(t, slow, "notes.txt", "")
	// The other command runs from start to end while the first prints its warning.
	overtaken := func(to string, other ...string) result {
		return runWith(t, func(a *app) {
			a.stderr = hookedWriter{a.stderr, sync.OnceFunc(func() { mustRun(t, other...) })}
		}, "copy", slow, to, "--overwrite")
	}
	if r := overtaken(main+"/g/a", "import", npyOf(t, src), main+"/g/b"); r.code != 0 || len(logOf(t, dir)) != 3 {
		t.Fatalf("%+v", r)
	}
	mustRun(t, "diff", src, dir+"/g/a")
	mustRun(t, "diff", src, dir+"/g/b")
	r := overtaken(main+"/g/a", "attrs", main+"/g/a", "--set", "units=K")
	if r.code != exitFailure || r.stdout != "" || !strings.Contains(r.stderr, `"/g/a" was changed`) || !strings.Contains(r.stderr, "nothing was committed") {
		t.Errorf("%+v", r)
	}
	wantOutput(t, "K\n", "attrs", dir+"/g/a", "--get", "units")
}

func TestCopyAReferenceSetAndARepositoryIntoARepository(t *testing.T) {
	set := t.TempDir()
	putFile(t, set, "data.bin", "xx\x01\x02\x03\x04")
	putFile(t, set, "refs.json", `{".zgroup": {"zarr_format": 2}, "a/0": ["data.bin", 2, 2], "a/1": ["data.bin", 4, 2],
		"a/.zarray": {"zarr_format": 2, "shape": [4], "chunks": [2], "dtype": "|u1", "fill_value": 0, "order": "C", "compressor": null, "filters": null}}`)
	first, main := initRepo(t)
	mustCommit(t, first, "copy", filepath.Join(set, "refs.json"), main)
	second, main := initRepo(t)
	mustCommit(t, second, "copy", first+"/a", main+"/b")
	wantOutput(t, "1\n2\n3\n4\n", "cat", second+"/b", "--format", "csv")
}

func TestTheBindingReadsWhatCommandsCommit(t *testing.T) {
	binding, dir, src := icetest.Start(t), t.TempDir(), t.TempDir()
	repo, main := binding.Create(icetest.Place{Dir: dir}, icetest.Config{Spec: 2}), dir+"|icechunk:"
	s := repo.Session("main")
	s.Set("zarr.json", []byte(`{"zarr_format":3,"node_type":"group","attributes":{}}`))
	s.Commit("a root")

	putArray(t, src, "g/a", array.Spec{Format: 2, Shape: []int{2, 2}, Chunks: []int{1, 2}, Compression: "none"}, []uint8{1, 2, 3, 4}...)
	mustRun(t, "attrs", src+"/g/a", "--set", "range=[NaN, 1]")
	mustRun(t, "consolidate", src)
	putFile(t, src, "README.md", "")
	r := run(t, "copy", src, main, "-m", "from v2")
	for _, want := range []string{`"README.md"`, "consolidated metadata", `attribute "range"`} {
		if r.code != 0 || !strings.Contains(r.stderr, want) {
			t.Fatalf("no warning about %s: %+v", want, r)
		}
	}
	mustCommit(t, dir, "import", npyOf(t, src+"/g/a"), main+"g/a", "--append")
	mustRun(t, "repo", "tag", dir, "v1")

	repo = repo.Reopen()
	got := repo.Dump(icetest.Version{Tag: "v1"})
	keys := []string{"g/a/c/0/0", "g/a/c/1/0", "g/a/c/2/0", "g/a/c/3/0", "g/a/zarr.json", "g/zarr.json", "zarr.json"}
	if !slices.Equal(slices.Sorted(maps.Keys(got)), keys) || string(got["g/a/c/3/0"]) != "\x03\x04" || repo.Ancestry(icetest.Main)[1].Message != "from v2" {
		t.Errorf("the binding reads %q", got)
	}

	old := t.TempDir()
	binding.Create(icetest.Place{Dir: old}, icetest.Config{Spec: 1})
	mustFail(t, exitFailure, "spec 1", "copy", src, old+"|icechunk:")
	mustFail(t, exitFailure, "spec 1", "repo", "tag", old, "v1")
	wantOutput(t, "main  "+firstSnapshot+"\n", "repo", "branch", old)
}
