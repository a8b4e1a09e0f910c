package icechunk_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
)

func ExampleRepository_Store() {
	ctx := context.Background()
	files, err := blobstore.Open(ctx, "testdata/repositories.zip/spec2")
	if err != nil {
		log.Fatal(err)
	}
	defer files.Close()

	repo, err := icechunk.Open(ctx, files)
	if err != nil {
		log.Fatal(err)
	}
	id, err := repo.Resolve(ctx, icechunk.Branch("main")) // Keep it to read the same values later.
	if err != nil {
		log.Fatal(err)
	}
	store, err := repo.Store(ctx, icechunk.Snapshot(id))
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	grid, err := array.Open(ctx, store, "grid")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(grid.Shape())
	// Output: [9 20]
}
