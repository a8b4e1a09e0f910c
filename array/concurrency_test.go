package array_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
)

// waitFor polls a condition that is about to hold. Its deadline only ends a failing test.
func waitFor(t testing.TB, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Error("the condition never held")
			return
		}
	}
}

// checkLeaks fails the test if it ends with more goroutines or, on Linux, open files.
func checkLeaks(t *testing.T) {
	openFiles := func() int {
		files, _ := os.ReadDir("/proc/self/fd")
		return len(files)
	}
	openFiles() // The runtime's poller opens on first use.
	goroutines, files := runtime.NumGoroutine(), openFiles()
	t.Cleanup(func() {
		waitFor(t, func() bool { return runtime.NumGoroutine() <= goroutines && openFiles() <= files })
	})
}

func TestSixtyFourGoroutinesOnOneArray(t *testing.T) {
	checkLeaks(t)
	const goroutines, width = 64, 32
	for name, st := range map[string]*blobstore.Store{"local": localStore(t, t.TempDir()), "remote": faultstore.New(true).Open(nil)} {
		a := create(t, st, array.Spec{Shape: []int{goroutines, width}, Chunks: []int{3, 8}, Shards: []int{12, 16}, Compression: "blosc"})
		cached := a.With(array.WithCache(array.NewCache(4000)))
		var g errgroup.Group
		for row := range goroutines {
			g.Go(func() error {
				handle := []*array.Array{a, cached}[row%2]
				for round := range 4 {
					want := sequence(row*1000+round, width)
					if err := array.Write(t.Context(), handle, want, array.At(row)); err != nil {
						return err
					}
					got, err := array.Rows[int32](t.Context(), handle, []int{rand.IntN(goroutines), row})
					if err != nil {
						return err
					}
					if !slices.Equal(got.Row(1), want) {
						return fmt.Errorf("%s: row %d reads %v after writing %v", name, row, got.Row(1), want)
					}
				}
				return handle.UpdateAttributes(t.Context(), func(old metadata.Attributes) (metadata.Attributes, error) {
					return old.With(fmt.Sprint(row), true)
				})
			})
		}
		must(t, g.Wait())
		equal(t, "attributes", []int{open(t, st).Attributes().Len()}, []int{goroutines})

		reader, err := array.NewRowReader[int32](a, 2000)
		must(t, err)
		for first := range goroutines {
			g.Go(func() error {
				for i := range goroutines {
					row := (first + i) % goroutines
					if got, err := reader.Row(t.Context(), row); err != nil || !slices.Equal(got, sequence(row*1000+3, width)) {
						return fmt.Errorf("%s: row %d ends as %v, %v", name, row, got, err)
					}
				}
				return nil
			})
		}
		must(t, g.Wait())
	}
}

func TestOldHandleKeepsAppendedRows(t *testing.T) {
	for _, spec := range []array.Spec{{Chunks: []int{8}}, {Chunks: []int{4}, Shards: []int{8}}} {
		st, ctx := blobstore.NewMemory(), t.Context()
		spec.Shape = []int{3}
		old := create(t, st, spec)
		_, err := array.Append(ctx, open(t, st), 0, sequence(7, 3))
		must(t, err)
		must(t, array.Write(ctx, old, make([]int32, 3)))
		must(t, array.Write(ctx, old, sequence(1, 3)))
		wantError(t, old.Resize(ctx, []int{4}), gozarr.ErrConflict, "[6]")
		wantError(t, old.Resize(ctx, []int{2}), gozarr.ErrConflict, "[6]")
		equal(t, "values", readAll(t, open(t, st)), []int32{1, 2, 3, 7, 8, 9})
	}
}

func TestWriteAfterStaleMetadataUsesTheStored(t *testing.T) {
	st := blobstore.NewMemory()
	stale := create(t, st, array.Spec{Shape: []int{4}, Chunks: []int{2}, Format: 2}).Metadata()
	create(t, st, array.Spec{Shape: []int{4}, Compression: "gzip"}, array.WithOverwrite())
	a, err := array.FromMetadata(st, "", stale, array.WithRefreshBeforeWrite())
	must(t, err)
	must(t, array.Write(t.Context(), a, sequence(1, 4)))
	equal(t, "values", readAll(t, open(t, st)), sequence(1, 4))
}

