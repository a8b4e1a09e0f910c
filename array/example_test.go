package array_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

var ctx = context.Background()

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// counting returns a 4 by 3 array of the numbers from 0 to 11.
func counting() *array.Array {
	a, err := array.Create(ctx, blobstore.NewMemory(), "", array.Spec{Shape: []int{4, 3}, Type: dtype.Int32, Chunks: []int{2, 3}})
	check(err)
	check(array.Write(ctx, a, []int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}))
	return a
}

func ExampleRead() {
	a := counting()
	b, err := array.Read[int32](ctx, a, array.Indices(3, 0), array.All().Step(-1))
	check(err)
	fmt.Println(b.Shape, b.Row(0), b.At(1, 2))

	_, err = array.Read[float64](ctx, a)
	fmt.Println(errors.Is(err, gozarr.ErrType))
	// Output:
	// [2 3] [11 10 9] 0
	// true
}

func ExampleReadAs() {
	b, err := array.ReadAs[float64](ctx, counting(), array.Points([]int{0, 1}, []int{-1, -1}))
	check(err)
	fmt.Printf("%.1f\n", b.Data)
	// Output: [1.0 11.0]
}

func ExampleParseSelection() {
	sel, err := array.ParseSelection("1:3, [2,0]")
	check(err)
	buf := make([]int32, 4)
	check(array.ReadInto(ctx, counting(), buf, sel...))
	fmt.Println(buf)
	// Output: [5 3 8 6]
}

func ExampleChunks() {
	a := counting()
	for chunk, err := range array.Chunks[int32](ctx, a) {
		check(err)
		fmt.Println(chunk.Start, chunk.Shape, chunk.Data)
	}
	// Output:
	// [0 0] [2 3] [0 1 2 3 4 5]
	// [2 0] [2 3] [6 7 8 9 10 11]
}

func ExampleBatches() {
	for batch, err := range array.Batches[int32](ctx, counting(), 3) {
		check(err)
		fmt.Println(batch.Shape)
	}
	// Output:
	// [3 3]
	// [1 3]
}

func ExampleRowReader() {
	a := counting()
	rows, err := array.NewRowReader[int32](a, 64<<20)
	check(err)
	row, err := rows.Row(ctx, 2)
	check(err)
	fmt.Println(row)
	// Output: [6 7 8]
}

func ExampleCreate() {
	st := blobstore.NewMemory()
	a, err := array.Create(ctx, st, "surface/t2m", array.Spec{
		Shape:          []int{0, 720, 1440},
		Type:           dtype.Float32,
		Chunks:         []int{24, 90, 90},
		Shards:         []int{24, 720, 1440},
		Compression:    "blosc:zstd,3,bitshuffle",
		DimensionNames: []string{"time", "lat", "lon"},
	})
	check(err)
	start, err := array.Append(ctx, a, 0, make([]float32, 2*720*1440))
	check(err)
	check(array.Fill[float32](ctx, a, 273.15, array.At(start), array.Range(0, 10)))
	fmt.Println(a.Shape())
	// Output: [2 720 1440]
}

func ExampleRowWriter() {
	a := counting()
	w, err := array.NewRowWriter[int32](a)
	check(err)
	for i := range int32(100) {
		check(w.Write(ctx, []int32{i, i, i}))
	}
	check(w.Close(ctx))
	fmt.Println(a.Shape())
	// Output: [104 3]
}

func ExampleRowWriter_StoreInBackground() {
	a := counting()
	w, err := array.NewRowWriter[int32](a)
	check(err)
	w.StoreInBackground(ctx)
	for frame := range int32(100) {
		check(w.Write(ctx, []int32{frame, frame, frame})) // An error may be that of earlier rows.
	}
	check(w.Close(ctx))
	fmt.Println(a.Shape())
	// Output: [104 3]
}

func ExampleArray_UpdateAttributes() {
	a := counting()
	err := a.UpdateAttributes(ctx, func(old metadata.Attributes) (metadata.Attributes, error) {
		return old.With("scale_factor", 2.0)
	})
	check(err)
	raw, _ := a.Attributes().Raw("scale_factor")
	fmt.Println(string(raw))
	// Output: 2.0
}

func ExampleArray_With() {
	a := counting()
	cache := array.NewCache(512 << 20)
	served := a.With(array.WithCache(cache), array.WithBudget(array.NewBudget(array.Limits{Workers: 4})))
	for range 3 {
		_, err := array.Rows[int32](ctx, served, []int{1, 0})
		check(err)
	}
	fmt.Println(cache.Stats().Misses, cache.Stats().Hits)
	// Output: 1 2
}
