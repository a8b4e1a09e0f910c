package array_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

const bareBytes = `[{"name":"bytes","configuration":{"endian":"little"}}]`

func shardsOf(chunks, codecs, indexCodecs string) string {
	return `[{"name":"sharding_indexed","configuration":{"chunk_shape":` + chunks + `,"codecs":` + codecs + `,"index_codecs":` + indexCodecs + `}}]`
}

func openDocument(t *testing.T, st *blobstore.Store, doc []byte, opts ...array.Option) *array.Array {
	t.Helper()
	must(t, st.Put(t.Context(), "zarr.json", doc))
	return open(t, st, opts...)
}

// keyless is a user's codec that cannot find something it needs for decoding.
type keyless struct{ in codec.Spec }

func init() {
	codec.Register("test.keyless", func(_ json.RawMessage, in codec.Spec) (codec.Codec, error) { return keyless{in}, nil })
	codec.Register("test.counted", func(_ json.RawMessage, in codec.Spec) (codec.Codec, error) { return counted{keyless{in}}, nil })
}

func (c keyless) Encoded() codec.Spec                  { return c.in }
func (keyless) Encode(dst, src []byte) ([]byte, error) { return append(dst, src...), nil }
func (keyless) Decode(_, _ []byte) ([]byte, error) {
	return nil, fmt.Errorf("the secret: %w", gozarr.ErrNotFound)
}

func TestACodecsNotFoundIsNoAbsentChunk(t *testing.T) {
	const locked = `[{"name":"bytes","configuration":{"endian":"little"}},{"name":"test.keyless"}]`
	for _, codecs := range []string{shardsOf("[2]", bareBytes, locked), shardsOf("[2]", locked, bareBytes), locked} {
		a := openDocument(t, blobstore.NewMemory(), document("[4]", "[4]", codecs))
		must(t, array.Write(t.Context(), a, sequence(10, 4)))
		for _, err := range []error{readError(a), a.VerifyObject(t.Context(), []int{0})} {
			if err == nil || errors.Is(err, gozarr.ErrNotFound) || !strings.Contains(err.Error(), "the secret") {
				t.Errorf("%s: got error %v", codecs, err)
			}
		}
	}
}

// counted is a user's codec that changes nothing, and counts its decodings.
type counted struct{ keyless }

var countedDecodings atomic.Int64

func (counted) Decode(_, src []byte) ([]byte, error) {
	countedDecodings.Add(1)
	return src, nil
}

func TestAPartialReadUndoesOuterCodecsOnce(t *testing.T) {
	for _, compressor := range []string{
		`{"name":"zstd","configuration":{"level":3}}`,
		`{"name":"gzip","configuration":{"level":1}}`,
		`{"name":"blosc","configuration":{"cname":"lz4","clevel":1,"shuffle":"shuffle","typesize":4,"blocksize":0}}`,
	} {
		codecs := strings.TrimSuffix(bareBytes, "]") + "," + compressor + `,{"name":"test.counted"}]`
		a := openDocument(t, blobstore.NewMemory(), document("[4096]", "[4096]", codecs))
		must(t, array.Write(t.Context(), a, sequence(0, 4096)))
		countedDecodings.Store(0)
		equal(t, "values", readAll(t, a, array.Range(7, 90)), sequence(7, 83))
		if n := countedDecodings.Load(); n != 1 {
			t.Errorf("%s: decoded %d times", compressor, n)
		}
	}
}

func TestCacheDoesNotDecodeAHugeNestedShard(t *testing.T) {
	codecs := shardsOf("[68719476736]", shardsOf("[1048576]", bareBytes, bareBytes), bareBytes)
	a := openDocument(t, blobstore.NewMemory(), document("[2]", "[68719476736]", codecs), array.WithCache(array.NewCache(1<<20)))
	must(t, array.Write(t.Context(), a, []int32{8, 9}))
	equal(t, "values", readAll(t, a), []int32{8, 9})
}

// boaster says that every chunk is 1 PiB long.
type boaster struct{ blobstore.Driver }

func (b boaster) Read(ctx context.Context, key string, r blobstore.Range) (blobstore.Object, error) {
	object, err := b.Driver.Read(ctx, key, r)
	if key != "zarr.json" {
		object.Size = 1 << 50
	}
	return object, err
}

func (b boaster) Write(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	return b.Driver.(blobstore.Writer).Write(ctx, key, data, opts)
}

