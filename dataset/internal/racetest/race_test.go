package racetest

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// row tells who wrote it in every column. Writer 0's label equals the padding of a chunk.
type row struct {
	Label  int64   `zarr:"label"`
	Tokens []int64 `zarr:"tokens"`
}

func TestRacingWritersOnDisk(t *testing.T) {
	dir := t.TempDir()
	race(t, func() *blobstore.Store {
		st, err := blobstore.Open(t.Context(), dir, blobstore.WithoutSync())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { st.Close() })
		return st
	})
}

func TestRacingWritersOnMinIO(t *testing.T) {
	bucket := testserver.MinIOBucket(t, nil)
	race(t, func() *blobstore.Store { return bucket.Open(t) })
}

func race(t *testing.T, open func() *blobstore.Store) {
	const leastCommits, leastConflicts = 10, 10
	ctx, st := t.Context(), open()
	_, err := dataset.Create(ctx, st, "", dataset.Spec{
		Columns: []dataset.Column{{Name: "label", Type: dtype.Int64}, {Name: "tokens", Type: dtype.Int64, Shape: []int{dataset.Ragged}}},
		Layouts: map[string]dataset.Layout{"label": {Chunk: 4, Shard: 8}, "tokens": {Chunk: 8, Shard: 16}},
	})
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	committed, commits, conflicts := map[int]row{}, [2]int{}, 0
	// proceed holds back a writer that is ahead, which could otherwise starve the other.
	proceed := func(id int) bool {
		for ; ; time.Sleep(time.Millisecond) {
			mu.Lock()
			enough := t.Failed() || min(commits[0], commits[1]) >= leastCommits && conflicts >= leastConflicts
			ahead := commits[id] > commits[1-id]+1
			mu.Unlock()
			if enough || !ahead {
				return !enough
			}
		}
	}
	var writers sync.WaitGroup
	for id, st := range []*blobstore.Store{open(), open()} {
		writers.Go(func() {
			pause := time.Millisecond
			for attempt := int64(0); proceed(id); attempt++ {
				rows := slices.Repeat([]row{{int64(id), slices.Repeat([]int64{2*attempt + int64(id)}, 1+int(attempt%3))}}, 1+int(attempt%4))
				var start int
				w, err := dataset.OpenWriter(ctx, st, "")
				if err == nil {
					start, err = dataset.Append(ctx, w, "train", rows)
					err = errors.Join(err, w.Close(ctx))
				}
				mu.Lock()
				switch {
				case err == nil:
					commits[id]++
					pause = pause * 3 / 4
					for i, r := range rows {
						if _, taken := committed[start+i]; taken {
							t.Errorf("row %d was committed twice", start+i)
						}
						committed[start+i] = r
					}
				case errors.Is(err, gozarr.ErrConflict):
					conflicts++
					pause = min(2*pause, time.Second)
				default:
					t.Error(err)
				}
				mu.Unlock()
				time.Sleep(rand.N(pause + time.Millisecond))
			}
		})
	}
	writers.Wait()
	t.Logf("%v commits and %d conflicts", commits, conflicts)
	compare(t, st, committed)
}

func compare(t *testing.T, st *blobstore.Store, committed map[int]row) {
	ds, err := dataset.Open(t.Context(), st, "")
	if err != nil {
		t.Fatal(err)
	}
	defer ds.Close()
	view, err := ds.Select("train")
	if err != nil || view.Len() != len(committed) {
		t.Fatalf("%v: the splits are %v, and %d rows were committed", err, ds.Splits(), len(committed))
	}
	reader, err := dataset.NewReader[row](view)
	if err != nil {
		t.Fatal(err)
	}
	stored, err := reader.Rows(t.Context(), slices.Sorted(maps.Keys(committed)))
	if err != nil {
		t.Fatal(err)
	}
	for i, got := range stored {
		if want := committed[i]; got.Label != want.Label || !slices.Equal(got.Tokens, want.Tokens) {
			t.Errorf("row %d is %v, and %v was committed", i, got, want)
		}
	}
}
