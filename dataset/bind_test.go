package dataset_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
)

type boxesAs[T any] struct {
	Field T `zarr:"boxes"`
}

type imageAs[T any] struct {
	Field T `zarr:"image"`
}

func firstBatch[B any](t *testing.T, source dataset.Source, size int) B {
	t.Helper()
	for b, err := range must(dataset.NewLoader[B](source, dataset.LoaderSpec{BatchSize: size})).Batches(t.Context()) {
		return must(b, err)
	}
	panic("no batch")
}

func TestFieldForms(t *testing.T) {
	st := blobstore.NewMemory()
	build(t, st, 6, 0)
	d := open(t, st)
	type pixel uint8
	image, boxes := []uint8{0, 2, 4, 6, 8, 10}, []float32{2, 0, 0.5, -1, 2, 1, 0.5, -1}
	equal(t, readAll[imageAs[[]uint8]](t, d, "train")[2].Field, image)
	equal(t, readAll[imageAs[[][3]pixel]](t, d, "train")[2].Field, [][3]pixel{{0, 2, 4}, {6, 8, 10}})
	equal(t, readAll[imageAs[dtype.Buffer]](t, d, "train")[2].Field, dtype.Buffer{Type: dtype.Uint8, Shape: []int{2, 3}, Bytes: image})
	equal(t, readAll[boxesAs[[]float32]](t, d, "train")[2].Field, boxes)
	equal(t, readAll[boxesAs[array.Block[float32]]](t, d, "train")[2].Field, array.Block[float32]{Data: boxes, Shape: []int{2, 4}})

	rows := readAll[imageAs[[]uint8]](t, d, "train[1:3]")
	rows[0].Field = append(rows[0].Field, 99)
	equal(t, rows[1].Field, image)

	v := must(d.Select("train[:3]"))
	first, shapes := []float32{1, 0, 0.5, -1}, [][]int{{0, 4}, {1, 4}, {2, 4}}
	equal(t, firstBatch[imageAs[[]uint8]](t, v, 3).Field[12:], image)
	equal(t, firstBatch[imageAs[[][]uint8]](t, v, 3).Field[2], image)
	equal(t, firstBatch[imageAs[[][2][3]uint8]](t, v, 3).Field[2], sampleOf(2).Image)
	equal(t, firstBatch[imageAs[dataset.Packed[uint8]]](t, v, 3).Field.Row(2), image)
	equal(t, firstBatch[boxesAs[[][][4]float32]](t, v, 3).Field, [][][4]float32{{}, sampleOf(1).Boxes, sampleOf(2).Boxes})
	equal(t, firstBatch[boxesAs[dataset.Packed[float32]]](t, v, 3).Field,
		dataset.Packed[float32]{Data: slices.Concat(first, boxes), Offsets: []int{0, 0, 4, 12}, Shapes: shapes})
	equal(t, firstBatch[boxesAs[dataset.Padded[float32]]](t, v, 3).Field, dataset.Padded[float32]{
		Block:   array.Block[float32]{Data: slices.Concat(make([]float32, 8), first, make([]float32, 4), boxes), Shape: []int{3, 2, 4}},
		Lengths: []int{0, 1, 2}, Shapes: shapes,
	})
	untyped := firstBatch[dataset.Batch](t, v, 3)
	equal(t, []int{untyped.Size, len(untyped.Columns), untyped.Columns["boxes"].Len()}, []int{3, 4, 3})
	equal(t, must(dataset.As[[]float32](untyped.Columns["boxes"].Sample(2))), boxes)
}

