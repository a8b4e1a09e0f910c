package array_test

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"weak"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

// counter counts the operations that reach a store's driver.
type counter struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *counter) hook(op faultstore.Op) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !op.After && c.counts != nil {
		c.counts[op.Kind]++
	}
	return nil
}

// expect runs work and checks how many reads, stats and writes it made.
func (c *counter) expect(t *testing.T, what string, reads, stats, writes int, work func()) {
	t.Helper()
	c.mu.Lock()
	c.counts = map[string]int{}
	c.mu.Unlock()
	work()
	equal(t, what+": reads, stats, writes, lists", []int{c.counts["read"], c.counts["stat"], c.counts["write"], c.counts["list"]}, []int{reads, stats, writes, 0})
}

func TestRequestCounts(t *testing.T) {
	var c counter
	st, ctx := faultstore.New(true).Open(c.hook), t.Context()
	a := create(t, st, array.Spec{Shape: []int{100, 4}, Chunks: []int{2, 4}, Shards: []int{64, 4}})
	c.expect(t, "writing a whole shard", 0, 0, 1, func() { must(t, array.Write(ctx, a, sequence(1, 256), array.To(64))) })
	c.expect(t, "writing an edge shard", 1, 0, 1, func() { must(t, array.Write(ctx, a, sequence(1, 144), array.From(64))) })
	c.expect(t, "the same, as sole writer", 0, 0, 1, func() {
		must(t, array.Write(ctx, a.With(array.WithSoleWriter()), slices.Concat(sequence(1, 8), make([]int32, 136)), array.From(64)))
	})
	c.expect(t, "most of a shard", 1, 0, 0, func() { equal(t, "rows", readAll(t, a, array.To(40)), sequence(1, 160)) })
	c.expect(t, "a cold row", 2, 0, 0, func() { equal(t, "row", readAll(t, a, array.At(3)), sequence(13, 4)) })
	c.expect(t, "a warm row", 1, 0, 0, func() { equal(t, "row", readAll(t, a, array.At(50)), sequence(201, 4)) })
	c.expect(t, "neighbouring chunks", 1, 0, 0, func() { equal(t, "rows", readAll(t, a, array.Range(10, 30)), sequence(41, 80)) })
	c.expect(t, "iterating over them", 1, 0, 0, func() {
		for _, err := range array.Chunks[int32](ctx, a, array.Range(10, 30)) {
			must(t, err)
		}
	})
	c.expect(t, "a cold absent row", 1, 0, 0, func() { equal(t, "row", readAll(t, a, array.At(90)), make([]int32, 4)) })
	c.expect(t, "a warm absent row", 0, 1, 0, func() { equal(t, "row", readAll(t, a, array.At(90)), make([]int32, 4)) })
	c.expect(t, "growing", 1, 0, 1, func() { must(t, a.Resize(ctx, []int{1 << 50, 4})) })
}

func TestAWantedShardTakesOneRequest(t *testing.T) {
	const chunk, shard = 1 << 16, 3 << 20 // A shard is 12 MiB.
	var c counter
	st := faultstore.New(true).Open(c.hook)
	must(t, array.Fill[int32](t.Context(), create(t, st, array.Spec{Shape: []int{shard + 2*chunk}, Chunks: []int{chunk}, Shards: []int{shard}}), 7))
	for what, read := range map[string]struct {
		selector     array.Selector
		bytes, reads int
	}{
		"nearly all of a large shard":   {array.Range(chunk, shard).Step(chunk), 64 << 20, 1},
		"the same, with no room for it": {array.Range(chunk, shard).Step(chunk), 8 << 20, 2},
		"three quarters of it":          {array.To(shard / 4 * 3).Step(chunk), 64 << 20, 2},
		"all of a shard at the edge":    {array.From(shard), 64 << 20, 1},
	} {
		a := open(t, st, array.WithBudget(array.NewBudget(array.Limits{Bytes: read.bytes})))
		c.expect(t, what, read.reads, 0, 0, func() { equal(t, what, slices.Compact(readAll(t, a, read.selector)), []int32{7}) })
	}
}

