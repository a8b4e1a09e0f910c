package group_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/metadata"
)

func Example() {
	ctx := context.Background()
	st := blobstore.NewMemory()
	defer st.Close()

	root, err := group.Create(ctx, st, "", group.Spec{})
	if err != nil {
		log.Fatal(err)
	}
	spec := array.Spec{Shape: []int{365, 720}, Type: dtype.Float32, DimensionNames: []string{"day", "station"}}
	if _, err := root.CreateArray(ctx, "surface/t2m", spec); err != nil {
		log.Fatal(err)
	}
	if err := root.Consolidate(ctx); err != nil {
		log.Fatal(err)
	}

	g, err := group.Open(ctx, st, "")
	if err != nil {
		log.Fatal(err)
	}
	for member, err := range g.Walk(ctx) {
		switch {
		case err != nil:
			log.Fatal(err)
		case member.Err != nil:
			fmt.Println(member.Path, "is unreadable:", member.Err)
		case member.Node.Array != nil:
			fmt.Println(member.Path, member.Node.Array.Shape())
		default:
			fmt.Println(member.Path + "/")
		}
	}
	// Output:
	// surface/
	// surface/t2m [365 720]
}

func ExampleGroup_UpdateAttributes() {
	ctx := context.Background()
	g, err := group.Create(ctx, blobstore.NewMemory(), "", group.Spec{})
	if err != nil {
		log.Fatal(err)
	}
	err = g.UpdateAttributes(ctx, func(stored metadata.Attributes) (metadata.Attributes, error) {
		return stored.With("resolution", 2.0)
	})
	if err != nil {
		log.Fatal(err)
	}
	var resolution float64
	if err := g.Attributes().Get("resolution", &resolution); err != nil {
		log.Fatal(err)
	}
	fmt.Println(resolution, g.Attributes())
	// Output: 2 {"resolution":2.0}
}

func ExampleMigrate() {
	ctx := context.Background()
	st := blobstore.NewMemory()
	if _, err := array.Create(ctx, st, "raw/counts", array.Spec{Format: 2, Shape: []int{100}, Type: dtype.Int64}); err != nil {
		log.Fatal(err)
	}
	migrated, err := group.Migrate(ctx, st, "", group.WithV2Removed())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", migrated)
	// Output: ["" "raw" "raw/counts"]
}
