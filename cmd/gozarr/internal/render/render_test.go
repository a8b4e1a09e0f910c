package render

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

func buffer[T any](t *testing.T, name string, values ...T) dtype.Buffer {
	t.Helper()
	typ, err := dtype.Of[T]()
	if name != "" {
		typ, err = dtype.Parse(name)
	}
	if err != nil {
		t.Fatal(err)
	}
	binding, err := dtype.Bind[T](typ)
	b := dtype.NewBuffer(typ, []int{len(values)})
	if err == nil {
		err = binding.Encode(b, values)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// printed returns text, JSON and CSV, from pieces that ignore the rows.
func printed(t *testing.T, b dtype.Buffer, shape ...int) [3]string {
	t.Helper()
	pieces := func(yield func(dtype.Buffer, error) bool) {
		for from := 0; from < b.Len() && yield(b.Slice(from, min(from+3, b.Len())), nil); from += 3 {
		}
	}
	var out [3]bytes.Buffer
	for _, err := range []error{
		WriteText(t.Context(), &out[0], Values{Shape: shape, Pieces: pieces}), WriteJSON(t.Context(), &out[1], Values{Shape: shape, Pieces: pieces}), WriteCSV(t.Context(), &out[2], Values{Shape: shape, Pieces: pieces}, false),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if !json.Valid(out[1].Bytes()) {
		t.Errorf("not JSON: %s", &out[1])
	}
	return [3]string{out[0].String(), out[1].String(), out[2].String()}
}

func TestShapes(t *testing.T) {
	b := buffer[int8](t, "", 1, 2, 3, 4, 5, 6, 7, 8)
	for _, c := range []struct {
		shape []int
		want  [3]string
	}{
		{nil, [3]string{"1\n", "1\n", "1\n"}},
		{[]int{2}, [3]string{"1\n2\n", "[1,2]\n", "1\n2\n"}},
		{[]int{2, 1}, [3]string{"1\n2\n", "[[1],\n [2]]\n", "1\n2\n"}},
		{[]int{2, 2, 2}, [3]string{"1 2\n3 4\n\n5 6\n7 8\n", "[[[1,2],\n  [3,4]],\n [[5,6],\n  [7,8]]]\n", "1,2\n3,4\n5,6\n7,8\n"}},
		{[]int{0, 3}, [3]string{"", "[]\n", ""}},
		{[]int{2, 0, 3}, [3]string{"", "[[],[]]\n", ""}},
	} {
		if got := printed(t, b.Slice(0, shapes.Count(c.shape)), c.shape...); got != c.want {
			t.Errorf("shape %v: got %q, want %q", c.shape, got, c.want)
		}
	}
}

func TestElements(t *testing.T) {
	type record struct {
		Name string     `zarr:"name,dtype=U3"`
		XY   [2]float32 `zarr:"xy"`
	}
	for _, c := range []struct {
		b    dtype.Buffer
		want [3]string
	}{
		{buffer(t, "", true), [3]string{"True", "true", "True"}},
		{buffer[uint64](t, "", math.MaxUint64), [3]string{"18446744073709551615", "18446744073709551615", "18446744073709551615"}},
		{buffer[float32](t, "", 0.1), [3]string{"0.1", "0.1", "0.1"}},
		{buffer(t, "", math.NaN()), [3]string{"nan", `"NaN"`, "nan"}},
		{buffer(t, "", complex(-1, math.Inf(-1))), [3]string{"(-1-infj)", `[-1.0,"-Infinity"]`, "(-1-infj)"}},
		{buffer[int64](t, "datetime64[D]", 366), [3]string{"1971-01-02", `"1971-01-02"`, "1971-01-02"}},
		{buffer[int64](t, "timedelta64[s]", -5), [3]string{"-5 seconds", "-5", "-5"}},
		{buffer[int64](t, "timedelta64[s]", math.MinInt64), [3]string{"NaT", `"NaT"`, "NaT"}},
		{buffer(t, "", "é\"\x1b\u009b"), [3]string{`"é\"\x1b\u009b"`, `"é\"\u001b\u009b"`, "\"é\"\"\x1b\u009b\""}},
		{buffer(t, "S4", "=\xff"), [3]string{`b'=\xff'`, `"=\udcff"`, "\"'=\xff\""}},
		{buffer(t, "", []byte{0xfb, 0}), [3]string{`b'\xfb\x00'`, `"+wA="`, `"'+wA="`}},
		{buffer(t, "", []int16{-1, 2}), [3]string{"[-1 2]", "[-1,2]", `"[-1,2]"`}},
		{buffer(t, "", record{"@\u202e", [2]float32{1, 2}}), [3]string{`('@\u202e', [1.0, 2.0])`, `{"name":"@\u202e","xy":[1.0,2.0]}`, "\"'@\u202e\",1.0,2.0"}},
	} {
		for i, got := range printed(t, c.b) {
			if got != c.want[i]+"\n" {
				t.Errorf("%s: got %q, want %q", c.b.Type, got, c.want[i])
			}
		}
	}
}

func TestNoCSVStringIsAFormula(t *testing.T) {
	formulas := []string{"=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "  =1", "\ufeff=1", "\n=1", "＝1"}
	plain := []string{"", "a=1", "a,=1", "a\";=1", "a\n=1", "'"}
	rows, err := csv.NewReader(strings.NewReader(printed(t, buffer(t, "", slices.Concat(formulas, plain)...), 1, len(formulas)+len(plain))[2])).ReadAll()
	for i := range formulas {
		formulas[i] = "'" + formulas[i]
	}
	if want := slices.Concat(formulas, plain); err != nil || len(rows) != 1 || !slices.Equal(rows[0], want) {
		t.Errorf("got %q, %v; want %q", rows, err, want)
	}
}

func TestEscape(t *testing.T) {
	for in, want := range map[string]string{
		`plain é 雪 \n`: `plain é 雪 \n`, "\x1b[2J\a\r\n": `\x1b[2J\a\r\n`, "\x7f\u009b\x9b": `\x7f\u009b\x9b`, "a\u202eb\u2028": `a\u202eb\u2028`,
	} {
		if got := Escape(in); got != want {
			t.Errorf("Escape(%q) = %q, want %q", in, got, want)
		}
	}
	if got := string(EscapeJSON([]byte("[\n\"\x7f\u009bé\"]"))); got != "[\n\"\\u007f\\u009bé\"]" {
		t.Errorf("EscapeJSON gave %q", got)
	}
}

func TestWideCharactersLineUp(t *testing.T) {
	if got := Table([][]string{{"温度", "a"}, {"x", "b"}, {"overhanging"}}); got != "温度  a\nx     b\noverhanging\n" {
		t.Errorf("got %q", got)
	}
	if got := Shorten("温度温度温度", 8) + Shorten("12345678", 8); got != "温度...12345678" {
		t.Errorf("got %q", got)
	}
}

func previewOf(t *testing.T, values dtype.Buffer, shape []int, corners [][]int, columns int) string {
	t.Helper()
	pieces := func(yield func(dtype.Buffer, error) bool) { yield(values, nil) }
	text, err := Preview(Values{Type: values.Type, Shape: shape, Pieces: pieces}, corners, columns)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestPreview(t *testing.T) {
	floats := buffer(t, "", 1.5, -20, 0.125, math.NaN(), 3, 4)
	if got, want := previewOf(t, floats, []int{2, 3}, nil, 80), "[[  1.5   -20.0     0.125]\n [nan       3.0     4.0  ]]\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	ints := buffer[int8](t, "", 1, 2, 3, 4, 5, 6)
	if got, want := previewOf(t, ints, []int{5000}, Corners([]int{5000}), 12), "[1 2 3 ...\n 4 5 6]\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestCornersStayFew(t *testing.T) {
	for rank := 2; rank <= 64; rank++ {
		shape := slices.Repeat([]int{100}, rank)
		corners, count := Corners(shape), 1
		for _, positions := range corners {
			count *= len(positions)
		}
		if !slices.Equal(corners[rank-1], []int{0, 1, 2, 97, 98, 99}) || count > wholeUpTo {
			t.Fatalf("rank %d: %v", rank, corners)
		}
		if text := previewOf(t, dtype.NewBuffer(dtype.Int8, []int{count}), shape, corners, 200); strings.Count(text, "0") != count {
			t.Fatalf("rank %d: %s", rank, text)
		}
	}
}

func TestRecordsNameEachCellOfAStruct(t *testing.T) {
	pair, err := dtype.Struct(dtype.Field{Name: "a", Type: dtype.Uint8}, dtype.Field{Name: "b,c", Type: dtype.Uint8, Shape: []int{2}})
	if err != nil {
		t.Fatal(err)
	}
	values := Values{Type: pair, Pieces: func(yield func(dtype.Buffer, error) bool) {
		yield(dtype.Buffer{Type: pair, Bytes: []byte{1, 2, 3}}, nil)
	}}
	var out strings.Builder
	if err := WriteRecords(t.Context(), &out, nil, "v", values, false); err != nil || out.String() != "v.a,\"v.b,c.0\",\"v.b,c.1\"\n1,2,3\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
