package array_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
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

// A symmetric index looks plain when it is transposed, and its successor need not.
func TestATransposedIndexIsNotReadByThePage(t *testing.T) {
	dir := t.TempDir()
	writer := createSquareShard(t, localStore(t, dir), "", `{"name":"transpose","configuration":{"order":[1,0,2]}},`)
	reader := open(t, localStore(t, dir))
	middle, corner := []array.Selector{array.At(200), array.At(200)}, []array.Selector{array.At(0), array.At(399)}
	must(t, array.Fill[int32](t.Context(), writer, 5, middle...))
	equal(t, "the middle", readAll(t, reader, middle...), []int32{5})
	must(t, array.Fill[int32](t.Context(), writer, 0, middle...))
	must(t, array.Fill[int32](t.Context(), writer, 7, corner...))
	equal(t, "the corner", readAll(t, reader, corner...), []int32{7})
}

func TestAReadOfManyPagesTakesTheIndexOnce(t *testing.T) {
	st := localStore(t, t.TempDir())
	a := createSquareShard(t, st, `{"name":"transpose","configuration":{"order":[1,0]}},`, "")
	must(t, array.Fill[int32](t.Context(), a, 5, array.At(0), array.At(1)))
	readAll(t, a, array.At(0), array.At(0))
	before := st.Stats().BytesRead
	equal(t, "rows", readAll(t, a, array.To(8))[:3], []int32{0, 5, 0})
	equal(t, "bytes read", []int64{st.Stats().BytesRead - before}, []int64{400*400*16 + 4 + 4})
}

// createSquareShard returns one shard of 400 by 400 chunks, with codecs before it and before its index's.
func createSquareShard(t *testing.T, st *blobstore.Store, beforeShard, beforeIndex string) *array.Array {
	t.Helper()
	const little = `{"name":"bytes","configuration":{"endian":"little"}}`
	codecs, err := metadata.ParseCodecs(fmt.Appendf(nil, `[%s{"name":"sharding_indexed","configuration":{"chunk_shape":[1,1],
		"codecs":[%s],"index_codecs":[%s%[2]s,{"name":"crc32c"}]}}]`, beforeShard, little, beforeIndex))
	must(t, err)
	return create(t, st, array.Spec{Shape: []int{400, 400}, Chunks: []int{400, 400}, Codecs: codecs})
}

func TestAnArchivesIndexIsReadOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.zip")
	dir := t.TempDir()
	must(t, array.Write(t.Context(), createManySlots(t, localStore(t, dir), "end", "little"), []int32{1, 2}, array.To(2)))
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, key := range []string{"zarr.json", "c/0"} {
		stored, err := os.ReadFile(filepath.Join(dir, key))
		must(t, err)
		member, err := w.CreateHeader(&zip.FileHeader{Name: key})
		must(t, err)
		_, err = member.Write(stored)
		must(t, err)
	}
	must(t, errors.Join(w.Close(), os.WriteFile(path, archive.Bytes(), 0o666)))
	st := localStore(t, path)
	a := open(t, st)
	equal(t, "cold", readAll(t, a, array.At(0)), []int32{1})
	before := st.Stats().BytesRead
	equal(t, "warm", readAll(t, a, array.At(1)), []int32{2})
	if n := st.Stats().BytesRead - before; n >= 2048 {
		t.Fatalf("a warm read took %d bytes, which is a page of the index", n)
	}
}

func TestVerifyChecksAnIndexThatWasReadBefore(t *testing.T) {
	st := localStore(t, t.TempDir())
	a := createManySlots(t, st, "end", "little")
	must(t, array.Write(t.Context(), a, []int32{1}, array.At(0)))
	must(t, a.VerifyObject(t.Context(), []int{0}))
	stored, err := st.Get(t.Context(), "c/0", 1<<30)
	must(t, err)
	stored[len(stored)-1] ^= 1
	must(t, st.Put(t.Context(), "c/0", stored))
	wantError(t, a.VerifyObject(t.Context(), []int{0}), gozarr.ErrCorrupt, "shard index")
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
