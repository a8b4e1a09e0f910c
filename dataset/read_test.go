package dataset_test

import (
	"context"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dataset/split"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

func TestRowsComeInTheOrderAsked(t *testing.T) {
	st := blobstore.NewMemory()
	build(t, st, 37, 12)
	d := open(t, st)
	equal(t, d.Splits(), []split.Info{{Name: "train", ShardLengths: []int{10, 10, 10, 7}}, {Name: "test", ShardLengths: []int{10, 2}}})
	model := slices.Concat(samples(1005, 1012), samples(0, 37), samples(10, 20))
	reader := must(dataset.NewReader[sample](must(d.Select("test[5:]+train+train[1shard]"))))
	var readers sync.WaitGroup
	for seed := range uint64(8) {
		readers.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			for range 20 {
				var indices []int
				var want []sample
				for range rng.IntN(30) {
					indices = append(indices, rng.IntN(len(model)))
					want = append(want, model[indices[len(want)]])
				}
				if got, err := reader.Rows(t.Context(), indices); err != nil || !same(got, want) {
					t.Errorf("rows %v: got %v, %v", indices, got, err)
				}
			}
		})
	}
	readers.Wait()
}

func TestAddresses(t *testing.T) {
	st := blobstore.NewMemory()
	build(t, st, 37, 12)
	v := must(open(t, st).Select("train[15:]+test", "label", "_count"))
	equal(t, must(v.Address(6)), dataset.Address{Split: "train", Shard: 2, Row: 1})
	rows := must(v.RowsAt(t.Context(), dataset.Address{Split: "test", Shard: 1, Row: 1}, dataset.Address{Split: "train", Shard: 1, Row: 5}))
	equal(t, slices.Sorted(maps.Keys(rows[0])), []string{"_count", "label"})
	equal(t, must(dataset.As[int64](rows[0]["label"])), 1011)
	equal(t, must(dataset.As[int64](rows[1]["label"])), 15)

	wantError(t, errOf(v.Row(t.Context(), 34)), gozarr.ErrBounds, "row 34", "34 rows")
	wantError(t, errOf(v.Row(t.Context(), -1)), gozarr.ErrBounds)
	wantError(t, errOf(v.Index(dataset.Address{Split: "test", Shard: 1, Row: 2})), gozarr.ErrBounds, "has 2 rows")
	wantError(t, errOf(v.Index(dataset.Address{Split: "test", Shard: 2})), gozarr.ErrBounds, "has 2 shards")
	wantError(t, errOf(v.Index(dataset.Address{Split: "train"})), gozarr.ErrBounds, "not in the selection")
	wantError(t, errOf(v.Index(dataset.Address{Split: "dev"})), gozarr.ErrNotFound, "train, test")
}

func TestSelect(t *testing.T) {
	st := blobstore.NewMemory()
	build(t, st, 7, 3)
	d := open(t, st)
	equal(t, slices.Sorted(maps.Keys(must(must(d.Select("all")).Row(t.Context(), 0)))), []string{"boxes", "caption", "image", "label"})
	wantError(t, errOf(d.Select("dev")), gozarr.ErrNotFound, "train, test")
	wantError(t, errOf(d.Select("train", "lable")), gozarr.ErrNotFound, "lable", "image, label")
	wantError(t, errOf(d.SelectInstructions([]split.Instruction{{Split: "test", Skip: 2, Take: 2}})), gozarr.ErrBounds)
	part := must(d.SelectInstructions(must(split.Even("all", d.Splits(), 2, false))[1]))
	equal(t, must(must(dataset.NewReader[sample](part)).Rows(t.Context(), count(part.Len()))), append(samples(4, 7), sampleOf(1002)))
}

// touched returns a store that records the keys that are read through it.
func touched(objects *faultstore.Faults) (*blobstore.Store, func() []string) {
	var mu sync.Mutex
	var keys []string
	st := objects.Open(func(op faultstore.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if !op.After {
			keys = append(keys, op.Key)
		}
		return nil
	})
	return st, func() (taken []string) {
		mu.Lock()
		defer mu.Unlock()
		taken, keys = keys, nil
		slices.Sort(taken)
		return taken
	}
}

func TestOnlyWhatIsNeededIsRead(t *testing.T) {
	objects := faultstore.New(false)
	build(t, objects.Open(nil), 60, 3)
	st, take := touched(objects)
	d := open(t, st)
	v := must(d.Select("train[9:26]"))
	must(v.Rows(t.Context(), nil))
	equal(t, take(), []string{"zarr.json"})

	type label struct {
		Label int64 `zarr:"label"`
	}
	reader := must(dataset.NewReader[label](v))
	must(reader.Row(t.Context(), 0))
	take()
	equal(t, must(reader.Rows(t.Context(), []int{2, 0, 1, 2, 0})), []label{{11}, {9}, {10}, {11}, {9}})
	equal(t, take(), []string{"train/label/c/1"})

	must(v.Rows(t.Context(), count(v.Len())))
	read := slices.Compact(take())
	equal(t, must(v.Keys(t.Context())), read)
}