func (b boaster) Delete(ctx context.Context, key, ifVersion string) error {
	return b.Driver.(blobstore.Writer).Delete(ctx, key, ifVersion)
}

func TestAShardLargerThanMemoryIsRefused(t *testing.T) {
	st := blobstore.New(boaster{blobstore.NewMemoryDriver()})
	a := openDocument(t, st, document("[2]", "[281474976710656]", shardsOf("[268435456]", bareBytes, bareBytes)))
	must(t, st.Put(t.Context(), "c/0", []byte("x")))
	wantError(t, array.Write(t.Context(), a, []int32{8, 9}), gozarr.ErrTooLarge, "limit", "1125899906842624")
}

func TestWrappedShardsObeyTheChunkLimit(t *testing.T) {
	widened := `[{"name":"cast_value","configuration":{"data_type":"int64"}},` + shardsOf("[10]", bareBytes, bareBytes)[1:]
	a := openDocument(t, blobstore.NewMemory(), document("[100]", "[100]", widened), array.WithMaxChunkBytes(500))
	wantError(t, a.Supported(), gozarr.ErrTooLarge, "limit", "800")

	compressed, err := metadata.ParseCodecs([]byte(strings.TrimSuffix(shardsOf("[1]", `[{"name":"vlen-utf8"}]`, bareBytes), "]") + `,{"name":"gzip"}]`))
	must(t, err)
	p, err := codec.NewPipeline(compressed, codec.Spec{Shape: []int{1000}, Type: dtype.String})
	must(t, err)
	if bound := p.Encoded().MaxBytes; bound > 4*codec.DefaultMaxChunkBytes {
		t.Fatalf("a compressed shard of strings may inflate to about %d bytes", bound)
	}
}

func TestHugeRectilinearAxesCostNothing(t *testing.T) {
	const n = 1 << 40
	a := create(t, blobstore.NewMemory(), array.Spec{
		Shape: []int{1, n + 3}, Edges: [][]metadata.Run{{{Length: 1, Count: 1}}, {{Length: 3, Count: 1}, {Length: 1, Count: n}}},
	})
	equal(t, "no rows", readAll(t, a, array.To(0)), nil)
	for chunk, err := range array.Chunks[int32](t.Context(), a) {
		must(t, err)
		equal(t, "the first chunk", chunk.Shape, []int{1, 3})
		break
	}
}

func TestOpeningAWideTypeAllocatesNoElement(t *testing.T) {
	st := blobstore.NewMemory()
	must(t, st.Put(t.Context(), ".zarray", []byte(`{"zarr_format":2,"shape":[1],"chunks":[1],"dtype":"|S200000000","fill_value":null,"order":"C","compressor":null,"filters":null}`)))
	if n := leastAllocated(func() { open(t, st) }); n > 1<<20 {
		t.Fatalf("opening allocated %d bytes", n)
	}
}

func TestLargestSettings(t *testing.T) {
	ctx := t.Context()
	a := openDocument(t, blobstore.NewMemory(), document("[4611686018427387904]", "[1]", bareBytes))
	rows, err := array.NewRowReader[int32](a, math.MaxInt)
	must(t, err)
	row, err := rows.Row(ctx, -1)
	must(t, err)
	equal(t, "the last row", row, []int32{3})
	for _, n := range []int{1 << 62, math.MaxInt} {
		budget := array.NewBudget(array.Limits{Workers: n, Requests: n, Bytes: n})
		equal(t, "with a boundless budget", readAll(t, a.With(array.WithBudget(budget)), array.To(2)), []int32{3, 3})
	}
	wantError(t, readError(a.With(array.WithMaxResultBytes(math.MaxInt))), gozarr.ErrTooLarge, "limit")
	vast := openDocument(t, blobstore.NewMemory(), document("[1]", "[4611686018427387904]", bareBytes), array.WithMaxChunkBytes(math.MaxInt))
	wantError(t, array.Write(ctx, vast, []int32{1}), gozarr.ErrTooLarge, "limit")

	words, err := array.Create(ctx, blobstore.NewMemory(), "", array.Spec{Shape: []int{1}, Type: dtype.String}, array.WithMaxChunkBytes(math.MaxInt))
	must(t, err)
	must(t, array.Write(ctx, words, []string{"a"}))
	got, err := array.Read[string](ctx, words)
	must(t, err)
	equal(t, "strings", got.Data, []string{"a"})
}

