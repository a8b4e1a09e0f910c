package gathertest

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

// pack writes an array of random values, and puts all its objects in one file of an archive.
func pack(t *testing.T, spec array.Spec) (_ *archive, _ *blobstore.Store, values []uint8) {
	ctx, plain := t.Context(), blobstore.NewMemory()
	spec.Type, values = dtype.Uint8, make([]uint8, spec.Shape[0]*spec.Shape[1])
	_, _ = rand.NewChaCha8([32]byte{}).Read(values)
	a, err := array.Create(ctx, plain, "", spec)
	must(t, err)
	must(t, array.Write(ctx, a, values))

	archive, x := newArchive(t, 0, func(int) (string, int) { return "", 0 }), table{}
	for entry, err := range plain.List(ctx, "") {
		must(t, err)
		data, err := plain.Get(ctx, entry.Key, entry.Size)
		must(t, err)
		x[entry.Key] = blobstore.Reference{Data: data}
	}
	for _, key := range slices.Sorted(maps.Keys(x)) {
		if data := x[key].Data; !strings.Contains(key, "z") {
			x[key] = blobstore.Reference{URL: origin + "f", Offset: int64(len(archive.files["f"])), Length: int64(len(data))}
			archive.files["f"] = append(archive.files["f"], data...)
		}
	}
	return archive, archive.indexed(x), values
}

func TestOtherLayoutsTakeOneRequest(t *testing.T) {
	shape := []int{30, 22}
	for name, spec := range map[string]array.Spec{
		"zstd":        {Shape: shape, Chunks: []int{4, 5}, Compression: "zstd"},
		"v2":          {Shape: shape, Chunks: []int{4, 5}, Format: 2},
		"shards":      {Shape: shape, Chunks: []int{2, 5}, Shards: []int{4, 10}},
		"rectilinear": {Shape: shape, Edges: [][]metadata.Run{{{Length: 3, Count: 2}, {Length: 12, Count: 2}}, {{Length: 11, Count: 2}}}},
	} {
		archive, st, want := pack(t, spec)
		got, err := array.Read[uint8](t.Context(), openArray(t, st))
		if sent := archive.requests(); err != nil || !slices.Equal(got.Data, want) || len(sent) != 1 {
			t.Errorf("%s: Read gives %v, %v, by the requests %v", name, got.Data, err, sent)
		}
		report, err := inspect.Verify(t.Context(), st)
		if sent := archive.requests(); err != nil || !report.OK || len(sent) != 1 {
			t.Errorf("%s: Verify gives %+v, %v, by the requests %v", name, report, err, sent)
		}
		got, err = array.Read[uint8](t.Context(), openArray(t, st, array.WithCache(array.NewCache(1<<20))))
		if err != nil || !slices.Equal(got.Data, want) {
			t.Errorf("%s: Read with a cache gives %v, %v", name, got.Data, err)
		}
	}
}

func TestPartsOfLargeChunksAreStillReadByRange(t *testing.T) {
	const length = 2 * gap
	archive, st, values := pack(t, array.Spec{Shape: []int{2, length}, Chunks: []int{1, length}, Compression: "none", NoChecksum: true})
	got, err := array.Read[uint8](t.Context(), openArray(t, st), array.All(), array.At(5))
	if want := []uint8{values[5], values[length+5]}; err != nil || !slices.Equal(got.Data, want) {
		t.Errorf("got %v, %v, want %v", got.Data, err, want)
	}
	if got, want := archive.requests(), []span{{"f", 5, 6}, {"f", length + 5, length + 6}}; !slices.Equal(got, want) {
		t.Errorf("the requests are %v, want %v", got, want)
	}
}

// The read takes its keys in three lots. Some of the copy's blocks have too many keys to share runs.
func TestThousandsOfChunks(t *testing.T) {
	archive, st, want := pack(t, array.Spec{Shape: []int{50, 60}, Chunks: []int{1, 1}, Compression: "none", NoChecksum: true})
	got, err := array.Read[uint8](t.Context(), openArray(t, st, array.WithBudget(array.NewBudget(array.Limits{Bytes: 1 << 20}))))
	if sent := archive.requests(); err != nil || !slices.Equal(got.Data, want) || len(sent) != 3 {
		t.Errorf("Read: %v, by the requests %v", err, sent)
	}
	dst := blobstore.NewMemory()
	must(t, rechunk.Copy(t.Context(), st, dst, rechunk.Spec{Chunks: lengths(t, "40,40")}))
	got, err = array.Read[uint8](t.Context(), openArray(t, dst))
	if sent := archive.requests(); err != nil || !slices.Equal(got.Data, want) || len(sent) > 10 {
		t.Errorf("Copy: %v, by the requests %v", err, sent)
	}
}
