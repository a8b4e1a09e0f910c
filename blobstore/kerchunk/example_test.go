package kerchunk_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/kerchunk"
)

func ExampleOpen() {
	ctx := context.Background()
	folder, err := blobstore.Open(ctx, "testdata/sets", blobstore.WithWarnings(func(w gozarr.Warning) { log.Print(w) }))
	if err != nil {
		log.Fatal(err)
	}
	defer folder.Close()
	set, err := kerchunk.Open(ctx, folder, "fastparquet.parq")
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()

	a, err := array.Open(ctx, set, "g/mixed")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(a.Shape())
	// Output: [5 5 7]
}
