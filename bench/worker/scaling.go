package main

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/bench/internal/workload"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

// scaling runs a probe, named "kind:size", on an array in dir. Sizes are in MiB, or for
// "element" the chunks along each of two axes. "read", "read-into" and "stream"
// follow a "write", and these four wait for their turns.
func scaling(probe, dir string) workload.Result {
	kind, text, _ := strings.Cut(probe, ":")
	size := must(strconv.Atoi(text))
	st := must(blobstore.Open(ctx, "file://"+dir+"?sync=false"))
	defer st.Close()
	create := func(shape, chunks []int) *array.Array {
		return must(array.Create(ctx, st, "", array.Spec{Shape: shape, Type: dtype.Float32, Chunks: chunks}, array.WithOverwrite()))
	}
	each := func(n int, work func(i int)) workload.Result {
		result := best(times(5), func() {}, func() {
			for i := range n {
				work(i)
			}
		})
		result.Seconds /= float64(n)
		return result
	}

	switch kind {
	case "write":
		values, rng := make([]float32, size<<18), rand.New(rand.NewPCG(1, 1))
		for i := range values {
			values[i] = float32(rng.IntN(4096))
		}
		var a *array.Array
		return best(turns, func() { a = create([]int{size << 10, 256}, []int{1024, 256}) }, func() { check(array.Write(ctx, a, values)) })
	case "read":
		return best(turns, func() {}, func() { must(array.Read[float32](ctx, must(array.Open(ctx, st, "")))) })
	case "read-into":
		values := make([]float32, size<<18)
		return best(turns, func() {}, func() { check(array.ReadInto(ctx, must(array.Open(ctx, st, "")), values)) })
	case "stream":
		return best(turns, func() {}, func() {
			for _, err := range array.Chunks[float32](ctx, must(array.Open(ctx, st, ""))) {
				check(err)
			}
		})
	case "hit":
		reader := must(array.NewRowReader[float32](must(array.Open(ctx, st, "")), 0))
		rows := rand.New(rand.NewPCG(1, 1)).Perm(reader.Len())
		return each(len(rows), func(i int) { must(reader.Row(ctx, rows[i])) })
	}
	corner := []array.Selector{array.At(-1), array.At(-1)}
	check(array.Fill[float32](ctx, create([]int{size, size}, []int{1, 1}), 1, corner...))
	return each(500, func(int) { must(array.Read[float32](ctx, must(array.Open(ctx, st, "")), corner...)) })
}