func TestUncompressedChunksAreReadByRange(t *testing.T) {
	st := faultstore.New(true).Open(nil)
	a := create(t, st, array.Spec{Shape: []int{1024, 256}, Chunks: []int{1024, 256}, Compression: "none"})
	must(t, array.Write(t.Context(), a, sequence(0, 1<<18)))
	before := st.Stats().BytesRead
	equal(t, "rows", readAll(t, a, array.Indices(1000, 2)), slices.Concat(sequence(256000, 256), sequence(512, 256)))
	equal(t, "bytes read", []int64{st.Stats().BytesRead - before}, []int64{2048})
}

func TestUncompressedInnerChunksAreReadByRange(t *testing.T) {
	const indexBytes = 4*16 + 4
	for _, st := range []*blobstore.Store{faultstore.New(true).Open(nil), localStore(t, t.TempDir())} {
		a := create(t, st, array.Spec{Shape: []int{4096, 256}, Chunks: []int{1024, 256}, Shards: []int{4096, 256}, Compression: "none"})
		must(t, array.Write(t.Context(), a, sequence(0, 1<<20)))
		before := st.Stats().BytesRead
		equal(t, "rows", readAll(t, a, array.Indices(1000, 2, 3000, 2)),
			slices.Concat(sequence(256000, 256), sequence(512, 256), sequence(768000, 256), sequence(512, 256)))
		equal(t, "bytes read", []int64{st.Stats().BytesRead - before}, []int64{3*1024 + indexBytes})
		equal(t, "a column", readAll(t, a, array.All().Step(-1000), array.Range(7, 9)),
			slices.Concat(sequence(4095*256+7, 2), sequence(3095*256+7, 2), sequence(2095*256+7, 2), sequence(1095*256+7, 2), sequence(95*256+7, 2)))
	}
}

func TestCachedIndexIsNeverStale(t *testing.T) {
	dir, faults := t.TempDir(), faultstore.New(true)
	for _, stores := range [][2]*blobstore.Store{{localStore(t, dir), localStore(t, dir)}, {faults.Open(nil), faults.Open(nil)}} {
		writer := create(t, stores[0], array.Spec{Shape: []int{16}, Chunks: []int{2}, Shards: []int{16}, Compression: "none"})
		reader := open(t, stores[1])
		for round := range int32(40) {
			at := array.At(int(round*5) % 16)
			readAll(t, reader, at)
			must(t, array.Fill(t.Context(), writer, round%3*round, at))
			equal(t, "after another's write", readAll(t, reader, at), []int32{round % 3 * round})
		}
		must(t, array.Fill[int32](t.Context(), writer, 0))
		equal(t, "after the shard is deleted", readAll(t, reader, array.To(4)), make([]int32, 4))
	}
}

func TestShardReplacedInMidReadGivesOneVersion(t *testing.T) {
	faults := faultstore.New(true)
	const n = 1 << 20 // Far enough apart that the two ends are separate requests.
	writer := create(t, faults.Open(nil), array.Spec{Shape: []int{n}, Chunks: []int{n / 16}, Shards: []int{n}, Compression: "none"})
	for _, replacements := range []int32{1, 2, 100} {
		var mu sync.Mutex
		version := int32(1)
		must(t, array.Fill(t.Context(), writer, version))
		st := faults.Open(func(op faultstore.Op) error {
			mu.Lock()
			defer mu.Unlock()
			if op.Key != "c/0" || !op.After || version > replacements {
				return nil
			}
			version++
			return array.Fill(t.Context(), writer, version)
		})
		if got := readAll(t, open(t, st), array.Indices(0, n-1)); got[0] != got[1] || got[0] < 2 {
			t.Fatalf("read versions %v", got)
		}
	}
}

func TestConcurrentMissesMakeOneFetch(t *testing.T) {
	faults, cache := faultstore.New(true), array.NewCache(1<<20)
	must(t, array.Write(t.Context(), create(t, faults.Open(nil), array.Spec{Shape: []int{8}}), sequence(1, 8)))
	const readers = 16
	var fetches atomic.Int32
	st := faults.Open(func(op faultstore.Op) error {
		if op.Key == "c/0" && op.Kind == "read" && !op.After && fetches.Add(1) == 1 {
			waitFor(t, func() bool { return cache.Stats().Hits == readers-1 })
		}
		return nil
	})
	var wg sync.WaitGroup
	for range readers {
		a := open(t, st, array.WithCache(cache))
		wg.Go(func() {
			if b, err := array.Read[int32](t.Context(), a); err != nil || !slices.Equal(b.Data, sequence(1, 8)) {
				t.Errorf("read %v, %v", b.Data, err)
			}
		})
	}
	wg.Wait()
	equal(t, "fetches", []int32{fetches.Load()}, []int32{1})

	a := open(t, st, array.WithCache(cache))
	must(t, array.Write(t.Context(), open(t, faults.Open(nil)), sequence(11, 8)))
	equal(t, "before a refresh", readAll(t, a), sequence(1, 8))
	must(t, a.Refresh(t.Context()))
	equal(t, "after a refresh", readAll(t, a), sequence(11, 8))
}