func TestMalformedBuffersAreRefused(t *testing.T) {
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{2}})
	wantError(t, a.ReadBufferInto(t.Context(), dtype.Buffer{Type: dtype.Int32, Bytes: make([]byte, 8), Items: make([]string, 8)}), gozarr.ErrInvalid, "Items")
	wantError(t, a.ReadBufferInto(t.Context(), dtype.Buffer{Type: dtype.Int32, Bytes: make([]byte, 9)}), gozarr.ErrBounds, "9 bytes")
}

func TestResizeAfterTheArrayWasReplaced(t *testing.T) {
	st := blobstore.NewMemory()
	a := create(t, st, array.Spec{Shape: []int{4}})
	create(t, st, array.Spec{}, array.WithOverwrite())
	wantError(t, a.Resize(t.Context(), []int{2}), gozarr.ErrConflict)
}

func TestCachedIndexIsNotUsedForAnotherShardShape(t *testing.T) {
	st := blobstore.NewMemory()
	spec := func(length int) array.Spec {
		return array.Spec{Shape: []int{length}, Type: dtype.Int32, Chunks: []int{1}, Edges: [][]metadata.Run{{{Length: length, Count: 1}}}}
	}
	a := create(t, st, spec(2))
	must(t, array.Write(t.Context(), a, []int32{8, 9}))
	equal(t, "values", readAll(t, a), []int32{8, 9})
	longer, err := spec(4).Metadata()
	must(t, err)
	docs, err := longer.Documents()
	must(t, err)
	must(t, st.Put(t.Context(), docs[0].Name, docs[0].Data))
	must(t, a.Refresh(t.Context()))
	wantError(t, readError(a), gozarr.ErrCorrupt)
}

func TestIteratorsFitTheResultLimit(t *testing.T) {
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{100}, Chunks: []int{10}}, array.WithMaxResultBytes(40))
	must(t, array.Write(t.Context(), a, sequence(0, 100)))
	total := 0
	for piece, err := range a.Stream(t.Context(), 0) {
		must(t, err)
		total += piece.Len()
	}
	for batch, err := range array.Batches[int32](t.Context(), a, 5) {
		must(t, err)
		total += len(batch.Data)
	}
	equal(t, "elements streamed and batched", []int{total}, []int{200})
	rows, err := array.NewRowReader[int32](a.With(array.WithMaxResultBytes(12)), 0)
	must(t, err)
	row, err := rows.Row(t.Context(), 57)
	must(t, err)
	equal(t, "a row", row, []int32{57})
}

type distant struct{ blobstore.Driver }

func (d distant) Traits() blobstore.Traits {
	traits := d.Driver.Traits()
	traits.Remote, traits.ConditionalWrites, traits.ConditionalDeletes = true, false, false
	return traits
}

// Writers that append changed inner chunks leave any amount of unused space.
func TestAShardWithMuchUnusedSpaceReadsAnywhere(t *testing.T) {
	const slots, gap = 16, 200 << 10
	shard := make([]byte, slots*gap)
	for slot := range slots {
		binary.LittleEndian.PutUint32(shard[slot*gap:], uint32(slot))
		shard = binary.LittleEndian.AppendUint64(shard, uint64(slot*gap))
		shard = binary.LittleEndian.AppendUint64(shard, 4)
	}
	driver := blobstore.NewMemoryDriver()
	st := blobstore.New(driver)
	must(t, st.Put(t.Context(), "c/0", shard))
	equal(t, "nearby", readAll(t, openDocument(t, st, document("[16]", "[16]", shardsOf("[1]", bareBytes, bareBytes)))), sequence(0, slots))
	equal(t, "remote", readAll(t, open(t, blobstore.New(distant{driver}))), sequence(0, slots))
}

func TestTheLastChunkOfTheLongestArrayIsVerified(t *testing.T) {
	for _, codecs := range []string{bareBytes, shardsOf("[5]", bareBytes, bareBytes)} {
		a := openDocument(t, blobstore.NewMemory(), document(fmt.Sprint("[", math.MaxInt, "]"), "[10]", codecs))
		must(t, array.Write(t.Context(), a, []int32{7}, array.At(-1)))
		must(t, a.VerifyObject(t.Context(), []int{math.MaxInt / 10}))
	}
}
