package array_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
)

// One shard holds four inner chunks of 270 KiB, which is enough for every store to cut
// them into ranges. The array ends before the shard does.
var rangedShape, rangedShard, rangedInner = []int{90, 40, 70}, []int{96, 40, 72}, []int{48, 40, 36}

// rangedValue differs for every element, except that the last inner chunk is absent.
func rangedValue(index []int) int32 {
	if index[0] >= rangedInner[0] && index[2] >= rangedInner[2] {
		return 0
	}
	return int32(1 + (index[0]*rangedShard[1]+index[1])*rangedShard[2] + index[2])
}

func rangedValues(indices [][]int) []int32 {
	values := make([]int32, len(indices))
	for i, index := range indices {
		values[i] = rangedValue(index)
	}
	return values
}

// rangedArrays puts a shard in a local and a remote store.
func rangedArrays(t *testing.T, c *chain, shard []byte, opts ...array.Option) (arrays []*array.Array) {
	t.Helper()
	codecs, err := metadata.ParseCodecs([]byte(c.json()))
	must(t, err)
	for _, st := range []*blobstore.Store{localStore(t, t.TempDir()), faultstore.New(true).Open(nil)} {
		arrays = append(arrays, create(t, st, array.Spec{Shape: rangedShape, Chunks: rangedShard, Codecs: codecs}, opts...))
		must(t, st.Put(t.Context(), "c/0/0/0", shard))
	}
	return arrays
}

func TestRangesOfInnerChunksAgreeWithFormula(t *testing.T) {
	for seed, c := range []*chain{
		{inner: &chain{shape: rangedInner}, indexLast: true},
		{inner: &chain{shape: rangedInner, order: []int{2, 0, 1}, bigEndian: true}},
		{inner: &chain{shape: []int{40, 36, 48}, bigEndian: true}, order: []int{1, 2, 0}},
		{inner: &chain{shape: rangedInner, inner: &chain{shape: []int{24, 40, 36}, order: []int{1, 0, 2}}}},
	} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(seed), 3))
			c.shape = rangedShard
			budget := array.NewBudget(array.Limits{Workers: 3, Requests: 3, Bytes: 1 << (10 + 5*seed)})
			arrays := rangedArrays(t, c, c.encode(rng, 0, rangedValue), array.WithBudget(budget))
			// The first choice is one element, after which a remote shard's index is cached.
			pick := choice{sel: []array.Selector{array.At(1), array.At(2), array.At(3)}, indices: [][]int{{1, 2, 3}}}
			for range 12 {
				want := rangedValues(pick.indices)
				for _, a := range arrays {
					got := slices.Repeat([]int32{-1}, len(want))
					must(t, array.ReadInto(t.Context(), a, got, pick.sel...))
					equal(t, pick.String(), got, want)
				}
				pick = randomChoice(rng, rangedShape, false)
			}
		})
	}
}

func TestRangesOfInnerChunksCheckTheIndexedLength(t *testing.T) {
	const indexBytes, innerBytes = 4*16 + 4, 4 * 48 * 40 * 36
	c := &chain{shape: rangedShard, inner: &chain{shape: rangedInner}}
	// Unused space follows, so that a longer entry still lies within the shard.
	shard := append(c.encode(rand.New(rand.NewPCG(1, 4)), 0, rangedValue), make([]byte, 8)...)
	for _, length := range []uint64{0, 4, innerBytes / 2, innerBytes - 1, innerBytes + 4, 1 << 63, 1<<64 - 1} {
		binary.LittleEndian.PutUint64(shard[8:], length)
		copy(shard, withCRC(slices.Clone(shard[:indexBytes-4])))
		for _, a := range rangedArrays(t, c, shard) {
			// The element lies in the first four bytes of the chunk.
			if _, err := array.Read[int32](t.Context(), a, array.At(0), array.At(0), array.At(0)); !errors.Is(err, gozarr.ErrCorrupt) {
				t.Errorf("an inner chunk of %d bytes gives %v", length, err)
			}
		}
	}
}

func TestRangesOfInnerChunksHoldOnlyTheirOwnSize(t *testing.T) {
	// The budget is less than one inner chunk, and far more than two rows.
	budget := array.NewBudget(array.Limits{Workers: 2, Requests: 2, Bytes: 1 << 19})
	var watching atomic.Bool
	meeting := make(chan struct{})
	st := faultstore.New(true).Open(func(op faultstore.Op) error {
		if !watching.Load() || op.Kind != "read" || op.After {
			return nil
		}
		select {
		case meeting <- struct{}{}:
		case <-meeting:
		case <-time.After(10 * time.Second):
			return errors.New("the two requests were not in flight together")
		}
		return nil
	})
	spec := array.Spec{Shape: []int{4096, 256}, Chunks: []int{1024, 256}, Shards: []int{4096, 256}, Compression: "none"}
	a := create(t, st, spec, array.WithBudget(budget))
	must(t, array.Write(t.Context(), a, sequence(0, 1<<20)))
	readAll(t, a, array.At(0)) // caches the index
	watching.Store(true)
	equal(t, "rows", readAll(t, a, array.Indices(0, 3000)), slices.Concat(sequence(0, 256), sequence(3000*256, 256)))
}
