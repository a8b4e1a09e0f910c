package codec_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func init() {
	codec.RegisterWithTraits("example.xor", newXOR, codec.Traits{Kind: codec.BytesToBytes, V2ID: "xor", Lossless: true})
}

// xor is a bytes-to-bytes codec that flips the same bits of every byte.
type xor struct {
	Mask byte `json:"mask"`
	in   codec.Spec
}

func newXOR(config json.RawMessage, in codec.Spec) (codec.Codec, error) {
	c := &xor{in: in}
	if err := json.Unmarshal(config, c); err != nil {
		return nil, fmt.Errorf("%w: %v", gozarr.ErrInvalid, err)
	}
	return c, nil
}

// Encoded says that the output is as long as the input.
func (c *xor) Encoded() codec.Spec { return c.in }

func (c *xor) Encode(dst, src []byte) ([]byte, error) {
	for _, b := range src {
		dst = append(dst, b^c.Mask)
	}
	return dst, nil
}

func (c *xor) Decode(dst, src []byte) ([]byte, error) {
	if len(src) > c.in.MaxBytes {
		return nil, fmt.Errorf("%w: %d bytes, want at most %d", gozarr.ErrCorrupt, len(src), c.in.MaxBytes)
	}
	return c.Encode(dst, src)
}

func ExampleRegisterWithTraits() {
	ctx, st := context.Background(), blobstore.NewMemory()
	a, err := array.Create(ctx, st, "", array.Spec{
		Shape: []int{3},
		Type:  dtype.Uint8,
		Codecs: []metadata.Codec{
			{Name: "bytes"},
			{Name: "example.xor", Config: json.RawMessage(`{"mask": 240}`)},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := array.Write(ctx, a, []uint8{1, 2, 3}); err != nil {
		log.Fatal(err)
	}

	stored, err := st.Get(ctx, "c/0", 100)
	if err != nil {
		log.Fatal(err)
	}
	read, err := array.Read[uint8](ctx, a)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("stored % x, read %v\n", stored, read.Data)
	// Output: stored f1 f2 f3, read [1 2 3]
}
