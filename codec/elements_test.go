package codec_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

// An elementVector is a chunk that testdata/elements/generate.py had the peers code.
type elementVector struct {
	V2, V3                json.RawMessage
	Input, Stored, Output string
}

func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func loadElementVectors(t testing.TB) (vectors []elementVector) {
	if err := json.Unmarshal(orPanic(os.ReadFile("testdata/elements/vectors.json")), &vectors); err != nil {
		t.Fatal(err)
	}
	return vectors
}

func (v elementVector) pipeline(t testing.TB) *codec.Pipeline {
	var m *metadata.Array
	if v.V2 != nil {
		m = orPanic(metadata.ParseV2Array(v.V2, nil))
	} else {
		m = orPanic(metadata.ParseV3(v.V3)).Array
	}
	p, err := codec.NewPipeline(m.Codecs(), codec.Spec{Shape: m.Shape(), Type: m.Type(), Fill: m.Fill(), Order: m.ByteOrder(), Format: m.Format()})
	if err == nil {
		err = p.Validate()
	}
	if err != nil {
		t.Fatalf("%s%s: %v", v.V2, v.V3, err)
	}
	return p
}

func elementsFromHex(t dtype.Type, text string) dtype.Buffer {
	raw := orPanic(hex.DecodeString(text))
	if !t.Variable() {
		return dtype.Buffer{Type: t, Bytes: raw}
	}
	b := dtype.Buffer{Type: t}
	for len(raw) > 0 {
		end := 4 + binary.LittleEndian.Uint32(raw)
		b.Items, raw = append(b.Items, string(raw[4:end])), raw[end:]
	}
	return b
}

func decodeElements(p *codec.Pipeline, stored []byte) (dtype.Buffer, error) {
	b := dtype.NewBuffer(p.Decoded().Type, p.Decoded().Shape)
	for i := range b.Bytes {
		b.Bytes[i] = 0xa5
	}
	return b, p.Decode(b, stored)
}

func elementsText(b dtype.Buffer) string {
	var texts []string
	for i := range b.Len() {
		texts = append(texts, b.At(i).String())
	}
	return strings.Join(texts, " ")
}

func TestElementCodecsAgreeWithPeers(t *testing.T) {
	for _, v := range loadElementVectors(t) {
		p := v.pipeline(t)
		input, want := elementsFromHex(p.Decoded().Type, v.Input), elementsFromHex(p.Decoded().Type, v.Output)
		if stored, err := p.Encode(nil, input); err != nil || hex.EncodeToString(stored) != v.Stored {
			t.Errorf("%s%s: %v\nencoded %x\nwant    %s", v.V2, v.V3, err, stored, v.Stored)
		}
		stored := orPanic(hex.DecodeString(v.Stored))
		if got, err := decodeElements(p, stored); err != nil || !bytes.Equal(got.Bytes, want.Bytes) || !slices.Equal(got.Items, want.Items) {
			t.Errorf("%s%s: %v\ndecoded %s\nwant    %s", v.V2, v.V3, err, elementsText(got), elementsText(want))
		}
		if hex.EncodeToString(stored) != v.Stored || !bytes.Equal(input.Bytes, elementsFromHex(input.Type, v.Input).Bytes) {
			t.Errorf("%s%s: a source was changed", v.V2, v.V3)
		}
		for _, damaged := range [][]byte{nil, stored[:len(stored)-1], append(stored, 0), append(stored, stored...)} {
			if _, err := decodeElements(p, damaged); !errors.Is(err, gozarr.ErrCorrupt) {
				t.Errorf("%s%s: %d bytes in place of %d: %v", v.V2, v.V3, len(damaged), len(stored), err)
			}
		}
	}
}

// An elementCase is one v3 codec, as its name and configuration, run on fill values
// separated by spaces. The first is the array's fill value.
type elementCase struct{ typ, codec, values, want string }

