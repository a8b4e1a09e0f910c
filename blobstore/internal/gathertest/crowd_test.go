package gathertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/gozarr/array"
)

// A cancelled reader must leave no claim, no memory and no error of its own to the others.
func TestReadersBesideCancelledOnes(t *testing.T) {
	archive := scattered(t, rand.New(rand.NewPCG(5, 6)))
	st := archive.kerchunk()
	for _, bytes := range []int{1, 200, 2000} {
		for _, cache := range []*array.Cache{nil, array.NewCache(300), array.NewCache(1 << 20)} {
			a := openArray(t, st, array.WithCache(cache), array.WithBudget(array.NewBudget(array.Limits{Bytes: bytes, Workers: 2, Requests: 3})))
			var readers sync.WaitGroup
			for reader := range 8 {
				readers.Go(func() {
					ctx, cancel := context.WithCancel(t.Context())
					defer cancel()
					impatient := reader%2 == 1
					if impatient {
						defer time.AfterFunc(time.Duration(reader)*200*time.Microsecond, cancel).Stop()
					}
					got, err := array.Read[uint8](ctx, a, array.Range(reader, rows))
					if impatient && errors.Is(err, context.Canceled) {
						return
					}
					if want, _ := archive.model(upTo(rows)[reader:], upTo(columns)); err != nil || !slices.Equal(got.Data, want) {
						t.Errorf("a budget of %d, reader %d: got %v, %v, want %v", bytes, reader, got.Data, err, want)
					}
				})
			}
			readers.Wait()
		}
	}
}

// Many local keys are gathered only if a sample shows neighbours, however the files divide them.
func TestManyLocalKeysAreGathered(t *testing.T) {
	const count = 2 * 61 * 5
	for _, perFile := range []int{1, 2, 61, count} {
		dir, refs := t.TempDir(), map[string]any{"zarr.json": document}
		var keys []string
		for i := range count {
			keys = append(keys, fmt.Sprint("k", i))
			refs[keys[i]] = []any{fmt.Sprint("f", i/perFile), i % perFile, 1}
		}
		for file := range count / perFile {
			must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("f", file)), make([]byte, perFile), 0o600))
		}
		set, err := json.Marshal(refs)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, "refs.json"), set, 0o600))
		want := count / perFile
		if perFile == 1 {
			want = 0
		}
		st := open(t, filepath.Join(dir, "refs.json"))
		if _, runs := st.Gather(t.Context(), keys, 1<<20); len(runs) != want {
			t.Errorf("%d keys in each file: %d runs, want %d", perFile, len(runs), want)
		}
	}
}
