package rechunk_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/peertest"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

var weather = map[string]array.Spec{
	"time":        {Shape: []int{6}, Chunks: []int{6}, DimensionNames: []string{"time"}},
	"surface/t2m": {Shape: []int{6, 4}, Chunks: []int{3, 4}, DimensionNames: []string{"time", "x"}},
	"surface/nil": {Shape: []int{0, 4}, Chunks: []int{3, 4}},
}

func createWeather(t *testing.T, st *blobstore.Store, format int) {
	root := must(group.Create(t.Context(), st, "", group.Spec{Format: format, Attributes: must(metadata.NewAttributes(map[string]any{"title": "weather"}))}))
	must(root.CreateGroup(t.Context(), "surface", group.Spec{Format: format, Attributes: must(metadata.NewAttributes(map[string]any{"height": 2}))}))
	for path, spec := range weather {
		spec.Format = format
		createCounting(t, st, path, spec)
	}
	check(t, root.Consolidate(t.Context()))
}

func wantWeather(t *testing.T, st *blobstore.Store, chunks map[string][]int) {
	t.Helper()
	root := must(group.Open(t.Context(), st, ""))
	if root.Metadata().Consolidated() == nil || len(must(root.Stale(t.Context()))) > 0 {
		t.Error("the consolidated metadata is missing or stale")
	}
	var title string
	var height int
	check(t, root.Attributes().Get("title", &title))
	check(t, must(root.Group(t.Context(), "surface")).Attributes().Get("height", &height))
	if title != "weather" || height != 2 {
		t.Errorf("the attributes are %q and %d", title, height)
	}
	for path, spec := range weather {
		want, changed := chunks[path]
		if !changed {
			want = spec.Chunks
		}
		if a := wantValues(t, st, path, counting(spec.Shape)); !slices.Equal(a.Chunks(), want) {
			t.Errorf("%s has chunks %v, want %v", path, a.Chunks(), want)
		}
	}
}

func TestHierarchy(t *testing.T) {
	for _, formats := range [][2]int{{2, 2}, {2, 3}, {3, 2}, {3, 3}} {
		src := blobstore.NewMemory()
		createWeather(t, src, formats[0])
		wantWeather(t, copied(t, src, rechunk.Spec{Format: formats[1], Chunks: at(2, 1)}), map[string][]int{"surface/t2m": {2, 1}, "surface/nil": {2, 1}})
		byName := rechunk.Lengths{ByName: map[string]int{"time": 2}}
		dst := copied(t, src, rechunk.Spec{Format: formats[1], Chunks: byName})
		wantWeather(t, dst, map[string][]int{"surface/t2m": {2, 4}, "time": {6}})
		for _, key := range keys(t, dst) {
			if strings.HasSuffix(key, "zarr.json") && formats[1] == 2 || strings.Contains(key, ".z") && formats[1] == 3 {
				t.Errorf("v%d has %s", formats[1], key)
			}
		}
	}
}

func TestStaleConsolidatedMetadataIsNotBelieved(t *testing.T) {
	src := blobstore.NewMemory()
	createWeather(t, src, 3)
	createCounting(t, src.Sub("later/added"), "", array.Spec{Shape: []int{5}})
	dst := copied(t, src, rechunk.Spec{})
	wantWeather(t, dst, nil)
	wantValues(t, dst, "later/added", counting([]int{5}))

	check(t, src.Put(t.Context(), "later/added/zarr.json", []byte("{")))
	wantError(t, rechunk.Copy(t.Context(), src, blobstore.NewMemory(), rechunk.Spec{}), gozarr.ErrCorrupt, "later/added")
}

func TestConsolidatedMetadataAloneIsEnough(t *testing.T) {
	src := blobstore.NewMemory()
	createWeather(t, src, 2)
	for _, key := range keys(t, src) {
		if strings.Contains(key, ".z") && key != ".zmetadata" {
			check(t, src.Delete(t.Context(), key))
		}
	}
	wantWeather(t, copied(t, src, rechunk.Spec{}), nil)
}