func (c elementCase) build() (*codec.Pipeline, dtype.Buffer, error) {
	b := dtype.Buffer{Type: orPanic(dtype.Parse(c.typ))}
	for text := range strings.FieldsSeq(c.values) {
		value := orPanic(b.Type.ParseFill([]byte(text), 3, dtype.LittleEndian)).Bytes()
		if b.Type.Variable() {
			b.Items = append(b.Items, string(value))
		} else {
			b.Bytes = append(b.Bytes, value...)
		}
	}
	name, config, _ := strings.Cut(c.codec, " ")
	chain := []metadata.Codec{{Name: name, Config: []byte(config)}}
	if name != "packbits" && !strings.Contains(name, "vlen") {
		chain = append(chain, metadata.Codec{Name: "bytes", Config: []byte(`{"endian":"little"}`)})
	}
	p, err := codec.NewPipeline(chain, codec.Spec{Shape: []int{b.Len()}, Type: b.Type, Fill: b.At(0)})
	return p, b, err
}

// The expected values are the specifications' examples, or worked out from their rules.
func TestElementCodecsFollowTheirSpecifications(t *testing.T) {
	const numPy = `cast_value {"data_type":"uint8","rounding":"towards-zero","out_of_range":"wrap","scalar_map":{"encode":[["NaN",0],["+Infinity",0],["-Infinity",0]]}}`
	for _, c := range []elementCase{
		{"float32", `bitround {"keepbits":3}`, "0 0.1 1.2 12.3 123.4 1234.5 NaN -Infinity", "0.0 0.1015625 1.25 12.0 120.0 1280.0 nan -inf"},
		{"uint8", `bitround {"keepbits":3}`, "0 1 10 11 100 123 200 208 209 255", "0 1 10 12 96 128 192 192 224 224"},
		{"int8", `bitround {"keepbits":2}`, "-7 -128 127 -127", "-8 -128 96 -96"},
		{"uint64", `bitround {"keepbits":1}`, "18446744073709551615", "9223372036854775808"},
		{"complex_bfloat16", `bitround {"keepbits":1}`, "[1.25,-1.75]", "(1-2j)"},
		{"float32", `numcodecs.bitround {"keepbits":0}`, `NaN "0x7f800001" "0xffffffff"`, "nan nan nan"},
		{"float32", `numcodecs.quantize {"digits":3}`, "3e38", "3e+38"},
		{"float64", `cast_value {"data_type":"int8","out_of_range":"clamp"}`, "0 128 -1e300 2.5", "0.0 127.0 -128.0 2.0"},
		{"int32", `cast_value {"data_type":"int16","out_of_range":"wrap"}`, "0 32768 32769 -32769", "0 -32768 -32767 32767"},
		{"float64", numPy, "0 NaN Infinity -1.9 257.9 1e30", "0.0 0.0 0.0 255.0 1.0 0.0"},
		{"float64", `cast_value {"data_type":"uint8","scalar_map":{"encode":[["NaN",0],["NaN",9],[0,1]],"decode":[[0,"NaN"]]}}`, `NaN "0xfff8000000000001" -0.0 7`, "nan nan 1.0 7.0"},
		{"float64", `cast_value {"data_type":"float16","out_of_range":"clamp"}`, "NaN -1e9 -0.0 -1e-30", "nan -inf -0.0 -0.0"},
		{"float32", `cast_value {"data_type":"float4_e2m1fn","out_of_range":"clamp"}`, "0 99 -2.5", "0.0 6.0 -2.0"},
		{"int64", `cast_value {"data_type":"float64","rounding":"towards-positive"}`, "0 9007199254740993 -9007199254740993", "0 9007199254740994 -9007199254740992"},
		{"int4", `scale_offset {"offset":-2,"scale":-2}`, "0 2 -5", "0 2 -5"},
		{"float8_e8m0fnu", `scale_offset {"scale":4}`, "1 0.5", "1.0 0.5"},
		{"m8[s]", `numcodecs.delta {}`, `1 5 "NaT" "NaT"`, "1 seconds 5 seconds NaT NaT"},
		{"string", `numcodecs.categorize {"labels":["a","b"],"dtype":"|O"}`, `"b" "a"`, "b a"},
		{"int8", `packbits {"first_bit":2}`, "-1 7", "-4 4"},
	} {
		p, b, err := c.build()
		var stored []byte
		if err == nil {
			stored, err = p.Encode(nil, b)
		}
		if err == nil {
			b, err = decodeElements(p, stored)
		}
		if err != nil || elementsText(b) != c.want || p.Validate() != nil {
			t.Errorf("%v: got %s, %v", c, elementsText(b), err)
		}
	}
}

