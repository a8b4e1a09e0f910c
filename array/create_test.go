package array_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

func TestDefaultLayouts(t *testing.T) {
	for _, shape := range [][]int{{}, {7}, {0}, {0, 0}, {0, 224, 224, 3}, {1000, 1000}, {8760, 721, 1440}, {1 << 40}, {3, 1 << 30}, {1009, 1013, 1019}} {
		a := create(t, blobstore.NewMemory(), array.Spec{Shape: shape})
		total, chunk := 4*shapes.Count(shape), 4*shapes.Count(a.Chunks())
		if chunk > 1<<20 || chunk <= 1<<19 && chunk != total {
			t.Errorf("shape %v: chunks %v take %d bytes", shape, a.Chunks(), chunk)
		}
		if shard := 4 * shapes.Count(a.Shards()); (a.Shards() != nil) != (total >= 256<<20) || a.Shards() != nil && (shard > 64<<20 || shard <= 32<<20) {
			t.Errorf("shape %v: shards %v", shape, a.Shards())
		}
	}
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{10, 10}, Shards: []int{3000, 1001}})
	if chunks := a.Chunks(); 3000%chunks[0] != 0 || 1001%chunks[1] != 0 || shapes.Count(chunks) > 1<<18 || shapes.Count(chunks) < 1<<14 {
		t.Errorf("chunks %v in shards of (3000, 1001)", chunks)
	}
}

// Every bit of a stored chunk is flipped in turn. It may change nothing, but never a value.
func TestNewArraysCarryChecksums(t *testing.T) {
	for _, spec := range []array.Spec{{}, {Format: 2}, {Compression: "gzip"}, {Compression: "blosc"}, {Compression: "crc32c"}, {Chunks: []int{4}, Shards: []int{8}}} {
		spec.Shape = []int{8}
		st := blobstore.NewMemory()
		a := create(t, st, spec)
		want := []int32{1 << 30, -77777, 31337, 4, 987654321, -6, 70707, 88}
		must(t, array.Write(t.Context(), a, want))
		key := a.Metadata().ChunkKey([]int{0})
		stored, err := st.Get(t.Context(), key, 1<<20)
		must(t, err)
		for bit := range 8 * len(stored) {
			damaged := slices.Clone(stored)
			damaged[bit/8] ^= 1 << (bit % 8)
			must(t, st.Put(t.Context(), key, damaged))
			if b, err := array.Read[int32](t.Context(), a); err == nil {
				equal(t, fmt.Sprintf("%+v with bit %d flipped", spec, bit), b.Data, want)
			}
		}
	}
}

func TestStringsAgreeWithASlice(t *testing.T) {
	for _, spec := range []array.Spec{{Chunks: []int{2, 2}}, {Chunks: []int{2, 2}, Format: 2}, {Chunks: []int{1, 2}, Shards: []int{3, 4}}} {
		spec.Shape, spec.Type = []int{4, 3}, dtype.String
		for _, opts := range [][]array.Option{nil, {array.WithCache(array.NewCache(1 << 20))}} {
			a, ctx := create(t, blobstore.NewMemory(), spec, opts...), t.Context()
			must(t, array.Write(ctx, a, strings.Fields("f e d c b ä"), array.Range(1, -5).Step(-1), array.All().Step(-1)))
			must(t, array.Fill(ctx, a, "x", array.At(-1), array.Indices(0, 2)))
			must(t, a.Resize(ctx, []int{4, 2}))
			_, err := array.Append(ctx, a, 1, strings.Fields("1 2 3 4"))
			must(t, err)
			b, err := array.Read[string](ctx, a)
			must(t, err)
			equal(t, "values", b.Data, []string{"ä", "b", "1", "d", "e", "2", "", "", "3", "x", "", "4"})
		}
	}
}

func TestAValueTooLargeToReadBackIsNotWritten(t *testing.T) {
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{2}, Type: dtype.String}, array.WithMaxChunkBytes(1000))
	wantError(t, array.Fill(t.Context(), a, strings.Repeat("x", 600)), gozarr.ErrTooLarge, "limit")
	equal(t, "keys", keys(t, a.Store()), []string{"zarr.json"})
}

func TestDeleteRemovesEverything(t *testing.T) {
	a := create(t, localStore(t, t.TempDir()), array.Spec{Shape: []int{4}, Chunks: []int{1}})
	must(t, array.Write(t.Context(), a, sequence(1, 4)))
	must(t, a.Delete(t.Context()))
	equal(t, "keys", keys(t, a.Store()), nil)
	wantError(t, a.Refresh(t.Context()), gozarr.ErrNotFound)
}

func TestKeysLieUnderTheArraysPath(t *testing.T) {
	for format, want := range map[int]string{2: "g/time/1.0", 3: "g/time/c/1/0"} {
		st := blobstore.NewMemory()
		a, err := array.Create(t.Context(), st, "/g/time/", array.Spec{Shape: []int{2, 1}, Chunks: []int{1, 1}, Type: dtype.Int32, Format: format})
		must(t, err)
		must(t, array.Write(t.Context(), a, sequence(1, 2)))
		if !slices.Contains(keys(t, st), want) {
			t.Errorf("keys %v lack %s", keys(t, st), want)
		}
	}
}

func TestInnerChunkLengthSpelledAsFloat(t *testing.T) {
	const plain = `[{"name":"bytes","configuration":{"endian":"little"}}]`
	st := blobstore.NewMemory()
	must(t, st.Put(t.Context(), "zarr.json", document("[16]", "[16]",
		`[{"name":"sharding_indexed","configuration":{"chunk_shape":[8.0],"codecs":`+plain+`,"index_codecs":`+plain+`}}]`)))
	a := open(t, st)
	equal(t, "chunks", a.Chunks(), []int{8})
	must(t, array.Write(t.Context(), a, sequence(0, 16)))
	equal(t, "values", readAll(t, open(t, st)), sequence(0, 16))
}
