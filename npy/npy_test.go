package npy

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
	"github.com/gozarr/gozarr/internal/wording"
)

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func parse(data []byte) (*File, error) { return NewFile(bytes.NewReader(data), int64(len(data))) }

func withHeader(dict string, data []byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(dict))), []byte(dict), data)
}

func whole(t *testing.T, data []byte) dtype.Buffer {
	t.Helper()
	f, err := parse(data)
	if err != nil {
		t.Fatal(err)
	}
	values, err := f.ReadRegion(t.Context(), array.Region{Start: make([]int, len(f.shape)), Shape: f.Shape()})
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func TestReadsWhatNumPyWrote(t *testing.T) {
	var cases []struct {
		Name  string
		Shape []int
		Raw   []byte
	}
	if err := json.Unmarshal(fixture(t, "cases.json"), &cases); err != nil || len(cases) == 0 {
		t.Fatal(len(cases), err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			got := whole(t, fixture(t, c.Name+".npy"))
			if !slices.Equal(got.Shape, c.Shape) || !bytes.Equal(got.Bytes, c.Raw) {
				t.Errorf("got %s %v %x, want %v %x", got.Type, got.Shape, got.Bytes, c.Shape, c.Raw)
			}
			if want, err := dtype.Parse(strings.TrimSuffix(c.Name, "-big")); err == nil && !want.Variable() && got.Type != want {
				t.Errorf("the type is %s", got.Type)
			}
		})
	}
	for name, want := range map[string]string{"titled.npy": "größe", "version3.npy": "温度"} {
		if got := whole(t, fixture(t, name)).Type.Fields()[0].Name; got != want {
			t.Errorf("%s: the field is %q, want %q", name, got, want)
		}
	}
}

func TestBoxesMatchAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var memory scratch
	for range 300 {
		rank, fortran := 1+random.IntN(4), random.IntN(2) == 0
		shape, start, box := make([]int, rank), make([]int, rank), make([]int, rank)
		long := random.IntN(rank) // long enough for runs both near and far apart
		for axis := range shape {
			if shape[axis] = 1 + random.IntN(5); axis == long {
				shape[axis] = 1 + random.IntN(3000)
			}
			if box[axis] = shape[axis]; random.IntN(3) > 0 {
				start[axis] = random.IntN(shape[axis])
				box[axis] = 1 + random.IntN(shape[axis]-start[axis])
			}
		}
		// Each element holds its own place in the file.
		stored := make([]uint32, shapes.Count(shape))
		for i := range stored {
			stored[i] = uint32(i)
		}
		order, strides := "False", shapes.Strides(shape)
		if fortran {
			order, strides = "True", reversed(shapes.Strides(reversed(shape)))
		}
		f, err := parse(withHeader(fmt.Sprintf("{'descr':'<u4','fortran_order':%s,'shape':%s}", order, wording.Shape(shape)), unsafecast.Bytes(stored)))
		if err != nil {
			t.Fatal(err)
		}
		got, err := f.readBox(t.Context(), &memory, shape, start, box)
		if err != nil || got.Len() != shapes.Count(box) {
			t.Fatal(got.Len(), err)
		}
		index := make([]int, rank)
		for i := range got.Len() {
			want := 0
			for axis := range index {
				want += (start[axis] + index[axis]) * strides[axis]
			}
			if value := binary.LittleEndian.Uint32(got.Bytes[4*i:]); int(value) != want {
				t.Fatalf("shape %v, Fortran %v, box %v+%v: element %v is %d, want %d", shape, fortran, start, box, index, value, want)
			}
			shapes.Next(index, box)
		}
	}
}

