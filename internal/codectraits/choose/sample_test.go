package choose_test

import (
	"context"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/codectraits/choose"
)

func TestTheSampleIsSpreadAndBounded(t *testing.T) {
	for name, c := range map[string]struct {
		shape, from, to []int
		chunkBytes      int // of the largest that is tried
		mostDecoded     int
	}{
		"the same chunks":    {[]int{512, 512, 512}, []int{64, 64, 64}, []int{64, 64, 64}, 256 << 10, 8 << 20},
		"small chunks":       {[]int{1 << 20, 32, 32}, []int{16, 32, 32}, []int{4, 32, 32}, 4 << 10, 8 << 20},
		"maps to series":     {[]int{8192, 1024, 1024}, []int{1, 1024, 1024}, []int{8192, 1, 1}, 8 << 10, 144 << 20},
		"series to maps":     {[]int{8192, 1024, 1024}, []int{8192, 8, 8}, []int{1, 1024, 1024}, 512 << 10, 144 << 20},
		"huge target chunks": {[]int{4096, 4096, 4096}, []int{128, 128, 128}, []int{4096, 256, 256}, 2 << 20, 144 << 20},
		"huge source chunks": {[]int{4000, 4000, 4000}, []int{1000, 1000, 1000}, []int{99, 99, 99}, 99 * 99 * 99, 3e9},
	} {
		t.Run(name, func(t *testing.T) {
			decoded, firsts := 0, []int{}
			source := choose.Source{Chunks: c.from, RequestBytes: 256 << 10}
			source.Read = func(_ context.Context, box boxes.Box) (dtype.Buffer, error) {
				touched := 1
				for axis, length := range c.from {
					touched *= length * ((box.Start[axis]+box.Shape[axis]-1)/length - box.Start[axis]/length + 1)
					if box.Start[axis]+box.Shape[axis] > c.shape[axis] {
						t.Fatalf("%v is outside the array", box)
					}
				}
				decoded += touched
				firsts = append(firsts, box.Start[0])
				return dtype.NewBuffer(dtype.Uint8, box.Shape), nil
			}
			one := dtype.Buffer{Type: dtype.Uint8, Bytes: []byte{1}}.At(0)
			sample, err := choose.TakeSample(t.Context(), choose.Target{Shape: c.shape, Chunks: c.to, Type: dtype.Uint8, Fill: one}, source)
			check(t, err)
			total, largest := 0, 0
			for _, chunk := range sample {
				total, largest = total+len(chunk), max(largest, len(chunk))
			}
			if largest != c.chunkBytes || total > 8<<20 || decoded > c.mostDecoded {
				t.Errorf("%d bytes were decoded for a sample of %d, in chunks of up to %d", decoded, total, largest)
			}
			if len(firsts) < 3 || slices.Max(firsts)-slices.Min(firsts) < c.shape[0]/2 {
				t.Errorf("the windows start at %v of %d", firsts, c.shape[0])
			}
		})
	}
}

func TestASearchForValuesEnds(t *testing.T) {
	shape, chunks, reads := []int{1 << 40, 1 << 40}, []int{8, 8}, 0
	source := choose.Source{Chunks: chunks, RequestBytes: 256 << 10, Read: func(_ context.Context, box boxes.Box) (dtype.Buffer, error) {
		reads++
		return dtype.NewBuffer(dtype.Int32, box.Shape), nil
	}}
	got, err := choose.Compression(t.Context(), choose.Target{Shape: shape, Chunks: chunks, Type: dtype.Int32, Fill: dtype.Int32.Zero()}, source)
	if err != nil || got != "zstd:3" || reads > 64 {
		t.Errorf("got %q and %v after %d reads", got, err, reads)
	}
}
