package dtype_test

import (
	"encoding/json"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

// spellings maps what writers emit to the name of the type.
var spellings = map[string]string{
	"<u1": "uint8", ">b1": "bool", "=i4": "int32", "f8": "float64", "|a3": "S3", "r24": "r24",
	"complex_float32": "complex64", "complex_float8_e5m2": "complex_float8_e5m2", "int4": "int4",
	"binary": "bytes", "complexf32": "complex64", "complexf64": "complex128",
	"variable_length_bytes": "bytes", "<M8[1s]": "datetime64[s]", "m8[μs]": "timedelta64[us]",
	"vlen-array[>i2]": "vlen-array[int16]", `{"name":"float64"}`: "float64", `{"name":"<U2"}`: "U2",
	`{"name":"numpy.datetime64","configuration":{"unit":"D"}}`:                          "datetime64[D]",
	`{"name":"structured","configuration":{"fields":[["x","int8"],["a b","float32"]]}}`: `struct{x int8, "a b" float32}`,
	`[["a","|u1"],["","|V3"],[["Title","b"],"<i4",2],["c","<f4",[]]]`:                   "struct{a uint8, f1 V3, b [2]int32, c float32}",
}

func TestParseSpellings(t *testing.T) {
	for text, want := range spellings {
		got, err := dtype.Parse(text)
		if err != nil || got.String() != want {
			t.Errorf("Parse(%s) = %s, %v; want %s", text, got, err, want)
		}
		runtime.GC()
		if got.Kind() != dtype.KindStruct && must(dtype.Parse(want)) != got {
			t.Errorf("%s and %s are different types", text, want)
		}
	}
}

var badTypes = map[string]error{
	"<f3": gozarr.ErrUnsupported, "<f16": gozarr.ErrUnsupported, "|O": gozarr.ErrUnsupported, "<U0": gozarr.ErrUnsupported,
	"|S-1": gozarr.ErrUnsupported, "complex_int8": gozarr.ErrUnsupported, "": gozarr.ErrUnsupported, "<M8[s": gozarr.ErrUnsupported,
	"vlen-array[string]": gozarr.ErrUnsupported, `{"name":">f4"}`: gozarr.ErrUnsupported,
	"r12": gozarr.ErrInvalid, "<M8[fortnight]": gozarr.ErrInvalid, "<M8[0s]": gozarr.ErrInvalid, "{}": gozarr.ErrInvalid,
	"[]": gozarr.ErrInvalid, `[["a","<i4"],["a","<i4"]]`: gozarr.ErrInvalid, `[["a","<i4",[-1]]]`: gozarr.ErrInvalid,
	`[["a"]]`: gozarr.ErrInvalid, `{"name":"raw_bytes"}`: gozarr.ErrInvalid,
	`{"name":"fixed_length_utf32","configuration":{"length_bytes":6}}`: gozarr.ErrInvalid,
	`{"name":"struct","configuration":{"fields":[["a","string"]]}}`:    gozarr.ErrInvalid,
	"<U2000000000": gozarr.ErrTooLarge, "|S99999999999999999999": gozarr.ErrTooLarge, "r99999999999999999992": gozarr.ErrTooLarge,
	`[["a","<f8",[4294967296,4294967296]]]`:                           gozarr.ErrTooLarge,
	`[["a","|S2000000000"],["b","|S2000000000"]]`:                     gozarr.ErrTooLarge,
	strings.Repeat(`[["a",`, 33) + `"<i4"` + strings.Repeat("]]", 33): gozarr.ErrTooLarge,
}

func TestParseRefuses(t *testing.T) {
	for text, want := range badTypes {
		if got, err := dtype.Parse(text); !errors.Is(err, want) {
			t.Errorf("Parse(%s) = %s, %v; want %v", text, got, err, want)
		}
	}
}

func TestUnknownTypeKeepsItsJSON(t *testing.T) {
	const raw = `{"name":"struct","configuration":{"fields":[{"name":"a","data_type":"posit16"}]}}`
	typ := must(dtype.ParseV3([]byte(raw)))
	if typ.Known() || !strings.Contains(typ.String(), "posit16") || string(must(typ.V3())) != raw {
		t.Errorf("got %s, %s", typ, must(typ.V3()))
	}
	fill := must(typ.ParseFill([]byte(`{"a":1}`), 3, dtype.LittleEndian))
	if got := must(fill.FillJSON(3, dtype.LittleEndian)); string(got) != `{"a":1}` {
		t.Errorf("the fill value became %s", got)
	}
	if _, err := dtype.Bind[int](typ); !errors.Is(err, gozarr.ErrUnsupported) {
		t.Errorf("Bind: %v", err)
	}
}

func TestTypesThatAVersionLacks(t *testing.T) {
	for _, name := range []string{"vlen-array[int8]", `[["a","<i4",[2]]]`} {
		if raw, err := must(dtype.Parse(name)).V3(); !errors.Is(err, gozarr.ErrUnsupported) {
			t.Errorf("%s in v3: %s, %v", name, raw, err)
		}
	}
	for _, typ := range []dtype.Type{dtype.BFloat16, dtype.ComplexOf(dtype.Float16), dtype.Uint2, {}} {
		if raw, err := typ.NumPy(dtype.BigEndian); !errors.Is(err, gozarr.ErrUnsupported) {
			t.Errorf("big-endian %s in v2: %s, %v", typ, raw, err)
		}
	}
}

func TestHugeTypesCostLittle(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for name, fill := range map[string]string{
		"|S2000000000": `"YQ=="`, "<U500000000": `"a"`, "|V2000000000": `""`,
		`[["a","|S2000000000"],["b","|u1"]]`:              `{"a":"","b":1}`,
		`[["a",[["x",">i2"],["y","|b1"]],[20000,20000]]]`: "null",
	} {
		typ := must(dtype.Parse(name))
		typ.Normalizer(dtype.BigEndian)
		value, err := typ.ParseFill([]byte(fill), 3, dtype.LittleEndian)
		if err == nil {
			_ = value.String()
			_, err = value.FillJSON(2, dtype.LittleEndian)
		}
		if err != nil && !errors.Is(err, gozarr.ErrTooLarge) {
			t.Errorf("%s: %v", name, err)
		}
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}

func FuzzTypeNames(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	for text := range badTypes {
		f.Add(text)
	}
	f.Add(`[["a",">i2"],["b",[["c","<U1"],["d","bfloat16"]],[2]]]`)
	f.Fuzz(func(t *testing.T, text string) {
		raw := json.RawMessage(text)
		if !json.Valid(raw) {
			raw = must(json.Marshal(text))
		}
		if typ, err := dtype.ParseV3(raw); err == nil {
			if again := must(dtype.ParseV3(must(typ.V3()))); again != typ {
				t.Errorf("%s became %s through v3", typ, again)
			}
		}
		typ, order, err := dtype.ParseNumPy(raw)
		if err != nil {
			return
		}
		written, err := typ.NumPy(order)
		if err != nil {
			return
		}
		again, orderAgain, err := dtype.ParseNumPy(written)
		if err != nil || orderAgain != order || again.Size() != typ.Size() || string(must(again.NumPy(order))) != string(written) {
			t.Errorf("%s (%s) became %s (%s) through %s: %v", typ, order, again, orderAgain, written, err)
		}
	})
}