func TestRefusals(t *testing.T) {
	good := fixture(t, "int16.npy")
	dict := func(descr, shape string) []byte {
		return withHeader("{'descr': "+descr+", 'fortran_order': False, 'shape': "+shape+"}", nil)
	}
	for _, c := range []struct {
		data    []byte
		kind    error
		message string
	}{
		{nil, gozarr.ErrInvalid, "empty"},
		{[]byte("a,b\n1,2\n3,4\n"), gozarr.ErrInvalid, "not a .npy file"},
		{[]byte("PK\x03\x04....."), gozarr.ErrInvalid, ".npz"},
		{good[:4], gozarr.ErrCorrupt, "truncated"},
		{good[:50], gozarr.ErrCorrupt, "truncated"},
		{good[:len(good)-1], gozarr.ErrCorrupt, "truncated"},
		{slices.Concat(good, good), gozarr.ErrCorrupt, "further arrays"},
		{[]byte(magic + "\x04\x00\x00\x00\x00\x00"), gozarr.ErrUnsupported, "version 4.0"},
		{[]byte(magic + "\x02\x00\xff\xff\xff\xff"), gozarr.ErrTooLarge, "limit"},
		{fixture(t, "refused-object.npy"), gozarr.ErrUnsupported, "pickled"},
		{fixture(t, "refused-object-field.npy"), gozarr.ErrUnsupported, "pickled"},
		{dict("'<f16'", "(0,)"), gozarr.ErrUnsupported, "<f16"},
		{dict("7", "(0,)"), gozarr.ErrCorrupt, "descr"},
		{dict("'<f4'", "(-1,)"), gozarr.ErrCorrupt, "shape"},
		{dict("'<f4'", "(4294967296, 4294967296)"), gozarr.ErrCorrupt, "shape"},
		{dict("'<f4'", "("+strings.Repeat("0,", 65)+")"), gozarr.ErrTooLarge, "limit"},
		{dict(strings.Repeat("[", 9999), "()"), gozarr.ErrCorrupt, "nested"},
		{dict("__import__('os')", "()"), gozarr.ErrCorrupt, "unexpected"},
		{withHeader("{'descr': '<f4', 'shape': ()}", nil), gozarr.ErrCorrupt, "fortran_order"},
	} {
		if _, err := parse(c.data); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%.60q: got %v, want %v with %q", c.data, err, c.kind, c.message)
		}
		if _, err := Spool(t.Context(), bytes.NewReader(c.data)); !errors.Is(err, c.kind) {
			t.Errorf("%.60q from a pipe: got %v, want %v", c.data, err, c.kind)
		}
	}
}

func TestPython2Header(t *testing.T) {
	got := whole(t, withHeader(`{'descr': [(u'a\xe9', "|u1")], 'fortran_order': False, 'shape': (2L, 1L), }`+"\n", []byte{1, 2}))
	if !slices.Equal(got.Shape, []int{2, 1}) || got.Type.Fields()[0].Name != "aé" {
		t.Errorf("got %s %v", got.Type, got.Shape)
	}
}

func written(t dtype.Type, pieces ...dtype.Buffer) ([]byte, error) {
	var out bytes.Buffer
	n := 0
	for _, piece := range pieces {
		n += piece.Len()
	}
	err := writeFile(&out, t, []int{n}, func(yield func(dtype.Buffer, error) bool) {
		for i := 0; i < len(pieces) && yield(pieces[i], nil); i++ {
		}
	})
	return out.Bytes(), err
}

func TestWriteTypesThatNumPyLacks(t *testing.T) {
	items := func(t dtype.Type, items ...string) dtype.Buffer { return dtype.Buffer{Type: t, Items: items} }
	for _, c := range []struct {
		pieces      []dtype.Buffer
		descr, data string
	}{
		{[]dtype.Buffer{items(dtype.String, "a"), items(dtype.String, "é雪", "")}, "'<U2'", "a\x00\x00\x00\x00\x00\x00\x00\xe9\x00\x00\x00\xea\x96\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"},
		{[]dtype.Buffer{items(dtype.Bytes, "\x00ab", "c")}, "'|S3'", "\x00abc\x00\x00"},
		{[]dtype.Buffer{{Type: dtype.BFloat16, Bytes: []byte{0xc0, 0x3f}}}, "'<f4'", "\x00\x00\xc0\x3f"},
		{[]dtype.Buffer{{Type: dtype.Int4, Bytes: []byte{0xf9}}}, "'|i1'", "\xf9"},
	} {
		got, err := written(c.pieces[0].Type, c.pieces...)
		header, found := strings.CutSuffix(string(got), c.data)
		if err != nil || !found || !strings.Contains(header, c.descr) || len(header)%alignment != 0 {
			t.Errorf("%s: got %q, %v", c.pieces[0].Type, got, err)
		}
	}
	for _, piece := range []dtype.Buffer{items(dtype.Bytes, "a\x00"), items(dtype.VarArray(dtype.Int8), "a")} {
		if got, err := written(piece.Type, piece); !errors.Is(err, gozarr.ErrUnsupported) || len(got) > 0 {
			t.Errorf("%s: got %q, %v", piece.Type, got, err)
		}
	}
}