func TestAMismatchFailsAtOpenAndNamesTheField(t *testing.T) {
	st := blobstore.NewMemory()
	build(t, st, 6, 0)
	v, spec := must(open(t, st).Select("train")), dataset.LoaderSpec{BatchSize: 2}
	type misspelt struct {
		Field []int64 `zarr:"lable"`
	}
	type private struct {
		label int64 `zarr:"label"` //nolint:unused // found by reflection
	}
	transformed := must(dataset.NewReader(v, func(*imageAs[[]uint8], *rand.Rand) error { return nil }))
	for _, err := range []error{
		errOf(dataset.NewReader[imageAs[[]int8]](v)),
		errOf(dataset.NewReader[imageAs[[3][2]uint8]](v)),
		errOf(dataset.NewReader[imageAs[uint8]](v)),
		errOf(dataset.NewReader[imageAs[map[int]int]](v)),
		errOf(dataset.NewReader[imageAs[dataset.Link]](v)),
		errOf(dataset.NewReader[boxesAs[[2][4]float32]](v)),
		errOf(dataset.NewReader[boxesAs[[][5]float32]](v)),
		errOf(dataset.NewLoader[boxesAs[[]float32]](v, spec)),
		errOf(dataset.NewLoader[boxesAs[array.Block[float32]]](v, spec)),
		errOf(dataset.NewLoader[boxesAs[dataset.Padded[float64]]](v, spec)),
		errOf(dataset.NewLoader[imageAs[uint8]](v, spec)),
		errOf(dataset.NewLoader[imageAs[[]float32]](transformed, spec)),
	} {
		wantError(t, err, gozarr.ErrType, "field Field")
	}
	wantError(t, errOf(dataset.NewReader[misspelt](v)), gozarr.ErrNotFound, "field Field", "lable", "label")
	wantError(t, errOf(dataset.NewLoader[misspelt](v, spec)), gozarr.ErrNotFound, "field Field")
	wantError(t, errOf(dataset.NewLoader[misspelt](transformed, spec)), gozarr.ErrNotFound, "field Field")
	wantError(t, errOf(dataset.NewReader[private](v)), gozarr.ErrType, "field label")
	wantError(t, errOf(dataset.NewReader[*sample](v)), gozarr.ErrType)
	wantError(t, errOf(dataset.NewReader[struct{ Label int64 }](v)), gozarr.ErrType, "tag")
}

func TestOtherElementTypes(t *testing.T) {
	type row struct {
		When  time.Time           `zarr:"when"`
		Half  []dtype.F16         `zarr:"half"`
		Blob  []byte              `zarr:"blob"`
		Words []string            `zarr:"words"`
		Mask  array.Block[bool]   `zarr:"mask"`
		Code  [1]string           `zarr:"code"`
		Note  array.Block[string] `zarr:"note,computed"`
	}
	st := blobstore.NewMemory()
	w := must(dataset.Create(t.Context(), st, "", dataset.Spec{Columns: []dataset.Column{
		{Name: "when", Type: must(dtype.Parse("<M8[s]"))},
		{Name: "half", Type: dtype.Float16, Shape: []int{2}},
		{Name: "blob", Type: dtype.Bytes},
		{Name: "words", Type: dtype.String, Shape: []int{dataset.Ragged}},
		{Name: "mask", Type: dtype.Bool, Shape: []int{dataset.Ragged, dataset.Ragged}},
		{Name: "code", Type: must(dtype.Parse("<U3")), Shape: []int{1}},
	}}))
	rows := []row{
		{When: time.Unix(5, 0).UTC(), Half: []dtype.F16{1, 2}, Blob: []byte{0xff}, Words: []string{"a", "b"}, Mask: array.Block[bool]{Data: []bool{true, false}, Shape: []int{2, 1}}, Code: [1]string{"né"}},
		{When: time.Unix(0, 0).UTC(), Half: []dtype.F16{0, 0}, Mask: array.Block[bool]{Shape: []int{0, 3}}},
	}
	must(dataset.Append(t.Context(), w, "train", rows))
	equal(t, readAll[row](t, open(t, st), "train"), rows)
	check(dataset.Update(t.Context(), w, "train", []int{1, 0}, rows))
	equal(t, readAll[row](t, open(t, st), "train"), []row{rows[1], rows[0]})
	rows[0].Mask.Shape = []int{2, 2}
	wantError(t, errOf(dataset.Append(t.Context(), w, "train", rows)), gozarr.ErrType, "field Mask")
	type flatMask struct {
		Mask []bool `zarr:"mask"`
	}
	wantError(t, errOf(dataset.NewReader[flatMask](must(open(t, st).Select("train")))), gozarr.ErrType, "bool[?, ?]")
}

