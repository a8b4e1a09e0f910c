package array_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
)

func wantError(t testing.TB, err, kind error, mentions ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got error %v, want %v", err, kind)
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Fatalf("error %q does not mention %q", err, text)
		}
	}
}

func readError(a *array.Array, sel ...array.Selector) error {
	_, err := array.Read[int32](context.Background(), a, sel...)
	return err
}

func TestBadArgumentsAreNamed(t *testing.T) {
	ctx := t.Context()
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{4, 6}, Chunks: []int{2, 2}})
	must(t, array.Write(ctx, a, sequence(0, 24)))

	_, err := array.Read[float32](ctx, a)
	wantError(t, err, gozarr.ErrType, "float32", "int32")
	_, err = array.ReadAs[string](ctx, a)
	wantError(t, err, gozarr.ErrType)
	wantError(t, readError(a, array.All(), array.At(6)), gozarr.ErrBounds, "index 6", "axis 1")
	wantError(t, readError(a, array.Indices(0, -5)), gozarr.ErrBounds, "index -5")
	wantError(t, readError(a, array.At(0), array.At(0), array.At(0)), gozarr.ErrBounds, "3 axes")
	wantError(t, readError(a, array.Mask([]bool{true})), gozarr.ErrBounds, "mask")
	wantError(t, readError(a, array.Points([]int{0, 1}, []int{2})), gozarr.ErrInvalid, "point 1")
	wantError(t, readError(a, array.All().Step(0)), gozarr.ErrInvalid, "step")
	wantError(t, readError(a, array.At(1).Step(2)), gozarr.ErrInvalid, "step")
	wantError(t, readError(a, array.Ellipsis(), array.Ellipsis()), gozarr.ErrInvalid, "ellipsis")
	wantError(t, array.ReadInto(ctx, a, make([]int32, 25)), gozarr.ErrBounds, "25", "24")
	wantError(t, array.Write(ctx, a, []int32{7}), gozarr.ErrBounds, "24")
	wantError(t, array.Write(ctx, a, make([]int64, 24)), gozarr.ErrType)
	wantError(t, a.WriteBuffer(ctx, dtype.NewBuffer(dtype.Uint32, []int{24})), gozarr.ErrType)
	wantError(t, a.Resize(ctx, []int{4}), gozarr.ErrInvalid)
	wantError(t, a.Resize(ctx, []int{-1, 2}), gozarr.ErrInvalid)
	_, err = array.Append(ctx, a, 0, sequence(0, 7))
	wantError(t, err, gozarr.ErrBounds, "7 elements")
	_, err = array.Append(ctx, a, 2, sequence(0, 6))
	wantError(t, err, gozarr.ErrBounds, "axis 2")
	_, err = a.Reserve(ctx, 0, math.MaxInt)
	wantError(t, err, gozarr.ErrBounds)

	equal(t, "after refused calls", readAll(t, open(t, a.Store())), sequence(0, 24))
}

// The expected values are what Python gives for list(range(10))[text].
func TestSlicesFollowPython(t *testing.T) {
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{10}, Chunks: []int{3}})
	must(t, array.Write(t.Context(), a, sequence(0, 10)))
	for text, want := range map[string][]int32{
		"": sequence(0, 10), "...": sequence(0, 10), "-1": {9}, "7:99": {7, 8, 9}, "-99:2": {0, 1}, "5:2": {}, "::-4": {9, 5, 1},
		"5:2:-1": {5, 4, 3}, "99:6:-2": {9, 7}, "2:-99:-1": {2, 1, 0}, "-99::-1": {}, ":-8:-3": {9, 6, 3}, "10:": {}, " 1 : 3 ,": {1, 2},
		"::9223372036854775807": {0}, "::-9223372036854775808": {9}, "[4, -1, 4]": {4, 9, 4}, "[]": {}, "[(3,), (1,)]": {3, 1},
		"[True,false,false,false,false,false,false,false,false,true]": {0, 9},
	} {
		sel, err := array.ParseSelection(text)
		must(t, err)
		equal(t, text, readAll(t, a, sel...), want)
	}
	for _, text := range []string{"a", "1.5", "1:2:3:4", "::0", "[1", "1]", ",", "1,,2", "[1,true]", "[0:3]", "99999999999999999999"} {
		_, err := array.ParseSelection(text)
		wantError(t, err, gozarr.ErrInvalid, text)
	}
}

func FuzzParseSelection(f *testing.F) {
	for _, seed := range []string{"0:10, ::2, [4,1]", "..., -1", "[(0,1),(2,2)], ::-3", "[true,false,true]", "-9223372036854775808::-1"} {
		f.Add(seed)
	}
	a := create(f, blobstore.NewMemory(), array.Spec{Shape: []int{3, 4, 5}, Chunks: []int{2, 3, 2}, Compression: "none"})
	must(f, array.Write(f.Context(), a, sequence(1, 60)))
	f.Fuzz(func(t *testing.T, text string) {
		sel, err := array.ParseSelection(text)
		if err != nil || len(text) > 200 {
			return
		}
		if b, err := array.Read[int32](t.Context(), a, sel...); err == nil {
			if slices.ContainsFunc(b.Data, func(v int32) bool { return v < 1 || v > 60 }) {
				t.Fatalf("%q read %v, which the array does not hold", text, b.Data)
			}
		} else if !errors.Is(err, gozarr.ErrBounds) && !errors.Is(err, gozarr.ErrInvalid) {
			t.Fatal(err)
		}
	})
}