func TestLongHeaderIsVersion2(t *testing.T) {
	wide, err := dtype.Struct(dtype.Field{Name: strings.Repeat("x", 70000), Type: dtype.Uint8})
	if err != nil {
		t.Fatal(err)
	}
	data, err := written(wide, dtype.NewBuffer(wide, []int{1}))
	if err != nil || data[len(magic)] != 2 || len(data)%alignment != 1 || whole(t, data).Type != wide {
		t.Errorf("%.20q, %v", data, err)
	}
}

func FuzzHeader(f *testing.F) {
	for _, name := range []string{"int16-fortran", "struct", "aligned-fortran", "titled", "scalar", "empty", "version2", "version3", "refused-object"} {
		f.Add(fixture(f, name+".npy"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := readHeader(bytes.NewReader(data))
		if err != nil {
			return
		}
		if header, err := encodeHeader(h.typ, h.shape); err == nil && len(header) < maxHeaderBytes {
			again, err := readHeader(bytes.NewReader(header))
			if err != nil || again.typ != h.typ || !slices.Equal(again.shape, h.shape) {
				t.Fatalf("%s %v was written as %q: %v", h.typ, h.shape, header, err)
			}
		}
		if _, err := parse(data); err == nil && h.dataBytes() > 0 {
			if got := whole(t, data); got.Len() != shapes.Count(h.shape) {
				t.Fatalf("%d elements for shape %v", got.Len(), h.shape)
			}
		}
	})
}

func TestReadRegionStaysInsideTheFile(t *testing.T) {
	f, _ := counting(t, 0, 3, 4)
	got, err := f.ReadRegion(t.Context(), array.Region{Start: []int{1, 2}, Shape: []int{2, 2}})
	if err != nil || !slices.Equal(unsafecast.Slice[int32](got.Bytes), []int32{6, 7, 10, 11}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, r := range []array.Region{
		{}, {Start: []int{0, 0}, Shape: []int{1}}, {Start: []int{-1, 0}, Shape: []int{1, 1}},
		{Start: []int{0, 3}, Shape: []int{1, 2}}, {Start: []int{1, 0}, Shape: []int{math.MaxInt, 1}},
	} {
		if _, err := f.ReadRegion(t.Context(), r); !errors.Is(err, gozarr.ErrBounds) {
			t.Errorf("%v: got %v", r, err)
		}
	}
}

func TestExportThenImport(t *testing.T) {
	ctx := t.Context()
	a, err := array.Create(ctx, blobstore.NewMemory(), "", array.Spec{Shape: []int{3, 2}, Chunks: []int{2, 1}, Type: dtype.String})
	if err == nil {
		err = array.Write(ctx, a, []string{"a", "b", "c", "d", "e", "雪é"})
	}
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	var done, total int64
	sel := []array.Selector{array.All().Step(-1), array.At(1)}
	if err := Export(ctx, &out, a, sel, WithMaxMemory(1), WithProgress(func(d, n int64) { done, total = d, n })); err != nil || done == 0 || done != total {
		t.Fatalf("%v, after %d of %d bytes", err, done, total)
	}
	f, err := Spool(ctx, &out)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if a, err = Import(ctx, f, blobstore.NewMemory(), array.Spec{}); err != nil {
		t.Fatal(err)
	}
	if got, err := array.Read[string](ctx, a); err != nil || !slices.Equal(got.Data, []string{"雪é", "d", "b"}) || len(got.Shape) != 1 {
		t.Errorf("got %q, %v", got.Data, err)
	}
}
