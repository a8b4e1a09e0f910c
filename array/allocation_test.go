//go:build !race

package array_test

import (
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
)

func TestReadIntoDoesNotAllocateForTheData(t *testing.T) {
	values := sequence(0, 1<<21)
	for _, spec := range []array.Spec{
		{}, {Compression: "none"}, {Compression: "gzip:1"}, {Compression: "blosc"}, {Compression: "blosc:zstd,1,bitshuffle"}, {Shards: []int{1024, 1024}},
	} {
		spec.Shape, spec.Chunks = []int{2048, 1024}, []int{256, 256}
		a := create(t, localStore(t, t.TempDir()), spec)
		must(t, array.Write(t.Context(), a, values))
		dst := make([]int32, len(values))
		if n := leastAllocated(func() { must(t, array.ReadInto(t.Context(), a, dst)) }); n > 32<<10 {
			t.Errorf("%q, shards %v: reading 8 MiB allocated %d bytes", spec.Compression, spec.Shards, n)
		}
		equal(t, "values", dst, values)
	}
}

func TestRowReaderHitDoesNotAllocate(t *testing.T) {
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{64, 16}, Chunks: []int{8, 4}})
	reader, err := array.NewRowReader[int32](a, 0)
	must(t, err)
	ctx := t.Context()
	if n := testing.AllocsPerRun(10, func() {
		for i := range 64 {
			_, err = reader.Row(ctx, i)
		}
	}); n != 0 || err != nil {
		t.Fatalf("%v allocations, error %v", n, err)
	}
}

func TestOneElementCostsTheSameInAHugeGrid(t *testing.T) {
	cost := func(length int) uint64 {
		st := blobstore.NewMemory()
		must(t, array.Fill[int32](t.Context(), create(t, st, array.Spec{Shape: []int{length, length}, Chunks: []int{1, 1}}), 7, array.At(5), array.At(5)))
		return leastAllocated(func() { equal(t, "value", readAll(t, open(t, st), array.At(5), array.At(5)), []int32{7}) })
	}
	if small, huge := cost(10), cost(1_000_000); huge > small+small/4 {
		t.Fatalf("%d bytes with 100 chunks, %d with 10^12", small, huge)
	}
}

func TestUncompressedChunksAreStoredWithoutACopy(t *testing.T) {
	values := sequence(1, 1<<20)
	a := create(t, localStore(t, t.TempDir()), array.Spec{Shape: []int{len(values)}, Chunks: []int{len(values)}, Compression: "none"})
	if n := leastAllocatedFromEmptyPools(func() { must(t, array.Write(t.Context(), a, values)) }); n > 256<<10 {
		t.Errorf("writing 4 MiB allocated %d bytes", n)
	}
}

func TestATransposedChunkLargerThanTheBudgetIsNotHeldWhole(t *testing.T) {
	const side, transpose = 1024, `[{"name":"transpose","configuration":{"order":[1,0]}},{"name":"bytes","configuration":{"endian":"little"}}`
	values := slices.Repeat([]int32{1, 2, 3, 4}, side*side/4)
	for _, codecs := range []string{
		transpose + "]",
		transpose + `,{"name":"blosc","configuration":{"cname":"lz4","clevel":1,"shuffle":"shuffle","typesize":4,"blocksize":65536}}]`,
	} {
		budget := array.WithBudget(array.NewBudget(array.Limits{Bytes: 1 << 20}))
		a := openDocument(t, localStore(t, t.TempDir()), document("[1024,1024]", "[1024,1024]", codecs), budget)
		must(t, array.Write(t.Context(), a, values))
		dst := make([]int32, len(values)/2)
		if n := leastAllocatedFromEmptyPools(func() { must(t, array.ReadInto(t.Context(), a, dst, array.To(side/2))) }); n > 2<<20 {
			t.Errorf("%s: reading half of 4 MiB allocated %d bytes", codecs, n)
		}
		equal(t, "values", dst, values[:len(dst)])
	}
}

func TestTinyInnerChunksCostLittleMoreThanTheirShard(t *testing.T) {
	const chunks = 1 << 17
	values := sequence(1, 4*chunks)
	spec := array.Spec{Shape: []int{len(values)}, Chunks: []int{4}, Shards: []int{len(values)}}
	a := create(t, localStore(t, t.TempDir()), spec, array.WithBudget(array.NewBudget(array.Limits{Workers: 2, Bytes: 8 << 20})))
	// Each takes about 45 bytes of the shard, its index entry included.
	if n := leastAllocatedFromEmptyPools(func() { must(t, array.Write(t.Context(), a, values)) }); n > 160*chunks {
		t.Errorf("writing allocated %d bytes for each inner chunk", n/chunks)
	}
	equal(t, "values", readAll(t, a), values)
}

func TestARowWriterHoldsEncodedShardsAndNotRawOnes(t *testing.T) {
	const rowLen, shardRows, shards, budget = 1 << 14, 512, 3, 4 << 20
	row := sequence(1, rowLen)
	for _, c := range []struct {
		compression string
		background  bool
		most        uint64 // bytes of encoded shards
	}{
		{"blosc", false, 2 << 20},
		{"none", false, 4 * rowLen * shardRows * 3 / 2}, // Buffers are rounded up, and grow in steps.
		{"none", true, 4 * rowLen * shardRows * 3},
	} {
		spec := array.Spec{Shape: []int{0, rowLen}, Chunks: []int{4, rowLen}, Shards: []int{shardRows, rowLen}, Compression: c.compression}
		a := create(t, localStore(t, t.TempDir()), spec, array.WithBudget(array.NewBudget(array.Limits{Workers: 2, Bytes: budget})))
		// With the collector off, what is allocated in all bounds the peak.
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		w, err := array.NewRowWriter[int32](a)
		must(t, err)
		if c.background {
			w.StoreInBackground(t.Context())
		}
		for range shards * shardRows {
			must(t, w.Write(t.Context(), row))
		}
		must(t, w.Close(t.Context()))
		runtime.ReadMemStats(&after)
		if n := after.TotalAlloc - before.TotalAlloc; n > c.most+budget {
			t.Errorf("%+v: three shards of 32 MiB took %d MiB", c, n>>20)
		}
		equal(t, "the last row", readAll(t, a, array.At(shards*shardRows-1)), row)
	}
}

func leastAllocatedFromEmptyPools(work func()) uint64 {
	return leastAllocated(func() {
		runtime.GC() // It takes two collections.
		runtime.GC()
		work()
	})
}
