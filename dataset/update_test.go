package dataset_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

// interruptUpdate commits sample n to row 1 of train, and stops before it reaches the labels.
func interruptUpdate(t *testing.T, faults *faultstore.Faults, n int) {
	t.Helper()
	w := must(dataset.OpenWriter(t.Context(), failingAt(faults, "train/label/c/0"), ""))
	check(dataset.Update(t.Context(), w, "train", []int{1}, samples(n, n+1)))
}

func TestACacheNeverHidesAppendedRows(t *testing.T) {
	st, cached := blobstore.NewMemory(), dataset.WithArrayOptions(array.WithCache(array.NewCache(1<<20)))
	w := build(t, st, 6, 0)
	first := open(t, st, cached)
	equal(t, readAll[sample](t, first, "train"), samples(0, 6))
	reads := st.Stats().Reads
	must(must(first.Select("train", "label")).Row(t.Context(), 5))
	equal(t, st.Stats().Reads, reads)

	must(dataset.Append(t.Context(), w, "train", samples(6, 8)))
	equal(t, readAll[sample](t, open(t, st, cached), "train"), samples(0, 8))
}

func TestACacheNeverTearsARaggedSample(t *testing.T) {
	st := blobstore.NewMemory()
	w := build(t, st, 6, 0)
	d := open(t, st, dataset.WithArrayOptions(array.WithCache(array.NewCache(1<<20))))
	readAll[sample](t, d, "train")
	check(dataset.Update(t.Context(), w, "train", []int{1}, samples(103, 104)))
	equal(t, readAll[sample](t, d, "train")[1].Boxes, sampleOf(103).Boxes)
}

func TestUpdatesShowToReadersThatMetAnUnfinishedOne(t *testing.T) {
	faults := faultstore.New(false)
	st := faults.Open(nil)
	build(t, st, 6, 0)
	before := open(t, st)
	interruptUpdate(t, faults, 103)
	during := open(t, st)
	equal(t, readAll[sample](t, during, "train")[1], sampleOf(103))

	// This time the update gets as far as the start of the boxes.
	must(dataset.OpenWriter(t.Context(), st, ""))
	w := must(dataset.OpenWriter(t.Context(), failingAt(faults, "train/boxes/shape/c/0/0"), ""))
	check(dataset.Update(t.Context(), w, "train", []int{1}, samples(105, 106)))
	for _, d := range []*dataset.Dataset{before, during} {
		equal(t, readAll[sample](t, d, "train")[1], sampleOf(105))
	}

	check(dataset.Update(t.Context(), must(dataset.OpenWriter(t.Context(), st, "")), "train", []int{1}, samples(202, 203)))
	for _, d := range []*dataset.Dataset{before, during} {
		equal(t, readAll[sample](t, d, "train")[1], sampleOf(202))
	}
}

func TestReadsDoNotGrowWithTheUpdatesSeen(t *testing.T) {
	faults := faultstore.New(false)
	w := build(t, faults.Open(nil), 6, 0)
	var operations atomic.Int64
	d := open(t, faults.Open(func(faultstore.Op) error { operations.Add(1); return nil }))
	var costs []int64
	for n := 101; n < 120; n += 4 {
		check(dataset.Update(t.Context(), w, "train", []int{1}, samples(n, n+1)))
		readAll[sample](t, d, "train[1:2]")
		operations.Store(0)
		equal(t, readAll[sample](t, d, "train[1:2]"), samples(n, n+1))
		costs = append(costs, operations.Load())
	}
	if slices.Max(costs) > costs[0] {
		t.Fatalf("a read took %v operations", costs)
	}
}

func TestCompletingAnUpdateDoesNotHideAMissingChunk(t *testing.T) {
	faults := faultstore.New(false)
	st := faults.Open(nil)
	build(t, st, 6, 0)
	interruptUpdate(t, faults, 103)
	check(st.Delete(t.Context(), "train/label/c/0"))
	wantError(t, errOf(dataset.OpenWriter(t.Context(), st, "")), gozarr.ErrCorrupt, "train/label")
	wantError(t, errOf(must(open(t, st).Select("train")).Row(t.Context(), 2)), gozarr.ErrCorrupt, "train/label")
}

func TestADamagedUpdateIsRefused(t *testing.T) {
	faults := faultstore.New(false)
	st := faults.Open(nil)
	build(t, st, 6, 0)
	interruptUpdate(t, faults, 102)
	root := strings.Join(strings.Fields(objects(t, st)["zarr.json"]), "")
	for _, edit := range [][2]string{
		{`"items":["MTAy"]`, `"items":["/w=="]`}, // a caption that is not UTF-8
		{`"items":["MTAy"]`, `"items":["MTAy"],"bytes":"AA=="`},
		{`"bytes":"ZgAAAAAAAAA="`, `"bytes":"ZgAAAAAAAAA=","items":["AA=="]`},
	} {
		if !strings.Contains(root, edit[0]) {
			t.Fatalf("%s is not in the root", edit[0])
		}
		check(st.Put(t.Context(), "zarr.json", []byte(strings.Replace(root, edit[0], edit[1], 1))))
		wantError(t, errOf(dataset.Open(t.Context(), st, "")), gozarr.ErrCorrupt, "update", "train/")
	}
}

// Only the root's replacement commits, so a doubt about any other write leaves none about the rows.
func TestALostReplyBeforeTheCommitIsAPlainFailure(t *testing.T) {
	faults := faultstore.New(false)
	st := faults.Open(nil)
	build(t, st, 6, 0)
	w := must(dataset.OpenWriter(t.Context(), faults.Open(func(op faultstore.Op) error {
		if op.Kind == "write" && op.After && op.Key == "train/label/c/0" {
			return fmt.Errorf("%w: %w", gozarr.ErrOutcomeUnknown, errInjected)
		}
		return nil
	}), ""))
	_, err := dataset.Append(t.Context(), w, "train", samples(6, 7))
	if wantError(t, err, errInjected); errors.Is(err, gozarr.ErrOutcomeUnknown) {
		t.Fatalf("nothing can have been committed, and the error is %v", err)
	}
	equal(t, wholeRows(t, st), samples(0, 6))
}

func TestAFolderOfArraysOpensWithoutAGroupDocument(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	must(array.Create(ctx, st, "train/label", array.Spec{Shape: []int{6}, Type: dtype.Int64}))
	check(st.Delete(ctx, "train/zarr.json"))
	d := must(dataset.Open(ctx, st, "train"))
	defer d.Close()
	equal(t, d.Attributes().Len(), 0)
	equal(t, d.Splits()[0].Rows(), 6)
}
