package array_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
)

// Rows of 64 KiB make shards large enough to be encoded as they fill.
const wideRow = 1 << 14

// numberedRow is different for each number, except that some rows are all fill.
func numberedRow(number int) []int32 {
	if number/8%5 == 3 {
		return make([]int32, wideRow)
	}
	return sequence(1+number*wideRow, wideRow)
}

func numberedRows(from, n int) (values []int32) {
	for number := range n {
		values = append(values, numberedRow(from+number)...)
	}
	return values
}

func randomRowLayout(t *testing.T, rng *rand.Rand) array.Spec {
	const across = 6000 // The last shard across is not full.
	spec := array.Spec{Shape: []int{0, wideRow}, Chunks: []int{4, 1000}, Compression: "crc32c"}
	switch rng.IntN(6) {
	case 0:
		spec.Chunks[1] = across
	case 1:
		spec.Edges = [][]metadata.Run{{{Length: 20, Count: 1}, {Length: 36, Count: 20}}, {{Length: across, Count: 3}}}
	case 2:
		nested := &chain{shape: []int{40, across}, order: []int{1, 0}, inner: &chain{shape: []int{2000, 8}, inner: &chain{shape: []int{1000, 4}}}}
		codecs, err := metadata.ParseCodecs([]byte(nested.json()))
		must(t, err)
		spec.Chunks, spec.Compression, spec.Codecs = nested.shape, "", codecs
	case 3:
		spec.Chunks[1], spec.Shards = wideRow/4, []int{40, wideRow}
	default:
		spec.Shards = []int{40, across}
	}
	return spec
}

func TestRowWritersAgreeWithModel(t *testing.T) {
	checkLeaks(t)
	injected := errors.New("injected fault")
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng, ctx := rand.New(rand.NewPCG(seed, 6)), t.Context()
			var faults atomic.Int32
			st := faultstore.New(seed%2 == 0).Open(func(op faultstore.Op) error {
				if op.Kind == "write" && op.Key != "zarr.json" && faults.Add(-1) >= 0 {
					return injected
				}
				return nil
			})
			a := create(t, st, randomRowLayout(t, rng))
			const total = 100
			appending, before := rng.IntN(2) == 0, rng.IntN(50)
			want := numberedRows(1000, before)
			if !appending {
				want = numberedRows(1000, before+total+rng.IntN(30))
			}
			_, err := array.Append(ctx, a, 0, want)
			must(t, err)

			switch rng.IntN(3) {
			case 0:
				a = a.With(array.WithWriteGuard(func(context.Context) error { return nil }))
			case 1:
				a = a.With(array.WithSoleWriter())
			}
			w, err := array.NewRowWriter[int32](a)
			if !appending {
				w, err = array.NewRowWriterAt[int32](a, before)
			}
			must(t, err)
			if rng.IntN(2) == 0 {
				w.StoreInBackground(ctx)
			}
			for done := 0; done < total; {
				n := min(1+rng.IntN([]int{3, 60}[rng.IntN(8)/7]), total-done)
				err := w.Write(ctx, numberedRows(done, n))
				switch done += n; rng.IntN(16) {
				case 0:
					err = errors.Join(err, w.Flush(ctx))
				case 1:
					faults.Store(3)
				}
				if err != nil {
					wantError(t, err, injected)
				}
			}
			for err := w.Close(ctx); err != nil; err = w.Close(ctx) {
				wantError(t, err, injected)
			}
			want = slices.Concat(want[:before*wideRow], numberedRows(0, total), want[min(len(want), (before+total)*wideRow):])
			equal(t, "values", readAll(t, open(t, st)), want)
		})
	}
}

// A writer encodes rows for the place where it expects them, which another appender may take.
func TestRowsMoveWhenAnotherAppenderComesFirst(t *testing.T) {
	ctx := t.Context()
	for _, theirs := range []int{3, 8, 40} {
		a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{0, wideRow}, Chunks: []int{4, 1000}, Shards: []int{40, 6000}, Compression: "none"})
		w, err := array.NewRowWriter[int32](a)
		must(t, err)
		must(t, w.Write(ctx, numberedRows(0, 35)))
		_, err = array.Append(ctx, open(t, a.Store()), 0, numberedRows(500, theirs))
		must(t, err)
		must(t, w.Write(ctx, numberedRows(35, 60)))
		must(t, w.Close(ctx))
		equal(t, "values", readAll(t, open(t, a.Store())), slices.Concat(numberedRows(500, theirs), numberedRows(0, 95)))
	}
}

