package rechunk_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/rechunk"
)

const (
	v2Group   = `{"zarr_format":2}`
	v2Numbers = `{"zarr_format":2,"shape":[4],"chunks":[2],"dtype":"|u1","fill_value":0,"order":"C","compressor":null,"filters":null}`
)

func putAll(t testing.TB, st *blobstore.Store, objects ...map[string]string) *blobstore.Store {
	t.Helper()
	for _, some := range objects {
		for key, data := range some {
			check(t, st.Put(t.Context(), key, []byte(data)))
		}
	}
	return st
}

func onDisk(t testing.TB, dir string) *blobstore.Store {
	st := must(blobstore.Open(t.Context(), dir, blobstore.WithoutSync()))
	t.Cleanup(func() { st.Close() })
	return st
}

func noise(n int) string {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

// bioformatsNodes is a store in the layout of bioformats2raw, without its files.
var bioformatsNodes = map[string]string{
	".zgroup": v2Group, ".zattrs": `{"bioformats2raw.layout":3}`, "OME/.zgroup": v2Group,
	"0/.zgroup": v2Group, "0/0/.zarray": v2Numbers, "0/0/0": "\x01\x02",
}

var someFiles = map[string]string{
	"OME/METADATA.ome.xml": "<OME/>", "README": "", "0/zmetadata": "nobody's document", "0/caf\xe9 100%": "latin-1",
	"images/a/1.png": noise(70_000), "images/a/.zattrs": "{", ".nczgroup": "{}",
}

// wantFiles checks that a store holds these files, and nothing else but the nodes of bioformatsNodes.
func wantFiles(t testing.TB, st *blobstore.Store, want map[string]string) {
	t.Helper()
	wantValues(t, st, "0/0", []uint8{1, 2, 0, 0})
	got := contents(t, st)
	maps.DeleteFunc(got, func(key, _ string) bool {
		folder, isV3 := strings.CutSuffix(key, "zarr.json")
		return strings.HasPrefix(key, "0/0/") || bioformatsNodes[key] != "" || isV3 && bioformatsNodes[folder+".zgroup"] != "" ||
			key == "OME/.zattrs" || key == "0/.zattrs"
	})
	if !maps.Equal(got, want) {
		t.Errorf("the files %q are not %q, or differ", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
}

// warningsOf copies a store, and returns what was said.
func warningsOf(t testing.TB, src, dst *blobstore.Store, spec rechunk.Spec) (said []string) {
	t.Helper()
	check(t, rechunk.Copy(t.Context(), src, dst, spec, rechunk.WithWarnings(func(w gozarr.Warning) {
		said = append(said, string(w.Kind)+" "+w.String())
	})))
	return said
}

func wantSaid(t testing.TB, said []string, patterns ...string) {
	t.Helper()
	matches := func(text, pattern string) bool {
		start, end, _ := strings.Cut(pattern, "*")
		return strings.HasPrefix(text, start) && strings.Contains(text, end)
	}
	if !slices.EqualFunc(said, patterns, matches) {
		t.Errorf("got the warnings %q, want %q", said, patterns)
	}
}

func TestFilesAreCopied(t *testing.T) {
	src := putAll(t, blobstore.NewMemory(), bioformatsNodes, someFiles)
	for _, spec := range []rechunk.Spec{{}, {Format: 3}, {Chunks: at(3)}, {MaxMemory: 8 << 10}} {
		dst := blobstore.NewMemory()
		wantSaid(t, warningsOf(t, src, dst, spec))
		wantFiles(t, dst, someFiles)
	}
}

func TestWorkersShareTheFilesOfAPlan(t *testing.T) {
	ctx, src, dst := t.Context(), putAll(t, blobstore.NewMemory(), bioformatsNodes, someFiles), blobstore.NewMemory()
	plan := must(rechunk.NewPlan(ctx, src, rechunk.Spec{}))
	id, tasks := must(plan.Start(ctx, src, dst)).ID(), plan.Stages()[0].Tasks
	var sent rechunk.Plan
	check(t, sent.UnmarshalJSON(must(plan.MarshalJSON())))
	if len(sent.Files()) != len(someFiles) || !slices.Equal(sent.Files(), plan.Files()) {
		t.Fatalf("the plan has the files %v", sent.Files())
	}
	for task := range tasks {
		job := must(sent.Join(src, dst, id))
		wantError(t, job.Finish(ctx), gozarr.ErrInvalid, "not finished")
		check(t, job.RunShare(ctx, 0, task, tasks))
	}
	check(t, must(sent.Join(src, dst, id)).Finish(ctx))
	wantFiles(t, dst, someFiles)

	escaping := bytes.Replace(must(plan.MarshalJSON()), []byte("README"), []byte("..%2Fx"), 1)
	wantError(t, sent.UnmarshalJSON(escaping), gozarr.ErrInvalid, "no file")
}

func TestAnInterruptedCopyOfFilesResumesOrIsOverwritten(t *testing.T) {
	many := map[string]string{}
	for i := range 200 {
		many["samples/"+strconv.Itoa(1000+i)+".bin"] = strconv.Itoa(i) + noise(20_000)
	}
	ctx, src, errCut := t.Context(), putAll(t, blobstore.NewMemory(), bioformatsNodes, many), errors.New("cut")
	interrupted := func() *faultstore.Faults {
		objects := faultstore.New(false)
		wantError(t, rechunk.Copy(ctx, src, objects.Open(func(op faultstore.Op) error {
			if op.Kind == "write" && op.Key == "samples/1190.bin" {
				return errCut
			}
			return nil
		}), rechunk.Spec{}), errCut, "1190.bin")
		return objects
	}
	var written atomic.Int64
	counting := func(op faultstore.Op) error {
		if op.Kind == "write" && op.After && strings.HasPrefix(op.Key, "samples/") {
			written.Add(1)
		}
		return nil
	}
	dst := interrupted().Open(counting)
	wantNoNode(t, dst)
	check(t, rechunk.Copy(ctx, src, dst, rechunk.Spec{}))
	wantFiles(t, dst, many)
	if n := written.Load(); n == 0 || n == 200 {
		t.Errorf("resuming wrote %d of 200 files", n)
	}

	dst = interrupted().Open(counting)
	other := putAll(t, blobstore.NewMemory(), bioformatsNodes, someFiles)
	putAll(t, dst, map[string]string{"samples/mine.bin": "not the copy's"})
	wantError(t, rechunk.Copy(ctx, other, dst, rechunk.Spec{}, rechunk.WithOverwrite()), gozarr.ErrExists, "mine.bin")
	check(t, dst.Delete(ctx, "samples/mine.bin"))
	check(t, rechunk.Copy(ctx, other, dst, rechunk.Spec{}, rechunk.WithOverwrite()))
	wantFiles(t, dst, someFiles)

	dst = interrupted().Open(counting)
	putAll(t, src, map[string]string{"samples/1000.bin": "changed"})
	wantError(t, rechunk.Copy(ctx, src, dst, rechunk.Spec{}), gozarr.ErrExists, "other files")
}

func TestAFileLargerThanTheBudgetIsCopiedWithinIt(t *testing.T) {
	ctx, dir, large := t.Context(), t.TempDir(), map[string]string{"OME/raw.tiff": noise(20<<20 + 1)}
	src := putAll(t, onDisk(t, filepath.Join(dir, "src")), bioformatsNodes, large)
	archive := must(blobstore.CreateZip(ctx, filepath.Join(dir, "a.zip")))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	check(t, errors.Join(rechunk.Copy(ctx, src, archive, rechunk.Spec{MaxMemory: 1 << 20}), archive.Close()))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8<<20 {
		t.Errorf("the copy allocated %d bytes", allocated)
	}
	wantFiles(t, copied(t, onDisk(t, filepath.Join(dir, "a.zip")), rechunk.Spec{MaxMemory: 1 << 20}), large)
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	dir := t.TempDir()
	src := putAll(t, onDisk(t, dir), bioformatsNodes, map[string]string{
		"0/0/2": "past the shape", "0/0/notes/a": "", "0/0/notes/b": "", "0/0/z": "",
		"half/__gozarr_copy/claim.json": "{}", "half/c/0": "",
		"more/kept": "x", "more/gone/__gozarr_deleting": "", "more/gone/0": "", "more/gone/1": "",
	})
	if os.Symlink("nowhere", filepath.Join(dir, "link")) != nil {
		t.Skip("no symbolic links")
	}
	dst := blobstore.NewMemory()
	wantSaid(t, warningsOf(t, src, dst, rechunk.Spec{}),
		"left-out half: *unfinished", "left-out link: *broken link", "left-out more/gone: *unfinished", "left-out 0/0: *4 objects inside the array, but no chunk of it: 2, notes/a, notes/b, ...")
	wantFiles(t, dst, map[string]string{"more/kept": "x"})
	if got := keys(t, dst.Sub("0/0")); !slices.Equal(slices.DeleteFunc(got, func(key string) bool { return key[0] == '.' }), []string{"0"}) {
		t.Errorf("the array holds %q", keys(t, dst.Sub("0/0")))
	}

	// Only a bucket can have these.
	src, dst = putAll(t, blobstore.NewMemory(), bioformatsNodes, map[string]string{"OME": "", "0": "x"}), onDisk(t, t.TempDir())
	wantSaid(t, warningsOf(t, src, dst, rechunk.Spec{}), "left-out 0: *a folder has the same name")
	wantFiles(t, dst, map[string]string{})
}

func TestHiddenFilesAreLeftOutWithAWarning(t *testing.T) {
	src := putAll(t, blobstore.NewMemory(), bioformatsNodes, map[string]string{
		".git/config": "a token", ".git/old/zarr.json": "no node", ".env": "a secret", "0/.DS_Store": "x",
		"docs/a.txt": "kept", "docs/.zfs/snapshot/a.txt": "x", "docs/z/.b": "x",
	})
	dst := blobstore.NewMemory()
	wantSaid(t, warningsOf(t, src, dst, rechunk.Spec{}), "left-out left out: hidden*: .env, .git, docs/.zfs, ...", "left-out 0: *: .DS_Store")
	wantFiles(t, dst, map[string]string{"docs/a.txt": "kept"})
}

func TestWhatMayNotBeReadDoesNotStopACopy(t *testing.T) {
	dir := t.TempDir()
	src := putAll(t, onDisk(t, dir), bioformatsNodes, map[string]string{"private.key": "secret", "README": "kept", "0/0/private/a": "x"})
	for _, name := range []string{"private.key", "0/0/private"} {
		check(t, os.Chmod(filepath.Join(dir, name), 0))
		t.Cleanup(func() { check(t, os.Chmod(filepath.Join(dir, name), 0o700)) })
	}
	if _, err := os.ReadFile(filepath.Join(dir, "private.key")); err == nil {
		t.Skip("permissions do not bind this user")
	}
	dst := blobstore.NewMemory()
	wantSaid(t, warningsOf(t, src, dst, rechunk.Spec{}), "left-out private.key: *permission", "left-out 0/0: *permission denied")
	wantFiles(t, dst, map[string]string{"README": "kept"})
}

func TestADestinationAmongTheFilesIsRefused(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	src := putAll(t, onDisk(t, dir), bioformatsNodes)
	putAll(t, onDisk(t, elsewhere), map[string]string{"a.png": "x"})
	if os.Symlink(elsewhere, filepath.Join(dir, "images")) != nil {
		t.Skip("no symbolic links")
	}
	wantError(t, rechunk.Copy(t.Context(), src, onDisk(t, filepath.Join(elsewhere, "copy")), rechunk.Spec{}), gozarr.ErrInvalid, "inside the source")
}

func TestNamedFilesAreCopiedFromAServerThatCannotList(t *testing.T) {
	xml := "<OME>" + noise(300_000) + "</OME>"
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	must(w.Write([]byte(xml)))
	check(t, w.Close())
	dir := t.TempDir()
	putAll(t, onDisk(t, dir), bioformatsNodes, map[string]string{
		"OME/METADATA.ome.xml": zipped.String(), "README": "unseen",
		".zmetadata": `{"zarr_consolidated_format":1,"metadata":{".zgroup":` + v2Group + `,".zattrs":{"bioformats2raw.layout":3},"0/0/.zarray":` + v2Numbers + `}}`,
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".xml") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	defer server.Close()
	for _, budget := range []int{0, 128 << 10} {
		dst := blobstore.NewMemory()
		wantSaid(t, warningsOf(t, onDisk(t, server.URL), dst, rechunk.Spec{MaxMemory: budget}))
		check(t, dst.Delete(t.Context(), ".zmetadata"))
		wantFiles(t, dst, map[string]string{"OME/METADATA.ome.xml": xml})
	}
	wantSaid(t, warningsOf(t, onDisk(t, server.URL+"/0/0"), blobstore.NewMemory(), rechunk.Spec{}))
}

func TestACopyGetsTheGroupsAboveIt(t *testing.T) {
	const v3Group = `{"zarr_format":3,"node_type":"group"}`
	src := blobstore.NewMemory()
	createCounting(t, src, "", array.Spec{Shape: []int{2}})
	for _, c := range []struct {
		to     string
		before map[string]string
		made   []string
		said   []string
	}{
		{"x/a.zarr/train/image", nil, []string{"x/a.zarr/train/zarr.json", "x/a.zarr/zarr.json"}, nil},
		{"x/plain/train/image", nil, nil, nil},
		{"x/a/train/image", map[string]string{"x/a/zarr.json": v3Group}, []string{"x/a/train/zarr.json"}, nil},
		{"x/a.zarr/image", map[string]string{"zarr.json": v3Group}, []string{"x/a.zarr/zarr.json"}, nil},
		{"x/backup/a.zarr", map[string]string{"zarr.json": v3Group}, nil, nil},
		{"all.zarr/x/a.zarr", nil, nil, nil},
		{"all.zarr/x/a.zarr", map[string]string{"all.zarr/zarr.json": v3Group}, []string{"all.zarr/x/zarr.json"}, nil},
		{"a.zarr/train/image", map[string]string{"a.zarr/train/zarr.json": v3Group}, []string{"a.zarr/zarr.json"}, nil},
		{"a.zarr/train/image", map[string]string{"a.zarr/__gozarr_copy/claim.json": "{}"}, nil, nil},
		{"a.zarr/train/image", map[string]string{"a.zarr/.zgroup": v2Group}, []string{"a.zarr/train/.zgroup"}, []string{"incompatible *in v2"}},
		{
			"a.zarr/train/image",
			map[string]string{"a.zarr/zarr.json": `{"zarr_format":3,"node_type":"group","consolidated_metadata":{"kind":"inline","must_understand":false,"metadata":{}}}`},
			[]string{"a.zarr/train/zarr.json"}, []string{"stale *a.zarr does not show this change to train/image"},
		},
	} {
		dir, bucket := t.TempDir(), faultstore.New(true).Open(func(faultstore.Op) error { return nil })
		for whole, dst := range map[*blobstore.Store]*blobstore.Store{onDisk(t, dir): onDisk(t, filepath.Join(dir, c.to)), bucket: bucket.Sub(c.to)} {
			putAll(t, whole, c.before)
			wantSaid(t, warningsOf(t, src, dst, rechunk.Spec{}), c.said...)
			after := contents(t, whole)
			maps.DeleteFunc(after, func(key, data string) bool { return strings.HasPrefix(key, c.to+"/") || c.before[key] == data })
			if made := slices.Sorted(maps.Keys(after)); !slices.Equal(made, c.made) {
				t.Errorf("a copy to %s made %q, want %q", dst.URL(), made, c.made)
			}
		}
	}

	bucket := putAll(t, blobstore.NewMemory(), map[string]string{"a.zarr/.zarray": v2Numbers})
	_ = rechunk.Copy(t.Context(), src, bucket.Sub("a.zarr/train/image"), rechunk.Spec{})
	if got := keys(t, bucket.Sub("a.zarr/train")); slices.Contains(got, ".zgroup") || slices.Contains(got, "zarr.json") {
		t.Errorf("a group was made inside an array: %q", got)
	}
}

func TestACopySucceedsWhateverIsAllowedAboveIt(t *testing.T) {
	src := blobstore.NewMemory()
	createCounting(t, src, "", array.Spec{Shape: []int{2}})
	for _, c := range []struct {
		to, refused string // The operations whose kind starts so fail outside the destination.
		err         error
		said        []string
	}{
		{"a.zarr/train/image", "", fs.ErrPermission, nil},
		{"a.zarr/train/image", "write", fs.ErrPermission, []string{"incompatible *could not be made a group"}},
		{"a.zarr/train/image", "write", syscall.EROFS, []string{"incompatible *could not be made a group"}},
		{"a.zarr/train/image", "", errors.New("cut"), []string{"incompatible *train cannot be read"}},
		{"backup/a.zarr", "", errors.New("cut"), nil},
	} {
		bucket := faultstore.New(true).Open(func(op faultstore.Op) error {
			if !strings.HasPrefix(op.Key, c.to) && strings.HasPrefix(op.Kind, c.refused) {
				return c.err
			}
			return nil
		})
		wantSaid(t, warningsOf(t, src, bucket.Sub(c.to), rechunk.Spec{}), c.said...)
		must(array.Open(t.Context(), bucket, c.to))
	}
}

func TestADatasetKeepsItsLinkedFiles(t *testing.T) {
	type row[T any] struct {
		Image T       `zarr:"image"`
		Boxes []int32 `zarr:"boxes"`
	}
	ctx, dir := t.Context(), t.TempDir()
	src := onDisk(t, filepath.Join(dir, "src"))
	w := must(dataset.Create(ctx, src, "", dataset.Spec{Columns: []dataset.Column{
		{Name: "image", Link: true}, {Name: "boxes", Type: dtype.Int32, Shape: []int{dataset.Ragged}},
	}}))
	link := func(url string) row[dataset.Link] { return row[dataset.Link]{dataset.Link{URL: url}, []int32{1, 2, 3}} }
	must(dataset.Append(ctx, w, "train", []row[dataset.Link]{link("images/a.png"), link("train/b.png"), link("s3://photos/c.png")}))
	check(t, w.Close(ctx))
	putAll(t, src, map[string]string{"images/a.png": "first", "train/b.png": "second"})

	folder := filepath.Join(dir, "dst")
	dst := onDisk(t, folder)
	wantSaid(t, warningsOf(t, src, dst, rechunk.Spec{}))
	d := must(dataset.Open(ctx, dst, "", dataset.WithLocations(dataset.Location{URL: folder})))
	defer d.Close()
	for i, want := range []string{"first", "second"} {
		if got := must(must(d.Select("train")).Row(ctx, i))["image"].Bytes; string(got) != want {
			t.Errorf("row %d has %q", i, got)
		}
	}
	if report := must(inspect.Verify(ctx, dst, inspect.WithStrict())); len(report.Findings) > 0 {
		t.Errorf("verify finds %v", report.Findings)
	}

	// Over HTTP only the links tell of the files.
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	served, fetched := onDisk(t, server.URL+"/src"), blobstore.NewMemory()
	wantSaid(t, warningsOf(t, served, fetched, rechunk.Spec{}))
	if got := contents(t, fetched); got["images/a.png"] != "first" || got["train/b.png"] != "second" {
		t.Errorf("the copy over HTTP has %q", keys(t, fetched))
	}
	check(t, fetched.Put(ctx, "images/a.png", []byte("First")))
	if found := must(inspect.Diff(ctx, src, fetched)).Differences; len(found) != 1 || found[0].Path != "images/a.png" {
		t.Errorf("diff finds %v", found)
	}
	w = must(dataset.OpenWriter(ctx, src, ""))
	must(dataset.Append(ctx, w, "train", []row[dataset.Link]{link("gone.png"), link("./images/a.png"), link("zarr.json"), link("train/image/c/0/0")}))
	check(t, w.Close(ctx))
	wantSaid(t, warningsOf(t, served, blobstore.NewMemory(), rechunk.Spec{}), `left-out *1 linked file that the source lacks or forbids, such as "gone.png"`)
	if planned := must(rechunk.NewPlan(ctx, served, rechunk.Spec{})).Files(); !slices.Equal(planned, []rechunk.File{{Key: "images/a.png", Size: 5}, {Key: "train/b.png", Size: 6}}) {
		t.Errorf("the plan has the files %v", planned)
	}

	w = must(dataset.OpenWriter(ctx, src, ""))
	must(dataset.Append(ctx, w, "train", []row[dataset.Link]{link("../files/d.png"), link("images/../../e.png")}))
	check(t, w.Close(ctx))
	putAll(t, src, map[string]string{"uncommitted/zarr.json": `{"zarr_format":3,"node_type":"group"}`})
	wantSaid(t, warningsOf(t, src, blobstore.NewMemory(), rechunk.Spec{}),
		"left-out uncommitted: *consolidated metadata", `left-out train/image: *2 relative links, such as "../files/d.png"`)
}
