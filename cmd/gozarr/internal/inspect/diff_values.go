package inspect

import (
	"bytes"
	"context"
	"slices"

	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/tile"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// compareValues compares two whole arrays of one shape and type.
func compareValues(ctx context.Context, a, b tile.View, progress func(bytes int64)) (Difference, error) {
	d := Difference{Path: a.Array.Path(), Kind: "values"}
	same := equality(a.Array.Type())
	for t, err := range a.Alongside(b, diffBoxBytes).Scan(ctx, b) {
		if err != nil {
			return d, err
		}
		x, y := t.Values[0], t.Values[1]
		if !bytes.Equal(x.Bytes, y.Bytes) || !slices.Equal(x.Items, y.Items) {
			first, each := true, 1
			if t.Absent {
				each = shapes.Count(t.Shape)
			}
			for i := range x.Len() {
				if same(render.Element(x, i), render.Element(y, i)) {
					continue
				}
				if first {
					// A later box may hold an earlier index.
					if index := t.Position(i); d.Count == 0 || slices.Compare(index, d.Index) < 0 {
						d.Index, d.A, d.B = index, string(render.AppendText(nil, x, i)), string(render.AppendText(nil, y, i))
					}
				}
				first = false
				d.Count = int64(shapes.Add(int(d.Count), each))
			}
		}
		progress(t.Bytes())
	}
	return d, nil
}

// equality returns a test of two runs of elements by value: by their bytes, except that
// all NaNs are equal, and so are the two zeros.
func equality(t dtype.Type) func(x, y []byte) bool {
	switch t.Kind() {
	case dtype.KindComplex, dtype.KindVarArray:
		return equality(t.Elem())
	case dtype.KindFloat:
		var pair [2]float64
		size, wide := t.Size(), dtype.Buffer{Type: dtype.Float64, Bytes: unsafecast.Bytes(pair[:])}
		both := dtype.NewBuffer(t, []int{2})
		return elementwise(size, func(x, y []byte) bool {
			copy(both.Bytes, x)
			copy(both.Bytes[size:], y)
			return dtype.Convert(wide, both) == nil && (pair[0] == pair[1] || pair[0] != pair[0] && pair[1] != pair[1])
		})
	case dtype.KindStruct:
		fields := t.Fields()
		tests := make([]func(x, y []byte) bool, len(fields))
		for i, f := range fields {
			tests[i] = equality(f.Type)
		}
		return elementwise(t.Size(), func(x, y []byte) bool {
			for i, f := range fields {
				if !tests[i](render.Field(x, f).Bytes, render.Field(y, f).Bytes) {
					return false
				}
			}
			return true
		})
	}
	return bytes.Equal
}

// elementwise applies a test to those elements of two runs whose bytes differ.
func elementwise(size int, same func(x, y []byte) bool) func(x, y []byte) bool {
	return func(x, y []byte) bool {
		if len(x) != len(y) {
			return false
		}
		for ; len(x) >= size; x, y = x[size:], y[size:] {
			if !bytes.Equal(x[:size], y[:size]) && !same(x[:size], y[:size]) {
				return false
			}
		}
		return true
	}
}
