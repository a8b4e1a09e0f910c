package array_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
)

// swapOnly has compare-and-swap for writes, and for deletes only if told.
type swapOnly struct {
	blobstore.Driver
	blobstore.Writer
	deletes bool
}

func (d swapOnly) Traits() blobstore.Traits {
	return blobstore.Traits{ConditionalWrites: true, ConditionalDeletes: d.deletes}
}

func TestShrinkingIsGuarded(t *testing.T) {
	superseded := errors.New("superseded")
	refusing := array.WithWriteGuard(func(context.Context) error { return superseded })
	for _, shards := range [][]int{nil, {4}} {
		for _, deletes := range []bool{false, true} {
			t.Run(fmt.Sprint(shards, deletes), func(t *testing.T) {
				ctx, memory := t.Context(), blobstore.NewMemoryDriver()
				newStore := func() *blobstore.Store { return blobstore.New(swapOnly{memory, memory.(blobstore.Writer), deletes}) }
				a := create(t, newStore(), array.Spec{Shape: []int{8}, Chunks: []int{2}, Shards: shards},
					array.WithBudget(array.NewBudget(array.Limits{Workers: 1})))
				wantError(t, a.With(refusing).Resize(ctx, []int{4}), superseded) // with no chunk to delete
				must(t, array.Write(ctx, a, sequence(1, 8)))

				successor, calls := open(t, newStore()), 0
				wantError(t, a.With(array.WithWriteGuard(func(ctx context.Context) error {
					if calls++; calls > 1 {
						return superseded
					}
					return array.Write(ctx, successor, sequence(11, 8)) // It takes over just after the check passed.
				})).Resize(ctx, []int{4}), superseded)
				equal(t, "values", readAll(t, open(t, newStore())), sequence(11, 8))

				must(t, a.With(array.WithWriteGuard(func(context.Context) error { return nil })).Resize(ctx, []int{4}))
				if _, err := newStore().Stat(ctx, a.Metadata().ChunkKey([]int{a.Grid().Counts()[0]})); (err != nil) != deletes {
					t.Errorf("looking for the first object that was cut gave %v", err)
				}
				must(t, a.Resize(ctx, []int{8}))
				equal(t, "values", readAll(t, a), []int32{11, 12, 13, 14, 0, 0, 0, 0})
			})
		}
	}
}
