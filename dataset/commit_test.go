package dataset_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
)

var errInjected = errors.New("injected fault")

// scenario is a write to a dataset whose train split has samples 0 to 6.
type scenario struct {
	name  string
	write func(context.Context, *dataset.Writer) error
	after []sample
}

var scenarios = []scenario{
	{"append", func(ctx context.Context, w *dataset.Writer) error {
		return errOf(dataset.Append(ctx, w, "train", samples(6, 9)))
	}, samples(0, 9)},
	{"update", func(ctx context.Context, w *dataset.Writer) error {
		return dataset.Update(ctx, w, "train", []int{5, 0}, samples(102, 104))
	}, slices.Concat(samples(103, 104), samples(1, 5), samples(102, 103))},
}

// wholeRows reads the train split, and checks that the linked column agrees with it.
func wholeRows(t *testing.T, st *blobstore.Store) []sample {
	t.Helper()
	type row struct {
		sample
		Count int `zarr:"_count"`
	}
	var list []sample
	for _, r := range readAll[row](t, open(t, st), "train") {
		equal(t, r.Count, len(r.Boxes))
		list = append(list, r.sample)
	}
	return list
}

// carryOn appends other rows than any failed write had, and checks that nothing is left undone.
func carryOn(t *testing.T, st *blobstore.Store, w *dataset.Writer, rows []sample) {
	t.Helper()
	equal(t, must(dataset.Append(t.Context(), w, "train", samples(501, 502))), len(rows))
	equal(t, wholeRows(t, st), append(slices.Clone(rows), samples(501, 502)...))
	equal(t, problemKinds(t, st), nil)
}

// starter opens a writer and runs a scenario's write, which meets the hook from some operation on.
type starter func(hook func(first bool) error) (*dataset.Writer, error)

// atEachOperation runs a test for each store operation of a scenario, and for each write
// again once it is applied.
func atEachOperation(t *testing.T, test func(t *testing.T, s scenario, st *blobstore.Store, start starter)) {
	t.Parallel()
	base := blobstore.NewMemory()
	spec := smallSpec()
	spec.Splits, spec.Columns = nil, slices.Delete(spec.Columns, 4, 5)
	must(dataset.Append(t.Context(), must(dataset.Create(t.Context(), base, "", spec)), "train", samples(0, 6)))
	stored := objects(t, base)
	for _, s := range scenarios {
		var reached atomic.Bool
		reached.Store(true)
		for at := int64(1); reached.Swap(false); at++ {
			passed := t.Run(fmt.Sprint(s.name, at), func(t *testing.T) {
				objects := faultstore.New(false)
				test(t, s, restore(t, objects.Open(nil), stored), func(hook func(first bool) error) (*dataset.Writer, error) {
					var armed atomic.Bool
					var calls atomic.Int64
					w := must(dataset.OpenWriter(t.Context(), objects.Open(func(op faultstore.Op) error {
						if !armed.Load() || op.After && op.Kind != "write" {
							return nil
						}
						if n := calls.Add(1); n >= at {
							reached.Store(true)
							return hook(n == at)
						}
						return nil
					}), ""))
					armed.Store(true)
					defer armed.Store(false)
					return w, s.write(t.Context(), w)
				})
			})
			if !passed {
				return
			}
		}
	}
}

// outcome checks that the dataset is at one whole version, and at the one that err implies.
func outcome(t *testing.T, s scenario, st *blobstore.Store, err error) []sample {
	t.Helper()
	rows := wholeRows(t, st)
	if err == nil || errors.Is(err, gozarr.ErrOutcomeUnknown) && same(rows, s.after) {
		equal(t, rows, s.after)
	} else if !same(rows, samples(0, 6)) {
		t.Fatalf("the write failed with %v, and the rows are %v", err, rows)
	}
	return rows
}