func TestCacheStaysWithinItsSize(t *testing.T) {
	cache := array.NewCache(10000)
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{50000}, Chunks: []int{500}}, array.WithCache(cache))
	must(t, array.Write(t.Context(), a, sequence(0, 50000)))
	equal(t, "values", readAll(t, a), sequence(0, 50000))
	if held := cache.Stats().Bytes; held > 10000 || held < 2000 {
		t.Fatalf("the cache holds %d bytes", held)
	}
}

func TestFillChunksAreLeftOut(t *testing.T) {
	ctx := t.Context()
	a := create(t, localStore(t, t.TempDir()), array.Spec{Shape: []int{6}, Chunks: []int{2}})
	must(t, array.Write(ctx, a, []int32{1, 2, 0, 0, 0, 3}))
	equal(t, "written", keys(t, a.Store()), []string{"c/0", "c/2", "zarr.json"})
	must(t, array.Write(ctx, a, []int32{0, 0, 0}, array.Indices(0, 1, 5)))
	equal(t, "overwritten", keys(t, a.Store()), []string{"zarr.json"})
	must(t, array.Fill[int32](ctx, a.With(array.WithFillChunksKept()), 0, array.To(3)))
	equal(t, "kept", keys(t, a.Store()), []string{"c/0", "c/1", "zarr.json"})

	noFill := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{2}, Format: 2})
	must(t, array.Fill[int32](ctx, noFill, 0))
	if !slices.Contains(keys(t, noFill.Store()), "0") {
		t.Fatal("a v2 array with no fill value lost its chunk of zeros")
	}
}

func TestRowWriterWritesEachShardOnce(t *testing.T) {
	const rows, width = 3500, 512
	for _, appending := range []bool{true, false} {
		var shardWrites atomic.Int32
		st := faultstore.New(true).Open(func(op faultstore.Op) error {
			if op.Kind == "write" && op.After && op.Key != "zarr.json" {
				shardWrites.Add(1)
			}
			return nil
		})
		a := create(t, st, array.Spec{Shape: []int{0, width}, Chunks: []int{100, width}, Shards: []int{1000, width}, Compression: "none"})
		w, err := array.NewRowWriter[int32](a)
		if !appending {
			must(t, a.Resize(t.Context(), []int{rows, width}))
			w, err = array.NewRowWriterAt[int32](a, 0)
		}
		must(t, err)
		for i := range rows {
			must(t, w.Write(t.Context(), sequence(i*width, width)))
		}
		if w.Write(t.Context(), sequence(0, width-1)) == nil || !appending && w.Write(t.Context(), sequence(0, width)) == nil {
			t.Fatal("a row that does not fit was accepted")
		}
		must(t, w.Close(t.Context()))
		equal(t, "shard writes", []int32{shardWrites.Load()}, []int32{4})
		equal(t, "values", readAll(t, open(t, st)), sequence(0, rows*width))
	}
}

func TestShrinkingASparseArrayListsIt(t *testing.T) {
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{1 << 40}, Chunks: []int{4}})
	must(t, array.Write(t.Context(), a, sequence(1, 3), array.Indices(4, 7, -1)))
	must(t, a.Resize(t.Context(), []int{6}))
	must(t, a.Resize(t.Context(), []int{1 << 40}))
	equal(t, "values", readAll(t, a, array.Indices(4, 7, -1)), []int32{1, 0, 0})
	equal(t, "keys", keys(t, a.Store()), []string{"c/1", "zarr.json"})
}

