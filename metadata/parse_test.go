package metadata_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/metadata"
)

func describe(m *metadata.Array) string {
	return fmt.Sprintf("shape=%v type=%v/%v grid=%v keys=%v fill=%v/%v names=%q codecs=%s.",
		m.Shape(), m.Type(), m.ByteOrder(), m.Grid(), m.KeyEncoding(), m.Fill(), m.HasFill(), m.DimensionNames(), chain(m))
}

const rectilinear = `"chunk_grid":{"name":"rectilinear","configuration":{"kind":"inline","chunk_shapes":%s}}`

var oddities = []struct{ doc, want string }{
	{v3(`"shape":[1099511627776,9223372036854775807]`), "shape=[1099511627776 9223372036854775807]"},
	{v3(`"shape":[10.0,2e1]`), "shape=[10 20]"},
	{v2(`"shape":7,"chunks":3`), "shape=[7]"},
	{v2(`"shape":[],"chunks":[],"order":"F"`), "codecs=bytes{}."},
	{v2(`"shape":[0,20],"chunks":[0,5]`), "grid={[1 5] []}"},
	{v3(`"shape":[0,0],"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[0,0]}},
		"codecs":[{"name":"sharding_indexed","configuration":{"chunk_shape":[0,8]}}]`), `grid={[1 8] []}`},
	{v3(fmt.Sprintf(rectilinear, `[4,[[1,3],7,[10,2]]]`)), "grid={[] [[{4 0}] [{1 3} {7 1} {10 2}]]}"},
	{v3(`"chunk_key_encoding":"default"`), "keys={default /}"},
	{v3(`"chunk_key_encoding":{"name":"v2","configuration":null}`), "keys={v2 .}"},
	{v3(`"codecs":[{"name":"endian","configuration":{"endian":"big"}},"crc32c",{"name":"zstd","configuration":[]}]`), `codecs=bytes{"endian":"big"} crc32c{} zstd{}.`},
	{v3(`"codecs":["frobnicate"],"data_type":"quaternion","fill_value":[1,2,3,4]`), "type=quaternion"},
	{v3(`"dimension_names":["y",null]`), `names=["y" ""]`},
	{v3(`"dimension_names":[],"attributes":null,"storage_transformers":null,"consolidated_metadata":null`), "names=[]"},
	{v3(`"attributes":[],"extra":{"must_understand":false},"storage_transformers":[{"name":"x","must_understand":false}]`), "fill=0/true"},
	{v3(`"data_type":"float32","fill_value":-Infinity`), "fill=-inf/true"},
	{v3(`"data_type":"uint64","fill_value":18446744073709551615`), "fill=18446744073709551615/true"},
	{v2(`"fill_value":null`), "fill=0/false"},
	{v2(`"fill_value":{},"dimension_separator":{}`), "keys={v2 .} fill=0/false"},
	{v3(`"codecs":["bytes","zlib","https://codec.zarrs.dev/bytes_to_bytes/bz2"]`), "numcodecs.zlib{} numcodecs.bz2{}."},
	{v2(`"dtype":"|O","fill_value":null,"filters":[{"id":"categorize","dtype":"|O","labels":["a"]}]`), "type=string/"},
	{v2(`"dtype":"|O","fill_value":null,"filters":[{"id":"vlen-array","dtype":"<i2"}]`), "type=vlen-array[int16]"},
	{v2(`"fill_value":[-32767]`), "fill=-32767/true"},
	{v2(`"dtype":">f8","order":"F","node_type":"array"`), `float64/big`},
	{v2(`"order":"F","filters":[{"id":"delta","dtype":"<i2"}],"compressor":{"level":1,"id":"zlib"}`),
		`codecs=transpose{"order":[1,0]} bytes{} numcodecs.delta{"dtype":"<i2"} numcodecs.zlib{"level":1}.`},
	{v2(`"filters":[],"compressor":{"type":"raw"}`), "codecs=bytes{}."},
	{v2(`"filters":{"id":"crc32"},"compressor":{}`), "codecs=bytes{} numcodecs.crc32{}."},
	{v2(`"dtype":"|O","fill_value":null,"filters":[{"id":"vlen-utf8"}]`), "type=string/"},
	{v2(`"dtype":"|O","fill_value":null,"filters":[{"id":"vlen-bytes"}]`), "codecs=numcodecs.vlen-bytes{}."},
	{v2(`"dtype":"|O","filters":[{"id":"pickle"}]`), "codecs=numcodecs.pickle{}."},
	{v2(`"filters":[{"id":"shuffle","elementsize":"0"}],"compressor":{"id":"zlib"}`), `shuffle{"elementsize":2}`},
	{v2(`"filters":[{"id":"shuffle","elementsize":0}],"_NCZARR_ARRAY":{}`), `shuffle{"elementsize":2}`},
	{v2(`"filters":[{"id":"shuffle","elementsize":0}]`), `shuffle{"elementsize":1}`},
}