func TestACrashLeavesOneWholeVersion(t *testing.T) {
	seen := map[dataset.ProblemKind]bool{}
	atEachOperation(t, func(t *testing.T, s scenario, st *blobstore.Store, start starter) {
		earlier := open(t, st)
		_, err := start(func(bool) error { return errInjected })
		rows, kinds := outcome(t, s, st, err), problemKinds(t, st)
		for _, kind := range kinds {
			seen[kind] = true
		}
		update, unfinished := open(t, st).Unfinished()
		if equal(t, unfinished, slices.Contains(kinds, dataset.InterruptedUpdate)); unfinished {
			equal(t, update, dataset.UnfinishedUpdate{Split: "train", Rows: []int{5, 0}, Columns: []string{"image", "label", "caption", "boxes", "_count"}})
		}
		for i, row := range readAll[sample](t, earlier, "train") {
			if !same(row.Boxes, sampleOf(i).Boxes) && !same(row.Boxes, rows[i].Boxes) {
				t.Fatalf("an earlier reader got a torn sample: %v", row.Boxes)
			}
		}

		next := must(dataset.OpenWriter(t.Context(), st, ""))
		equal(t, problemKinds(t, st), nil)
		for i, label := range must(array.Read[int64](t.Context(), must(array.Open(t.Context(), st, "train/label")))).Data {
			equal(t, label, rows[i].Label)
		}
		carryOn(t, st, next, rows)
	})
	equal(t, seen, map[dataset.ProblemKind]bool{dataset.UnfinishedCommit: true, dataset.InterruptedUpdate: true})
}

func TestAWriterOutlivesOneFault(t *testing.T) {
	atEachOperation(t, func(t *testing.T, s scenario, st *blobstore.Store, start starter) {
		w, err := start(func(first bool) error {
			if first {
				return errInjected
			}
			return nil
		})
		if errors.Is(err, gozarr.ErrOutcomeUnknown) {
			t.Fatalf("the writer could have found out: %v", err)
		}
		carryOn(t, st, w, outcome(t, s, st, err))
	})
}

func TestASupersededWriterDamagesNothing(t *testing.T) {
	atEachOperation(t, func(t *testing.T, s scenario, st *blobstore.Store, start starter) {
		var want []sample
		old, err := start(func(first bool) error {
			if first {
				w := must(dataset.OpenWriter(t.Context(), st, ""))
				must(dataset.Append(t.Context(), w, "train", samples(201, 202)))
				check(dataset.Update(t.Context(), w, "train", []int{5}, samples(301, 302)))
				want = wholeRows(t, st)
			}
			return nil
		})
		if want == nil {
			check(err)
			return
		}
		rows := samples(0, 6)
		if err == nil {
			rows = slices.Clone(s.after)
		} else {
			wantError(t, err, gozarr.ErrConflict)
		}
		rows[5] = sampleOf(301)
		equal(t, want, append(rows, samples(201, 202)...))
		wantError(t, errOf(dataset.Append(t.Context(), old, "train", samples(900, 901))), gozarr.ErrConflict)
		check(old.Close(t.Context()))
		equal(t, wholeRows(t, st), want)
		equal(t, problemKinds(t, st), nil)
	})
}

// hashed is a driver whose versions are hashes of the content, as those of S3 are.
type hashed struct {
	blobstore.Driver
	blobstore.Lister
	mu          sync.Mutex
	beforeWrite func(key string)
}

func (h *hashed) Read(ctx context.Context, key string, _ blobstore.Range) (blobstore.Object, error) {
	o, err := h.Driver.Read(ctx, key, blobstore.Range{})
	if err == nil {
		data := must(io.ReadAll(o.Body))
		o.Version, o.Body = fmt.Sprintf("%x", sha256.Sum256(data)), io.NopCloser(strings.NewReader(string(data)))
	}
	return o, err
}

func (h *hashed) Stat(ctx context.Context, key string) (blobstore.Object, error) {
	return h.Read(ctx, key, blobstore.Range{})
}

func (h *hashed) Write(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	h.beforeWrite(key)
	h.mu.Lock()
	defer h.mu.Unlock()
	if o, _ := h.Stat(ctx, key); opts.IfVersion != "" && o.Version != opts.IfVersion {
		return gozarr.ErrConflict
	}
	opts.IfVersion = ""
	return h.Driver.(blobstore.Writer).Write(ctx, key, data, opts)
}

func (h *hashed) Delete(context.Context, string, string) error { return gozarr.ErrUnsupported }

func (h *hashed) Traits() blobstore.Traits { return blobstore.Traits{ConditionalWrites: true} }