func TestARowWriterFollowsItsArrayOrRefuses(t *testing.T) {
	ctx := t.Context()
	spec := array.Spec{Shape: []int{80, wideRow}, Chunks: []int{4, 1024}, Shards: []int{40, wideRow}}
	for _, c := range []struct {
		replacement array.Spec
		refusal     error
	}{
		{array.Spec{Shape: spec.Shape, Chunks: spec.Chunks, Shards: spec.Shards, Compression: "gzip:1"}, nil},
		{array.Spec{Shape: []int{20, wideRow}, Chunks: spec.Chunks, Shards: spec.Shards}, gozarr.ErrBounds},
		{array.Spec{Shape: spec.Shape, Type: dtype.Uint32}, gozarr.ErrType},
	} {
		a := create(t, blobstore.NewMemory(), spec)
		w, err := array.NewRowWriterAt[int32](a, 0)
		must(t, err)
		must(t, w.Write(ctx, numberedRows(0, 35)))
		create(t, a.Store(), c.replacement, array.WithOverwrite())
		must(t, a.Refresh(ctx))
		if wantError(t, w.Close(ctx), c.refusal); c.refusal == nil {
			equal(t, "values", readAll(t, a, array.To(35)), numberedRows(0, 35))
		}
	}
}

func TestRowsOfTextFillShards(t *testing.T) {
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{0}, Type: dtype.String, Chunks: []int{1000}, Shards: []int{40_000}})
	w, err := array.NewRowWriter[string](a)
	must(t, err)
	var want []string
	for i := range 90_500 {
		want = append(want, strconv.Itoa(i))
		if must(t, w.Write(t.Context(), want[i:])); i == 60_500 {
			must(t, w.Flush(t.Context()))
		}
	}
	must(t, w.Close(t.Context()))
	got, err := array.Read[string](t.Context(), a)
	must(t, err)
	equal(t, "texts", got.Data, want)
}

func TestWriteGoesOnWhileAShardIsStored(t *testing.T) {
	for _, shards := range [][]int{nil, {40, wideRow}} {
		// The bubble fails at once if Write waits for the store, since nothing else could run.
		synctest.Test(t, func(t *testing.T) {
			ctx, full := t.Context(), errors.New("the disk is full")
			answers := make(chan error)
			st := faultstore.New(true).Open(func(op faultstore.Op) error {
				if op.Kind == "write" && op.Key != "zarr.json" && !op.After {
					return <-answers
				}
				return nil
			})
			spec := array.Spec{Shape: []int{0, wideRow}, Chunks: []int{4, wideRow}, Shards: shards, Compression: "none"}
			if shards == nil {
				spec.Chunks[0] = 40
			}
			a := create(t, st, spec, array.WithBudget(array.NewBudget(array.Limits{Bytes: 1})))
			w, err := array.NewRowWriter[int32](a)
			must(t, err)
			w.StoreInBackground(ctx)
			for i := range 78 {
				must(t, w.Write(ctx, numberedRow(i)))
			}
			answers <- full
			synctest.Wait()
			wantError(t, w.Write(ctx, numberedRow(78)), full, "c/0/0")
			close(answers)
			must(t, w.Close(ctx))
			equal(t, "values", readAll(t, a), numberedRows(0, 79))
		})
	}
}

func TestCloseStoresWhatACancelledBackgroundCouldNot(t *testing.T) {
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{0, wideRow}, Chunks: []int{4, wideRow}, Shards: []int{40, wideRow}})
	w, err := array.NewRowWriter[int32](a)
	must(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	w.StoreInBackground(cancelled)
	wantError(t, w.Write(t.Context(), numberedRows(0, 90)), context.Canceled)
	must(t, w.Close(t.Context()))
	equal(t, "values", readAll(t, a), numberedRows(0, 90))
}
