package array_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

func ExampleChooseCompression() {
	seconds := make([]int64, 10_000)
	for i := range seconds {
		seconds[i] = 1_700_000_000 + 60*int64(i)
	}
	spec := array.Spec{Shape: []int{len(seconds)}, Type: dtype.Int64}
	compression, err := array.ChooseCompression(ctx, spec, seconds)
	check(err)
	spec.Compression = compression
	a, err := array.Create(ctx, blobstore.NewMemory(), "", spec)
	check(err)
	check(array.Write(ctx, a, seconds))
	fmt.Println(compression)

	// For an array that is to hold a's values in other chunks:
	compression, err = a.ChooseCompression(ctx, array.Spec{Chunks: []int{1000}})
	check(err)
	fmt.Println(compression)
	// Output:
	// blosc:zstd,4,bitshuffle
	// blosc:zstd,2,bitshuffle
}

// The choices are the same in every build, so they are pinned.
func TestChosenCompressionSuitsTheValues(t *testing.T) {
	random := rand.NewPCG(1, 2)
	noise := func(int) uint32 { return uint32(random.Uint64()) }
	palette := []uint32{noise(0), noise(0), noise(0), noise(0)}
	for name, c := range map[string]struct {
		spec  array.Spec
		value func(i int) uint32
		want  string
	}{
		"noise":                 {array.Spec{}, noise, "zstd:3"},
		"noise in v2":           {array.Spec{Format: 2}, noise, "zstd:3"},
		"two bytes of noise":    {array.Spec{}, func(i int) uint32 { return noise(i) >> 16 }, "blosc:lz4,5,shuffle"},
		"the same in v2":        {array.Spec{Format: 2}, func(i int) uint32 { return noise(i) >> 16 }, "blosc:lz4,5,shuffle"},
		"the same, much padded": {array.Spec{Chunks: []int{1024, 1024}}, func(i int) uint32 { return noise(i) >> 16 }, "blosc:zstd,2,shuffle"},
		"a few labels":          {array.Spec{}, func(i int) uint32 { return palette[noise(i)%4] }, "zstd:7"},
		"fill":                  {array.Spec{}, func(int) uint32 { return 0 }, "zstd:3"},
	} {
		spec := c.spec
		spec.Shape, spec.Type = []int{64, 128}, dtype.Uint32
		random.Seed(3, 4)
		values := make([]uint32, 64*128)
		for i := range values {
			values[i] = c.value(i)
		}
		if got, err := array.ChooseCompression(t.Context(), spec, values); got != c.want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestChoosingFindsTheOneChunkOfASparseArray(t *testing.T) {
	spec := array.Spec{Shape: []int{1 << 24, 1 << 24}, Chunks: []int{64, 64}, Type: dtype.Uint32}
	a, err := array.Create(t.Context(), blobstore.NewMemory(), "", spec)
	check(err)
	random, values := rand.NewPCG(1, 2), make([]uint32, 64*64)
	for i := range values {
		values[i] = uint32(random.Uint64() >> 48)
	}
	check(array.Write(t.Context(), a, values, array.Range(6400, 6464), array.Range(640, 704)))
	if got, err := a.ChooseCompression(t.Context(), spec); got != "blosc:lz4,5,shuffle" || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestChoosingRefusals(t *testing.T) {
	spec := func(compression string) array.Spec {
		return array.Spec{Shape: []int{2}, Type: dtype.Int8, Compression: compression}
	}
	second := func(_ string, err error) error { return err }
	_, noValues := spec("auto").Metadata()
	_, settings := spec("auto:5").Metadata()
	for _, c := range []struct {
		err, kind error
		text      string
	}{
		{noValues, gozarr.ErrInvalid, "no values"},
		{settings, gozarr.ErrInvalid, "takes no settings"},
		{second(array.ChooseCompression(t.Context(), spec("gzip"), []int8{1, 2})), gozarr.ErrInvalid, "both given and chosen"},
		{second(array.ChooseCompression(t.Context(), spec(""), []int8{1})), gozarr.ErrBounds, "1 elements"},
		{second(array.ChooseCompression(t.Context(), spec("auto"), []int16{1, 2})), gozarr.ErrType, "int16"},
	} {
		if !errors.Is(c.err, c.kind) || !strings.Contains(c.err.Error(), c.text) {
			t.Errorf("got %v, want %v with %q", c.err, c.kind, c.text)
		}
	}
}
