package gathertest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
)

// pick returns a range with a step, or indices in any order and with repeats.
func pick(random *rand.Rand, length int) (array.Selector, []int) {
	var indices []int
	if random.IntN(2) == 0 {
		for range 1 + random.IntN(8) {
			indices = append(indices, random.IntN(length))
		}
		return array.Indices(indices...), indices
	}
	from, step := random.IntN(length), 1+random.IntN(6)
	for i := from; i < length; i += step {
		indices = append(indices, i)
	}
	return array.Range(from, length).Step(step), indices
}

func TestSelectionsSendTheModelsRequests(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		archive := scattered(t, random)
		var opts []array.Option
		cached := seed%2 == 1
		if cached {
			opts = append(opts, array.WithCache(array.NewCache(1<<20)))
		}
		a := openArray(t, archive.kerchunk(), opts...)
		var seen []int
		for round := range 12 {
			alongRows, ys := pick(random, rows)
			alongColumns, xs := pick(random, columns)
			want, chunks := archive.model(ys, xs)
			got, err := array.Read[uint8](t.Context(), a, alongRows, alongColumns)
			if err != nil || !slices.Equal(got.Data, want) {
				t.Fatalf("seed %d, rows %v, columns %v: got %v, %v, want %v", seed, ys, xs, got.Data, err, want)
			}
			if cached {
				chunks = slices.DeleteFunc(chunks, func(chunk int) bool { return slices.Contains(seen, chunk) })
				seen = append(seen, chunks...)
			}
			archive.expect(fmt.Sprintf("seed %d, round %d", seed, round), chunks)
		}
	}
}

func TestRowsAndIterators(t *testing.T) {
	ctx, archive := t.Context(), scattered(t, rand.New(rand.NewPCG(1, 2)))
	a := openArray(t, archive.kerchunk())
	check := func(what string, got []uint8, ys []int) {
		t.Helper()
		want, _ := archive.model(ys, upTo(columns))
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
		_, chunks := archive.model(ys, upTo(columns))
		archive.expect(what, chunks)
	}

	block, err := array.Rows[uint8](ctx, a, []int{20, 3, 20, 9})
	must(t, err)
	check("Rows", block.Data, []int{20, 3, 20, 9})

	reader, err := array.NewRowReader[uint8](a, 0)
	must(t, err)
	row, err := reader.Row(ctx, 5)
	must(t, err)
	check("RowReader", row, []int{5})

	var all []uint8
	for batch, err := range array.Batches[uint8](ctx, a, 5) {
		must(t, err)
		all = append(all, batch.Data...)
	}
	check("Batches", all, upTo(rows))

	all = nil
	for piece, err := range a.Stream(ctx, 0) {
		must(t, err)
		all = append(all, piece.Bytes...)
	}
	check("Stream", all, upTo(rows))

	clear(all)
	for chunk, err := range array.Chunks[uint8](ctx, a) {
		must(t, err)
		for y := range chunkRows {
			copy(all[(chunk.Start[0]+y)*columns+chunk.Start[1]:], chunk.Row(y))
		}
	}
	check("Chunks", all, upTo(rows))
}

func TestGapsUpToTheCostOfARequestAreRead(t *testing.T) {
	for between, want := range map[int]int{gap: 1, gap + 1: 2} {
		archive := newArchive(t, 2*gap, func(chunk int) (string, int) { return "f", chunk % 2 * (chunkBytes + between) })
		archive.check("two places", archive.kerchunk())
		if got := archive.requests(); len(got) != want {
			t.Errorf("a gap of %d bytes: the requests are %v, want %d", between, got, want)
		}
	}
}

func TestRunsAreBounded(t *testing.T) {
	archive := newArchive(t, chunkCount*gap, func(chunk int) (string, int) { return "f", chunk * gap })
	// With one request at a time the store does not cut a long one into parts.
	st := archive.kerchunk(blobstore.WithMaxRequests(1))
	for _, c := range []struct{ budget, longest, requests int }{
		{1 << 30, longest, 2},
		{8 << 20, 1 << 20, chunkCount / 4},
		{1, chunkBytes, chunkCount},
	} {
		for _, cache := range []*array.Cache{nil, array.NewCache(1)} {
			archive.check("a long file", st, array.WithBudget(array.NewBudget(array.Limits{Bytes: c.budget})), array.WithCache(cache))
			got := archive.requests()
			if len(got) != c.requests || slices.ContainsFunc(got, func(s span) bool { return s.to-s.from > c.longest }) {
				t.Errorf("a budget of %d: the requests are %v, want %d of at most %d bytes", c.budget, got, c.requests, c.longest)
			}
		}
	}
}

func TestConcurrentMissesShareARun(t *testing.T) {
	archive := backwards(t)
	st, cache := archive.kerchunk(), array.WithCache(array.NewCache(1<<20))
	// The budget has room for few runs, so a reader that waited for another while it held one would hang.
	budget := array.WithBudget(array.NewBudget(array.Limits{Bytes: 8 * chunkCount * chunkBytes}))
	var readers sync.WaitGroup
	for range 16 {
		readers.Go(func() { archive.check("one of many readers", st, cache, budget) })
	}
	readers.Wait()
	archive.expect("many readers", upTo(chunkCount))
}

func TestLocalFilesAreGatheredAtTheirOwnCost(t *testing.T) {
	// There are three clusters, further apart than a local read costs.
	archive := newArchive(t, 32<<10, func(chunk int) (string, int) { return "f", chunk%3*(8<<10) + chunk })
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "f"), archive.files["f"], 0o600))
	st := open(t, archive.writeSet(), blobstore.WithAllowedRefs(origin, dir))
	before := st.Stats().Reads
	archive.check("a local file", st)
	if got := st.Stats().Reads - before; got != 3 {
		t.Errorf("%d reads, want 3", got)
	}
}
