package rechunk_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/rechunk"
)

var errInjected = errors.New("injected")

const scratch = "__gozarr_copy/"

func wantNoLeak(t *testing.T, goroutines int) {
	t.Helper()
	for range 6000 { // The count only ends a failing test.
		if runtime.NumGoroutine() <= goroutines {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Errorf("%d goroutines, and %d before", runtime.NumGoroutine(), goroutines)
}

func withoutScratch(objects map[string]string) map[string]string {
	for key := range objects {
		if strings.HasPrefix(key, scratch) {
			delete(objects, key)
		}
	}
	return objects
}

// Each operation fails in turn: alone, with its reply lost, and as the first of all that
// follow, which is what a crash looks like to the stores.
func TestEveryOperationFailsInTurn(t *testing.T) {
	series := blobstore.NewMemory()
	createCounting(t, series, "", array.Spec{Shape: []int{32, 32}, Chunks: []int{1, 32}})
	hierarchy := blobstore.NewMemory()
	createWeather(t, hierarchy, 2)
	for name, c := range map[string]struct {
		source    *blobstore.Store
		spec      rechunk.Spec
		overwrite bool
		stages    int
		root      string
		stride    int // above 1, the ways to fail take turns
	}{
		"two stages": {series, rechunk.Spec{Chunks: at(32, 1), MaxMemory: 1024}, false, 2, "zarr.json", 3},
		"hierarchy":  {hierarchy, rechunk.Spec{Chunks: at(4)}, true, 1, ".zgroup", 1},
	} {
		t.Run(name, func(t *testing.T) {
			if stages := must(rechunk.NewPlan(t.Context(), c.source, c.spec)).Stages(); len(stages) != c.stages {
				t.Fatalf("the plan has %d stages", len(stages))
			}
			source, want := contents(t, c.source), contents(t, copied(t, c.source, c.spec))
			goroutines := runtime.NumGoroutine()
			for i, mode := range []string{"refused", "lost", "crash"} {
				for n, hit := i%c.stride, true; hit; n += c.stride {
					objects := faultstore.New(n%2 == 0)
					healthy := objects.Open(nil)
					for key, data := range source {
						check(t, healthy.Put(t.Context(), "src/"+key, []byte(data)))
					}
					var opts []rechunk.Option
					if c.overwrite {
						createCounting(t, healthy.Sub("dst"), "", array.Spec{Shape: []int{4}, Chunks: []int{2}})
						opts = append(opts, rechunk.WithOverwrite())
					}
					var failed atomic.Bool
					faulty := objects.Open(func(op faultstore.Op) error {
						if op.N == n && op.After == (mode == "lost") || op.N > n && mode == "crash" {
							failed.Store(true)
							return errInjected
						}
						return nil
					})
					err := rechunk.Copy(t.Context(), faulty.Sub("src"), faulty.Sub("dst"), c.spec, opts...)
					hit = failed.Load()

					src, dst := healthy.Sub("src"), healthy.Sub("dst")
					if err != nil {
						wantError(t, err, errInjected)
						got := contents(t, dst)
						if _, opens := got[c.root]; opens {
							wantContents(t, storeOf(t, withoutScratch(got)), want)
						}
						// It is refused only if the copy was complete.
						if err := rechunk.Copy(t.Context(), src, dst, c.spec, opts...); !errors.Is(err, gozarr.ErrExists) {
							check(t, err)
						}
					}
					wantContents(t, dst, want)
					wantContents(t, src, source)
				}
			}
			wantNoLeak(t, goroutines)
		})
	}
}

func TestResumingSkipsFinishedTasks(t *testing.T) {
	src, spec := mapsToSeries(t)
	objects := faultstore.New(false)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var interrupted rechunk.Progress
	err := rechunk.Copy(ctx, src, objects.Open(nil), spec, rechunk.WithProgress(func(p rechunk.Progress) {
		if interrupted = p; p.Stage == 1 && p.Done >= p.Total/4 {
			cancel()
		}
	}))
	wantError(t, err, context.Canceled)
	wantNoNode(t, objects.Open(nil))

	var chunks, intermediates atomic.Int64
	dst := objects.Open(func(op faultstore.Op) error {
		if op.Kind == "write" && op.After && strings.HasPrefix(op.Key, "c/") {
			chunks.Add(1)
		} else if op.Kind == "write" && strings.Contains(op.Key, "/arrays/") {
			intermediates.Add(1)
		}
		return nil
	})
	check(t, rechunk.Copy(t.Context(), src, dst, spec))
	const all = 8 * 4
	if want := all - all*interrupted.Done/interrupted.Total; int(chunks.Load()) != want || intermediates.Load() != 0 {
		t.Errorf("resuming wrote %d chunks, want %d, and %d of the intermediate array", chunks.Load(), want, intermediates.Load())
	}
	wantContents(t, dst, contents(t, copied(t, src, spec)))
}

func TestOnlyTheSameCopyResumes(t *testing.T) {
	src, spec := mapsToSeries(t)
	twin, _ := mapsToSeries(t)
	dst := blobstore.NewMemory()
	first := must(must(rechunk.NewPlan(t.Context(), src, spec)).Start(t.Context(), src, dst))
	check(t, first.RunShare(t.Context(), 0, 0, 2))
	before := contents(t, dst)

	wantError(t, rechunk.Copy(t.Context(), twin, dst, spec), gozarr.ErrExists, "unfinished copy of "+src.URL())
	wantError(t, rechunk.Copy(t.Context(), src, dst, rechunk.Spec{Chunks: spec.Chunks}), gozarr.ErrExists, "another layout or memory")
	a := must(array.Open(t.Context(), src, ""))
	check(t, array.Fill(t.Context(), a, int32(3)))
	wantError(t, rechunk.Copy(t.Context(), src, dst, spec), gozarr.ErrExists, "chunks have changed")
	check(t, a.Resize(t.Context(), []int{33, 16, 16}))
	wantError(t, rechunk.Copy(t.Context(), src, dst, spec), gozarr.ErrExists, "metadata has changed")
	wantContents(t, dst, before)

	// A worker of the first job must not touch what replaces it.
	second := must(must(rechunk.NewPlan(t.Context(), twin, spec)).Start(t.Context(), twin, dst, rechunk.WithOverwrite()))
	before = contents(t, dst)
	wantError(t, first.RunShare(t.Context(), 0, 1, 2), gozarr.ErrConflict, "overwritten")
	wantError(t, first.Finish(t.Context()), gozarr.ErrConflict)
	wantContents(t, dst, before)
	for stage := range 2 {
		check(t, second.RunShare(t.Context(), stage, 0, 1))
	}
	check(t, second.Finish(t.Context()))
	wantContents(t, dst, contents(t, copied(t, twin, spec)))
}

func TestWorkerWithAnotherSourceOrPlanIsRefused(t *testing.T) {
	src, spec := mapsToSeries(t)
	dst := blobstore.NewMemory()
	plan := must(rechunk.NewPlan(t.Context(), src, spec))
	id := must(plan.Start(t.Context(), src, dst)).ID()
	before := contents(t, dst)
	unmounted := must(plan.Join(blobstore.NewMemory(), dst, id))
	wantError(t, unmounted.RunShare(t.Context(), 0, 0, 1), gozarr.ErrInvalid, "does not hold the source")
	other := must(must(rechunk.NewPlan(t.Context(), src, rechunk.Spec{})).Join(src, dst, id))
	wantError(t, other.RunShare(t.Context(), 0, 0, 1), gozarr.ErrInvalid, "another plan")
	wantError(t, other.Finish(t.Context()), gozarr.ErrInvalid, "another plan")
	wantContents(t, dst, before)
}

func TestStagesKeepTheirOrder(t *testing.T) {
	src, spec := mapsToSeries(t)
	dst := blobstore.NewMemory()
	job := must(must(rechunk.NewPlan(t.Context(), src, spec)).Start(t.Context(), src, dst))
	check(t, job.RunShare(t.Context(), 0, 1, 2))
	wantError(t, job.RunShare(t.Context(), 1, 0, 1), gozarr.ErrInvalid, "stage 0 is not finished", "task 0")
	check(t, job.RunShare(t.Context(), 0, 0, 2))
	check(t, job.RunShare(t.Context(), 1, 0, 3))
	wantError(t, job.Finish(t.Context()), gozarr.ErrInvalid, "stage 1 is not finished")
	wantNoNode(t, dst)
	wantError(t, job.RunShare(t.Context(), 2, 0, 1), gozarr.ErrInvalid, "no stage 2")
	wantError(t, job.RunShare(t.Context(), 1, 3, 3), gozarr.ErrInvalid, "no share 3")
	for share := range 100 {
		check(t, job.RunShare(t.Context(), 1, share, 100))
	}
	check(t, job.Finish(t.Context()))
	wantValues(t, dst, "", counting([]int{32, 16, 16}))
}

func TestRacingCopiesAllSucceedOrFindItDone(t *testing.T) {
	src, spec := mapsToSeries(t)
	want := contents(t, copied(t, src, spec))
	for i := range 10 {
		dst := blobstore.NewMemory()
		if i%2 == 0 {
			dst = must(blobstore.Open(t.Context(), t.TempDir(), blobstore.WithoutSync()))
		}
		var racers errgroup.Group
		for range 4 {
			racers.Go(func() error {
				if err := rechunk.Copy(t.Context(), src, dst, spec); !errors.Is(err, gozarr.ErrExists) {
					return err
				}
				return nil
			})
		}
		check(t, racers.Wait())
		wantContents(t, dst, want)
	}
}

// A duplicate stalls at each of its operations in turn, while another worker finishes the job.
func TestLateDuplicateNeitherDamagesNorLitters(t *testing.T) {
	src, spec := mapsToSeries(t)
	want := contents(t, copied(t, src, spec))
	plan := must(rechunk.NewPlan(t.Context(), src, spec))
	step := func(job *rechunk.Job, stage, shares int) error {
		if stage == 2 {
			return job.Finish(t.Context())
		}
		return job.RunShare(t.Context(), stage, 0, shares)
	}
	for stage := range 3 {
		for n, stalled := 0, true; stalled; n++ {
			objects := faultstore.New(false)
			dst := objects.Open(nil)
			job := must(plan.Start(t.Context(), src, dst))
			for earlier := range stage {
				check(t, step(job, earlier, 1))
			}
			stalled = false
			finish := sync.OnceValue(func() (err error) {
				stalled = true
				for later := stage; later < 3 && err == nil; later++ {
					err = step(job, later, 1)
				}
				return err
			})
			late := objects.Open(func(op faultstore.Op) error {
				if op.N >= n && !op.After {
					return finish()
				}
				return nil
			})
			check(t, step(must(plan.Join(src, late, job.ID())), stage, plan.Stages()[min(stage, 1)].Tasks))
			if stalled {
				check(t, finish())
				wantContents(t, dst, want)
			}
		}
	}
}
