package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

// appendField appends a region of a field that is smooth but for noise in its low bits, as
// measurements are. Each value follows from its place, so a copy is checked without its source.
func appendField(values []float32, start, shape []int) []float32 {
	for t := start[0]; t < start[0]+shape[0]; t++ {
		for y := start[1]; y < start[1]+shape[1]; y++ {
			for x := start[2]; x < start[2]+shape[2]; x++ {
				hash := uint64(t<<40|y<<20|x) * 0x9E3779B97F4A7C15
				noise := (hash ^ hash>>32) * 0xD6E8FEB86659FD93 >> 58
				values = append(values, float32(250<<8+3*t+5*y+2*x+int(noise))/256)
			}
		}
	}
	return values
}

func writeField(ctx context.Context, dir string, spec array.Spec) error {
	st, err := blobstore.Open(ctx, dir, blobstore.WithoutSync())
	if err != nil {
		return err
	}
	defer st.Close()
	spec.Type = dtype.Float32
	a, err := array.Create(ctx, st, "", spec)
	var values []float32
	for t, step := 0, spec.Chunks[0]; t < spec.Shape[0] && err == nil; t += step {
		values = appendField(values[:0], []int{t, 0, 0}, []int{step, spec.Shape[1], spec.Shape[2]})
		err = array.Write(ctx, a, values, array.Range(t, t+step))
	}
	return err
}

// writeFrames appends the field a frame at a time, as a camera would.
func writeFrames(ctx context.Context, dir string) error {
	const frames, side = 512, 1024
	st, err := blobstore.Open(ctx, dir, blobstore.WithoutSync())
	if err != nil {
		return err
	}
	defer st.Close()
	a, err := array.Create(ctx, st, "", array.Spec{
		Shape: []int{0, side, side}, Type: dtype.Float32, Compression: "none",
		Chunks: []int{2, 256, 256}, Shards: []int{128, side, side},
	})
	if err != nil {
		return err
	}
	w, err := array.NewRowWriter[float32](a)
	if err != nil {
		return err
	}
	w.StoreInBackground(ctx)
	var frame []float32
	for t := range frames {
		frame = appendField(frame[:0], []int{t, 0, 0}, []int{1, side, side})
		if err := w.Write(ctx, frame); err != nil {
			return err
		}
	}
	return w.Close(ctx)
}

func checkField(ctx context.Context, dir string) error {
	st, err := blobstore.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer st.Close()
	a, err := array.Open(ctx, st, "")
	if err != nil {
		return err
	}
	var want []float32
	for chunk, err := range array.Chunks[float32](ctx, a) {
		if err != nil {
			return err
		}
		if want = appendField(want[:0], chunk.Start, chunk.Shape); !slices.Equal(chunk.Data, want) {
			return fmt.Errorf("%s has wrong values in the chunk at %v", dir, chunk.Start)
		}
	}
	return nil
}
