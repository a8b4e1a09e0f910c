package array_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
)

// Each array has 6 by 3 elements, in one object of 8 by 4.
var edgeLayouts = map[string]array.Spec{
	"chunk": {Chunks: []int{8, 4}},
	"plain": {Chunks: []int{8, 4}, Compression: "none"},
	"v2":    {Chunks: []int{8, 4}, Format: 2},
	"shard": {Chunks: []int{4, 2}, Shards: []int{8, 4}},
}

func damagedEdge(t *testing.T, st *blobstore.Store, spec array.Spec, damage func([]byte) []byte) *array.Array {
	spec.Shape = []int{6, 3}
	a := create(t, st, spec)
	must(t, array.Write(t.Context(), a, sequence(1, 18)))
	key := a.Metadata().ChunkKey([]int{0, 0})
	stored, err := st.Get(t.Context(), key, 1<<20)
	must(t, err)
	must(t, st.Put(t.Context(), key, damage(stored)))
	return a
}

func torn(stored []byte) []byte { return stored[:30] }

func TestRewritingAnEdgeObjectRepairsIt(t *testing.T) {
	for layout, spec := range edgeLayouts {
		for name, damage := range map[string]func([]byte) []byte{
			"torn": torn, "empty": func([]byte) []byte { return nil },
			"overlong": func([]byte) []byte { return bytes.Repeat([]byte{7}, 16<<20) },
		} {
			for _, st := range []*blobstore.Store{localStore(t, t.TempDir()), faultstore.New(true).Open(nil)} {
				t.Run(fmt.Sprint(layout, " ", name), func(t *testing.T) {
					ctx, a := t.Context(), damagedEdge(t, st, spec, damage)
					wantError(t, array.Write(ctx, a, sequence(1, 15), array.To(5)), gozarr.ErrCorrupt)
					must(t, array.Write(ctx, a, sequence(21, 18)))
					must(t, a.Resize(ctx, []int{8, 3}))
					equal(t, "values", readAll(t, a), append(sequence(21, 18), make([]int32, 6)...))
				})
			}
		}
	}
}

func TestRewritingAnInnerChunkAtTheEdgeRepairsIt(t *testing.T) {
	ctx := t.Context()
	a := damagedEdge(t, blobstore.NewMemory(), edgeLayouts["shard"], func(shard []byte) []byte {
		const indexSize = 4*16 + 4
		shard[len(shard)-indexSize-1]++ // in the checksum of the last inner chunk
		return shard
	})
	wantError(t, array.Write(ctx, a, []int32{-1}, array.At(5), array.At(2)), gozarr.ErrCorrupt)
	must(t, array.Write(ctx, a, []int32{-1, -2}, array.Range(4, 6), array.At(2)))
	equal(t, "values", readAll(t, a), slices.Concat(sequence(1, 14), []int32{-1, 16, 17, -2}))
}

func TestARepairDropsNoRowThatTheHandleHasNotSeen(t *testing.T) {
	for layout, spec := range edgeLayouts {
		t.Run(layout, func(t *testing.T) {
			ctx, objects := t.Context(), faultstore.New(true)
			st := objects.Open(nil)
			stale := damagedEdge(t, st, spec, torn)
			must(t, open(t, st).Resize(ctx, []int{7, 3}))
			wantError(t, array.Write(ctx, stale, sequence(1, 18)), gozarr.ErrCorrupt)

			// Another writer repairs the object and appends to it, after this one has read the shape.
			raced := false
			slow := open(t, objects.Open(func(op faultstore.Op) error {
				if op.Kind != "write" || raced {
					return nil
				}
				raced = true
				other := open(t, st, array.WithBudget(array.NewBudget(array.Limits{})))
				must(t, array.Write(ctx, other, sequence(101, 21)))
				_, err := array.Append(ctx, other, 0, sequence(22, 3))
				return err
			}))
			must(t, array.Write(ctx, slow, sequence(1, 21)))
			equal(t, "values", readAll(t, open(t, st)), sequence(1, 24))
		})
	}
}

// Another writer has filled the whole shard, and has yet to publish its larger shape.
func TestARepairKeepsTheInnerChunksThatAreSound(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	a := create(t, st, array.Spec{Shape: []int{3}, Chunks: []int{2}, Shards: []int{8}})
	grown, err := a.Metadata().WithShape([]int{8})
	must(t, err)
	ahead, err := array.FromMetadata(st, "", grown)
	must(t, err)
	must(t, array.Write(ctx, ahead, sequence(1, 8)))
	shard, err := st.Get(ctx, "c/0", 1<<20)
	must(t, err)
	shard[0]++
	must(t, st.Put(ctx, "c/0", shard))
	must(t, array.Write(ctx, a, []int32{-1, -2, -3}))
	equal(t, "values", readAll(t, ahead), []int32{-1, -2, -3, 4, 5, 6, 7, 8})
}

func TestAChunkOfAnotherGridIsNotTakenForDamage(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	edges := func(first, second int) array.Spec {
		return array.Spec{Shape: []int{6}, Edges: [][]metadata.Run{{{Length: first, Count: 1}, {Length: second, Count: 1}}}}
	}
	stale := create(t, st, edges(4, 4))
	a := create(t, st, edges(1, 5), array.WithOverwrite())
	must(t, array.Write(ctx, a, sequence(1, 6)))
	wantError(t, array.Write(ctx, stale, sequence(1, 2), array.Range(4, 6)), gozarr.ErrCorrupt)
	equal(t, "values", readAll(t, a), sequence(1, 6))
}
