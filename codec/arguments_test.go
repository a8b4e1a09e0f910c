package codec_test

import (
	"errors"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func TestBadArgumentsAreErrors(t *testing.T) {
	codecs := []metadata.Codec{{Name: "bytes"}}
	for _, spec := range []codec.Spec{{Shape: []int{-1}, Type: dtype.Uint8}, {Type: dtype.Uint8, MaxBytes: -1}} {
		if _, err := codec.NewPipeline(codecs, spec); !errors.Is(err, gozarr.ErrInvalid) {
			t.Errorf("%+v gave %v", spec, err)
		}
	}
	p, err := codec.NewPipeline(codecs, codec.Spec{Shape: []int{4}, Type: dtype.Uint8})
	if err != nil {
		t.Fatal(err)
	}
	flat, stored := p.Flat(), make([]byte, 4)
	_, err = flat.Encode(nil, stored[:3])
	for i, err := range []error{err, flat.Decode(make([]byte, 3), stored), flat.DecodePrefix(make([]byte, 4), stored, -1)} {
		if !errors.Is(err, gozarr.ErrBounds) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
}