func TestPaddingAgreesWithIndexing(t *testing.T) {
	type row = boxesAs[array.Block[int]]
	rng := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		rows := make([]row, 1+rng.IntN(3))
		for i := range rows {
			shape := []int{rng.IntN(3), 1 + rng.IntN(2), 1 + rng.IntN(2)}
			rows[i].Field = array.Block[int]{Data: count(1 + shape[0]*shape[1]*shape[2])[1:], Shape: shape}
		}
		padded := must(dataset.Collate[boxesAs[dataset.Padded[int]]](rows)).Field
		s := padded.Shape
		for at, got := range padded.Data {
			from, x, y, z := rows[at/(s[1]*s[2]*s[3])].Field, at/(s[2]*s[3])%s[1], at/s[3]%s[2], at%s[3]
			want := 0
			if x < from.Shape[0] && y < from.Shape[1] && z < from.Shape[2] {
				want = from.At(x, y, z)
			}
			equal(t, got, want)
		}
	}
	wantError(t, errOf(dataset.Collate[dataset.Batch]([]row{})), gozarr.ErrInvalid)
	mixed := []dataset.Row{{"x": must(dataset.SampleOf(1))}, {"x": must(dataset.SampleOf(1.5))}}
	wantError(t, errOf(dataset.Collate[dataset.Batch](mixed)), gozarr.ErrType, `"x"`, "row 1")
}

func TestTransformsApplyInOrderAndRepeat(t *testing.T) {
	st := blobstore.NewMemory()
	build(t, st, 12, 0)
	v := must(open(t, st).Select("train"))
	type row struct {
		sample
		Noise uint64 `zarr:"noise,computed"`
	}
	type noisy struct {
		Label []int64              `zarr:"label"`
		Boxes array.Block[float32] `zarr:"boxes"`
		Noise []uint64             `zarr:"noise"`
	}
	reader := must(dataset.NewReader(v,
		func(r *row, _ *rand.Rand) error { r.Label++; r.Boxes = make([][4]float32, 1); return nil },
		func(r *row, random *rand.Rand) error { r.Label *= 10; r.Noise = random.Uint64(); return nil },
	))
	equal(t, must(reader.Row(t.Context(), 3)).Label, 40)
	noise := func(spec dataset.LoaderSpec) map[int64]uint64 {
		byLabel := map[int64]uint64{}
		for b, err := range must(dataset.NewLoader[noisy](reader, spec)).Batches(t.Context()) {
			equal(t, must(b, err).Boxes.Shape, []int{len(b.Label), 1, 4})
			for i, label := range b.Label {
				byLabel[label] = b.Noise[i]
			}
		}
		return byLabel
	}
	first := noise(dataset.LoaderSpec{BatchSize: 5})
	equal(t, noise(dataset.LoaderSpec{BatchSize: 2, Shuffle: dataset.BlockShuffle, Workers: 1}), first)
	if len(first) != 12 || first[10] == first[20] || first[10] == noise(dataset.LoaderSpec{BatchSize: 5, Epoch: 1})[10] {
		t.Errorf("the random numbers repeat: %v", first)
	}

	// Collated rows are the plain twin of columns decoded straight into a batch.
	unchanged := must(dataset.NewReader(v, func(*dataset.Row, *rand.Rand) error { return nil }))
	equal(t, firstBatch[batch](t, unchanged, 7), firstBatch[batch](t, v, 7))
	equal(t, firstBatch[dataset.Batch](t, unchanged, 1), firstBatch[dataset.Batch](t, v, 1))
	equal(t, must(dataset.Collate[batch](samples(0, 7))), firstBatch[batch](t, v, 7))

	failure := errors.New("no good")
	failing := must(dataset.NewReader(v, func(*sample, *rand.Rand) error { return failure }))
	wantError(t, errOf(failing.Row(t.Context(), 4)), failure, "row 4")
}
