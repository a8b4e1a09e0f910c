package lru_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/gozarr/gozarr/internal/lru"
)

func TestAgreesWithAList(t *testing.T) {
	const capacity = 20
	type item struct{ group, key, cost int }
	rng := rand.New(rand.NewPCG(1, 2))
	var model, dropped, wantDropped []item // the model has the most recently used last
	cache := lru.New[int, int](capacity, func(v item) { dropped = append(dropped, v) })
	total := func(items []item) (sum int) {
		for _, v := range items {
			sum += v.cost
		}
		return sum
	}
	for step := range 5000 {
		wanted := item{rng.IntN(3), rng.IntN(4), 1 + rng.IntN(capacity+2)/(1+rng.IntN(4))}
		if rng.IntN(20) == 0 {
			cache.Drop(wanted.group)
			model = slices.DeleteFunc(model, func(v item) bool {
				if v.group == wanted.group {
					wantDropped = append(wantDropped, v)
				}
				return v.group == wanted.group
			})
			continue
		}
		got, err := cache.Get(t.Context(), wanted.group, wanted.key, func() (item, int, error) { return wanted, wanted.cost, nil })
		if i := slices.IndexFunc(model, func(v item) bool { return v.group == wanted.group && v.key == wanted.key }); i >= 0 {
			wanted = model[i]
			model = slices.Delete(model, i, i+1)
		}
		if wanted.cost > capacity {
			wantDropped = append(wantDropped, wanted)
		} else {
			model = append(model, wanted)
		}
		for total(model) > capacity {
			model, wantDropped = model[1:], append(wantDropped, model[0])
		}
		if err != nil || got != wanted || cache.Stats().Cost != total(model) || total(dropped) != total(wantDropped) {
			t.Fatalf("step %d: got %v, %v at a cost of %d; want %v and %v", step, got, err, cache.Stats().Cost, wanted, model)
		}
	}
}

func TestOneLoadServesAllUnlessItFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, outcomes := lru.New[int, int, string](10, nil), make(chan error)
		failure, results := errors.New("cancelled"), make([]error, 8)
		var wg sync.WaitGroup
		for i := range results {
			wg.Go(func() {
				var value string
				value, results[i] = cache.Get(context.Background(), 0, 0, func() (string, int, error) { return "loaded", 1, <-outcomes })
				if results[i] == nil && value != "loaded" {
					t.Errorf("got %q", value)
				}
			})
		}
		// A third load would wait for ever, which ends the bubble.
		synctest.Wait()
		outcomes <- failure
		outcomes <- nil
		wg.Wait()
		if failed := slices.DeleteFunc(results, func(err error) bool { return err == nil }); !slices.Equal(failed, []error{failure}) {
			t.Errorf("the errors are %v, want only the first loader's", failed)
		}
	})
}

func TestAValueDroppedOnItsWayIsNotKept(t *testing.T) {
	cache := lru.New[string, int, string](10, nil)
	entry, _ := cache.Claim("group", 1)
	cache.Drop("group")
	entry.Value = "stale"
	cache.Finish(entry, 1, true)
	if value, ok := cache.Peek("group", 1); ok || len(cache.Groups()) > 0 {
		t.Fatalf("the cache has %q, and the groups %v", value, cache.Groups())
	}
}