// A label of 0 changes no element of a chunk that is padded with zeros, and must still fence it.
func TestFencingHoldsWhereVersionsAreContentHashes(t *testing.T) {
	sharded := blobstore.NewMemory()
	build(t, sharded, 6, 0)
	for _, source := range []*blobstore.Store{sharded, rechunked(t, sharded, 3)} {
		memory := blobstore.NewMemoryDriver()
		restore(t, blobstore.New(memory), objects(t, source))
		driver := &hashed{Driver: memory, Lister: memory.(blobstore.Lister), beforeWrite: func(string) {}}
		st := blobstore.New(driver)
		old := must(dataset.OpenWriter(t.Context(), st, ""))
		var stalled atomic.Bool
		driver.beforeWrite = func(key string) {
			if key == "train/label/c/0" && !stalled.Swap(true) {
				must(dataset.Append(t.Context(), must(dataset.OpenWriter(t.Context(), blobstore.New(driver), "")), "train", samples(0, 1)))
			}
		}
		wantError(t, errOf(dataset.Append(t.Context(), old, "train", samples(7, 8))), gozarr.ErrConflict)
		equal(t, wholeRows(t, st), append(samples(0, 6), sampleOf(0)))
	}
}

func TestAnInterruptedCreateIsFinishedOrAbsent(t *testing.T) {
	for at, done := 0, false; !done; at++ {
		objects := faultstore.New(false)
		w, err := dataset.Create(t.Context(), objects.Open(func(op faultstore.Op) error {
			if op.N >= at {
				return errInjected
			}
			return nil
		}), "", smallSpec())
		done = err == nil && w.Close(t.Context()) == nil
		st := objects.Open(nil)
		w, err = dataset.OpenWriter(t.Context(), st, "")
		if errors.Is(err, gozarr.ErrNotFound) {
			w, err = dataset.Create(t.Context(), st, "", smallSpec())
		}
		carryOn(t, st, must(w, err), nil)
	}
}

func TestAppendOnEveryKindOfStore(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	for url, create := range map[string]func(context.Context, string, ...blobstore.Option) (*blobstore.Store, error){
		dir + "/folder": blobstore.Open, dir + "/archive.zip": blobstore.CreateZip,
	} {
		st := must(create(ctx, url, blobstore.WithoutSync()))
		w := must(dataset.Create(ctx, st, "deep/down", smallSpec()))
		must(dataset.Append(ctx, w, "train", samples(0, 9)))
		must(dataset.Append(ctx, w, "train", samples(9, 20)))
		check(errors.Join(w.Close(ctx), w.Close(ctx), st.Close()))
		wantError(t, errOf(dataset.Append(ctx, w, "train", samples(0, 1))), gozarr.ErrInvalid, "closed")
		st = must(blobstore.Open(ctx, url+"/deep/down", blobstore.WithReadOnly()))
		equal(t, wholeRows(t, st), samples(0, 20))
		wantError(t, errOf(dataset.OpenWriter(ctx, st, "")), gozarr.ErrReadOnly)
		check(st.Close())
	}
}

func TestBadWritesChangeNothing(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	w := build(t, st, 6, 0)
	before := objects(t, st)
	good := must(must(open(t, st).Select("train")).Row(ctx, 1))
	with := func(name string, sample dtype.Buffer) error {
		first, row := maps.Clone(good), maps.Clone(good)
		if row[name] = sample; good[name].Type == (dtype.Type{}) {
			first = row
		}
		return errOf(dataset.Append(ctx, w, "train", []dataset.Row{first, row}))
	}
	wantError(t, with("label", must(dataset.SampleOf(int32(1)))), gozarr.ErrType, "row 1", `"label"`, "int64", "int32")
	wantError(t, with("boxes", must(dataset.SampleOf([][3]float32{{}}))), gozarr.ErrType, "float32[?, 4]", "float32[1, 3]")
	wantError(t, with("image", dtype.Buffer{Type: dtype.Uint8, Shape: []int{2, 3}, Bytes: make([]byte, 5)}), gozarr.ErrType, "5 bytes")
	wantError(t, with("caption", must(dataset.SampleOf("\xff"))), gozarr.ErrType, "UTF-8")
	wantError(t, with("colour", good["label"]), gozarr.ErrNotFound, "colour")
	wantError(t, with("_count", good["label"]), gozarr.ErrInvalid, "linked")
	wantError(t, errOf(dataset.Append(ctx, w, "train", []dataset.Row{{"label": good["label"]}})), gozarr.ErrType, `"image"`)
	wantError(t, errOf(dataset.Append(ctx, w, "train", []dataset.Row{good, {}})), gozarr.ErrType, "row 1")
	wantError(t, errOf(dataset.Append(ctx, w, "dev", samples(0, 1))), gozarr.ErrNotFound, "train, test")
	wantError(t, dataset.Update(ctx, w, "train", []int{6}, samples(0, 1)), gozarr.ErrBounds, "6 rows")
	wantError(t, dataset.Update(ctx, w, "train", []int{1, 1}, samples(0, 2)), gozarr.ErrInvalid, "twice")
	wantError(t, dataset.Update(ctx, w, "train", []int{1}, samples(0, 2)), gozarr.ErrBounds)
	wantError(t, dataset.Patch(ctx, w, "train", 1, "image", []uint8{1}, array.At(2), array.At(0)), gozarr.ErrBounds)
	wantError(t, w.AddSplit(ctx, "all"), gozarr.ErrInvalid)
	wantError(t, errOf(dataset.Create(ctx, st, "", smallSpec())), gozarr.ErrExists)
	equal(t, objects(t, st), before)
	carryOn(t, st, w, samples(0, 6))
	carryOn(t, st, must(dataset.Create(ctx, st, "", smallSpec(), dataset.WithOverwrite())), nil)
}

