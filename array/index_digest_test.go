package array_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
)

// manySlots is more than the cache keeps whole on local disk, and ends in part of a page.
const manySlots = 1<<17 + 100

// createManySlots returns one shard of one-element chunks.
func createManySlots(t *testing.T, st *blobstore.Store, location, endian string) *array.Array {
	t.Helper()
	codecs, err := metadata.ParseCodecs(fmt.Appendf(nil, `[{"name":"sharding_indexed","configuration":{"chunk_shape":[1],
		"codecs":[{"name":"bytes","configuration":{"endian":"little"}}],"index_location":%q,
		"index_codecs":[{"name":"bytes","configuration":{"endian":%q}},{"name":"crc32c"}]}}]`, location, endian))
	must(t, err)
	return create(t, st, array.Spec{Shape: []int{manySlots}, Chunks: []int{manySlots}, Codecs: codecs})
}

func TestLargeLocalIndexesAreReadByThePage(t *testing.T) {
	for _, c := range []struct {
		location, endian string
		indexBytes       int64 // that a warm read takes
	}{{"end", "little", 2048}, {"start", "little", 2048}, {"end", "big", 0}} {
		st := localStore(t, t.TempDir())
		a := createManySlots(t, st, c.location, c.endian)
		must(t, array.Write(t.Context(), a, []int32{1, 2, 3, 4}, array.Indices(127, 128, 70000, manySlots-1)))
		equal(t, "cold", readAll(t, a, array.At(128)), []int32{2})
		before := st.Stats().BytesRead
		equal(t, "warm", readAll(t, a, array.At(70000)), []int32{3})
		equal(t, "bytes read", []int64{st.Stats().BytesRead - before}, []int64{c.indexBytes + 4})
		equal(t, "several pages", readAll(t, a, array.Indices(manySlots-1, 127, 5, 128, manySlots-2)), []int32{4, 1, 0, 2, 0})
	}
}

func TestIndexDigestIsNeverStale(t *testing.T) {
	dir := t.TempDir()
	writer := createManySlots(t, localStore(t, dir), "end", "little")
	reader := open(t, localStore(t, dir))
	places := []int{0, 1, 200, 70000, manySlots - 1}
	rng := rand.New(rand.NewPCG(1, 2))
	// Shuffling the values moves the chunks about, and leaves the shard's size as it was.
	values := []int32{1, 2, 0, 0, 0}
	for round := range 8 {
		rng.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		if round == 5 {
			values[0], values[1], values[2] = 7, 8, 9
		}
		must(t, array.Write(t.Context(), writer, values, array.Indices(places...)))
		for _, i := range rng.Perm(len(places)) {
			equal(t, "after another's write", readAll(t, reader, array.At(places[i])), values[i:i+1])
		}
	}
	must(t, os.Remove(filepath.Join(dir, "c", "0")))
	equal(t, "after the shard is deleted", readAll(t, reader, array.Indices(places...)), make([]int32, len(places)))
}

func TestAnEntryDamagedAfterItsIndexWasCheckedIsAnError(t *testing.T) {
	dir := t.TempDir()
	a := createManySlots(t, localStore(t, dir), "end", "little")
	must(t, array.Write(t.Context(), a, []int32{1, 2}, array.To(2)))
	equal(t, "before", readAll(t, a, array.At(1)), []int32{2})

	// The second entry comes to point at the first chunk.
	path := filepath.Join(dir, "c", "0")
	stored, err := os.ReadFile(path)
	must(t, err)
	binary.LittleEndian.PutUint64(stored[2*4+16:], 0)
	must(t, os.WriteFile(path, stored, 0o666))
	wantError(t, readError(a, array.At(1)), gozarr.ErrCorrupt, "shard index")
}
