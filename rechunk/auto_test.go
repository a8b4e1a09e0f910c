package rechunk_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

func ExampleWithChosenCompression() {
	ctx, src, dst := context.Background(), blobstore.NewMemory(), blobstore.NewMemory()
	a, err := array.Create(ctx, src, "index", array.Spec{Shape: []int{4096}, Type: dtype.Int32})
	if err == nil {
		err = array.Write(ctx, a, counting(a.Shape()))
	}
	if err != nil {
		log.Fatal(err)
	}

	report := rechunk.WithChosenCompression(func(path, compression string) { fmt.Println(path, compression) })
	err = rechunk.Copy(ctx, src, dst, rechunk.Spec{Compression: array.AutoCompression}, report)
	if err != nil {
		log.Fatal(err)
	}
	// Output: index blosc:zstd,2,bitshuffle
}

func TestAutoChoosesForEachArray(t *testing.T) {
	ctx, src := t.Context(), blobstore.NewMemory()
	createCounting(t, src, "counts", array.Spec{Shape: []int{64, 64}, Chunks: []int{32, 64}, Shards: []int{64, 64}})
	createCounting(t, src, "scalar", array.Spec{})
	createCounting(t, src, "empty", array.Spec{Shape: []int{0, 4}})
	createCounting(t, src, "big-endian", array.Spec{Shape: []int{4096}, Codecs: []metadata.Codec{{Name: "bytes", Config: []byte(`{"endian":"big"}`)}}})
	must(array.Create(ctx, src, "fill", array.Spec{Shape: []int{4096}, Type: dtype.Float64}))
	words := []string{"sun", "", "rain"}
	check(t, array.Write(ctx, must(array.Create(ctx, src, "words", array.Spec{Shape: []int{3}, Chunks: []int{2}, Type: dtype.String})), words))

	const shuffled = "blosc:zstd,2,bitshuffle"
	want := map[string]string{"counts": shuffled, "big-endian": shuffled, "scalar": "zstd:3", "empty": "zstd:3", "fill": "zstd:3", "words": "zstd:3"}
	for _, format := range []int{2, 3} {
		dst, got := blobstore.NewMemory(), map[string]string{}
		note := rechunk.WithChosenCompression(func(path, compression string) { got[path] = compression })
		check(t, rechunk.Copy(ctx, src, dst, rechunk.Spec{Compression: "auto", Format: format}, note))
		if !maps.Equal(got, want) {
			t.Errorf("v%d: chose %v", format, got)
		}
		wantValues(t, dst, "words", words)
		wantValues(t, dst, "scalar", []int32{1})
		wantValues(t, dst, "big-endian", counting([]int{4096}))
		wantContents(t, dst.Sub("counts"), contents(t, copied(t, src.Sub("counts"), rechunk.Spec{Compression: shuffled, Format: format})))
	}
}

func TestAutoOnARectilinearGrid(t *testing.T) {
	src := blobstore.NewMemory()
	createCounting(t, src, "", array.Spec{Shape: []int{3000}, Edges: [][]metadata.Run{{{Length: 1000, Count: 1}, {Length: 2000, Count: 1}}}})
	a := wantValues(t, copied(t, src, rechunk.Spec{Compression: "auto"}), "", counting([]int{3000}))
	if chain := a.Metadata().Codecs(); chain[1].Name != "blosc" {
		t.Errorf("the codecs are %s", chain)
	}
}

func TestEveryWorkerOfAnAutoCopyHasTheSameChoice(t *testing.T) {
	ctx, dst := t.Context(), blobstore.NewMemory()
	src, spec := mapsToSeries(t)
	spec.Compression = array.AutoCompression
	plan := must(rechunk.NewPlan(ctx, src, spec))
	first := must(plan.Start(ctx, src, dst))
	check(t, first.RunShare(ctx, 0, 0, 1))

	// One worker is sent the plan, one plans for itself, and one is told the choice.
	var sent rechunk.Plan
	check(t, sent.UnmarshalJSON(must(plan.MarshalJSON())))
	if got := sent.ChosenCompression(); len(got) != 1 || !maps.Equal(got, plan.ChosenCompression()) {
		t.Errorf("the plan arrived with %v", got)
	}
	check(t, must(sent.Join(src, dst, first.ID())).RunShare(ctx, 1, 0, 3))
	check(t, must(must(rechunk.NewPlan(ctx, src, spec)).Start(ctx, src, dst)).RunShare(ctx, 1, 1, 3))

	spec.Compression = "gzip"
	wantError(t, rechunk.Copy(ctx, src, dst, spec), gozarr.ErrExists, "another layout")
	spec.Compression = plan.ChosenCompression()[""]
	check(t, rechunk.Copy(ctx, src, dst, spec))
	wantContents(t, dst, contents(t, copied(t, src, spec)))
}

func TestAutoChecksTheMemoryBeforeItSamples(t *testing.T) {
	src := blobstore.NewMemory()
	createCounting(t, src, "", array.Spec{Shape: []int{4096}})
	check(t, src.Put(t.Context(), "c/0", []byte("damaged")))
	_, err := rechunk.NewPlan(t.Context(), src, rechunk.Spec{Compression: "auto", MaxMemory: 1 << 10})
	wantError(t, err, gozarr.ErrTooLarge)
	_, err = rechunk.NewPlan(t.Context(), src, rechunk.Spec{Compression: "auto"})
	wantError(t, err, gozarr.ErrCorrupt, "c/0")
}
