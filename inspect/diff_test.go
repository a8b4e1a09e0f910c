package inspect

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func TestValuesCompareByValue(t *testing.T) {
	type record struct {
		ID int32
		Z  [2]complex64
	}
	otherNaN, minusZero := math.Float32frombits(0xffc00001), float32(math.Copysign(0, -1))
	nan := float32(math.NaN())
	for name, pair := range map[string][2]*array.Array{
		"floats": {arrayOf(t, array.Spec{}, []float32{nan, 0, nan}), arrayOf(t, array.Spec{}, []float32{otherNaN, minusZero, 0})},
		"halves": {arrayOf(t, array.Spec{}, []dtype.F16{0x7e00, 0, 1}), arrayOf(t, array.Spec{}, []dtype.F16{0xfe01, 0x8000, 2})},
		"text":   {arrayOf(t, array.Spec{}, []string{"", "a", "b"}), arrayOf(t, array.Spec{}, []string{"", "a", "bb"})},
		"lists": {
			arrayOf(t, array.Spec{Format: 2}, [][]float32{{nan}, {}, {1}}), arrayOf(t, array.Spec{Format: 2}, [][]float32{{otherNaN}, {}, {1, 0}}),
		},
		"structs": {
			arrayOf(t, array.Spec{Format: 2}, []record{{1, [2]complex64{0, complex(1, nan)}}, {}, {ID: 1}}),
			arrayOf(t, array.Spec{Format: 2}, []record{{1, [2]complex64{0, complex(1, otherNaN)}}, {}, {ID: 2}}),
		},
	} {
		got, err := Diff(t.Context(), pair[0].Store(), pair[1].Store())
		if d := got.Differences; err != nil || len(d) != 1 || d[0].Count != 1 || !slices.Equal(d[0].Index, []int{2}) {
			t.Errorf("%s: got %+v, %v; want only the last to differ", name, got, err)
		}
	}
}

func TestDiffOfHierarchies(t *testing.T) {
	ctx, a, b := t.Context(), blobstore.NewMemory(), blobstore.NewMemory()
	kelvin, _ := metadata.NewAttributes(map[string]any{"units": "K"})
	put(t, a, "attrs", array.Spec{Attributes: kelvin, DimensionNames: []string{"x"}}, []int8{1})
	put(t, b, "attrs", array.Spec{}, []int8{1})
	put(t, a, "damaged", array.Spec{}, []int8{1})
	put(t, b, "damaged", array.Spec{}, []int8{1})
	noError(t, b.Put(ctx, "damaged/c/0", []byte("junk")))
	put(t, a, "layout", array.Spec{Chunks: []int{1}, Shards: []int{2}}, []int8{1, 2, 3})
	put(t, b, "layout", array.Spec{Chunks: []int{3}, Compression: "gzip"}, []int8{1, 2, 3})
	put(t, b, "only/in/b", array.Spec{}, []int8{1})
	put(t, a, "shape", array.Spec{}, []int8{1})
	put(t, b, "shape", array.Spec{}, []int8{1, 2})
	put(t, a, "type", array.Spec{}, []int8{1})
	put(t, b, "type", array.Spec{}, []uint8{1})
	put(t, a, "values", array.Spec{}, []int8{1, 2, 3})
	put(t, b, "values", array.Spec{}, []int8{1, 7, 8})

	got, err := Diff(ctx, a, b, WithAttributes())
	noError(t, err)
	var lines []string
	for _, d := range got.Differences {
		lines = append(lines, d.Path+" "+string(d.Kind))
	}
	want := []string{"attrs attribute", "attrs dimension_names", "shape shape", "type data_type", "only node", "damaged unreadable", "values values"}
	if !slices.Equal(lines, want) || got.Equal || got.Arrays != 4 {
		t.Fatalf("got %q in %d arrays", lines, got.Arrays)
	}
	if d := got.Differences[0]; d.Attribute != "units" || string(d.A.Attribute) != `"K"` || d.B.Attribute != nil {
		t.Errorf("got %+v", d)
	}
	if d := got.Differences[4]; d.A.Node != (metadata.Node{}) || d.B.Node.Group == nil {
		t.Errorf("got %+v", d)
	}
	if d := got.Differences[5]; !errors.Is(d.Err, gozarr.ErrCorrupt) {
		t.Errorf("got %+v", d)
	}
	if d := got.Differences[6]; d.Count != 2 || d.A.Value.String() != "2" || d.B.Value.String() != "7" || d.A.Node.Array == nil {
		t.Errorf("got %+v", d)
	}

	reported := 0
	got, err = Diff(ctx, a, b, WithDifferences(func(Difference) { reported++ }))
	if err != nil || got.Equal || got.Differences != nil || reported != len(want)-2 {
		t.Errorf("with a callback and without attributes: %+v, %v, and %d reported", got, err, reported)
	}
	if got, err := Diff(ctx, a.Sub("layout"), b.Sub("layout")); err != nil || !got.Equal || got.Arrays != 1 {
		t.Errorf("one array: %+v, %v", got, err)
	}
}
