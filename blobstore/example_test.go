package blobstore_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"gocloud.dev/blob/memblob"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

func ExampleOpen() {
	ctx := context.Background()
	st, err := blobstore.Open(ctx, "mem://") // or "data/era5.zarr", "s3://bucket/era5.zarr", ...
	if err != nil {
		log.Fatal(err)
	}
	defer st.Close()

	if err := st.Put(ctx, "notes/today", []byte("rain")); err != nil {
		log.Fatal(err)
	}
	data, _ := st.Sub("notes").Get(ctx, "today", 1<<20)
	_, err = st.Get(ctx, "notes/tomorrow", 1<<20)
	fmt.Println(string(data), errors.Is(err, gozarr.ErrNotFound))
	// Output: rain true
}

func ExampleFromBucket() {
	bucket := memblob.OpenBucket(nil)
	defer bucket.Close()
	st, err := blobstore.FromBucket(bucket, blobstore.WithReadOnly())
	if err != nil {
		log.Fatal(err)
	}
	defer st.Close()
	fmt.Println(st.Writable())
	// Output: false
}

func ExampleStore_Update() {
	ctx, st := context.Background(), blobstore.NewMemory()
	for range 3 {
		err := st.Update(ctx, "tally", 1<<20, func(old []byte, exists bool) (blobstore.Change, error) {
			return blobstore.Change{Data: fmt.Appendf(nil, "%s|", old)}, nil
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	data, _ := st.Get(ctx, "tally", 1<<20)
	fmt.Println(string(data))
	// Output: |||
}

func ExampleStore_Snapshot() {
	ctx, st := context.Background(), blobstore.NewMemory()
	_ = st.Put(ctx, "shard", []byte("chunks...index"))

	object, err := st.Snapshot(ctx, "shard", blobstore.Info{})
	if err != nil {
		log.Fatal(err)
	}
	defer object.Close()
	part := make([]byte, 5)
	err = object.ReadAt(ctx, part, -5)
	fmt.Println(string(part), err)

	_ = st.Put(ctx, "shard", []byte("something else"))
	fmt.Println(errors.Is(object.ReadAt(ctx, part, 0), gozarr.ErrConflict))
	// Output:
	// index <nil>
	// true
}

func ExampleCreateZip() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "results.zip")

	st, err := blobstore.CreateZip(ctx, path)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = st.Discard() }() // does nothing once Close has run
	if err := st.Put(ctx, "zarr.json", []byte(`{"zarr_format":3,"node_type":"group"}`)); err != nil {
		log.Fatal(err)
	}
	if err := st.Close(); err != nil { // publishes the archive
		log.Fatal(err)
	}

	archive, err := blobstore.Open(ctx, path)
	if err != nil {
		log.Fatal(err)
	}
	defer archive.Close()
	for entry, err := range archive.List(ctx, "") {
		fmt.Println(entry.Key, entry.Size, err)
	}
	// Output: zarr.json 37 <nil>
}