func TestGuardFencesASupersededWriter(t *testing.T) {
	faults, ctx := faultstore.New(true), t.Context()
	st := faults.Open(nil)
	a := create(t, st, array.Spec{Shape: []int{4}, Chunks: []int{2}, Shards: []int{4}})
	successor := open(t, faults.Open(nil), array.WithWriteGuard(func(context.Context) error { return nil }), array.WithBudget(array.NewBudget(array.Limits{})))
	superseded, calls := errors.New("superseded"), 0
	err := array.Write(ctx, a.With(array.WithWriteGuard(func(ctx context.Context) error {
		if calls++; calls > 1 {
			return superseded
		}
		return array.Write(ctx, successor, sequence(5, 4)) // It takes over just after the check passed.
	})), sequence(1, 4))
	wantError(t, err, superseded)
	equal(t, "values", readAll(t, a), sequence(5, 4))

	before, err := st.Get(ctx, "c/0", 1<<20)
	must(t, err)
	must(t, array.Write(ctx, successor, sequence(5, 4)))
	if after, _ := st.Get(ctx, "c/0", 1<<20); slices.Equal(before, after) {
		t.Fatal("a guarded write left the shard's bytes, and so its content hash, as they were")
	}
}

func TestCancellingStopsTheWork(t *testing.T) {
	checkLeaks(t)
	const chunks = 5000
	operations := map[string]func(context.Context, *array.Array) error{
		"Read":  func(ctx context.Context, a *array.Array) error { _, err := array.Read[int32](ctx, a); return err },
		"Write": func(ctx context.Context, a *array.Array) error { return array.Write(ctx, a, sequence(1, chunks)) },
		"Chunks": func(ctx context.Context, a *array.Array) (err error) {
			for _, err = range array.Chunks[int32](ctx, a) {
			}
			return err
		},
		"Batches": func(ctx context.Context, a *array.Array) (err error) {
			for _, err = range array.Batches[int32](ctx, a, 10) {
			}
			return err
		},
	}
	for name, operation := range operations {
		for _, remote := range []bool{false, true} {
			faults := faultstore.New(remote)
			create(t, faults.Open(nil), array.Spec{Shape: []int{chunks}, Chunks: []int{1}, Compression: "none"})
			ctx, cancel := context.WithCancel(t.Context())
			var started atomic.Int32
			a := open(t, faults.Open(func(op faultstore.Op) error {
				if !op.After && started.Add(1) >= 20 {
					cancel()
				}
				return nil
			}))
			wantError(t, operation(ctx, a), context.Canceled)
			if cancel(); started.Load() > chunks/10 {
				t.Errorf("%s went on to %d requests", name, started.Load())
			}
		}
	}
	for range array.Chunks[int32](t.Context(), create(t, blobstore.NewMemory(), array.Spec{Shape: []int{chunks}, Chunks: []int{1}})) {
		break
	}
}

// Each store operation fails in turn, before it is applied and then after. The call must
// report it, every element must be its old or its new self, and trying again must work.
func TestEveryStoreOperationFailsInTurn(t *testing.T) {
	checkLeaks(t)
	ctx, injected := t.Context(), errors.New("injected fault")
	old := sequence(1, 10)
	operations := map[string]struct {
		run  func(*array.Array) error
		want []int32
	}{
		"write": {func(a *array.Array) error { return array.Write(ctx, a, sequence(51, 8), array.Range(1, 9)) },
			slices.Concat(old[:1], sequence(51, 8), old[9:])},
		"clear": {func(a *array.Array) error { return array.Fill[int32](ctx, a, 0, array.From(3)) },
			slices.Concat(old[:3], make([]int32, 7))},
		"shrink and grow": {func(a *array.Array) error {
			if err := a.Resize(ctx, []int{3}); err != nil {
				return err
			}
			return a.Resize(ctx, []int{10})
		}, slices.Concat(old[:3], make([]int32, 7))},
		"append": {func(a *array.Array) error {
			if a.Shape()[0] > len(old) { // An earlier try made its reservation.
				return array.Write(ctx, a, sequence(11, 7), array.From(len(old)))
			}
			_, err := array.Append(ctx, a, 0, sequence(11, 7))
			return err
		}, sequence(1, 17)},
	}
	for name, operation := range operations {
		for i, spec := range []array.Spec{{Chunks: []int{4}}, {Chunks: []int{4}, Format: 2}, {Chunks: []int{2}, Shards: []int{4}}} {
			for n, fired := 0, true; fired; n++ {
				faults := faultstore.New(true)
				spec.Shape = []int{10}
				clean := create(t, faults.Open(nil), spec)
				must(t, array.Write(ctx, clean, old))
				var mu sync.Mutex
				seen := 0
				fired = false
				a, err := array.FromMetadata(faults.Open(func(faultstore.Op) error {
					mu.Lock()
					defer mu.Unlock()
					if seen++; seen-1 != n {
						return nil
					}
					fired = true
					return injected
				}), "", clean.Metadata())
				must(t, err)
				what := fmt.Sprintf("%s, layout %d, fault %d", name, i, n)
				if err := operation.run(a); err != nil {
					wantError(t, err, injected)
					for k, got := range readAll(t, open(t, clean.Store())) {
						if got != operation.want[k] && (k < len(old) && got != old[k] || k >= len(old) && got != 0) {
							t.Fatalf("%s: element %d is %d", what, k, got)
						}
					}
					must(t, operation.run(open(t, clean.Store())))
				}
				equal(t, what, readAll(t, open(t, clean.Store())), operation.want)
			}
		}
	}
}

