package codec_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

// pcoInt32s is 1, -2, 3 and 4, as the Rust library compresses them. The conformance fixtures have more.
const pcoInt32s = "pco!\x03\x00\x02\x01\x04\x01\x03\x03\x00\x00\x00\x10\x00\xf0\xff\xff\xff\x1b\x00\x43\x0d\x00"

var pcodecCases = []contractCase{
	{length: 4, stored: pcoInt32s, decoded: "\x01\x00\x00\x00\xfe\xff\xff\xff\x03\x00\x00\x00\x04\x00\x00\x00"},
}

func TestPcodecRefusesWhatItWouldMisread(t *testing.T) {
	little, big := metadata.Codec{Name: "bytes"}, metadata.Codec{Name: "bytes", Config: []byte(`{"endian":"big"}`)}
	for _, c := range []struct {
		typ            dtype.Type
		length, format int
		before         []metadata.Codec
		want           error
		text           string
	}{
		{dtype.Float32, 4, 3, nil, gozarr.ErrCorrupt, "int32, want float32"},
		{dtype.Uint32, 4, 2, []metadata.Codec{little}, gozarr.ErrCorrupt, "int32, want uint32"},
		{dtype.Int64, 2, 3, nil, gozarr.ErrCorrupt, "int32, want int64"},
		{dtype.Int32, 5, 3, nil, gozarr.ErrCorrupt, "4 numbers, want 5"},
		{dtype.Int32, 3, 2, []metadata.Codec{little}, gozarr.ErrCorrupt, "4 numbers or more, want 3"},
		{dtype.Bool, 4, 3, nil, gozarr.ErrUnsupported, "data type bool"},
		{dtype.String, 4, 3, nil, gozarr.ErrUnsupported, "data type string"},
		{dtype.Int32, 4, 2, []metadata.Codec{big}, gozarr.ErrUnsupported, "big-endian"},
		{dtype.Int32, 4, 2, []metadata.Codec{little, {Name: "numcodecs.zlib"}}, gozarr.ErrUnsupported, "does not give elements"},
		{dtype.Int32, 4, 3, []metadata.Codec{little}, gozarr.ErrUnsupported, "does not give elements"},
	} {
		values := dtype.NewBuffer(c.typ, []int{c.length})
		p, err := codec.NewPipeline(append(c.before, metadata.Codec{Name: "numcodecs.pcodec"}), codec.Spec{Shape: values.Shape, Type: c.typ, Format: c.format})
		if err == nil {
			err = p.Decode(values, []byte(pcoInt32s))
		}
		if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%s in v%d: got %v, want %v and %q", c.typ, c.format, err, c.want, c.text)
		}
	}
}
