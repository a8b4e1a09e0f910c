package array

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func TestCachedIndexesKeepTheirEntries(t *testing.T) {
	const slots = 6
	codecs, err := metadata.ParseCodecs([]byte(`[{"name":"sharding_indexed","configuration":{"chunk_shape":[1],
		"codecs":["bytes",{"name":"gzip","configuration":{"level":1}}],"index_codecs":[{"name":"bytes","configuration":{"endian":"little"}}]}}]`))
	if err != nil {
		t.Fatal(err)
	}
	a, err := Create(t.Context(), blobstore.NewMemory(), "", Spec{Shape: []int{slots}, Type: dtype.Uint8, Chunks: []int{slots}, Codecs: codecs})
	if err != nil {
		t.Fatal(err)
	}
	l, err := a.view().firstLayout(0)
	if err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		// Chunks may be absent, leave gaps, overlap, and lie on both sides of 4 GiB.
		var entries [slots][2]uint64
		at, stored, adjacent := []uint64{20, 100, math.MaxUint32 - 30}[rng.IntN(3)], 0, true
		size := int64(at) + 200
		for slot := range entries {
			if entries[slot] = [2]uint64{math.MaxUint64, math.MaxUint64}; rng.IntN(3) == 0 {
				continue
			}
			if rng.IntN(8) == 0 {
				at, adjacent = at-1+2*rng.Uint64N(2), adjacent && stored == 0
			}
			entries[slot] = [2]uint64{at, 1 + rng.Uint64N(9)}
			at, stored = at+entries[slot][1], stored+1
		}
		var encoded bytes.Buffer
		_ = binary.Write(&encoded, binary.LittleEndian, entries)
		decoded, err := l.Shard().DecodeIndex(encoded.Bytes(), int(size))
		if err != nil {
			t.Fatal(err)
		}
		var cache indexCache
		cache.put("c/0", &shardIndex{info: blobstore.Info{Size: size}, entries: decoded}, slots)
		index := cache.get("c/0", nil)
		if want := adjacent && stored > 0 && size <= math.MaxUint32; (index.bounds != nil) != want {
			t.Fatalf("%v: packed is %t", entries, !want)
		}
		for slot, want := range entries {
			offset, length, present := index.locate(slot)
			if present != (want[0] != math.MaxUint64) || present && want != [2]uint64{uint64(offset), uint64(length)} {
				t.Fatalf("slot %d of %v is %d bytes at %d, present %t", slot, entries, length, offset, present)
			}
		}
	}
}