func TestCreateSurvivesEveryFault(t *testing.T) {
	attributes, err := metadata.NewAttributes(map[string]any{"units": "K"})
	must(t, err)
	for _, format := range []int{2, 3} {
		spec := array.Spec{Shape: []int{4}, Type: dtype.Int32, Format: format, Attributes: attributes}
		for n, fired := int32(0), true; fired; n++ {
			faults := faultstore.New(false)
			var seen atomic.Int32
			_, err := array.Create(t.Context(), faults.Open(func(faultstore.Op) error {
				if seen.Add(1)-1 == n {
					return errors.New("injected fault")
				}
				return nil
			}), "g/a", spec)
			if fired = seen.Load() > n; err != nil {
				_, err = array.Create(t.Context(), faults.Open(nil), "g/a", spec, array.WithOverwrite())
				must(t, err)
			}
			a, err := array.Open(t.Context(), faults.Open(nil), "g/a")
			must(t, err)
			equal(t, "attributes", a.Attributes().Keys(), []string{"units"})
		}
	}
}

func TestRowWriterRetriesWithoutDuplicating(t *testing.T) {
	var failing atomic.Bool
	st := faultstore.New(false).Open(func(op faultstore.Op) error {
		if failing.Load() && op.Key == "c/0" {
			return errors.New("injected fault")
		}
		return nil
	})
	w, err := array.NewRowWriter[int32](create(t, st, array.Spec{Shape: []int{0}, Chunks: []int{8}}))
	must(t, err)
	must(t, w.Write(t.Context(), sequence(1, 3)))
	if failing.Store(true); w.Flush(t.Context()) == nil {
		t.Fatal("the fault was not reported")
	}
	failing.Store(false)
	must(t, w.Write(t.Context(), sequence(4, 2)))
	must(t, w.Close(t.Context()))
	equal(t, "values", readAll(t, open(t, st)), sequence(1, 5))
}

func TestRowWriterHoldsRowsGivenUnderACancelledContext(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, n := range []int{10, 20_000, 300_000} {
		a, err := array.Create(t.Context(), blobstore.NewMemory(), "", array.Spec{Shape: []int{0}, Type: dtype.String, Chunks: []int{50_000}})
		must(t, err)
		w, err := array.NewRowWriter[string](a)
		must(t, err)
		if err := w.Write(cancelled, slices.Repeat([]string{"a"}, n)); err != nil && !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		must(t, w.Close(t.Context()))
		equal(t, "shape", a.Shape(), []int{n})
	}
}

func TestWrittenValuesAreNeverRecycled(t *testing.T) {
	const chunk = 160 // elements that are exactly as large as a pooled buffer
	guard := array.WithWriteGuard(func(context.Context) error { return nil })
	for _, shards := range [][]int{nil, {2 * chunk}} {
		for _, opts := range [][]array.Option{nil, {guard}} {
			values := slices.Concat(sequence(1, 3*chunk), make([]int32, chunk))
			want := slices.Clone(values)
			spec := array.Spec{Shape: []int{len(values)}, Chunks: []int{chunk}, Shards: shards, Compression: "none"}
			a := create(t, localStore(t, t.TempDir()), spec, opts...)
			must(t, array.Write(t.Context(), a, values))
			equal(t, "stored", readAll(t, a), want)
			must(t, array.Fill[int32](t.Context(), a, -1))
			equal(t, "the caller's", values, want)
		}
	}
}
