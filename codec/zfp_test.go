package codec_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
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
