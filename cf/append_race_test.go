package cf_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// An append of days 3 and 4 stalls before each of its writes in turn, or in two layouts before each
// operation, while others run from start to end.
// Whatever each was told must hold when it has woken and finished.
func TestAStalledAppendUndoesNothing(t *testing.T) {
	twin, next, rival := inMemory(days(0, 3, 4)), inMemory(days(0, 5)), inMemory(days(1, 3))
	for i, l := range layouts() {
		objects := l.objects(t)
		for _, others := range []string{"twin", "rival", "abandon"} {
			for stallAt, stalled := int64(1), true; stalled; stallAt++ {
				faults := faultstore.New(i%3 == 0)
				st := faults.Open(nil)
				putObjects(t, st, objects)
				var rivalErr error
				meanwhile := func() {
					if others == "twin" {
						noError(cf.Append(t.Context(), st, l.path, "time", twin))
						noError(cf.Append(t.Context(), st, l.path, "time", next))
						return
					}
					if others == "abandon" {
						noError(cf.AbandonAppend(t.Context(), st, l.path))
					}
					_, rivalErr = cf.Append(t.Context(), st, l.path, "time", rival)
				}
				var passed atomic.Int64
				_, err := cf.Append(t.Context(), faults.Open(func(op faultstore.Op) error {
					counts := !op.After && (i == 0 || i == 3 || op.Kind == "write" || op.Kind == "delete")
					if counts && passed.Add(1) == stallAt {
						meanwhile()
					}
					return nil
				}), l.path, "time", twin)
				if stalled = passed.Load() >= stallAt; !stalled {
					continue
				}
				want := days(0, 0, 1, 2, 3, 4)
				switch refusal := errors.Join(err, rivalErr); {
				case others == "twin" && err == nil:
					want = days(0, 0, 1, 2, 3, 4, 5)
				case others == "twin", (err == nil) == (rivalErr == nil), !errors.Is(refusal, gozarr.ErrConflict) && !errors.Is(refusal, gozarr.ErrInvalid):
					t.Fatalf("%+v, %s at %d: %v, and the rival %v", l, others, stallAt, err, rivalErr)
				case err != nil:
					want = days(0, 0, 1, 2, 3)
					want.Variables[2].Data = cf.DataOf([]float64{200, 200.5, 201, 201.5, 202, 202.5, 1203, 1203.5})
				}
				r := recovery{layout: l, new: contentOf(inMemory(want))}
				r.wantWhole(t, st, fmt.Sprint(others, " at ", stallAt), false)
				if own := noError(cf.Open(t.Context(), st, l.path, group.WithoutConsolidated())); contentOf(own) != r.new {
					t.Fatalf("%+v, %s at %d: the arrays' own documents give\n%s", l, others, stallAt, contentOf(own))
				}
			}
		}
	}
}

func TestAStalledConsolidationUndoesNoAppend(t *testing.T) {
	for _, l := range layouts() {
		r, objects := newRecovery(l), l.objects(t)
		for stallAt, stalled := int64(1), true; stalled; stallAt++ {
			faults := faultstore.New(true)
			st := faults.Open(nil)
			putObjects(t, st, objects)
			var passed atomic.Int64
			stalling := faults.Open(func(op faultstore.Op) error {
				if !op.After && passed.Add(1) == stallAt {
					return r.append(t.Context(), st)
				}
				return nil
			})
			noError(0, noError(group.Open(t.Context(), stalling, "")).Consolidate(t.Context()))
			// In v3 an append to a subgroup gives the root no copy, so nothing there shows that it took place.
			if stalled = passed.Load() >= stallAt; stalled && l != (layout{3, "sub", false}) {
				r.wantWhole(t, st, fmt.Sprint("stalled at ", stallAt), false)
			}
		}
	}
}

