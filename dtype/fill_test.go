package dtype_test

import (
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

const refused = "refused"

// fills gives the element, in hexadecimal, that each fill value stands for.
var fills = []struct{ typ, fill, want string }{
	{"bool", `0`, "00"}, {"bool", `1.0`, "01"}, {"bool", `"True"`, "01"}, {"bool", `2`, refused},
	{"int8", `"0"`, "00"}, {"int8", `-3.0`, "fd"}, {"int8", `true`, "01"}, {"int16", `1e3`, "e803"},
	{"int16", `[-32767]`, "0180"}, {"int16", `"0xfffe"`, "feff"}, {"int16", `null`, "0000"}, {"int16", ``, "0000"},
	{"int8", `128`, refused}, {"uint8", `-1`, refused}, {"int8", `1.5`, refused}, {"int8", `"NaN"`, refused},
	{"int8", `1e-999999999`, refused}, {"int8", `1e999999999`, refused}, {"int8", `{}`, refused}, {"int8", `[1,2]`, refused},
	{"int4", `-8`, "f8"}, {"int4", `8`, refused}, {"uint2", `4`, refused}, {"int4", `"Dw=="`, "ff"},
	{"int64", `9007199254740993`, "0100000000002000"}, {"int64", `9223372036854775808`, refused},
	{"int64", `-9.223372036854776e18`, "0000000000000080"}, {"uint64", `18446744073709552000`, "ffffffffffffffff"},
	{"float32", `NaN`, "0000c07f"}, {"float32", `"nan"`, "0000c07f"}, {"float32", `"0x7fc00001"`, "0100c07f"},
	{"float32", `-Infinity`, "000080ff"}, {"float32", `"+Infinity"`, "0000807f"}, {"float32", `-0.0`, "00000080"},
	{"float32", `"1.5"`, "0000c03f"}, {"float16", `9.969209968386869e36`, "007c"}, {"float32", `"0x7fc0000100"`, refused},
	{"float32", `"none"`, refused}, {"bfloat16", `"NaN"`, "c07f"}, {"float8_e3m4", `"NaN"`, "78"},
	{"float8_e4m3", `"NaN"`, "7c"}, {"float8_e5m2", `"NaN"`, "7e"}, {"float8_e4m3fnuz", `"NaN"`, "80"},
	{"float8_e8m0fnu", `"NaN"`, "ff"}, {"float8_e8m0fnu", `0`, "00"}, {"float8_e4m3fnuz", `"Infinity"`, refused},
	{"float4_e2m1fn", `"NaN"`, refused}, {"float4_e2m1fn", `"Aw=="`, "03"}, {"float6_e2m3fn", `"0xff"`, "3f"},
	{"complex64", `[NaN, -Infinity]`, "0000c07f000080ff"}, {"complex64", `1`, "0000803f00000000"}, {"complex64", `[1]`, refused},
	{"complex64", `{"im":2.0,"re":1.0}`, "0000803f00000040"}, {"complex64", `{"re":1.0}`, refused},
	{"complex_float16", `[1, "0x7e01"]`, "003c017e"},
	{"M8[s]", `"NaT"`, "0000000000000080"}, {"M8[D]", `"1970-01-03"`, "0200000000000000"}, {"M8[D]", `"1970-01-03T01"`, refused},
	{"U2", `0`, "0000000000000000"}, {"U1", `"ab"`, refused}, {"string", `0`, ""}, {"string", `"0"`, "30"},
	{"string", `NaN`, ""}, {"string", `"NaN"`, "4e614e"}, {"string", `[]`, refused},
	{"S2", `""`, "0000"}, {"S2", `0`, "0000"}, {"S2", `"YQ=="`, "6100"}, {"S3", `"n/a"`, "6e2f61"}, {"S1", `"YWI="`, refused},
	{"V2", `"AQI="`, "0102"}, {"V2", `"AQ=="`, refused}, {"r16", `[1, 255]`, "01ff"}, {"r16", `[1, 256]`, refused},
	{"bytes", `[1,2,3]`, "010203"}, {"bytes", `"AQID"`, "010203"},
	{"vlen-array[int16]", `0`, ""}, {"vlen-array[int16]", `[1, -1]`, "0100ffff"},
	{`[["a","<i2"],["b","<f4"]]`, `{"b": NaN, "a": 1}`, "01000000c07f"}, {`[["a","<i2"],["b","|u1"]]`, `[1, 2]`, "010002"},
	{`[["a",">i2"],["b","<i2"]]`, `"AAECAA=="`, "01000200"}, {`[["a","|u1",[2]]]`, `{"a":[1,2]}`, "0102"},
	{`[["a","<i2"],["b","|u1"]]`, `{"a": 1}`, refused},
}

func parseWithOrder(name string) (dtype.Type, dtype.ByteOrder, error) {
	if strings.HasPrefix(name, "[") {
		return dtype.ParseNumPy([]byte(name))
	}
	typ, err := dtype.Parse(name)
	return typ, dtype.LittleEndian, err
}

func TestParseFill(t *testing.T) {
	for _, c := range fills {
		typ, order, err := parseWithOrder(c.typ)
		if err != nil {
			t.Fatal(err)
		}
		value, err := typ.ParseFill([]byte(c.fill), 2, order)
		got := hex.EncodeToString(value.Bytes())
		if errors.Is(err, gozarr.ErrInvalid) && strings.Contains(err.Error(), c.fill) {
			got = refused
		}
		if got != c.want || err != nil && got != refused {
			t.Errorf("%s %s: got %s, %v; want %s", c.typ, c.fill, got, err, c.want)
		}
	}
}

func TestFillJSONWhereTheVersionsDiffer(t *testing.T) {
	for _, c := range []struct{ typ, element, v2, v3 string }{
		{"float32", "0100c07f", `"NaN"`, `"0x7fc00001"`},
		{"r16", "01ff", `"Af8="`, `[1,255]`},
		{`[["a",">i2"],["b","<i2"]]`, "01000200", `"AAECAA=="`, `{"a":1,"b":2}`},
	} {
		typ, order, _ := parseWithOrder(c.typ)
		value := must(typ.ValueFromBytes(must(hex.DecodeString(c.element))))
		if v2, v3 := must(value.FillJSON(2, order)), must(value.FillJSON(3, order)); string(v2) != c.v2 || string(v3) != c.v3 {
			t.Errorf("%s: got %s and %s, want %s and %s", c.typ, v2, v3, c.v2, c.v3)
		}
	}
}

func FuzzFillValues(f *testing.F) {
	for _, c := range fills {
		f.Add(c.typ, c.fill, 2)
	}
	f.Add("S2000", `"YQ=="`, 3)
	f.Fuzz(func(t *testing.T, name, fill string, format int) {
		typ, order, err := parseWithOrder(name)
		if err != nil || !typ.Known() || typ.Size() > 1<<16 {
			return
		}
		value, err := typ.ParseFill([]byte(fill), 2+format&1, order)
		if err != nil {
			return
		}
		b := dtype.NewBuffer(typ, []int{3})
		if b.Fill(value); !b.IsAll(value) || !b.At(2).Equal(value) || b.Validate() != nil || string(b.AppendText(nil, 1)) != value.String() {
			t.Errorf("a buffer filled with %s holds %s: %v", value, b.At(2), b.Validate())
		}
		written, err := value.FillJSON(3, order)
		if errors.Is(err, gozarr.ErrType) { // Base64 can put any code point in a struct's text.
			return
		}
		if again, err := typ.ParseFill(written, 3, order); err != nil || !again.Equal(value) {
			t.Errorf("%s became %s through %s: %v", value, again, written, err)
		}
	})
}