func TestACacheDoesNotKeepStoresAlive(t *testing.T) {
	cache := array.NewCache(1 << 20)
	use := func() weak.Pointer[blobstore.Store] {
		st := blobstore.NewMemory()
		a := create(t, st, array.Spec{Shape: []int{8}, Chunks: []int{2}, Shards: []int{8}}, array.WithCache(cache))
		must(t, array.Write(t.Context(), a, sequence(1, 8)))
		equal(t, "values", readAll(t, a), sequence(1, 8))
		must(t, st.Close())
		return weak.Make(st)
	}
	store := use()
	waitFor(t, func() bool {
		runtime.GC()
		return store.Value() == nil
	})
	if cache.Stats().Bytes == 0 {
		t.Fatal("the cache kept nothing, so it was not put to the test")
	}
}

// mixedDriver has the objects of the second shard far away, and all the others nearby.
type mixedDriver struct{ blobstore.Driver }

func (mixedDriver) Cost(key string) blobstore.Cost {
	return blobstore.Cost{Waits: key == "" || key == "c/1"}
}

func TestEachObjectIsReadByItsOwnCost(t *testing.T) {
	const chunk, shard = 1 << 10, 1 << 16
	memory := blobstore.NewMemoryDriver()
	writer := create(t, blobstore.New(memory), array.Spec{Shape: []int{2 * shard}, Chunks: []int{chunk}, Shards: []int{shard}, Compression: "crc32c"})
	must(t, array.Write(t.Context(), writer, sequence(1, 2*shard)))
	a := open(t, blobstore.New(mixedDriver{memory}))
	// The two chunks are 60 KiB apart, which is worth a request of its own only nearby.
	for start, want := range map[int]int64{0: 3, shard: 2} {
		before := a.Store().Stats().Reads
		equal(t, "values", readAll(t, a, array.Indices(start, start+16*chunk)), []int32{int32(start + 1), int32(start + 16*chunk + 1)})
		equal(t, "reads", []int64{a.Store().Stats().Reads - before}, []int64{want})
	}
}

func TestANestedShardIsReadInParts(t *testing.T) {
	const indexBytes, innerIndexBytes, chunkBytes = 2 * 16, 256 * 16, 4096
	st := faultstore.New(true).Open(nil)
	a := openDocument(t, st, document("[524288]", "[524288]", shardsOf("[262144]", shardsOf("[1024]", bareBytes, bareBytes), bareBytes)))
	must(t, array.Write(t.Context(), a, sequence(10, 1<<19)))
	before := st.Stats().BytesRead
	equal(t, "value", readAll(t, a, array.At(300_000)), []int32{300_010})
	equal(t, "bytes read", []int64{st.Stats().BytesRead - before}, []int64{indexBytes + innerIndexBytes + chunkBytes})
}

func TestACacheDoesNotSplitRequests(t *testing.T) {
	const chunk = 1 << 17
	var c counter
	spec := array.Spec{Shape: []int{32 * chunk}, Chunks: []int{chunk}, Shards: []int{32 * chunk}, Compression: "none"}
	a := create(t, faultstore.New(true).Open(c.hook), spec, array.WithCache(array.NewCache(1<<30)))
	must(t, array.Fill[int32](t.Context(), a, 1, array.To(4*chunk)))
	c.expect(t, "the index and four neighbours", 2, 0, 0, func() { readAll(t, a, array.To(4*chunk)) })
}

func TestACacheNeverMixesADamagedShardWithItsSuccessor(t *testing.T) {
	faults, ctx := faultstore.New(true), t.Context()
	writer := create(t, faults.Open(nil), array.Spec{Shape: []int{8}, Chunks: []int{4}, Shards: []int{8}, Compression: "crc32c"})
	must(t, array.Write(ctx, writer, sequence(1, 8)))
	stored, err := writer.Store().Get(ctx, "c/0", 1<<20)
	must(t, err)
	stored[20] ^= 1 // in the second inner chunk
	must(t, writer.Store().Put(ctx, "c/0", stored))
	successor := []int32{0, 0, 0, 0, 50, 60, 70, 80}
	a := open(t, faults.Open(func(op faultstore.Op) error {
		if op.Key == "c/0" && op.After {
			return array.Write(ctx, writer, successor)
		}
		return nil
	}), array.WithCache(array.NewCache(1<<20)), array.WithBudget(array.NewBudget(array.Limits{Workers: 1})))
	wantError(t, readError(a), gozarr.ErrCorrupt)
	equal(t, "the next read", readAll(t, a), successor)
}
