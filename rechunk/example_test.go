package rechunk_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/rechunk"
)

// dailyMaps returns a store that holds a year of maps, each in a chunk of its own.
func dailyMaps(ctx context.Context) *blobstore.Store {
	st := blobstore.NewMemory()
	a, err := array.Create(ctx, st, "", array.Spec{
		Shape: []int{365, 64, 64}, Chunks: []int{1, 64, 64}, Type: dtype.Float32,
		DimensionNames: []string{"time", "lat", "lon"},
	})
	if err == nil {
		err = array.Fill(ctx, a, float32(288))
	}
	if err != nil {
		log.Fatal(err)
	}
	return st
}

func ExampleCopy() {
	ctx := context.Background()
	src, dst := dailyMaps(ctx), blobstore.NewMemory()

	err := rechunk.Copy(ctx, src, dst, rechunk.Spec{
		Chunks:    rechunk.Lengths{ByName: map[string]int{"time": rechunk.Whole, "lat": 16, "lon": 16}},
		MaxMemory: 256 << 20,
	})
	if err != nil {
		log.Fatal(err)
	}

	a, err := array.Open(ctx, dst, "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(a.Chunks())
	// Output: [365 16 16]
}

func ExampleCopy_subset() {
	ctx := context.Background()
	src, dst := blobstore.NewMemory(), blobstore.NewMemory()
	if err := rechunk.Copy(ctx, dailyMaps(ctx), src.Sub("t2m"), rechunk.Spec{}); err != nil {
		log.Fatal(err)
	}

	// These dimensions have no coordinates, so their labels are the indices.
	err := rechunk.Copy(ctx, src, dst, rechunk.Spec{
		Variables: []string{"t2m"},
		Select:    []string{"lat=10..39", "lon=5"},
	})
	if err != nil {
		log.Fatal(err)
	}

	a, err := array.Open(ctx, dst, "t2m")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(a.Shape(), a.Metadata().DimensionNames())
	// Output: [365 30] [time lat]
}

func ExampleJob_RunShare() {
	ctx := context.Background()
	src, dst := dailyMaps(ctx), blobstore.NewMemory()
	spec := rechunk.Spec{Chunks: rechunk.Lengths{ByPosition: []int{365, 8, 8}}, MaxMemory: 1 << 20}

	plan, err := rechunk.NewPlan(ctx, src, spec)
	if err != nil {
		log.Fatal(err)
	}
	job, err := plan.Start(ctx, src, dst)
	if err != nil {
		log.Fatal(err)
	}
	for stage := range plan.Stages() {
		// Another machine needs the plan's JSON and job.ID(), for Plan.Join.
		for share := range 4 {
			if err := job.RunShare(ctx, stage, share, 4); err != nil {
				log.Fatal(err)
			}
		}
	}
	if err := job.Finish(ctx); err != nil {
		log.Fatal(err)
	}

	for _, stage := range plan.Stages() {
		fmt.Println("intermediate:", stage.Passes[0].Intermediate)
	}
	// Output:
	// intermediate: true
	// intermediate: false
}