func TestClose(t *testing.T) {
	objects := faultstore.New(false)
	build(t, objects.Open(nil), 6, 0)
	st := objects.Open(nil)
	d := open(t, st)
	v := must(d.Select("train"))
	loader := must(dataset.NewLoader[dataset.Batch](v, dataset.LoaderSpec{BatchSize: 1}))
	var errs []error
	for _, err := range loader.Batches(t.Context()) {
		check(d.Close())
		errs = append(errs, err)
	}
	equal(t, len(errs), 2)
	wantError(t, errs[1], fs.ErrClosed)
	wantError(t, errOf(v.Row(t.Context(), 0)), fs.ErrClosed)
	wantError(t, errOf(v.Rows(t.Context(), nil)), fs.ErrClosed)
	equal(t, len(readAll[sample](t, open(t, st), "all")), 6)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, errOf(must(open(t, st).Select("all")).Row(ctx, 0)), context.Canceled)
}

func TestAReaderKeepsItsVersion(t *testing.T) {
	st := blobstore.NewMemory()
	w := build(t, st, 10, 0)
	before := open(t, st)
	must(dataset.Append(t.Context(), w, "train", samples(10, 20)))
	check(w.AddSplit(t.Context(), "dev"))
	must(dataset.Append(t.Context(), w, "dev", samples(50, 53)))
	wantError(t, w.AddSplit(t.Context(), "dev"), gozarr.ErrExists)
	after := open(t, st)
	equal(t, after.Version(), before.Version()+3)
	equal(t, readAll[sample](t, before, "train[50%:]"), samples(5, 10))
	equal(t, readAll[sample](t, after, "train[50%:]+dev"), append(samples(10, 20), samples(50, 53)...))
	equal(t, len(split.Diff(before.Splits(), after.Splits())), 2)

	// Updates show in earlier versions, although the new boxes lie past their values.
	for _, n := range []int{103, 100, 102} {
		check(dataset.Update(t.Context(), w, "train", []int{1}, []sample{sampleOf(n)}))
		equal(t, readAll[sample](t, before, "train[:3]"), []sample{sampleOf(0), sampleOf(n), sampleOf(2)})
	}
	equal(t, problemKinds(t, st), nil)
}

func TestAMissingChunkIsDamage(t *testing.T) {
	st := blobstore.NewMemory()
	w := must(dataset.Create(t.Context(), st, "", smallSpec()))
	must(dataset.Append(t.Context(), w, "train", make([]sample, 10)))
	equal(t, readAll[sample](t, open(t, st), "train"), make([]sample, 10))

	check(st.Delete(t.Context(), "train/label/c/1"))
	wantError(t, errOf(dataset.Append(t.Context(), w, "train", samples(0, 1))), gozarr.ErrCorrupt, "train/label")
	wantError(t, dataset.Update(t.Context(), w, "train", []int{8}, samples(0, 1)), gozarr.ErrCorrupt, "train/label")
	wantError(t, errOf(must(open(t, st).Select("train")).Row(t.Context(), 9)), gozarr.ErrCorrupt, "train/label", "c/1")

	// An append that begins a chunk brings its shard back, and not the chunks before it.
	st = blobstore.NewMemory()
	w = build(t, st, 4, 0)
	check(st.Delete(t.Context(), "train/label/c/0"))
	must(dataset.Append(t.Context(), w, "train", samples(4, 5)))
	wantError(t, errOf(must(open(t, st).Select("train")).Row(t.Context(), 3)), gozarr.ErrCorrupt, "train/label")
}

func TestBadRaggedEntries(t *testing.T) {
	for _, c := range []struct {
		path   string
		values []int64
	}{{"start", []int64{-1}}, {"start", []int64{1<<63 - 1}}, {"shape", []int64{1 << 61, 4}}, {"shape", []int64{1, 3}}, {"shape", []int64{-1, 4}}} {
		st := blobstore.NewMemory()
		build(t, st, 4, 0)
		check(array.Write(t.Context(), must(array.Open(t.Context(), st, "train/boxes/"+c.path)), c.values, array.At(1)))
		wantError(t, errOf(must(open(t, st).Select("train")).Row(t.Context(), 1)), gozarr.ErrCorrupt, "boxes", "row 1")
		equal(t, problemKinds(t, st), []dataset.ProblemKind{dataset.OutOfStep})
	}
}

