package inspect

import (
	"bytes"
	"context"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// diffBoxBytes bounds each of the four boxes in memory: two arrays, read one ahead.
const diffBoxBytes = 64 << 20

// compareValues compares two whole arrays of one shape and type.
func compareValues(ctx context.Context, a, b source, meter *meter) (Difference, error) {
	d := Difference{Kind: DifferentValues, Path: a.array.Path()}
	// A box takes all the memory only if that saves decoding chunks again.
	size := boxes.Size{Least: boxes.Compromise(a.ChunkShape(), b.ChunkShape(), a.room(diffBoxBytes)), Room: a.room(diffBoxBytes / 4)}
	same := equality(a.array.Type())
	tiles := scan(ctx, size, a, b)
	if changed, known := changedBoxes(ctx, a, b); known {
		tiles = scanChanges(ctx, size, changed, a, b)
	}
	for t, err := range tiles {
		if err != nil {
			return d, err
		}
		x, y := t.values[0], t.values[1]
		if first, count := countDifferent(x, y, same); count > 0 {
			// A later tile may hold an earlier index.
			if index := t.Point(first); d.Count == 0 || slices.Compare(index, d.Index) < 0 {
				d.Index, d.A.Value, d.B.Value = index, x.At(first), y.At(first)
			}
			if t.absent {
				count = t.Count()
			}
			d.Count = int64(shapes.Add(int(d.Count), count))
		}
		meter.add(a.bytes(t.Box))
	}
	return d, nil
}

// countDifferent returns the first element in which two buffers differ, and how many do.
func countDifferent(x, y dtype.Buffer, same func(x, y []byte) bool) (first, count int) {
	if bytes.Equal(x.Bytes, y.Bytes) && slices.Equal(x.Items, y.Items) {
		return 0, 0
	}
	for i := range x.Len() {
		if !same(shapes.Element(x, i), shapes.Element(y, i)) {
			if count == 0 {
				first = i
			}
			count++
		}
	}
	return first, count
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
				if !tests[i](shapes.Field(x, f).Bytes, shapes.Field(y, f).Bytes) {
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
