package npy_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/npy"
)

func Example() {
	ctx, store := context.Background(), blobstore.NewMemory()
	file, err := npy.Open(ctx, "testdata/float32.npy")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	a, err := npy.Import(ctx, file, store, array.Spec{Compression: "zstd:5"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(a.Type(), a.Shape())

	start, err := npy.Append(ctx, file, a, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(start, a.Shape())
	// Output:
	// float32 [2 3 4]
	// 2 [4 3 4]
}

func ExampleExport() {
	ctx := context.Background()
	a, err := array.Create(ctx, blobstore.NewMemory(), "", array.Spec{Shape: []int{24, 90, 180}, Type: dtype.Float32})
	if err != nil {
		log.Fatal(err)
	}
	var out bytes.Buffer
	if err := npy.Export(ctx, &out, a, []array.Selector{array.At(-1)}); err != nil {
		log.Fatal(err)
	}

	file, err := npy.NewFile(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Type(), file.Shape())
	// Output: float32 [90 180]
}
