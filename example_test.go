package gozarr_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

// Open an array, or create it if there definitely is none.
func Example() {
	ctx, st := context.Background(), blobstore.NewMemory()
	a, err := array.Open(ctx, st, "t2m")
	if errors.Is(err, gozarr.ErrNotFound) {
		a, err = array.Create(ctx, st, "t2m", array.Spec{Shape: []int{24}, Type: dtype.Float32})
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	_, err = array.Read[int64](ctx, a)
	fmt.Println(a.Shape(), errors.Is(err, gozarr.ErrType))
	// Output: [24] true
}