func TestBadSpecs(t *testing.T) {
	x := dataset.Column{Name: "x", Type: dtype.Int8}
	for text, spec := range map[string]dataset.Spec{
		"at least one":   {},
		"twice":          {Columns: []dataset.Column{x, {Name: "X", Type: dtype.Int8}}},
		"a name is":      {Columns: []dataset.Column{{Name: "../x", Type: dtype.Int8}}},
		"no data type":   {Columns: []dataset.Column{{Name: "x"}}},
		"positive":       {Columns: []dataset.Column{{Name: "x", Type: dtype.Int8, Shape: []int{0}}}},
		"of its own":     {Columns: []dataset.Column{{Name: "x", Type: dtype.Int8, Link: true}}},
		"no transform":   {Columns: []dataset.Column{x, {Name: "y", Type: dtype.Int8, Follows: "x"}}},
		"with axes":      {Columns: []dataset.Column{x, {Name: "y", Transform: dataset.TransformShape, Follows: "x"}}},
		"not registered": {Columns: []dataset.Column{x, {Name: "y", Transform: "blur", Follows: "x"}}},
		"already exists": {Columns: []dataset.Column{x}, Splits: []string{"a", "a"}},
		"layout of":      {Columns: []dataset.Column{x}, Layouts: map[string]dataset.Layout{"y": {}}},
		`column "x"`:     {Columns: []dataset.Column{x}, Layouts: map[string]dataset.Layout{"x": {Chunk: 3, Shard: 4}}},
	} {
		st := blobstore.NewMemory()
		if _, err := dataset.Create(t.Context(), st, "", spec); err == nil || !strings.Contains(err.Error(), text) || len(objects(t, st)) > 0 {
			t.Errorf("got %v, want %q and nothing stored", err, text)
		}
	}
}

func TestConsolidateFinishesACommitAndRefusesDamage(t *testing.T) {
	ctx, objects := t.Context(), faultstore.New(false)
	st := objects.Open(nil)
	build(t, st, 6, 0)
	w := must(dataset.OpenWriter(ctx, failingAt(objects, "train/label/zarr.json"), ""))
	must(dataset.Append(ctx, w, "train", samples(6, 9)))
	wantError(t, w.Close(ctx), errInjected)
	label := must(array.Open(ctx, st, "train/label"))
	check(label.UpdateAttributes(ctx, func(a metadata.Attributes) (metadata.Attributes, error) { return a.With("classes", 10) }))
	equal(t, slices.Compact(problemKinds(t, st)), []dataset.ProblemKind{dataset.UnfinishedCommit})

	check(dataset.Consolidate(ctx, st, ""))
	equal(t, problemKinds(t, st), nil)
	equal(t, wholeRows(t, st), samples(0, 9))
	if root := must(st.Get(ctx, "zarr.json", 1<<20)); !strings.Contains(string(root), "classes") {
		t.Error("the new attribute was not consolidated")
	}

	for _, length := range []int{12, 4} {
		check(label.Refresh(ctx))
		check(label.Resize(ctx, []int{length}))
		equal(t, problemKinds(t, st), []dataset.ProblemKind{dataset.OutOfStep})
		wantError(t, dataset.Consolidate(ctx, st, ""), gozarr.ErrCorrupt, "train/label", "out of step")
		wantError(t, errOf(dataset.OpenWriter(ctx, st, "")), gozarr.ErrCorrupt, "train/label")
	}
}