func TestOpenNamesWhatIsThere(t *testing.T) {
	st, ctx := blobstore.NewMemory(), t.Context()
	_, err := array.Open(ctx, st, "nothing")
	wantError(t, err, gozarr.ErrNotFound, "nothing")
	spec := array.Spec{Shape: []int{2}, Type: dtype.Int8}
	_, err = array.Create(ctx, st, "surface/t2m", spec)
	must(t, err)
	if _, err = array.Open(ctx, st, "surface"); err == nil || !strings.Contains(err.Error(), "group") || !strings.Contains(err.Error(), "t2m") {
		t.Fatalf("opening a group gave %v", err)
	}
	_, err = array.Create(ctx, st, "surface/t2m", spec)
	wantError(t, err, gozarr.ErrExists, "surface/t2m")
}

func TestImpossibleLayoutsAreRefused(t *testing.T) {
	for mention, spec := range map[string]array.Spec{
		"negative": {Shape: []int{-1}},
		"chunks":   {Shape: []int{4}, Chunks: []int{0}},
		"axis":     {Shape: []int{4}, Chunks: []int{2, 2}},
		"multiple": {Shape: []int{4}, Chunks: []int{3}, Shards: []int{4}},
		"v2":       {Shape: []int{4}, Shards: []int{4}, Format: 2},
		"brotli":   {Shape: []int{4}, Compression: "brotli"},
		"fast":     {Shape: []int{4}, Compression: "zstd:fast"},
		"level":    {Shape: []int{4}, Compression: "gzip:12"},
		"limit":    {Shape: []int{4}, Chunks: []int{1 << 40}},
		"mystery":  {Shape: []int{4}, Codecs: []metadata.Codec{{Name: "bytes"}, {Name: "mystery"}}},
	} {
		st := blobstore.NewMemory()
		spec.Type = dtype.Int32
		if _, err := array.Create(t.Context(), st, "", spec); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%+v: got %v, want an error about %q", spec, err, mention)
		}
		equal(t, "keys after a refusal", keys(t, st), nil)
	}
}

func keys(t testing.TB, st *blobstore.Store) (all []string) {
	for entry, err := range st.List(context.Background(), "") {
		must(t, err)
		all = append(all, entry.Key)
	}
	slices.Sort(all)
	return all
}

func TestDamageIsNeverFill(t *testing.T) {
	damages := map[string]func([]byte) []byte{
		"empty":     func([]byte) []byte { return []byte{} },
		"truncated": func(b []byte) []byte { return b[:len(b)-4] },
		"halved":    func(b []byte) []byte { return b[:len(b)/2] },
		"doubled":   func(b []byte) []byte { return append(slices.Clone(b), 1, 2, 3, 4, 5, 6, 7, 8) },
	}
	for i, spec := range []array.Spec{
		{Chunks: []int{8}}, {Chunks: []int{8}, Compression: "none"}, {Chunks: []int{1 << 17}, Compression: "none"},
		{Chunks: []int{8}, Compression: "gzip"}, {Chunks: []int{2}, Shards: []int{8}},
	} {
		for name, damage := range damages {
			for _, st := range []*blobstore.Store{localStore(t, t.TempDir()), faultstore.New(true).Open(nil)} {
				t.Run(fmt.Sprint(i, name), func(t *testing.T) {
					spec.Shape = []int{8}
					a := create(t, st, spec)
					must(t, array.Write(t.Context(), a, sequence(1, 8)))
					equal(t, "before", readAll(t, a, array.At(0)), []int32{1})
					stored, err := st.Get(t.Context(), "c/0", 1<<20)
					must(t, err)
					must(t, st.Put(t.Context(), "c/0", damage(stored)))
					wantError(t, readError(a), gozarr.ErrCorrupt, "c/0")
					wantError(t, readError(a, array.At(0)), gozarr.ErrCorrupt, "c/0")
					wantError(t, a.VerifyObject(t.Context(), []int{0}), gozarr.ErrCorrupt, "c/0")
					wantError(t, array.Fill[int32](t.Context(), a, 9, array.At(0)), gozarr.ErrCorrupt, "c/0")
				})
			}
		}
	}
}

func TestMissingChunksAsErrors(t *testing.T) {
	for _, spec := range []array.Spec{{Chunks: []int{2}}, {Chunks: []int{2}, Shards: []int{4}}} {
		spec.Shape = []int{8}
		a := create(t, blobstore.NewMemory(), spec, array.WithMissingChunksAsErrors())
		must(t, array.Write(t.Context(), a, sequence(1, 2), array.To(2)))
		for _, a := range []*array.Array{a, a.With(array.WithCache(array.NewCache(1 << 20)))} {
			equal(t, "stored", readAll(t, a, array.To(2)), sequence(1, 2))
			wantError(t, readError(a, array.At(2)), gozarr.ErrNotFound, "c/")
			wantError(t, readError(a, array.At(7)), gozarr.ErrNotFound, "c/")
		}
	}
}

