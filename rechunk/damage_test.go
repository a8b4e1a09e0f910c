package rechunk_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

func TestFiltersThatWouldChangeValuesAreDropped(t *testing.T) {
	const fill = -9999
	for _, c := range []struct {
		filter metadata.Codec
		values []float32
		shards []int
	}{
		{metadata.Codec{Name: "bitround", Config: []byte(`{"keepbits":4}`)}, []float32{1, 2, fill, fill}, []int{4}},
		{metadata.Codec{Name: "numcodecs.delta", Config: []byte(`{"dtype":"<f4"}`)}, []float32{1e8, 1e8, 1, 2}, nil},
	} {
		src := blobstore.NewMemory()
		a := must(array.Create(t.Context(), src, "", array.Spec{
			Shape: []int{4}, Chunks: []int{2}, Shards: c.shards, Type: dtype.Float32, Fill: must(dtype.ValueOf(dtype.Float32, float32(fill))),
			Codecs: []metadata.Codec{c.filter, {Name: "bytes", Config: []byte(`{"endian":"little"}`)}},
		}))
		check(t, array.Write(t.Context(), a, c.values))
		wantValues(t, src, "", c.values)

		dst := copiedWithWarning(t, src, rechunk.Spec{Chunks: at(4)}, gozarr.WarnCodecsChanged, strings.TrimPrefix(c.filter.Name, "numcodecs."))
		wantValues(t, dst, "", c.values)
		wantValues(t, copied(t, src, rechunk.Spec{Chunks: at(4), Compression: "zstd"}), "", c.values)
		wantValues(t, copied(t, src, rechunk.Spec{Chunks: at(1)}), "", c.values)
	}
}

func TestAnArrayWithoutItsDocumentIsNotLeftOut(t *testing.T) {
	for format, document := range map[int]string{2: ".zarray", 3: "zarr.json"} {
		src := blobstore.NewMemory()
		createWeather(t, src, format)
		check(t, src.Delete(t.Context(), "surface/t2m/"+document))
		wantError(t, rechunk.Copy(t.Context(), src, blobstore.NewMemory(), rechunk.Spec{}), gozarr.ErrCorrupt, "surface/t2m")

		check(t, src.DeleteAll(t.Context(), "surface/t2m"))
		_, err := array.Open(t.Context(), copied(t, src, rechunk.Spec{}), "surface/t2m")
		wantError(t, err, gozarr.ErrNotFound)
	}
}

func TestAnUnfinishedCopyIsNoSourceThroughConsolidatedMetadata(t *testing.T) {
	other, spec := mapsToSeries(t)
	src := blobstore.NewMemory()
	createCounting(t, src, "only", array.Spec{Shape: []int{3}})
	check(t, must(group.Open(t.Context(), src, "")).Consolidate(t.Context()))
	must(must(rechunk.NewPlan(t.Context(), other, spec)).Start(t.Context(), other, src.Sub("only"), rechunk.WithOverwrite()))
	wantError(t, rechunk.Copy(t.Context(), src, blobstore.NewMemory(), rechunk.Spec{}), gozarr.ErrNotFound, "unfinished")
}

func TestARefusedOverwriteLeavesTheCopyResumable(t *testing.T) {
	src, spec := mapsToSeries(t)
	plan, dst := must(rechunk.NewPlan(t.Context(), src, spec)), blobstore.NewMemory()
	check(t, must(plan.Start(t.Context(), src, dst)).RunShare(t.Context(), 0, 0, 1))
	check(t, dst.Put(t.Context(), "notes.txt", []byte("mine")))
	before := contents(t, dst)
	wantError(t, plan.Check(t.Context(), src, dst, rechunk.WithOverwrite()), gozarr.ErrExists, "notes.txt")
	wantError(t, rechunk.Copy(t.Context(), src, dst, spec, rechunk.WithOverwrite()), gozarr.ErrExists, "notes.txt")
	wantContents(t, dst, before)
	check(t, rechunk.Copy(t.Context(), src, dst, spec))
	wantValues(t, dst, "", counting([]int{32, 16, 16}))
}

func TestAnOverwriteThatWasCutShortDoesNotResume(t *testing.T) {
	src, spec := mapsToSeries(t)
	plan, faults := must(rechunk.NewPlan(t.Context(), src, spec)), faultstore.New(false)
	dst := faults.Open(nil)
	check(t, must(plan.Start(t.Context(), src, dst)).RunShare(t.Context(), 0, 0, 1))
	dying := faults.Open(func(op faultstore.Op) error {
		if op.Kind == "delete" && op.After {
			return errInjected
		}
		return nil
	})
	wantError(t, rechunk.Copy(t.Context(), src, dying, spec, rechunk.WithOverwrite()), errInjected)
	wantError(t, rechunk.Copy(t.Context(), src, dst, spec), gozarr.ErrExists, "rechunk.WithOverwrite")
	check(t, rechunk.Copy(t.Context(), src, dst, spec, rechunk.WithOverwrite()))
	wantValues(t, dst, "", counting([]int{32, 16, 16}))
}

func TestOverwritingSparesWhatTheSourceLinksTo(t *testing.T) {
	for _, link := range []string{"c/1/3", "c/1", "c", "zarr.json"} {
		dir := t.TempDir()
		open := func(name string) *blobstore.Store {
			return must(blobstore.Open(t.Context(), filepath.Join(dir, name), blobstore.WithoutSync()))
		}
		src, dst := open("src"), open("dst")
		for _, st := range []*blobstore.Store{src, dst} {
			createCounting(t, st, "", array.Spec{Shape: []int{2, 5}, Chunks: []int{1, 1}})
		}
		check(t, os.RemoveAll(filepath.Join(dir, "src", link)))
		if err := os.Symlink(filepath.Join(dir, "dst", link), filepath.Join(dir, "src", link)); err != nil {
			t.Skip("no symbolic links:", err)
		}
		wantError(t, rechunk.Copy(t.Context(), src, dst, rechunk.Spec{Chunks: at(2, 5)}, rechunk.WithOverwrite()), gozarr.ErrInvalid, link)
		wantValues(t, src, "", counting([]int{2, 5}))
	}
}

func TestACopyThatWasOverwrittenDoesNotFinish(t *testing.T) {
	ctx, src, dst := t.Context(), blobstore.NewMemory(), blobstore.NewMemory()
	createCounting(t, src, "", array.Spec{Shape: []int{8}, Chunks: []int{2}})
	job := must(must(rechunk.NewPlan(ctx, src, rechunk.Spec{})).Start(ctx, src, dst))
	check(t, rechunk.Copy(ctx, src, dst, rechunk.Spec{Chunks: at(4)}, rechunk.WithOverwrite()))
	want := contents(t, dst)
	check(t, job.RunShare(ctx, 0, 0, 1))
	wantError(t, job.Finish(ctx), gozarr.ErrConflict)
	wantContents(t, dst, want)
}