func TestOdditiesAreReadAndSurviveARewrite(t *testing.T) {
	for _, c := range oddities {
		m, err := parse(c.doc)
		if err != nil {
			t.Errorf("%s: %v", c.doc, err)
			continue
		}
		if !strings.Contains(describe(m), c.want) {
			t.Errorf("got %s, want %s", describe(m), c.want)
		}
		if again := reparse(t, metadata.Node{Array: m}); describe(again.Array) != describe(m) {
			t.Errorf("rewrote %s as %s", describe(m), describe(again.Array))
		}
	}
}

func TestEncodings(t *testing.T) {
	doc := strings.ReplaceAll(v3(`"attributes":{"unit":"°C 🌡"}`), "\n", "\r\n")
	forms := []string{"\ufeff" + doc, doc + "\x00"}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			forms = append(forms, must(unicode.UTF16(order, mark).NewEncoder().String(doc)))
		}
	}
	for i, form := range forms {
		if m, err := parse(form); err != nil || m.Attributes().String() != `{"unit":"°C 🌡"}` {
			t.Errorf("form %d: %v", i, err)
		}
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

var refusals = []struct {
	doc  string
	kind error
	text string
}{
	{"", gozarr.ErrCorrupt, "zarr.json: corrupt: the document is empty"},
	{v3("")[:70], gozarr.ErrCorrupt, "cut short"},
	{"{\n \"a\": 1,\n}", gozarr.ErrCorrupt, "line 3, column 1"},
	{"[]", gozarr.ErrCorrupt, "must be an object"},
	{"{}", gozarr.ErrCorrupt, "zarr_format is missing"},
	{v3(`"zarr_format":4`), gozarr.ErrUnsupported, "zarr_format 4"},
	{v3(`"node_type":"table"`), gozarr.ErrCorrupt, "node_type"},
	{v3(`"extra":{"a":1}`), gozarr.ErrUnsupported, `"extra"`},
	{v3(`"node_type":"group"`), gozarr.ErrUnsupported, `"shape"`},
	{v3(`"storage_transformers":[{"name":"manifest"}]`), gozarr.ErrUnsupported, `"manifest"`},
	{v3(`"chunk_grid":{"name":"hexagonal"}`), gozarr.ErrUnsupported, `"hexagonal"`},
	{v3(`"chunk_key_encoding":"fanout"`), gozarr.ErrUnsupported, `"fanout"`},
	{v3(`"chunk_key_encoding":{"name":"default","separator":"."}`), gozarr.ErrCorrupt, "separator"},
	{v3(`"chunk_key_encoding":null`), gozarr.ErrCorrupt, "chunk_key_encoding"},
	{v3(`"shape":[-1,20]`), gozarr.ErrCorrupt, "shape[0]"},
	{v3(`"shape":[1,1e30]`), gozarr.ErrCorrupt, "shape[1]"},
	{v3(`"shape":[1,2.5]`), gozarr.ErrCorrupt, "shape[1]"},
	{v3(`"shape":[1]`), gozarr.ErrCorrupt, "number of dimensions"},
	{v3(`"shape":[` + strings.Repeat("1,", 64) + `1]`), gozarr.ErrTooLarge, "65 dimensions, and the limit"},
	{v3(`"attributes":{"a":` + nested(999) + `}`), gozarr.ErrTooLarge, "limit of 1000"},
	{v3(`"attributes":[1]`), gozarr.ErrCorrupt, "attributes"},
	{v3(`"fill_value":40000`), gozarr.ErrCorrupt, "fill_value"},
	{v3(`"data_type":7`), gozarr.ErrCorrupt, "data_type"},
	{v3(`"codecs":[]`), gozarr.ErrCorrupt, "codecs"},
	{v3(`"codecs":[{"name":"bytes","configuration":3}]`), gozarr.ErrCorrupt, `codec "bytes"`},
	{v3(`"dimension_names":["x"]`), gozarr.ErrCorrupt, "dimension_names"},
	{v3(fmt.Sprintf(rectilinear, `[4,[5,5]]`)), gozarr.ErrCorrupt, "add up to 10"},
	{v3(fmt.Sprintf(rectilinear, `[4,[[20,0]]]`)), gozarr.ErrCorrupt, "chunk_shapes[1]"},
	{v3(fmt.Sprintf(rectilinear, `[4,[[4611686018427387904,4]]]`)), gozarr.ErrCorrupt, "more than"},
	{v2(`"chunks":[0,5]`), gozarr.ErrCorrupt, ".zarray: corrupt: chunks[0]"},
	{v2(`"compressor":{"id":null,"level":1}`), gozarr.ErrCorrupt, "compressor"},
	{v2(`"order":"K"`), gozarr.ErrCorrupt, "order"},
	{v2(`"dimension_separator":"-"`), gozarr.ErrCorrupt, "dimension_separator"},
	{v2(`"compressor":"zlib"`), gozarr.ErrCorrupt, "compressor"},
	{v2(`"filters":[{"level":1}]`), gozarr.ErrCorrupt, "filters[0]"},
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for _, c := range refusals {
		_, err := parse(c.doc)
		wantError(t, err, c.kind, c.text)
	}
	_, err := metadata.ParseV2Array([]byte(v2("")), []byte{})
	wantError(t, err, gozarr.ErrCorrupt, ".zattrs")
	if _, err := parse(v3(`"attributes":{"a":` + nested(998) + `}`)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}

func TestRewriteChangesNothingElse(t *testing.T) {
	const rest3 = `"dimension_names":["",null],"x":{"must_understand":false,"n":1.0},"attributes":{"id":9007199254740993,"s":"\ud800"}`
	const rest2 = `"_nczarr":{"a":[]},"fill_value":"0","dtype":"<u1","compressor":{"id":"mine","level":1.50}`
	for _, c := range []struct{ before, after string }{
		{v3(rest3), v3(rest3 + `,"shape":[3,4]`)},
		{v2(rest2), v2(rest2 + `,"shape":[3,4]`)},
		{v3(`"data_type":"float32","fill_value":NaN`), v3(`"data_type":"float32","fill_value":"NaN","shape":[3,4]`)},
	} {
		wantJSON(t, stored(must(must(parse(c.before)).WithShape([]int{3, 4}))), c.after)
	}
	wantJSON(t, stored(must(metadata.NewArray(must(parse(v3(rest3))).Spec()))), v3(rest3))
}

func reparse(t *testing.T, n metadata.Node) (again metadata.Node) {
	t.Helper()
	docs, err := n.Documents()
	if errors.Is(err, gozarr.ErrTooLarge) {
		t.Skip(err)
	}
	switch {
	case err != nil:
	case n.Format() == 3:
		again, err = metadata.ParseV3(docs[0].Data)
	case n.Array != nil:
		again.Array, err = metadata.ParseV2Array(docs[1].Data, docs[0].Data)
	default:
		again.Group, err = metadata.ParseV2Group(docs[len(docs)-1].Data, docs[0].Data)
	}
	if err != nil {
		t.Fatalf("cannot read what was written: %v", err)
	}
	return again
}

func FuzzParse(f *testing.F) {
	for _, c := range oddities {
		f.Add([]byte(c.doc), []byte(`{"_ARRAY_DIMENSIONS":["y","x"],"_FillValue":NaN}`))
	}
	for _, c := range conversions {
		f.Add([]byte(v2(c.v2)), []byte("{}"))
		f.Add([]byte(v3(c.v3)), []byte("null"))
	}
	f.Add([]byte(v2(`"dtype":">S1","fill_value":7`)), []byte(`{"_FillValue":7,`+netCDFMark+`}`))
	f.Add([]byte(v2(`"dtype":"|S8","fill_value":"none"`)), []byte(`{"_FillValue":"none"}`))
	f.Add([]byte(inlineGroup), []byte("{}"))
	f.Add([]byte(zmetadata), []byte("{}"))
	f.Fuzz(func(t *testing.T, doc, zattrs []byte) {
		n, err := metadata.ParseV3(doc)
		checkParsed(t, n, err)
		m, err := metadata.ParseV2Array(doc, zattrs)
		checkParsed(t, metadata.Node{Array: m}, err)
		g, err := metadata.ParseV2Group(doc, zattrs)
		checkParsed(t, metadata.Node{Group: g}, err)
		g, err = metadata.ParseV2Consolidated(doc)
		checkParsed(t, metadata.Node{Group: g}, err)
	})
}

func checkParsed(t *testing.T, n metadata.Node, err error) {
	if err != nil {
		if !errors.Is(err, gozarr.ErrCorrupt) && !errors.Is(err, gozarr.ErrUnsupported) && !errors.Is(err, gozarr.ErrTooLarge) {
			t.Fatalf("an error of no kind: %v", err)
		}
		return
	}
	again := reparse(t, n)
	if again.Attributes().String() != n.Attributes().String() {
		t.Fatalf("attributes %s became %s", n.Attributes(), again.Attributes())
	}
	if n.Group != nil {
		if c := n.Group.Consolidated(); c != nil {
			for _, path := range c.Paths() {
				member, err := c.Node(path)
				checkParsed(t, member, err)
			}
		}
		return
	}
	if describe(again.Array) != describe(n.Array) {
		t.Fatalf("%s became %s", describe(n.Array), describe(again.Array))
	}
	origin := make([]int, len(n.Array.Shape()))
	if other, err := n.Array.ToFormat(5 - n.Format()); err == nil {
		if other = reparse(t, metadata.Node{Array: other}).Array; other.ChunkKey(origin) != n.Array.ChunkKey(origin) || other.Type() != n.Array.Type() {
			t.Fatalf("%s was converted to %s", describe(n.Array), describe(other))
		}
	}
}

func BenchmarkParseV3(b *testing.B) {
	doc := []byte(stored(must(parse(v3(`"dimension_names":["y","x"],"attributes":{"units":"K","scale_factor":0.5},
		"codecs":[{"name":"bytes","configuration":{"endian":"little"}},{"name":"zstd","configuration":{"level":3,"checksum":false}},"crc32c"]`)))))
	b.ReportAllocs()
	for b.Loop() {
		must(metadata.ParseV3(doc))
	}
}
