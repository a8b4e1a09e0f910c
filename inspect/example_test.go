package inspect_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/inspect"
)

// readings returns an array of six values in three chunks, of which the last is not stored.
func readings(values ...float32) *array.Array {
	ctx := context.Background()
	a, err := array.Create(ctx, blobstore.NewMemory(), "", array.Spec{Shape: []int{6}, Chunks: []int{2}, Type: dtype.Float32})
	if err == nil {
		err = array.Write(ctx, a, values, array.To(4))
	}
	if err != nil {
		log.Fatal(err)
	}
	return a
}

func ExampleVerify() {
	ctx, store := context.Background(), readings(1, 2, 3, 4).Store()
	if err := store.Put(ctx, "c/1", []byte("damage")); err != nil {
		log.Fatal(err)
	}

	report, err := inspect.Verify(ctx, store)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Findings {
		fmt.Println(f.Key, f.Kind, f.Fatal)
	}
	fmt.Println(report.OK)
	// Output:
	// c/1 corrupt true
	// c/2 missing false
	// false
}

func ExampleDiff() {
	before, after := readings(1, 2, 3, 4).Store(), readings(1, 2, 3.5, 5).Store()
	comparison, err := inspect.Diff(context.Background(), before, after)
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range comparison.Differences {
		fmt.Println(d.Count, d.Kind, "differ, the first at", d.Index, "being", d.A.Value, "and", d.B.Value)
	}
	// Output: 2 values differ, the first at [2] being 3.0 and 3.5
}

func ExampleSummarize() {
	ctx, a := context.Background(), readings(1, 2, 3, float32(math.NaN()))
	stats, err := inspect.Summarize(ctx, a, []array.Selector{array.To(4)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(stats.Count, stats.NaN, stats.Min, stats.Max, stats.Mean)
	// Output: 4 1 1.0 3.0 2
}

func ExampleScan() {
	ctx := context.Background()
	a, err := array.Create(ctx, blobstore.NewMemory(), "", array.Spec{Shape: []int{1 << 40}, Chunks: []int{100}, Type: dtype.Uint8})
	if err == nil {
		err = array.Write(ctx, a, []uint8{7, 7, 9}, array.Range(5000, 5003))
	}
	if err != nil {
		log.Fatal(err)
	}

	var histogram [256]int
	for tile, err := range inspect.Scan(ctx, a) {
		if err != nil {
			log.Fatal(err)
		}
		weight := 1
		if tile.Absent {
			weight = tile.Shape[0]
		}
		for _, value := range tile.Values.Bytes {
			histogram[value] += weight
		}
	}
	fmt.Println(histogram[0], histogram[7], histogram[9])
	// Output: 1099511627773 2 1
}

func ExampleStoredChunks() {
	for chunk, err := range inspect.StoredChunks(context.Background(), readings(1, 2, 3, 4)) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(chunk.Key, chunk.Region.Start, chunk.Region.Shape)
	}
	// Unordered output:
	// c/0 [0] [2]
	// c/1 [2] [2]
}