func TestOnlyTheSameValuesFinishAnAppend(t *testing.T) {
	ctx, r, refused := t.Context(), newRecovery(layout{2, "", true}), 0
	swapped := days(0, 3, 4)
	swapped.Variables[2].Data = cf.DataOf([]float64{203.5, 203, 204, 204.5})
	r.killAtEachOperation(t, true, func(st *blobstore.Store, when string) {
		before := objectsIn(t, st)
		if !strings.Contains(before["__gozarr_append"], "writing") {
			return
		}
		refused++
		_, err := cf.Append(ctx, st, "", "time", inMemory(swapped))
		if wantError(t, when, err, gozarr.ErrConflict, "an append of 2 steps"); !maps.Equal(before, objectsIn(t, st)) {
			t.Errorf("%s: the refused append changed something", when)
		}
		noError(0, r.append(ctx, st, cf.WithMaxMemory(1)))
		r.wantWhole(t, st, when, false)
	})
	if refused < 3 {
		t.Errorf("only %d were refused", refused)
	}
}

func TestAnAbandonedAppendLeavesNoValues(t *testing.T) {
	ctx, r, abandoned := t.Context(), newRecovery(layout{3, "sub", true}), 0
	r.killAtEachOperation(t, false, func(st *blobstore.Store, when string) {
		if !noError(cf.AbandonAppend(ctx, st, r.path)) {
			r.wantWhole(t, st, when, true)
			return
		}
		abandoned++
		noError(0, noError(array.Open(ctx, st, "sub/t2m")).Resize(ctx, []int{5, 2}))
		v := cf.FromArray(noError(array.Open(ctx, st, "sub/t2m")))
		if got := fmt.Sprint(noError(cf.Read[float64](ctx, v)).Data[4:]); got != "[202 202.5 NaN NaN NaN NaN]" {
			t.Errorf("%s: %s", when, got)
		}
	})
	if abandoned < 3 {
		t.Errorf("only %d were abandoned", abandoned)
	}
}

func TestAppendersAtOnceLoseNothing(t *testing.T) {
	for name, open := range map[string]func(*testing.T) *blobstore.Store{
		"disk":  func(t *testing.T) *blobstore.Store { return folderStore(t, t.TempDir()) },
		"minio": func(t *testing.T) *blobstore.Store { return testserver.MinIO(t) },
	} {
		t.Run(name, func(t *testing.T) {
			member := func(ids ...int) map[string]cf.Data {
				return map[string]cf.Data{"member": cf.DataOf(ids), "value": cf.DataOf([]int{ids[0] * 10, ids[0]*10 + 1})}
			}
			ctx, st := t.Context(), open(t)
			noError(cf.Create(ctx, st, "", cf.Spec{Dimensions: []cf.Dimension{{Name: "member"}, {Name: "x", Len: 2}}, Variables: []cf.VariableSpec{
				{Name: "member", Dimensions: []string{"member"}, Chunks: []int{4}},
				{Name: "value", Dimensions: []string{"member", "x"}, Chunks: []int{4, 1}},
			}}))
			const members = 4
			var appenders sync.WaitGroup
			for i := range 2 * members { // Each append is made twice.
				appenders.Go(func() {
					err := gozarr.ErrConflict
					for errors.Is(err, gozarr.ErrConflict) {
						_, err = cf.AppendData(ctx, st, "", "member", member(i/2))
					}
					if err != nil {
						t.Error(err)
					}
				})
			}
			appenders.Wait()
			values := noError(cf.Read[float64](ctx, noError(noError(cf.Open(ctx, st, "")).Variable("value"))))
			ids := noError(cf.ReadCoordinate[float64](ctx, values.Variable, "member"))
			if !slices.Equal(slices.Sorted(slices.Values(ids)), []float64{0, 1, 2, 3}) {
				t.Fatalf("the members are %v", ids)
			}
			for i, id := range ids {
				if !slices.Equal(values.Row(i), []float64{id * 10, id*10 + 1}) {
					t.Errorf("member %v has %v", id, values.Row(i))
				}
			}
		})
	}
}
