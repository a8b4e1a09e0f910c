package codec_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func ExampleNewPipeline() {
	codecs := []metadata.Codec{{Name: "bytes", Config: json.RawMessage(`{"endian": "big"}`)}, {Name: "crc32c"}}
	p, err := codec.NewPipeline(codecs, codec.Spec{Shape: []int{2}, Type: dtype.Uint16})
	if err != nil {
		log.Fatal(err)
	}
	stored, err := p.Encode(nil, dtype.Buffer{Type: dtype.Uint16, Bytes: []byte{1, 0, 2, 0}})
	if err != nil {
		log.Fatal(err)
	}
	chunk := dtype.NewBuffer(dtype.Uint16, []int{2})
	if err := p.Decode(chunk, stored); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("% x of %d bytes: %v %v\n", stored[:4], len(stored), chunk.At(0), chunk.At(1))
	// Output: 00 01 00 02 of 8 bytes: 1 2
}