// rechunked copies a dataset into other chunks, without shards or consolidated metadata.
func rechunked(t *testing.T, src *blobstore.Store, format int) *blobstore.Store {
	ctx, dst := t.Context(), blobstore.NewMemory()
	from := must(group.Open(ctx, src, ""))
	must(group.Create(ctx, dst, "", group.Spec{Format: format, Attributes: from.Attributes()}))
	for member, err := range from.Walk(ctx) {
		if check(err); member.Node.Array != nil {
			a := must(from.Array(ctx, member.Path))
			spec := array.Spec{Format: format, Shape: a.Shape(), Type: a.Type(), Chunks: []int{7, 1, 2}[:len(a.Shape())]}
			check(must(array.Create(ctx, dst, member.Path, spec, array.WithFillChunksKept())).WriteBuffer(ctx, must(a.ReadBuffer(ctx))))
		}
	}
	return dst
}

func TestRechunkingChangesNothing(t *testing.T) {
	src := blobstore.NewMemory()
	build(t, src, 37, 5)
	for _, format := range []int{2, 3} {
		st := rechunked(t, src, format)
		equal(t, readAll[sample](t, open(t, st), "train[1shard:]+test"), append(samples(10, 37), samples(1000, 1005)...))
		spec := dataset.LoaderSpec{BatchSize: 5, Shuffle: dataset.BlockShuffle}
		equal(t, labelsOf(t, newLoader(t, open(t, st), "all", spec), -1), labelsOf(t, newLoader(t, open(t, src), "all", spec), -1))
		check(dataset.Consolidate(t.Context(), rechunked(t, src, format), ""))
		equal(t, problemKinds(t, st), nil)
		w, err := dataset.OpenWriter(t.Context(), st, "")
		if format == 2 {
			wantError(t, err, gozarr.ErrUnsupported, "v3")
			continue
		}
		must(dataset.Append(t.Context(), must(w, err), "train", samples(37, 45)))
		equal(t, readAll[sample](t, open(t, st), "train"), samples(0, 45))
	}
}

func TestPlainGroups(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	add := func(path string, values []int64, shape ...int) {
		check(array.Write(ctx, must(array.Create(ctx, st, path, array.Spec{Shape: shape, Type: dtype.Int64})), values))
	}
	add("a/x", []int64{1, 2, 3, 4}, 2, 2)
	add("a/y", []int64{0, 0}, 2)
	add("a/scale", []int64{9})
	add("b/x", []int64{5, 6}, 1, 2)
	add("b/y", []int64{7}, 1)
	type row struct {
		X []int64 `zarr:"x"`
		Y int64   `zarr:"y"`
	}
	equal(t, readAll[row](t, open(t, st), "b+a"), []row{{[]int64{5, 6}, 7}, {[]int64{1, 2}, 0}, {[]int64{3, 4}, 0}})
	equal(t, readAll[row](t, must(dataset.Open(ctx, st, "b")), "train"), []row{{[]int64{5, 6}, 7}})
	wantError(t, errOf(dataset.OpenWriter(ctx, st, "")), gozarr.ErrInvalid, "manifest")
	wantError(t, errOf(dataset.Open(ctx, st, "a/x")), gozarr.ErrInvalid, "array")
	wantError(t, errOf(dataset.Open(ctx, st, "c")), gozarr.ErrNotFound)

	add("b/z", []int64{1}, 1)
	wantError(t, errOf(dataset.Open(ctx, st, "")), gozarr.ErrInvalid, `"z"`, "WithArrays")
	add("a/z", []int64{1, 2, 3}, 3)
	wantError(t, errOf(dataset.Open(ctx, st, "")), gozarr.ErrInvalid, `"z" has 3`)
	wantError(t, errOf(dataset.Open(ctx, st, "", dataset.WithArrays("w"))), gozarr.ErrNotFound, `"w"`)
	equal(t, len(readAll[row](t, open(t, st, dataset.WithArrays("x", "y")), "all")), 3)
}

func TestANewerFormatIsRefused(t *testing.T) {
	st := blobstore.NewMemory()
	build(t, st, 2, 0)
	root := objects(t, st)["zarr.json"]
	root = strings.Replace(strings.ReplaceAll(root, `"format": `, `"format":`), `"format":1`, `"format":2`, 1)
	check(st.Put(t.Context(), "zarr.json", []byte(strings.Replace(root, `"schema"`, `"schema":"new","was"`, 1))))
	wantError(t, errOf(dataset.Open(t.Context(), st, "")), gozarr.ErrUnsupported, "format 2")
	wantError(t, errOf(dataset.OpenWriter(t.Context(), st, "")), gozarr.ErrUnsupported, "format 2")
}

func TestNilTransformsAndSourcesAreRefused(t *testing.T) {
	st := blobstore.NewMemory()
	build(t, st, 1, 0)
	view := must(open(t, st).Select("all"))
	wantError(t, errOf(dataset.NewReader[dataset.Row](view, nil)), gozarr.ErrInvalid, "transform 0")
	wantError(t, errOf(dataset.NewLoader[dataset.Batch](nil, dataset.LoaderSpec{BatchSize: 1})), gozarr.ErrInvalid, "source")
}
