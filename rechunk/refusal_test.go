package rechunk_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

func TestBadSpecsAreRefusedBeforeAnythingIsWritten(t *testing.T) {
	plain := array.Spec{Type: dtype.Int32, Chunks: []int{4, 6}, DimensionNames: []string{"y", "x"}}
	for _, c := range []struct {
		from array.Spec
		spec rechunk.Spec
		kind error
		text string
	}{
		{plain, rechunk.Spec{Chunks: at(4)}, gozarr.ErrInvalid, "2 dimensions"},
		{plain, rechunk.Spec{Chunks: at(4, 0)}, gozarr.ErrInvalid, "length 0"},
		{plain, rechunk.Spec{Chunks: rechunk.Lengths{ByName: map[string]int{"z": 2}}}, gozarr.ErrInvalid, `["x" "y"]`},
		{plain, rechunk.Spec{Shards: at(8, 8)}, gozarr.ErrInvalid, "multiple"},
		{plain, rechunk.Spec{Shards: at(8, 6), NoShards: true}, gozarr.ErrInvalid, "NoShards"},
		{plain, rechunk.Spec{Shards: at(8, 6), Format: 2}, gozarr.ErrUnsupported, "shards"},
		{plain, rechunk.Spec{Format: 4}, gozarr.ErrInvalid, "format 4"},
		{plain, rechunk.Spec{Compression: "zip"}, gozarr.ErrInvalid, "zip"},
		{plain, rechunk.Spec{Compression: "gzip:99"}, gozarr.ErrInvalid, "level"},
		{plain, rechunk.Spec{MaxMemory: -1}, gozarr.ErrInvalid, "negative"},
		{plain, rechunk.Spec{Chunks: at(1<<20, 1<<20)}, gozarr.ErrTooLarge, "limit"},
		{array.Spec{Type: dtype.Int32, Edges: [][]metadata.Run{{{Length: 1, Count: 1}, {Length: 19, Count: 1}}, {{Length: 30}}}}, rechunk.Spec{Format: 2}, gozarr.ErrUnsupported, "rectilinear"},
	} {
		src, dst := blobstore.NewMemory(), blobstore.NewMemory()
		c.from.Shape = []int{20, 30}
		must(array.Create(t.Context(), src, "", c.from))
		createCounting(t, dst, "", array.Spec{Shape: []int{3}})
		before := contents(t, dst)
		t.Run(c.text, func(t *testing.T) {
			wantError(t, rechunk.Copy(t.Context(), src, dst, c.spec, rechunk.WithOverwrite()), c.kind, c.text)
			wantContents(t, dst, before)
		})
	}
	wantError(t, rechunk.Copy(t.Context(), blobstore.NewMemory(), blobstore.NewMemory(), rechunk.Spec{}), gozarr.ErrNotFound)
}

func TestTheLeastMemoryNamedIsTheLeastThatWorks(t *testing.T) {
	src := blobstore.NewMemory()
	createCounting(t, src, "", array.Spec{Shape: []int{128, 128}, Chunks: []int{64, 64}})
	for _, spec := range []rechunk.Spec{{}, {Chunks: at(8, 8)}, {Chunks: at(100, 128)}, {Shards: at(256, 64)}} {
		spec.MaxMemory = 100
		_, err := rechunk.NewPlan(t.Context(), src, spec)
		wantError(t, err, gozarr.ErrTooLarge, "limit")
		least := must(strconv.Atoi(regexp.MustCompile(`works is (\d+)KiB`).FindStringSubmatch(err.Error())[1]))
		spec.MaxMemory = least << 10
		wantValues(t, copied(t, src, spec), "", counting([]int{128, 128}))
		spec.MaxMemory -= 1 << 10
		_, err = rechunk.NewPlan(t.Context(), src, spec)
		wantError(t, err, gozarr.ErrTooLarge)
	}
}

func TestOneLargeChunkLeavesLittleRoomForBlocks(t *testing.T) {
	src := blobstore.NewMemory()
	createCounting(t, src, "", array.Spec{Shape: []int{8, 2048}, Chunks: []int{1, 2048}})
	wantValues(t, copied(t, src, rechunk.Spec{Chunks: at(8, 8), MaxMemory: 19 << 10}), "", counting([]int{8, 2048}))
}

func TestOccupiedDestinations(t *testing.T) {
	src, spec := mapsToSeries(t)
	want := contents(t, copied(t, src, spec))

	node := blobstore.NewMemory()
	createWeather(t, node, 2)
	before := contents(t, node)
	wantError(t, rechunk.Copy(t.Context(), src, node, spec), gozarr.ErrExists, "overwrite")
	check(t, must(rechunk.NewPlan(t.Context(), src, spec)).Check(t.Context(), src, node, rechunk.WithOverwrite()))
	wantContents(t, node, before)
	check(t, rechunk.Copy(t.Context(), src, node, spec, rechunk.WithOverwrite()))
	wantContents(t, node, want)

	papers := map[string]string{"thesis/draft.txt": "years of work"}
	folder := storeOf(t, papers)
	wantError(t, rechunk.Copy(t.Context(), src, folder, spec), gozarr.ErrExists, "not empty")
	wantError(t, rechunk.Copy(t.Context(), src, folder, spec, rechunk.WithOverwrite()), gozarr.ErrExists, "not empty")
	wantContents(t, folder, papers)

	wantError(t, rechunk.Copy(t.Context(), src, blobstore.NewMemory(blobstore.WithReadOnly()), spec), gozarr.ErrReadOnly)
}

func TestOverlappingStoresAreRefused(t *testing.T) {
	dir := t.TempDir()
	open := func(name string) *blobstore.Store {
		return must(blobstore.Open(t.Context(), filepath.Join(dir, name), blobstore.WithoutSync()))
	}
	createWeather(t, open("a"), 3)
	createWeather(t, open("b"), 3)
	if err := os.Symlink(filepath.Join(dir, "a"), filepath.Join(dir, "link")); err != nil {
		t.Skip("no symbolic links:", err)
	}
	check(t, os.Symlink(filepath.Join(dir, "a", "time"), filepath.Join(dir, "b", "borrowed")))
	memory := blobstore.NewMemory()
	createWeather(t, memory, 3)
	before := contents(t, open("."))
	for _, stores := range [][2]*blobstore.Store{
		{open("a"), open("a")}, {open("a"), open("link")},
		{open("a"), open("a/new/deep")}, {open("a"), open("link/new")}, {open("a"), open(".").Sub("link/new")},
		{open("a/surface"), open("a")}, {open("link/surface"), open("a")},
		{open("b"), open("a")}, {open("b"), open("a/time")},
		{memory, memory}, {memory, memory.Sub("new")}, {memory.Sub("time"), memory},
	} {
		wantError(t, rechunk.Copy(t.Context(), stores[0], stores[1], rechunk.Spec{}, rechunk.WithOverwrite()), gozarr.ErrInvalid, "the source")
	}
	wantContents(t, open("."), before)
	check(t, rechunk.Copy(t.Context(), open("a"), open("a2"), rechunk.Spec{}))
	check(t, rechunk.Copy(t.Context(), memory.Sub("time"), memory.Sub("time2"), rechunk.Spec{}))
}
