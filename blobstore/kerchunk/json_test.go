package kerchunk_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/kerchunk"
)

const (
	group2 = `{"zarr_format":2}`
	group3 = `{"zarr_format":3,"node_type":"group"}`
)

var goodSets = map[string]map[string]string{
	`{}`: {},
	`{"a":"text","b":"base64:AAH/","c":{"x": NaN},"d":"","e":"\\\"\u00e9\/\\"}`: {"a": "text", "b": "\x00\x01\xff", "c": `{"x":NaN}`, "d": "", "e": `\"é/\`},
	`{"a":["abc",2,3],"b":[ "d\/abc" , 24.0 , 2e0 ],"c":["abc",5,0]}`:           {"a": "cde", "b": "YZ", "c": ""},
	`{"a":"first","d/":"","a":["abc"]}`:                                         {"a": "abcdefghijklmnopqrstuvwxyz"},
	`{"note":[1,{"]":"}"}],"refs":{"version":"x","refs":"y"},"version":1}`:      {"version": "x", "refs": "y"},
	`{"refs":{"a":"{{u}}"},"templates":null,"gen":[]}`:                          {"a": "{{u}}"},

	`{"version":1,"refs":{"a":["{{u}}/abc",0,1],"b":["{{ f(x='a', y=u) }}",1,1]},"templates":{"u":"d","f":"{{y}}/{{x}}bc"}}`: {"a": "A", "b": "B"},
	`{"version":1,"refs":{"k0.abc":"replaced"},"gen":[
		{"key":"k{{i}}.{{name|string}}","url":"{{name}}","offset":"{{i + 1}}","length":2,"dimensions":{"i":{"stop":2},"name":["abc","d/abc"]}},
		{"key":"r{{i}}","url":"abc","offset":"{{i}}","length":"1","dimensions":{"i":{"start":9,"stop":1,"step":-4}}},
		{"key":"never","url":"abc","dimensions":{"i":{"stop":1000000000000},"j":[]}},
		{"key":"whole","url":"abc","dimensions":{}}]}`: {
		"k0.abc": "bc", "k1.abc": "cd", "k0.d/abc": "BC", "k1.d/abc": "CD", "r9": "j", "r5": "f", "whole": "abcdefghijklmnopqrstuvwxyz",
	},

	// Missing groups are added, and a node's own document goes before a consolidated copy.
	`{"a/b/.zarray":{}}`:                                                  {".zgroup": group2, "a/.zgroup": group2, "a/b/.zarray": "{}"},
	`{"a/zarr.json":{},"a/c/0/1":"x","a/c/1/1":"y"}`:                      {"zarr.json": group3, "a/zarr.json": "{}", "a/c/0/1": "x", "a/c/1/1": "y"},
	`{".zarray":{},".zmetadata":{"metadata":{".zarray":{"stale":true}}}}`: {".zarray": "{}"},
	`{"a/0":"x",".zmetadata":{"metadata":{"a/.zarray":{}}}}`:              {".zgroup": group2, "a/.zarray": "{}", "a/0": "x"},
}

func TestEachFormOfJSON(t *testing.T) {
	for text, want := range goodSets {
		st, err := openText(t, text)
		check(t, err)
		if got := contents(t, st); !maps.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
		if len(want) > 0 {
			checkListings(t, st, slices.Collect(maps.Keys(want)))
		}
	}
}

func gzipped(t testing.TB, text string) string {
	var out bytes.Buffer
	w, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	check(t, err)
	_, err = w.Write([]byte(text))
	check(t, err)
	check(t, w.Close())
	return out.String()
}

func zstdOf(t testing.TB, text string) string {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	check(t, err)
	return string(w.EncodeAll([]byte(text), nil))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const text = "{\r\n\t\"é\": [\r\n\"abc\",\r\n1,\r\n2\r\n]\r\n}\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	check(t, err)
	for _, saved := range []string{text, "\ufeff" + text, wide, gzipped(t, "\ufeff"+text), zstdOf(t, text[:9]) + zstdOf(t, text[9:])} {
		st, err := openText(t, saved)
		check(t, err)
		if got := contents(t, st); !maps.Equal(got, map[string]string{"é": "bc"}) {
			t.Errorf("%q: got %q", saved, got)
		}
	}
}

// The set is longer than the scanner's window and a page of the table, and repeats keys.
func TestALongSetMatchesAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	want := map[string]string{"last": strings.Repeat(`"`, 1<<20)}
	for range 40_000 {
		key, offset := fmt.Sprintf("v%d/%d", rng.IntN(30), rng.IntN(3000)), rng.IntN(26)
		fmt.Fprintf(&text, `%*s%q:["abc",%d,1],`, rng.IntN(40), "", key, offset)
		want[key] = string(rune('a' + offset))
	}
	st, err := openText(t, fmt.Sprintf(`{%s"last":%q}`, &text, want["last"]))
	check(t, err)
	if got := contents(t, st); !maps.Equal(got, want) {
		t.Errorf("got %d keys, want %d, or their values differ", len(got), len(want))
	}
}

func generating(fields, dimensions string) string {
	return fmt.Sprintf(`{"version":1,"gen":[{"key":"k",%s,"dimensions":{%s}}]}`, fields, dimensions)
}

var badSets = []struct {
	text  string
	kind  error
	words string
}{
	{``, gozarr.ErrCorrupt, "cut short"},
	{`[]`, gozarr.ErrCorrupt, "expected '{'"},
	{`{}{}`, gozarr.ErrCorrupt, "byte 2"},
	{`{"a":"x",}`, gozarr.ErrCorrupt, "quoted name"},
	{`{"zarr_format":3}`, gozarr.ErrCorrupt, `"zarr_format"`},
	{`{"a":null}`, gozarr.ErrCorrupt, "not text"},
	{`{"a":{"b"}}`, gozarr.ErrCorrupt, "invalid JSON"},
	{`{"a":"base64:A"}`, gozarr.ErrCorrupt, "base64"},
	{"{\"a\":\"\xff\"}", gozarr.ErrCorrupt, "UTF-8"},
	{`{"a":"\x"}`, gozarr.ErrCorrupt, "escape"},
	{`{"a":[]}`, gozarr.ErrCorrupt, "[url]"},
	{`{"a":["abc",1]}`, gozarr.ErrCorrupt, "[url]"},
	{`{"a":["abc",1,2,3]}`, gozarr.ErrCorrupt, "[url]"},
	{`{"a":["abc",1,-1]}`, gozarr.ErrCorrupt, "[url]"},
	{`{"a":["abc",1.5,1]}`, gozarr.ErrCorrupt, "[url]"},
	{`{"a":["abc",9223372036854775807,1]}`, gozarr.ErrCorrupt, "[url]"},
	{`{"a":["abc",18446744073709551617,1]}`, gozarr.ErrCorrupt, "[url]"},
	{`{"a":["",0,1]}`, gozarr.ErrCorrupt, "empty URL"},
	{`{"a":[null,0,1]}`, gozarr.ErrUnsupported, "null for its URL"},
	{`{"../a":""}`, gozarr.ErrCorrupt, "relative path"},
	{`{"/a":""}`, gozarr.ErrCorrupt, "relative path"},
	{`{"a//0":""}`, gozarr.ErrCorrupt, "relative path"},
	{`{"` + strings.Repeat("k", 1025) + `":""}`, gozarr.ErrTooLarge, "1024"},
	{`{"version":2,"refs":{}}`, gozarr.ErrUnsupported, "version 2"},
	{`{"version":1,"rfes":{}}`, gozarr.ErrCorrupt, `"refs"`},
	{`{"version":1,"refs":[]}`, gozarr.ErrCorrupt, `"refs"`},
	{`{"refs":{"a":["{{v}}"]},"templates":{"u":""}}`, gozarr.ErrCorrupt, `"v" is not defined`},
	{`{"refs":{"a":["{{u}}"]},"templates":{"u":""}}`, gozarr.ErrCorrupt, "empty URL"},
	{"PAR1", gozarr.ErrUnsupported, "folder"},
	{generating(`"url":"abc","offset":"1"`, ``), gozarr.ErrCorrupt, "both"},
	{generating(`"url":"abc","offset":"{{i-1}}","length":"1"`, `"i":[0]`), gozarr.ErrCorrupt, "offset -1"},
	{generating(`"url":"abc","offset":"{{i/2}}","length":"1"`, `"i":[0]`), gozarr.ErrUnsupported, `"/"`},
	{generating(`"url":"abc"`, `"i":[1.0]`), gozarr.ErrUnsupported, "1.0"},
	{generating(`"url":"abc"`, `"i":{"start":1}`), gozarr.ErrCorrupt, "stop"},
	{generating(`"url":"abc"`, `"i":{"stop":1,"step":0}`), gozarr.ErrCorrupt, "step"},
	{generating(`"url":"abc"`, `"i":{"stop":1000000000000}`), gozarr.ErrTooLarge, "3000000"},
	{generating(`"url":"abc"`, `"i":{"stop":4294967296},"j":{"stop":4294967296}`), gozarr.ErrTooLarge, "3000000"},
	{generating(`"url":"abc"`, `"i":{"start":-9223372036854775808,"stop":9223372036854775807}`), gozarr.ErrTooLarge, "3000000"},
	{generating(`"url":"{{i`+strings.Repeat("*0", 50)+`}}"`, `"i":{"stop":3000000}`), gozarr.ErrTooLarge, "steps"},
	{generating(`"url":"{{i}}`+strings.Repeat("u", 1000)+`"`, `"i":{"stop":1000000}`), gozarr.ErrTooLarge, "256 MiB"},
	{`{"gen":[{"key":"{{i}}/a/b/c/d","url":"abc","dimensions":{"i":{"stop":2000000}}}]}`, gozarr.ErrTooLarge, "256 MiB"},
}

func TestBadSetsAreRefusedWithTheirCause(t *testing.T) {
	for _, bad := range badSets {
		_, err := openText(t, bad.text)
		wantError(t, err, bad.kind, bad.words)
	}
}

func TestASetThatIsCutShortNeverOpens(t *testing.T) {
	const text = `{"version":1,"refs":{"a":["abc",10,12],"b":"\"}","c":{"d":[]}}}`
	for _, whole := range []string{text, gzipped(t, text), zstdOf(t, text)} {
		for n := range len(whole) {
			_, err := openText(t, whole[:n])
			wantError(t, err, gozarr.ErrCorrupt, "")
		}
	}
}

func TestABombIsRefused(t *testing.T) {
	spaces := zstdOf(t, strings.Repeat(" ", 8<<20))
	for _, start := range []string{`{`, `{"a":"`} {
		_, err := openText(t, zstdOf(t, start)+strings.Repeat(spaces, 20))
		wantError(t, err, gozarr.ErrTooLarge, "expands")
	}
}

func TestOpenReportsAbsenceAndCancelling(t *testing.T) {
	base := openFolder(t, "testdata/sets")
	for _, name := range []string{"absent.json", "absent.parq"} {
		_, err := kerchunk.Open(t.Context(), base, name)
		wantError(t, err, gozarr.ErrNotFound, name)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := kerchunk.Open(ctx, base, "v1.json")
	wantError(t, err, context.Canceled, "")
}

func BenchmarkOpenJSON(b *testing.B) {
	var text bytes.Buffer
	text.WriteString(`{"version":1,"refs":{".zgroup":"{}"`)
	for i := range 1_000_000 {
		fmt.Fprintf(&text, `,"t2m\/%d.%d.0":["s3:\/\/bucket\/archive\/2024\/forecast_%06d.nc",%d,48213]`, i/100, i%100, i/100, i%100*48213)
	}
	text.WriteString("}}")
	base := blobstore.NewMemory()
	check(b, base.Put(b.Context(), "set.json", text.Bytes()))
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		st, err := kerchunk.Open(b.Context(), base, "set.json")
		check(b, err)
		check(b, st.Close())
	}
}
