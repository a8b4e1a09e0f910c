// Command quickstart slices an array that zarr-python wrote, then creates and writes
// one of its own. Run it from the repository's root:
//
//	go run ./examples/quickstart
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

func main() {
	if err := run(context.Background(), "examples/quickstart/temperature.zarr"); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string) error {
	st, err := blobstore.Open(ctx, url) // a path, or s3://, gs://, azblob://, https://, x.zip
	if err != nil {
		return err
	}
	defer st.Close()
	a, err := array.Open(ctx, st, "")
	if err != nil {
		return err
	}
	b, err := array.Read[float32](ctx, a, array.At(-1), array.Range(0, 3), array.All().Step(2))
	if err != nil {
		return err
	}
	fmt.Println("temperature:", a.Type(), a.Shape())
	fmt.Println("[-1, 0:3, ::2]:")
	for i := range b.Shape[0] {
		fmt.Println(" ", b.Row(i))
	}

	dir, err := os.MkdirTemp("", "quickstart")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return save(ctx, dir, b)
}

func save(ctx context.Context, dir string, b array.Block[float32]) error {
	out, err := blobstore.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer out.Close()
	sample, err := array.Create(ctx, out, "sample", array.Spec{Shape: b.Shape, Type: dtype.Float32})
	if err != nil {
		return err
	}
	if err := array.Write(ctx, sample, b.Data); err != nil {
		return err
	}
	if _, err := array.Append(ctx, sample, 0, []float32{1, 2, 3, 4}); err != nil {
		return err
	}
	column, err := array.Read[float32](ctx, sample, array.All(), array.At(0))
	if err != nil {
		return err
	}
	fmt.Println("wrote sample:", sample.Shape(), "with first column", column.Data)
	return nil
}
