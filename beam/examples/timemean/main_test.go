package main

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

func TestMeanOverTime(t *testing.T) {
	beam.Init()
	ctx, dir := t.Context(), t.TempDir()
	t.Setenv("TMPDIR", dir) // Beam leaves an empty file there.
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	st, err := blobstore.Open(ctx, dir, blobstore.WithoutSync())
	check(err)
	defer st.Close()

	// Element i at time t is 100 i + t, except that element 0 lacks its last value.
	const steps, size = 11, 5 * 7
	values := make([]float32, steps*size)
	for i := range values {
		values[i] = float32(100*(i%size) + i/size)
	}
	values[(steps-1)*size] = float32(math.NaN())
	a, err := array.Create(ctx, st, "maps", array.Spec{Shape: []int{steps, 5, 7}, Chunks: []int{4, 2, 3}, Type: dtype.Float32})
	check(err)
	check(array.Write(ctx, a, values))

	check(run(ctx, filepath.Join(dir, "maps"), filepath.Join(dir, "mean")))

	mean, err := array.Open(ctx, st, "mean")
	check(err)
	got, err := array.Read[float32](ctx, mean)
	check(err)
	for i := range size {
		want := float32(100*i + 5)
		if i == 0 {
			want = 4.5
		}
		if got.Data[i] != want {
			t.Errorf("the mean of element %d is %v, want %v", i, got.Data[i], want)
		}
	}
}