func TestHTTPToZipToFolder(t *testing.T) {
	for _, format := range []int{2, 3} {
		dir := t.TempDir()
		createWeather(t, must(blobstore.Open(t.Context(), dir, blobstore.WithoutSync())).Sub("served"), format)
		server := httptest.NewServer(http.FileServer(http.Dir(dir)))
		defer server.Close()
		web := must(blobstore.Open(t.Context(), server.URL+"/served"))
		defer web.Close()

		archive := must(blobstore.CreateZip(t.Context(), filepath.Join(dir, "weather.zip")))
		check(t, rechunk.Copy(t.Context(), web, archive, rechunk.Spec{Chunks: at(5)}))
		check(t, archive.Close())
		archive = must(blobstore.Open(t.Context(), filepath.Join(dir, "weather.zip")))
		defer archive.Close()
		folder := must(blobstore.Open(t.Context(), filepath.Join(dir, "folder"), blobstore.WithoutSync()))
		check(t, rechunk.Copy(t.Context(), archive, folder, rechunk.Spec{}))
		wantWeather(t, folder, map[string][]int{"time": {5}})
		wantContents(t, folder, contents(t, archive))
	}
}

func TestDatasetGoesByItsRootAndKeepsEveryChunk(t *testing.T) {
	src := blobstore.NewMemory()
	marked := must(metadata.NewAttributes(map[string]any{"gozarr_dataset": map[string]any{}}))
	root := must(group.Create(t.Context(), src, "data", group.Spec{Attributes: marked}))
	labels := must(root.CreateArray(t.Context(), "train/label", array.Spec{Shape: []int{400}, Chunks: []int{2}, Type: dtype.Int32}, array.WithFillChunksKept()))
	want := make([]int32, 400)
	want[1] = 9
	check(t, array.Write(t.Context(), labels, want))
	// The root has the commit, and the array's own document lags behind it.
	committed := must(metadata.NewConsolidated(map[string]metadata.Node{
		"train": {Group: must(metadata.NewGroup(3, metadata.Attributes{}))}, "train/label": {Array: labels.Metadata()},
	}))
	check(t, src.Put(t.Context(), "data/zarr.json", must(root.Metadata().WithConsolidated(committed).Documents())[0].Data))
	check(t, src.Put(t.Context(), "data/train/label/zarr.json", must(must(labels.Metadata().WithShape([]int{2})).Documents())[0].Data))

	for _, spec := range []rechunk.Spec{{}, {Chunks: at(3)}, {Shards: at(8)}} {
		dst := copied(t, src, spec)
		a := wantValues(t, dst, "data/train/label", want)
		_, err := array.Read[int32](t.Context(), a.With(array.WithMissingChunksAsErrors()))
		check(t, err)
		if must(group.Open(t.Context(), dst, "data")).Metadata().Consolidated() == nil {
			t.Error("the dataset has no consolidated metadata")
		}
	}
	check(t, src.Delete(t.Context(), "data/train/label/c/7"))
	wantError(t, rechunk.Copy(t.Context(), src, blobstore.NewMemory(), rechunk.Spec{Chunks: at(3)}), gozarr.ErrNotFound, "c/7")
}

func TestXarrayFindsItsDatasetIdentical(t *testing.T) {
	dir := t.TempDir()
	open := func(name string) *blobstore.Store {
		return must(blobstore.Open(t.Context(), filepath.Join(dir, name), blobstore.WithoutSync()))
	}
	peertest.Zarr(t, "testdata/xarray_dataset.py", "write", filepath.Join(dir, "v2"))
	check(t, rechunk.Copy(t.Context(), open("v2"), open("sharded"), rechunk.Spec{
		Format: 3,
		Chunks: rechunk.Lengths{ByName: map[string]int{"time": 5, "lat": 2}},
		Shards: rechunk.Lengths{ByName: map[string]int{"time": 10, "lat": rechunk.Whole}},
	}))
	if a := must(array.Open(t.Context(), open("sharded"), "temperature")); !slices.Equal(a.Shards(), []int{10, 8, 9}) {
		t.Errorf("the shards are %v", a.Shards())
	}
	check(t, rechunk.Copy(t.Context(), open("v2"), open("v3"), rechunk.Spec{Format: 3}))
	check(t, rechunk.Copy(t.Context(), open("sharded"), open("back"), rechunk.Spec{Format: 2}))
	args := []string{"compare"}
	for _, name := range []string{"v2", "sharded", "v3", "back"} {
		args = append(args, filepath.Join(dir, name))
	}
	if got := strings.TrimSpace(string(peertest.Zarr(t, "testdata/xarray_dataset.py", args...))); got != "6 identical" {
		t.Errorf("xarray says %q", got)
	}
}
