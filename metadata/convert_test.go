package metadata_test

import (
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/metadata"
)

const little = `{"name":"bytes","configuration":{"endian":"little"}}`

// conversions are pairs that describe the same chunks.
var conversions = []struct{ v2, v3 string }{
	{``, ``},
	{`"dtype":">i2","order":"F","dimension_separator":"/"`,
		`"chunk_key_encoding":{"name":"v2","configuration":{"separator":"/"}},
		"codecs":[{"name":"transpose","configuration":{"order":[1,0]}},{"name":"bytes","configuration":{"endian":"big"}}]`},
	{`"compressor":{"id":"blosc","cname":"zstd","clevel":3,"shuffle":2,"blocksize":0}`,
		`"codecs":[` + little + `,{"name":"blosc","configuration":{"cname":"zstd","clevel":3,"shuffle":"bitshuffle","typesize":2,"blocksize":0}}]`},
	{`"filters":[{"id":"zstd","level":3}],"compressor":{"id":"crc32c"}`,
		`"codecs":[` + little + `,{"name":"zstd","configuration":{"level":3,"checksum":true}},{"name":"crc32c"}]`},
	{`"filters":[{"id":"delta","dtype":"<i2","astype":"<i4"},{"id":"shuffle","elementsize":4}],"compressor":{"id":"zlib","level":1}`,
		`"codecs":[{"name":"numcodecs.delta","configuration":{"dtype":"<i2","astype":"<i4"}},` + little + `,
		{"name":"numcodecs.shuffle","configuration":{"elementsize":4}},{"name":"numcodecs.zlib","configuration":{"level":1}}]`},
	{`"dtype":"|O","fill_value":"?","filters":[{"id":"vlen-utf8"}],"compressor":{"id":"gzip","level":2}`,
		`"data_type":"string","fill_value":"?","codecs":[{"name":"vlen-utf8","configuration":{}},{"name":"gzip","configuration":{"level":2}}]`},
	{`"x":{"must_understand":false},"origin":"lab"`,
		`"x":{"must_understand":false},"gozarr.v2_fields":{"must_understand":false,"fields":{"origin":"lab"}}`},
}

func TestToFormatBothWays(t *testing.T) {
	for _, c := range conversions {
		wantJSON(t, stored(must(must(parse(v2(c.v2))).ToFormat(3))), v3(c.v3))
		wantJSON(t, stored(must(must(parse(v3(c.v3))).ToFormat(2))), v2(c.v2))
		wantJSON(t, stored(must(metadata.NewArray(must(parse(v2(c.v2))).Spec()))), v2(c.v2))
	}
}

