package array_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
)

// A zstd frame of many windows is scattered while it is decoded.
func TestLargeChunksOfManyZstdWindows(t *testing.T) {
	shape, chunk := []int{7, 190, 250}, []int{7, 200, 256}
	value := func(index []int) int32 { return int32(1 + (index[0]*200+index[1])*256 + index[2]) }
	encoder, err := zstd.NewWriter(nil, zstd.WithWindowSize(1<<16), zstd.WithSingleSegment(false), zstd.WithEncoderCRC(false))
	must(t, err)
	for seed, c := range []*chain{{}, {bigEndian: true}, {order: []int{2, 0, 1}}} {
		rng := rand.New(rand.NewPCG(uint64(seed), 5))
		c.shape = chunk
		codecs, err := metadata.ParseCodecs(append(bytes.TrimSuffix([]byte(c.json()), []byte("]")), `,{"name":"zstd","configuration":{"level":3}}]`...))
		must(t, err)
		st := blobstore.NewMemory()
		a := create(t, st, array.Spec{Shape: shape, Chunks: chunk, Codecs: codecs})
		plain := c.encode(rng, 0, value)
		must(t, st.Put(t.Context(), "c/0/0/0", encoder.EncodeAll(plain, nil)))
		pick := choice{indices: everyIndex(shape)}
		for range 16 {
			want := make([]int32, len(pick.indices))
			for i, index := range pick.indices {
				want[i] = value(index)
			}
			equal(t, pick.String(), readAll(t, a, pick.sel...), want)
			pick = randomChoice(rng, shape, false)
		}

		// The header claims the four bytes that the blocks lack.
		short := encoder.EncodeAll(plain[:len(plain)-4], nil)
		binary.LittleEndian.PutUint32(short[6:], uint32(len(plain)))
		must(t, st.Put(t.Context(), "c/0/0/0", short))
		wantError(t, readError(a), gozarr.ErrCorrupt, "c/0/0/0", "zstd")
	}
}