func TestReadOnlyStoreRefusesEveryWrite(t *testing.T) {
	faults, ctx := faultstore.New(false), t.Context()
	create(t, faults.Open(nil), array.Spec{Shape: []int{4}})
	a := open(t, faults.Open(nil, blobstore.WithReadOnly()))
	_, appendErr := array.Append(ctx, a, 0, []int32{1})
	_, writerErr := array.NewRowWriter[int32](a)
	for _, err := range []error{array.Write(ctx, a, sequence(0, 4)), a.Resize(ctx, []int{2}), a.Delete(ctx), appendErr, writerErr} {
		wantError(t, err, gozarr.ErrReadOnly)
	}
}

func TestUndeclaredNestedKeys(t *testing.T) {
	st, ctx := localStore(t, t.TempDir()), t.Context()
	must(t, st.Put(ctx, ".zarray", []byte(`{"zarr_format":2,"shape":[2,1],"chunks":[1,1],"dtype":"<i4","compressor":null,"fill_value":5,"order":"C","filters":null}`)))
	must(t, st.Put(ctx, "1/0", []byte{9, 0, 0, 0}))
	a := open(t, st)
	equal(t, "values", readAll(t, a), []int32{5, 9})
	wantError(t, array.Write(ctx, a, sequence(0, 2)), gozarr.ErrUnsupported, "dimension_separator")
}

func document(shape, chunks, codecs string) []byte {
	return fmt.Appendf(nil, `{"zarr_format":3,"node_type":"array","shape":%s,"data_type":"int32","fill_value":3,"chunk_key_encoding":{"name":"default"},
		"chunk_grid":{"name":"regular","configuration":{"chunk_shape":%s}},"codecs":%s}`, shape, chunks, codecs)
}

func TestLimits(t *testing.T) {
	const plain = `[{"name":"bytes","configuration":{"endian":"little"}}]`
	shard := func(chunks, codecs string) string {
		return `[{"name":"sharding_indexed","configuration":{"chunk_shape":` + chunks + `,"codecs":` + codecs + `,"index_codecs":` + plain + `}}]`
	}
	stored := func(doc []byte, opts ...array.Option) *array.Array {
		st := blobstore.NewMemory()
		must(t, st.Put(t.Context(), "zarr.json", doc))
		return open(t, st, opts...)
	}
	nested := plain
	for range 8 {
		nested = shard("[1]", nested)
	}
	equal(t, "8 shards deep", readAll(t, stored(document("[1]", "[1]", nested))), []int32{3})
	wantError(t, readError(stored(document("[1]", "[1]", shard("[1]", nested)))), gozarr.ErrTooLarge, "limit", "8")
	wantError(t, readError(stored(document("[1]", "[536870913]", plain))), gozarr.ErrTooLarge, "limit", "2147483652", "WithMaxChunkBytes")
	equal(t, "a raised limit", readAll(t, stored(document("[1]", "[536870913]", plain), array.WithMaxChunkBytes(3<<30))), []int32{3})
	wantError(t, readError(stored(document("[1]", "[16777217]", shard("[1]", plain)))), gozarr.ErrTooLarge, "limit", "index")
	equal(t, "a 4 TiB shard of small chunks", readAll(t, stored(document("[1]", "[1099511627776]", shard("[1048576]", plain)))), []int32{3})

	huge := stored(document("[1048576,1048576]", "[1,1]", plain))
	wantError(t, readError(huge), gozarr.ErrTooLarge, "limit", "4398046511104", "WithMaxResultBytes")
	equal(t, "one of 10^12 chunks", readAll(t, huge, array.At(-1), array.At(-1)), []int32{3})
	wantError(t, readError(huge.With(array.WithMaxResultBytes(39)), array.At(0), array.To(10)), gozarr.ErrTooLarge, "limit")
	wantError(t, readError(stored(document("[4611686018427387904,4]", "[1,1]", plain))), gozarr.ErrTooLarge, "limit")

	unknown := stored(document("[8]", "[4]", shard("[2]", `["bytes","frobnicate"]`)))
	wantError(t, unknown.Supported(), gozarr.ErrUnsupported, "frobnicate")
	equal(t, "an unreadable array's chunks", unknown.Chunks(), []int{2})
}

func TestBadTextAmongManyIsNamedBeforeAnyWrite(t *testing.T) {
	texts := slices.Repeat([]string{"né"}, 50_000)
	st := blobstore.NewMemory()
	a, err := array.Create(t.Context(), st, "", array.Spec{Shape: []int{len(texts)}, Type: dtype.String, Chunks: []int{5000}})
	must(t, err)
	for _, bad := range []int{49_999, 32_768, 16_383} {
		texts[bad] = "n\xe9"
		wantError(t, array.Write(t.Context(), a, texts), gozarr.ErrType, fmt.Sprintf("element %d:", bad))
	}
	equal(t, "keys", keys(t, st), []string{"zarr.json"})
}