func TestToFormatSettlesLenientSettings(t *testing.T) {
	for doc, want := range map[string]string{
		v2(`"dtype":"|u1","compressor":{"id":"blosc","shuffle":-1,"clevel":"12"}`):                                                       `bytes{"endian":"little"} blosc{"cname":"lz4","clevel":9,"blocksize":0,"shuffle":"bitshuffle","typesize":1}`,
		v3(`"codecs":["bytes",{"name":"zstd","configuration":{"level":1,"checksum":true}}]`):                                             `bytes{} numcodecs.zstd{"level":1}`,
		v2(`"compressor":{"id":"gzip","level":-1}`):                                                                                      `bytes{"endian":"little"} gzip{"level":6}`,
		v2(`"compressor":{"id":"zstd","level":100}`):                                                                                     `bytes{"endian":"little"} zstd{"level":22,"checksum":true}`,
		v2(`"compressor":{"id":"zstd","level":1,"checksum":false}`):                                                                      `bytes{"endian":"little"} zstd{"level":1,"checksum":true}`,
		v3(`"codecs":["numcodecs.delta","bytes","numcodecs.shuffle"]`):                                                                   `bytes{} numcodecs.delta{"dtype":"<i2"} numcodecs.shuffle{"elementsize":2}`,
		v3(`"codecs":[{"name":"transpose","configuration":{"order":"F"}},{"name":"transpose","configuration":{"order":[1,0]}},"bytes"]`): `bytes{}`,
	} {
		m := must(parse(doc))
		if got := chain(must(m.ToFormat(5 - m.Format()))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestToFormatNamesTheObstacle(t *testing.T) {
	for doc, text := range map[string]string{
		v3(`"codecs":["sharding_indexed"]`):   "sharding_indexed",
		v3(`"codecs":["bytes","frobnicate"]`): "frobnicate",
		v3(`"chunk_key_encoding":"default"`):  "new keys",
		v3(`"data_type":"quaternion"`):        "quaternion",
		v3(`"shape":[1,1,1],"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[2,2,2]}},
			"codecs":[{"name":"transpose","configuration":{"order":[1,0,2]}},"bytes"]`): "[1 0 2]",
		v3(`"codecs":["numcodecs.delta",{"name":"bytes","configuration":{"endian":"big"}}]`): "big-endian",
		v2(`"filters":[{"id":"delta","dtype":"<i4"}]`):                                       "delta",
		v2(`"dtype":">i2","filters":[{"id":"delta","dtype":">i2"}]`):                         "big-endian",
		v2(`"filters":[{"id":"zlib"},{"id":"delta","dtype":"|u1"}]`):                         "delta",
		v2(`"compressor":{"id":"jpeg"}`):                                                     "jpeg",
		v2(`"filters":[{"id":"shuffle","elementsize":0}],"compressor":{"id":"zlib"}`):        "elementsize",
		v2(`"dtype":[["a","<i2"],["b",">i2"]],"fill_value":null`):                            "byte order",
	} {
		m := must(parse(doc))
		_, err := m.ToFormat(5 - m.Format())
		wantError(t, err, gozarr.ErrUnsupported, text)
	}
	s := must(must(parse(v3(`"codecs":["sharding_indexed"],"chunk_key_encoding":"default","dimension_names":["y","x"]`))).Spec().ToFormat(2))
	wantJSON(t, stored(must(metadata.NewArray(s))), v2(`"fill_value":null`))
}

func TestToFormatKeepsXarraysMask(t *testing.T) {
	const dims = `"_ARRAY_DIMENSIONS":["y","x"]`
	for _, c := range []struct{ fields, zattrs, want string }{
		{`"fill_value":-1`, `{` + dims + `}`, `{"_FillValue":-1}`},
		{`"fill_value":null`, `{` + dims + `}`, `{}`},
		{`"fill_value":-1`, `{}`, `{}`},
		{`"dtype":"<f4","fill_value":"NaN"`, `{` + dims + `}`, `{"_FillValue":"AAAAAAAA+H8="}`},
		{`"dtype":"<f4","fill_value":null`, `{` + dims + `,"_FillValue":-9999.0}`, `{"_FillValue":"AAAAAICHw8A="}`},
		{`"dtype":"<c8","fill_value":[1.0,2.0]`, `{` + dims + `}`, `{"_FillValue":["AAAAAAAA8D8=","AAAAAAAAAEA="]}`},
	} {
		old := must(metadata.ParseV2Array([]byte(v2(c.fields)), []byte(c.zattrs)))
		m := must(old.ToFormat(3))
		wantJSON(t, m.Attributes().String(), c.want)
		back := must(m.ToFormat(2))
		wantJSON(t, back.Attributes().String(), c.zattrs)
		if describe(back) != describe(old) || !m.Fill().Equal(old.Fill()) {
			t.Errorf("%s came back as %s", describe(old), describe(back))
		}
	}

	// The mask differs from what an absent chunk holds, which must not change.
	m := must(parse(v3(`"data_type":"float32","fill_value":"NaN","dimension_names":["y","x"],"attributes":{"_FillValue":"AAAAAICHw8A="}`)))
	if old := must(m.ToFormat(2)); !old.Fill().Equal(m.Fill()) {
		t.Errorf("the fill value became %v", old.Fill())
	} else {
		wantJSON(t, old.Attributes().String(), `{`+dims+`,"missing_value":-9999.0}`)
	}
}

// In v2 xarray masks the fill value, and the attribute _FillValue only if that is null.
func TestToFormatMasksWhatXarrayMaskedInV2(t *testing.T) {
	for _, c := range []struct{ fields, attributes, want string }{
		{`"fill_value":-1`, `"_FillValue":-1`, `{"_FillValue":-1}`},
		{`"fill_value":-1`, `"_FillValue":null`, `{"_FillValue":-1}`},
		{`"fill_value":-1`, `"_FillValue":-9`, `{"_FillValue":-1}`},
		{`"fill_value":-1`, `"_FillValue":"none"`, `{"_FillValue":-1}`},
		{`"fill_value":-1`, `"_FillValue":-9,"missing_value":-9`, `{"_FillValue":-1,"missing_value":-9}`},
		{`"fill_value":-1`, `"_FillValue":-1,"missing_value":-50`, `{"_FillValue":-1,"missing_value":-50}`},
		{`"fill_value":null`, `"_FillValue":null`, `{}`}, // xarray fails on that in v3.
		{`"dtype":"<f4","fill_value":"NaN"`, `"missing_value":-9.0`, `{"missing_value":-9.0}`},
		// The float64 1e20, which no float32 equals.
		{`"dtype":"<f4","fill_value":null`, `"_FillValue":1e20`, `{"_FillValue":"QIy1eB2vFUQ="}`},
		{`"dtype":"<U2","fill_value":"NA"`, `"a":1`, `{"a":1,"missing_value":"NA"}`},
		{`"dtype":"<U2","fill_value":null`, `"_FillValue":"NA"`, `{"missing_value":"NA"}`},
		{`"dtype":"|S4","fill_value":"none"`, `"_FillValue":"none"`, `{}`},
	} {
		m := must(metadata.ParseV2Array([]byte(v2(c.fields)), []byte(`{"_ARRAY_DIMENSIONS":["y","x"],`+c.attributes+`}`)))
		wantJSON(t, must(m.ToFormat(3)).Attributes().String(), c.want)
	}
}
