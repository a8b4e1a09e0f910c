package sched

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
)

func each(ctx context.Context, c *Crew, n int, handle func(context.Context, int) error) error {
	return c.Run(ctx, n, func(ctx context.Context, items iter.Seq[int]) error {
		for i := range items {
			if err := handle(ctx, i); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestNestedJobsShareOneCrew(t *testing.T) {
	for _, size := range []int{1, 2, 5} {
		c := NewCrew(size)
		var visits [40][30]atomic.Int32
		err := each(t.Context(), c, 40, func(ctx context.Context, i int) error {
			return each(ctx, c, 30, func(_ context.Context, k int) error {
				runtime.Gosched()
				visits[i][k].Add(1)
				return nil
			})
		})
		for i := range 40 * 30 {
			if n := visits[i/30][i%30].Load(); n != 1 || err != nil {
				t.Fatalf("item %d was handled %d times, error %v", i, n, err)
			}
		}
		if free := c.free.Load(); free != int64(size-1) {
			t.Fatalf("%d helpers are free in a crew of %d", free, size)
		}
	}
}

func TestFirstErrorStopsTheOthers(t *testing.T) {
	failure := errors.New("failure")
	var started atomic.Int32
	err := each(t.Context(), NewCrew(4), 100, func(ctx context.Context, _ int) error {
		if started.Add(1) == 4 {
			return failure
		}
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, failure) || started.Load() != 4 {
		t.Fatalf("error %v after %d items", err, started.Load())
	}
}

func TestAheadKeepsOrderAndSlots(t *testing.T) {
	tasks := []int{0, 1, 2, 3, 4, 5, 6, 7, 8}
	var slots [3]int
	var got []int
	for slot, err := range Ahead(t.Context(), slices.Values(tasks), 2, func(_ context.Context, task, slot int) (int, error) {
		slots[slot] = task
		return slot, nil
	}) {
		if runtime.Gosched(); err != nil {
			t.Fatal(err)
		}
		got = append(got, slots[slot])
	}
	if !slices.Equal(got, tasks) {
		t.Fatal(got)
	}
}
