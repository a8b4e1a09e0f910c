package codec_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/unsafecast"
	"github.com/gozarr/gozarr/metadata"
)

// The conformance fixtures show what is read. These are the chains and chunks that must not be.
func TestZFPRefusesWhatItWouldMisread(t *testing.T) {
	const (
		whole   = zfpHeader + zfpBlock // int32 of shape 2 x 2
		zfpy    = `{"name":"numcodecs.zfpy"}`
		inV2    = `{"name":"bytes"},`
		orderF  = `{"name":"transpose","configuration":{"order":[1,0]}},` + inV2
		widened = `{"name":"numcodecs.astype","configuration":{"decode_dtype":"<i4","encode_dtype":"<i4"}},`
	)
	registered := func(config string) string { return `{"name":"zfp","configuration":{` + config + `}}` }
	imagecodecs := func(config string) string {
		return `{"name":"numcodecs.imagecodecs_zfp","configuration":{` + config + `}}`
	}
	for _, c := range []struct {
		format      int
		chain, typ  string
		shape       []int
		stored      string
		want        error
		explanation string
	}{
		{chain: registered(``), want: gozarr.ErrInvalid, explanation: "mode is missing"},
		{chain: registered(`"mode":4`), want: gozarr.ErrInvalid, explanation: "mode is 4"},
		{chain: registered(`"mode":"fixed_rate"`), want: gozarr.ErrInvalid, explanation: "rate is missing"},
		{chain: registered(`"mode":"fixed_rate","rate":-1`), want: gozarr.ErrInvalid, explanation: "at least -16 bits"},
		{chain: registered(`"mode":"fixed_rate","rate":1e300`), stored: zfpBlock, want: gozarr.ErrCorrupt, explanation: "too early"},
		{chain: registered(`"mode":"fixed_accuracy","tolerance":"low"`), want: gozarr.ErrInvalid, explanation: "want a number"},
		{chain: registered(`"mode":"fixed_precision","precision":-1`), want: gozarr.ErrInvalid, explanation: "precision is -1"},
		{chain: registered(`"mode":"expert","minbits":1,"maxbits":9,"maxprec":65,"minexp":0`), want: gozarr.ErrInvalid, explanation: "precision of 65"},
		{chain: registered(`"mode":"reversible"`), typ: "bool", want: gozarr.ErrUnsupported, explanation: "bool"},
		{chain: registered(`"mode":"reversible"`), typ: "complex64", want: gozarr.ErrUnsupported, explanation: "complex64"},
		{chain: registered(`"mode":"reversible"`), stored: zfpBlock + zfpBlock, want: gozarr.ErrCorrupt, explanation: "end after 11 bytes"},
		{chain: zfpy, stored: zfpBlock, want: gozarr.ErrCorrupt, explanation: "zfp header"},
		{chain: zfpy, stored: "zfp\x06" + whole[4:], want: gozarr.ErrUnsupported, explanation: "version 6"},
		{chain: zfpy, typ: "float32", stored: whole, want: gozarr.ErrCorrupt, explanation: "declares int32"},
		{chain: zfpy, shape: []int{2, 2, 2}, stored: whole, want: gozarr.ErrCorrupt, explanation: "shape [2 2]"},
		{format: 2, chain: `{"name":"bytes","configuration":{"endian":"big"}},` + zfpy, want: gozarr.ErrUnsupported, explanation: "big-endian"},
		{format: 2, chain: inV2 + `{"name":"numcodecs.zlib"},` + zfpy, want: gozarr.ErrUnsupported, explanation: "does not give elements"},
		{format: 2, chain: orderF + widened + imagecodecs(``), stored: whole, want: gozarr.ErrUnsupported, explanation: "order F"},
		{format: 2, chain: inV2 + imagecodecs(`"header":false,"shape":[2,3]`), want: gozarr.ErrInvalid, explanation: "shape [2 3]"},
		{format: 2, chain: inV2 + imagecodecs(`"header":false,"shape":[-2,-2]`), want: gozarr.ErrInvalid, explanation: "list of lengths"},
		{format: 2, chain: inV2 + imagecodecs(`"header":false,"dtype":"<f4"`), want: gozarr.ErrInvalid, explanation: "float32"},
		{format: 2, chain: inV2 + imagecodecs(`"header":false,"strides":[1,2]`), want: gozarr.ErrUnsupported, explanation: "strides"},
	} {
		var chain []metadata.Codec
		if err := json.Unmarshal([]byte("["+c.chain+"]"), &chain); err != nil {
			t.Fatal(err)
		}
		if c.shape == nil {
			c.shape = []int{2, 2}
		}
		p, err := codec.NewPipeline(chain, codec.Spec{Shape: c.shape, Type: orPanic(dtype.Parse(cmp.Or(c.typ, "int32"))), Format: c.format})
		if err == nil {
			_, err = decodeElements(p, []byte(c.stored))
		}
		if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.explanation) {
			t.Errorf("%s: got %v, want %v with %q", c.chain, err, c.want, c.explanation)
		}
	}
}

// The chunks are what the C library makes of 4 x 4 floats in 16 bits, which is a rate of 1, or in the
// 64 bits that zarrs takes for that rate. Padded to a word, both have one length.
func TestZFPFixedRateHasTwoReadings(t *testing.T) {
	const padding = "\x00\x00\x00\x00\x00\x00"
	chain := []metadata.Codec{{Name: "zfp", Config: []byte(`{"mode":"fixed_rate","rate":1}`)}}
	p := orPanic(codec.NewPipeline(chain, codec.Spec{Shape: []int{4, 4}, Type: dtype.Float32}))
	for stored, want := range map[string][]float32{
		"\x07\x6d":                         {-4, -4, -4, -4, 4, 4, 4, 4, 12, 12, 12, 12, 20, 20, 20, 20},
		"\x07\x6d\x91\x48\x00\x00\x00\x00": {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
		"\x03\x2d" + padding:               slices.Repeat([]float32{2}, 16),
	} {
		got, err := decodeElements(p, []byte(stored))
		if values := unsafecast.Slice[float32](got.Bytes); err != nil || !slices.Equal(values, want) {
			t.Errorf("%q: got %v and %v, want %v", stored, values, err, want)
		}
	}
	if _, err := decodeElements(p, []byte("\x01\x09"+padding)); !errors.Is(err, gozarr.ErrUnsupported) || !strings.Contains(err.Error(), "64 (zarrs) or 16") {
		t.Errorf("a chunk with two meanings gives the error %v", err)
	}
}

func TestZFPBoundsWhatACompressorMayGiveIt(t *testing.T) {
	chain := []metadata.Codec{{Name: "bytes"}, {Name: "numcodecs.zfpy"}}
	p := orPanic(codec.NewPipeline(chain, codec.Spec{Shape: []int{1 << 20}, Type: dtype.Float32, Format: 2}))
	if got := p.Encoded().MaxBytes; got > 65<<20 {
		t.Errorf("a chunk of 4 MiB may be stored in %d bytes", got)
	}
}
