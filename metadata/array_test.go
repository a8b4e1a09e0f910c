package metadata_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func TestChunkSpec(t *testing.T) {
	m := must(parse(v3(fmt.Sprintf(rectilinear, `[4,[[1,3],7,[10,2]]]`))))
	for row := -1; row <= 3; row++ {
		for column, length := range []int{1, 1, 1, 7, 10, 0, 0} { // The sixth chunk starts past the shape.
			spec, err := m.ChunkSpec([]int{row, column})
			if row < 0 || row == 3 || length == 0 {
				wantError(t, err, gozarr.ErrBounds, "no chunk")
			} else if err != nil || !slices.Equal(spec.Shape, []int{4, length}) || spec.Type != dtype.Int16 {
				t.Errorf("chunk %d, %d: %v, %v", row, column, spec, err)
			}
		}
	}
}

func TestWithShape(t *testing.T) {
	m := must(parse(v3(fmt.Sprintf(rectilinear, `[4,[12,8]]`))))
	wantJSON(t, stored(must(m.WithShape([]int{99, 29}))), v3(`"shape":[99,29],`+fmt.Sprintf(rectilinear, `[4,[12,[8,3]]]`)))
	wantJSON(t, stored(must(m.WithShape([]int{0, 1}))), v3(`"shape":[0,1],`+fmt.Sprintf(rectilinear, `[4,[12,8]]`)))
	for _, shape := range [][]int{{1}, {1, -1}, {1, 1<<63 - 1}} {
		_, err := m.WithShape(shape)
		wantError(t, err, gozarr.ErrInvalid, "shape")
	}
}

func TestArrayIsImmutable(t *testing.T) {
	doc := []byte(v3(`"attributes":{"a":1},"dimension_names":["y","x"],` + fmt.Sprintf(rectilinear, `[4,5]`)))
	m := must(metadata.ParseV3(doc)).Array
	before := describe(m) + stored(m)
	raw, _ := m.Attributes().Raw("a")
	clear(doc)
	clear(raw)
	clear(m.Shape())
	clear(m.Grid().Edges[0])
	clear(m.Codecs()[0].Config)
	clear(m.DimensionNames())
	must(m.WithShape([]int{1, 1}))
	must(m.Attributes().With("a", 2))
	if after := describe(m) + stored(m); after != before {
		t.Errorf("changed to %s", after)
	}
}

func codecs(list string) []metadata.Codec { return must(metadata.ParseCodecs(json.RawMessage(list))) }

func TestNewArray(t *testing.T) {
	base := metadata.ArraySpec{Shape: []int{10, 20}, Type: dtype.Int16, Grid: metadata.Grid{Chunks: []int{4, 5}}}
	wantJSON(t, stored(must(metadata.NewArray(base))), v3(`"chunk_key_encoding":{"name":"default","configuration":{"separator":"/"}}`))
	base.Format = 2
	wantJSON(t, stored(must(metadata.NewArray(base))), v2(`"fill_value":null`))

	ragged := base
	ragged.Type = dtype.VarArray(dtype.Int16)
	wantJSON(t, stored(must(metadata.NewArray(ragged))), v2(`"dtype":"|O","fill_value":null,"filters":[{"id":"vlen-array","dtype":"<i2"}]`))

	type spec = metadata.ArraySpec
	for _, c := range []struct {
		change func(*spec)
		kind   error
		text   string
	}{
		{func(s *spec) { s.Format = 1 }, gozarr.ErrInvalid, "format 1"},
		{func(s *spec) { s.Type = dtype.Type{} }, gozarr.ErrInvalid, "data type"},
		{func(s *spec) { s.Shape[0], s.Grid.Chunks[0] = 0, 0 }, gozarr.ErrInvalid, "not positive"},
		{func(s *spec) { s.Shape[0] = -1 }, gozarr.ErrInvalid, "shape[0]"},
		{func(s *spec) { s.Fill = dtype.Int8.Zero() }, gozarr.ErrType, "fill"},
		{func(s *spec) { s.DimensionNames = []string{"x"} }, gozarr.ErrInvalid, "dimension names"},
		{func(s *spec) { s.Codecs = []metadata.Codec{{Name: "bytes", Config: []byte("{")}} }, gozarr.ErrInvalid, "bytes"},
		{func(s *spec) { s.Codecs = codecs(`["zstd"]`) }, gozarr.ErrInvalid, "serializer"},
		{func(s *spec) { s.Codecs = codecs(`["sharding_indexed"]`) }, gozarr.ErrUnsupported, "sharding_indexed"},
		{func(s *spec) { s.Type, s.Codecs = dtype.String, codecs(`["vlen-bytes"]`) }, gozarr.ErrUnsupported, "read as bytes"},
		{func(s *spec) { s.Codecs = codecs(`["vlen-utf8"]`) }, gozarr.ErrInvalid, "vlen-utf8"},
		{func(s *spec) { s.KeyEncoding.Name = "default" }, gozarr.ErrUnsupported, "key encoding"},
		{func(s *spec) { s.Grid = metadata.Grid{Edges: [][]metadata.Run{{{Length: 1}}, {{Length: 1}}}} }, gozarr.ErrUnsupported, "rectilinear"},
	} {
		s := must(metadata.NewArray(base)).Spec()
		c.change(&s)
		_, err := metadata.NewArray(s)
		wantError(t, err, c.kind, c.text)
	}
}

func TestCodecJSON(t *testing.T) {
	var list []metadata.Codec
	if err := json.Unmarshal([]byte(`["endian",{"name":"gzip","configuration":{"level":1}},"numcodecs.lz4"]`), &list); err != nil {
		t.Fatal(err)
	}
	wantJSON(t, string(must(json.Marshal(list))), `[{"name":"bytes"},{"name":"gzip","configuration":{"level":1}},{"name":"numcodecs.lz4","configuration":{}}]`)
}