func TestLossyCodecsRefuseWhatTheyCannotStore(t *testing.T) {
	for _, c := range []elementCase{
		{"int32", `numcodecs.delta {"astype":"i1"}`, "0 200", "200 would be read back as -56"},
		{"float32", `numcodecs.delta {}`, "0 NaN 1", "1.0 would be read back as nan"},
		{"float32", `numcodecs.delta {"astype":"i2"}`, "0 0.5", "0.5 would be read back as 0.0"},
		{"m8[s]", `numcodecs.delta {}`, `0 "NaT" 1`, "1 seconds would be read back as NaT"},
		{"bool", `numcodecs.delta {}`, "true false", "False would be read back as True"},
		{"float64", `numcodecs.fixedscaleoffset {"offset":0,"scale":10,"astype":"u1"}`, "0 25.6", "256.0 does not fit in uint8"},
		{"float64", `numcodecs.fixedscaleoffset {"offset":0,"scale":10,"astype":"u1"}`, "NaN", "fill value nan"},
		{"float16", `numcodecs.fixedscaleoffset {"offset":0,"scale":100}`, "0 1000", "read back as inf"},
		{"int16", `numcodecs.fixedscaleoffset {"offset":1,"scale":1,"astype":"u2"}`, "1 0", "0 does not fit"},
		{"uint8", `numcodecs.fixedscaleoffset {"offset":0,"scale":0.01}`, "0 255", "300.0 does not fit"},
		{"float64", `numcodecs.quantize {"digits":1,"astype":"f2"}`, "0 70000", "read back as inf"},
		{"float64", `numcodecs.astype {"encode_dtype":"f4"}`, "0 1e300", "read back as inf"},
		{"float64", `numcodecs.astype {"encode_dtype":"i8"}`, "0 NaN", "nan does not fit"},
		{"int64", `numcodecs.astype {"encode_dtype":"u1"}`, "0 300", "read back as 44"},
		{"complex64", `numcodecs.astype {"encode_dtype":"f4"}`, "0 [1,2]", "read back as (1+0j)"},
		{"U2", `numcodecs.astype {"encode_dtype":"S2"}`, `"é"`, "not ASCII"},
		{"U2", `numcodecs.categorize {"labels":["a"]}`, `"a" "b"`, `"b" is not one of the labels`},
		{"float16", `bitround {"keepbits":2}`, "0 65504", "overflows"},
		{"uint8", `scale_offset {"offset":5}`, "5 4", "4 does not fit"},
		{"int64", `scale_offset {"scale":4}`, "0 4611686018427387904", "does not fit"},
		{"float32", `scale_offset {"scale":10}`, "0 3e38", "read back as inf"},
		{"float64", `cast_value {"data_type":"int8"}`, "0 128", "128.0 does not fit in int8"},
		{"float64", `cast_value {"data_type":"int8","out_of_range":"clamp"}`, "0 Infinity", "inf does not fit"},
		{"int16", `cast_value {"data_type":"float16"}`, "0 32767", "does not fit in int16"},
		{"int8", `packbits {"last_bit":3}`, "7 8", "8 does not fit in bits 0 to 3"},
	} {
		p, b, err := c.build()
		if err == nil {
			_, err = p.Encode(nil, b)
		}
		if !errors.Is(err, gozarr.ErrType) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func TestElementCodecsRefuseBadConfigurations(t *testing.T) {
	for _, c := range []elementCase{
		{"int32", `numcodecs.delta {"dtype":"<i8"}`, "0", "configured for data type int64"},
		{"int32", `numcodecs.delta {"astype":"|O"}`, "0", "|O"},
		{"string", `numcodecs.delta {}`, "0", "dtype is missing"},
		{"int32", `numcodecs.quantize {"digits":1}`, "0", "int32"},
		{"float32", `numcodecs.quantize {}`, "0", "digits is missing"},
		{"float32", `numcodecs.fixedscaleoffset {"offset":0,"scale":0}`, "0", "scale is 0"},
		{"float32", `numcodecs.fixedscaleoffset {"scale":1}`, "0", "offset"},
		{"float32", `numcodecs.bitround {"keepbits":24}`, "0", "keepbits"},
		{"float32", `bitround {"keepbits":0}`, "0", "keepbits"},
		{"int32", `numcodecs.bitround {"keepbits":2}`, "0", "want a float"},
		{"int8", `numcodecs.packbits {}`, "0", "want bool"},
		{"int8", `packbits {"first_bit":3,"last_bit":2}`, "0", "last_bit"},
		{"int8", `scale_offset {"scale":0.5}`, "0", "scale"},
		{"int8", `scale_offset {"shift":1}`, "0", "shift"},
		{"uint8", `scale_offset {"offset":1}`, "0", "fill value"},
		{"float32", `cast_value {"data_type":"int8"}`, "NaN", "fill value"},
		{"float32", `cast_value {"data_type":"int8"}`, "0.5", "does not survive"},
		{"float32", `cast_value {"data_type":"int8","rounding":"up"}`, "0", "rounding"},
		{"float32", `cast_value {"data_type":"float16","out_of_range":"wrap"}`, "0", "wrap"},
		{"int8", `vlen-utf8`, "0", "want string"},
		{"string", `numcodecs.vlen-array {"dtype":"<i2"}`, "0", "vlen-array[int16]"},
		{"string", `numcodecs.pickle`, "0", "pickle"},
	} {
		p, _, err := c.build()
		if err == nil {
			err = p.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func TestTextIsNotCompletedByTheNextLength(t *testing.T) {
	p, _, err := elementCase{typ: "string", codec: "vlen-utf8", values: "0 0"}.build()
	if err == nil {
		_, err = decodeElements(p, []byte("\x02\x00\x00\x00"+"\x01\x00\x00\x00\xc3"+"\xa9\x00\x00\x00"+strings.Repeat("e", 0xa9)))
	}
	if !errors.Is(err, gozarr.ErrCorrupt) || !strings.Contains(err.Error(), "element 0 is not valid UTF-8") {
		t.Error(err)
	}
}

func TestElementCodecsRefuseImpossibleChunks(t *testing.T) {
	for stored, c := range map[string]elementCase{
		"02":                   {"U1", `numcodecs.categorize {"labels":["a"]}`, "0", "code 2"},
		"03":                   {"int8", `scale_offset {"scale":2}`, "0", "3 is not"},
		"0600":                 {"bool", `numcodecs.packbits`, "0", "2 elements"},
		"0006":                 {"bool", `packbits {"padding_encoding":"last_byte"}`, "0", "6 padding bits"},
		"ffffffff":             {"string", "vlen-utf8", "0", "4294967295 elements"},
		"01000000ffffffff":     {"bytes", "vlen-bytes", "0", "length 4294967295"},
		"0100000001000000ff":   {"string", "vlen-utf8", "0", "UTF-8"},
		"010000000100000001":   {"vlen-array[int16]", `numcodecs.vlen-array {"dtype":"<i2"}`, "0", "multiple of 2"},
		"01000000010000006162": {"string", "vlen-utf8", "0", "follow the last"},
	} {
		p, _, err := c.build()
		if err == nil {
			_, err = decodeElements(p, orPanic(hex.DecodeString(stored)))
		}
		if !errors.Is(err, gozarr.ErrCorrupt) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func TestVlenRefusesOnWrite(t *testing.T) {
	p := orPanic(codec.NewPipeline([]metadata.Codec{{Name: "vlen-utf8"}}, codec.Spec{Shape: []int{1}, Type: dtype.String, MaxBytes: 64}))
	for item, want := range map[string]error{"\xff": gozarr.ErrType, strings.Repeat("a", 57): gozarr.ErrTooLarge, strings.Repeat("a", 56): nil} {
		if _, err := p.Encode(nil, dtype.Buffer{Type: dtype.String, Items: []string{item}}); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", item, err, want)
		}
	}
}

func TestReshape(t *testing.T) {
	for shape, want := range map[string]string{
		"[[0,1],[2],3]": "[20 6 3]", "[-1]": "[360]", "[2,2,[1],-1,[]]": "[2 2 5 18 1]", "[[0],30,[3]]": "[4 30 3]",
		"[[1],[0],-1]": "", "[-1,-1]": "", "[7,-1]": "", "[0,-1]": "", "[[4]]": "", "[[0,2],15]": "", "[2,[0],-1]": "",
		"[4294967296,4294967296,360]": "", "null": "", `["a"]`: "",
	} {
		chain := []metadata.Codec{{Name: "reshape", Config: []byte(`{"shape":` + shape + `}`)}, {Name: "bytes"}}
		p, err := codec.NewPipeline(chain, codec.Spec{Shape: []int{4, 5, 6, 3}, Type: dtype.Uint8})
		if want == "" && !errors.Is(err, gozarr.ErrInvalid) || want != "" && (err != nil || fmt.Sprint(p.Encoded().Shape) != want) {
			t.Errorf("%s: %v; want %q", shape, err, want)
		}
	}
	chain := []metadata.Codec{{Name: "reshape", Config: []byte(`{"shape":[2,3]}`)}, {Name: "transpose", Config: []byte(`{"order":[1,0]}`)}, {Name: "bytes"}}
	p := orPanic(codec.NewPipeline(chain, codec.Spec{Shape: []int{6}, Type: dtype.Uint8}))
	stored := orPanic(p.Encode(nil, dtype.Buffer{Type: dtype.Uint8, Bytes: []byte("abcdef")}))
	if back := orPanic(decodeElements(p, stored)); string(stored) != "adbecf" || string(back.Bytes) != "abcdef" {
		t.Errorf("stored %s, read %s", stored, back.Bytes)
	}
}

// FuzzElementChunks decodes any bytes under the vectors' variable-length codecs and filters.
func FuzzElementChunks(f *testing.F) {
	var pipelines []*codec.Pipeline
	for i, v := range loadElementVectors(f) {
		pipelines = append(pipelines, v.pipeline(f))
		f.Add(uint8(i), orPanic(hex.DecodeString(v.Stored)))
	}
	f.Fuzz(func(t *testing.T, which uint8, stored []byte) {
		b, err := decodeElements(pipelines[int(which)%len(pipelines)], stored)
		if err == nil && b.Validate() != nil || err != nil && !errors.Is(err, gozarr.ErrCorrupt) {
			t.Errorf("got %v, %v", err, b.Validate())
		}
	})
}

func FuzzVariableLengthChunks(f *testing.F) {
	f.Add([]byte("\x02\x00\x00\x00\x02\x00\x00\x00ab\x00\x00\x00\x00"))
	f.Add([]byte("\x02\x00\x00\x00\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		for _, c := range []elementCase{
			{"string", "vlen-utf8", "0 0", ""}, {"bytes", "vlen-bytes", "0 0", ""},
			{"vlen-array[int16]", `numcodecs.vlen-array {"dtype":">i2"}`, "0 0", ""},
		} {
			p, _, _ := c.build()
			b, err := decodeElements(p, stored)
			if errors.Is(err, gozarr.ErrCorrupt) {
				continue
			} else if err != nil { // such as a panic that the pipeline caught
				t.Fatalf("%s: %x: %v", c.typ, stored, err)
			}
			if again, err := p.Encode(nil, b); err != nil || !bytes.Equal(again, stored) {
				t.Errorf("%s: %x was accepted, but encodes as %x, %v", c.typ, stored, again, err)
			}
		}
	})
}

func BenchmarkElementDecode(b *testing.B) {
	const n = 1 << 16
	for _, c := range []elementCase{
		{"string", "vlen-utf8", `"twelve_bytes"`, ""}, {"int32", `numcodecs.delta {"astype":"i2"}`, "1", ""},
		{"float32", `numcodecs.fixedscaleoffset {"offset":1,"scale":10,"astype":"i2"}`, "1", ""},
		{"float32", `cast_value {"data_type":"uint8","scalar_map":{"decode":[[0,"NaN"]]}}`, "1", ""},
		{"bool", "packbits", "1", ""}, {"bool", "numcodecs.packbits", "1", ""},
	} {
		b.Run(strings.Fields(c.codec)[0], func(b *testing.B) {
			c.values = strings.Repeat(c.values+" ", n)
			p, elements, _ := c.build()
			stored := orPanic(p.Encode(nil, elements))
			for b.Loop() {
				if err := p.Decode(elements, stored); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/element")
		})
	}
}
