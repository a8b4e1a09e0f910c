package codec_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func bindChain(chain string, shape ...int) (*codec.Pipeline, error) {
	codecs, err := metadata.ParseCodecs([]byte(chain))
	if err != nil {
		return nil, err
	}
	return codec.NewPipeline(codecs, codec.Spec{Shape: shape, Type: dtype.Uint8})
}

func ExamplePipeline() {
	codecs := []metadata.Codec{{Name: "transpose", Config: []byte(`{"order":[1,0]}`)}, {Name: "bytes"}}
	p, err := codec.NewPipeline(codecs, codec.Spec{Shape: []int{2, 3}, Type: dtype.Uint8})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Encode(nil, dtype.Buffer{Type: dtype.Uint8, Bytes: []byte{1, 2, 3, 4, 5, 6}}))
	// Output: [1 4 2 5 3 6] <nil>
}

func shardChain(location string) string {
	return `[{"name":"sharding_indexed","configuration":{"chunk_shape":[2],"codecs":["bytes"],"index_location":"` + location + `",
		"index_codecs":[{"name":"bytes","configuration":{"endian":"little"}}]}}]`
}

func shardEntries(entries ...uint64) []byte {
	index, _ := binary.Append(nil, binary.LittleEndian, entries)
	return index
}

func TestShardBytesFollowTheSpecification(t *testing.T) {
	const absent = math.MaxUint64
	chunk := dtype.Buffer{Type: dtype.Uint8, Bytes: []byte{1, 2, 0, 0, 5, 6}}
	for location, want := range map[string][]byte{
		"end":   append([]byte{1, 2, 5, 6}, shardEntries(0, 2, absent, absent, 2, 2)...),
		"start": append(shardEntries(48, 2, absent, absent, 50, 2), 1, 2, 5, 6),
	} {
		p, err := bindChain(shardChain(location), 6)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := p.Encode([]byte{9}, chunk); err != nil || !slices.Equal(got, append([]byte{9}, want...)) {
			t.Errorf("index at %s: got %v, %v", location, got, err)
		}
	}
}

func TestBadChainsAreRefused(t *testing.T) {
	for _, chain := range []string{
		`["crc32c","bytes"]`, `["bytes","bytes"]`, `[{"name":"transpose","configuration":{"order":[0]}}]`,
		`[{"name":"transpose","configuration":{"order":[1]}},"bytes"]`, `[{"name":"bytes","configuration":{"endian":"middle"}}]`,
		shardChain("middle"),
		`[{"name":"sharding_indexed","configuration":{"chunk_shape":[4],"codecs":["bytes"],"index_codecs":["bytes"]}}]`,
		`[{"name":"sharding_indexed","configuration":{"chunk_shape":[2],"codecs":["bytes"],"index_codecs":["bytes","gzip"]}}]`,
	} {
		if _, err := bindChain(chain, 6); !errors.Is(err, gozarr.ErrInvalid) {
			t.Errorf("%s: %v", chain, err)
		}
	}
}

func FuzzShardIndex(f *testing.F) {
	f.Add(append([]byte{1, 2, 3, 4}, shardEntries(2, 2, 0, 2)...), false)
	f.Add(append(shardEntries(32, 2, math.MaxUint64, math.MaxUint64), 1, 2), true)
	f.Add(append([]byte{1, 2}, shardEntries(math.MaxUint64-1, 2, 1, math.MaxUint64)...), false)
	f.Fuzz(func(t *testing.T, object []byte, first bool) {
		p, err := bindChain(shardChain(map[bool]string{true: "start", false: "end"}[first]), 4)
		if err != nil {
			t.Fatal(err)
		}
		got := dtype.NewBuffer(dtype.Uint8, []int{4})
		if err := p.Decode(got, object); err != nil {
			if !errors.Is(err, gozarr.ErrCorrupt) {
				t.Fatal(err)
			}
			return
		}
		index := object[len(object)-32:]
		if first {
			index = object
		}
		for slot := range 2 {
			want := []byte{0, 0}
			if offset := binary.LittleEndian.Uint64(index[16*slot:]); offset != math.MaxUint64 {
				want = object[offset : offset+2]
			}
			if !slices.Equal(got.Bytes[2*slot:][:2], want) {
				t.Fatalf("slot %d of %v decodes as %v", slot, object, got.Bytes)
			}
		}
	})
}

func TestAChunkWithNoElementsIsEncoded(t *testing.T) {
	// A checksum takes four bytes, and the index of no inner chunk takes none.
	for chain, length := range map[string]int{`["bytes"]`: 0, `["bytes","crc32c"]`: 4, shardChain("end"): 0} {
		p, err := bindChain(chain, 0)
		if err != nil {
			t.Fatal(err)
		}
		empty := dtype.Buffer{Type: dtype.Uint8}
		stored, err := p.Encode(nil, empty)
		if err = errors.Join(err, p.Decode(empty, stored)); err != nil || len(stored) != length {
			t.Errorf("%s: %d bytes, %v", chain, len(stored), err)
		}
	}
}
