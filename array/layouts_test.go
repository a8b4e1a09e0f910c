package array_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

// A chain is a codec list that the tests can encode by themselves, from the specification.
type chain struct {
	shape     []int
	order     []int // nil for no transpose
	bigEndian bool
	inner     *chain // sharding, in place of bytes
	indexLast bool
	after     []string
}

func randomChain(rng *rand.Rand, shape []int, depth int) *chain {
	c := &chain{shape: shape, bigEndian: rng.IntN(3) == 0, indexLast: rng.IntN(2) == 0}
	if len(shape) > 0 && rng.IntN(3) == 0 {
		c.order = rng.Perm(len(shape))
	}
	if depth < 2 && rng.IntN(2) == 0 {
		inner := c.permuted(shape)
		for axis, length := range inner {
			for inner[axis] = 1 + rng.IntN(length); length%inner[axis] != 0; inner[axis]-- {
			}
		}
		if c.inner = randomChain(rng, inner, depth+1); rng.IntN(4) > 0 {
			return c
		}
	}
	c.after = [][]string{nil, nil, {"crc32c"}, {"gzip"}, {"gzip", "crc32c"}}[rng.IntN(5)]
	return c
}

func (c *chain) permuted(values []int) []int {
	out := slices.Clone(values)
	for i, axis := range c.order {
		out[i] = values[axis]
	}
	return out
}

func list(values []int) []byte {
	text, _ := json.Marshal(append([]int{}, values...))
	return text
}

func (c *chain) json() string {
	var codecs []string
	add := func(name, config string, args ...any) {
		codecs = append(codecs, fmt.Sprintf(`{"name":%q,"configuration":{%s}}`, name, fmt.Sprintf(config, args...)))
	}
	if c.order != nil {
		add("transpose", `"order":%s`, list(c.order))
	}
	if c.inner != nil {
		add("sharding_indexed", `"chunk_shape":%s,"codecs":%s,"index_location":%q,
			"index_codecs":[{"name":"bytes","configuration":{"endian":"little"}},{"name":"crc32c"}]`,
			list(c.inner.shape), c.inner.json(), map[bool]string{false: "start", true: "end"}[c.indexLast])
	} else {
		add("bytes", `"endian":%q`, map[bool]string{false: "little", true: "big"}[c.bigEndian])
	}
	for _, name := range c.after {
		add(name, "%s", map[string]string{"gzip": `"level":1`}[name])
	}
	return "[" + strings.Join(codecs, ",") + "]"
}

func withCRC(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

var gzipWriter, _ = gzip.NewWriterLevel(nil, gzip.HuffmanOnly)

// encode returns a chunk's stored bytes, or nil if it is all fill.
func (c *chain) encode(rng *rand.Rand, fill int32, at func(index []int) int32) []byte {
	stored := func(index []int) int32 {
		original := slices.Clone(index)
		for i, axis := range c.order {
			original[axis] = index[i]
		}
		return at(original)
	}
	if !slices.ContainsFunc(everyIndex(c.shape), func(index []int) bool { return at(index) != fill }) {
		return nil
	}
	var data []byte
	if c.inner != nil {
		data = c.encodeShard(rng, fill, stored)
	} else {
		order := map[bool]binary.AppendByteOrder{false: binary.LittleEndian, true: binary.BigEndian}[c.bigEndian]
		for _, index := range everyIndex(c.permuted(c.shape)) {
			data = order.AppendUint32(data, uint32(stored(index)))
		}
	}
	for _, name := range c.after {
		if name == "crc32c" {
			data = withCRC(data)
			continue
		}
		var compressed bytes.Buffer
		gzipWriter.Reset(&compressed)
		_, _ = gzipWriter.Write(data)
		_ = gzipWriter.Close()
		data = compressed.Bytes()
	}
	return data
}

// encodeShard lays inner chunks out in a random order, with gaps, as a writer may.
func (c *chain) encodeShard(rng *rand.Rand, fill int32, at func([]int) int32) []byte {
	counts := c.permuted(c.shape)
	for axis := range counts {
		counts[axis] /= c.inner.shape[axis]
	}
	grid := everyIndex(counts)
	index := make([]byte, 16*len(grid))
	var body []byte
	for _, slot := range rng.Perm(len(grid)) {
		chunk := c.inner.encode(rng, fill, shifted(at, grid[slot], c.inner.shape))
		body = append(body, make([]byte, rng.IntN(3))...)
		offset, length := uint64(len(body)), uint64(len(chunk))
		if !c.indexLast {
			offset += uint64(len(index) + 4)
		}
		if chunk == nil {
			offset, length = math.MaxUint64, math.MaxUint64
		}
		binary.LittleEndian.PutUint64(index[16*slot:], offset)
		binary.LittleEndian.PutUint64(index[16*slot+8:], length)
		body = append(body, chunk...)
	}
	if c.indexLast {
		return append(body, withCRC(index)...)
	}
	return append(withCRC(index), body...)
}

func shifted(at func([]int) int32, coords, chunk []int) func([]int) int32 {
	return func(index []int) int32 {
		index = slices.Clone(index)
		for axis := range index {
			index[axis] += coords[axis] * chunk[axis]
		}
		return at(index)
	}
}

// store writes a model as a v3 array, without the engine.
func (c *chain) store(t *testing.T, rng *rand.Rand, st *blobstore.Store, m *model) {
	t.Helper()
	must(t, st.Put(t.Context(), "zarr.json", fmt.Appendf(nil, `{"zarr_format":3,"node_type":"array","shape":%s,"data_type":"int32",
		"chunk_grid":{"name":"regular","configuration":{"chunk_shape":%s}},"chunk_key_encoding":{"name":"default"},
		"fill_value":%d,"codecs":%s}`, list(m.shape), list(c.shape), m.fill, c.json())))
	counts := slices.Clone(m.shape)
	for axis := range counts {
		counts[axis] = (counts[axis] + c.shape[axis] - 1) / c.shape[axis]
	}
	for _, coords := range everyIndex(counts) {
		key := "c"
		for _, coord := range coords {
			key += fmt.Sprint("/", coord)
		}
		if data := c.encode(rng, m.fill, shifted(m.at, coords, c.shape)); data != nil {
			must(t, st.Put(t.Context(), key, data))
		}
	}
}

// randomStore returns an empty store of one of the kinds that take different paths.
func randomStore(t *testing.T, rng *rand.Rand) *blobstore.Store {
	switch rng.IntN(4) {
	case 0:
		return localStore(t, t.TempDir())
	case 1:
		return blobstore.NewMemory()
	}
	return faultstore.New(true).Open(nil)
}

func localStore(t testing.TB, dir string) *blobstore.Store {
	st, err := blobstore.Open(context.Background(), "file://"+dir+"?sync=false")
	must(t, err)
	t.Cleanup(func() { _ = st.Close() })
	return st
}

func randomOptions(rng *rand.Rand) (opts []array.Option) {
	if rng.IntN(3) == 0 {
		opts = append(opts, array.WithCache(array.NewCache(rng.IntN(20000))))
	}
	if rng.IntN(2) == 0 {
		opts = append(opts, array.WithBudget(array.NewBudget(array.Limits{Workers: 1 + rng.IntN(4), Requests: 1 + rng.IntN(4), Bytes: 1 + rng.IntN(4000)})))
	}
	return opts
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t testing.TB, st *blobstore.Store, spec array.Spec, opts ...array.Option) *array.Array {
	t.Helper()
	if !spec.Type.Known() {
		spec.Type = dtype.Int32
	}
	a, err := array.Create(context.Background(), st, "", spec, opts...)
	must(t, err)
	return a
}

func open(t testing.TB, st *blobstore.Store, opts ...array.Option) *array.Array {
	t.Helper()
	a, err := array.Open(context.Background(), st, "", opts...)
	must(t, err)
	return a
}

func readAll(t testing.TB, a *array.Array, sel ...array.Selector) []int32 {
	t.Helper()
	b, err := array.Read[int32](context.Background(), a, sel...)
	must(t, err)
	return b.Data
}

// sequence returns from, from+1, and so on.
func sequence(from, n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(from + i)
	}
	return values
}

func equal[T comparable](t testing.TB, what string, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d values, want %d", what, len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("%s: from element %d, got %v, want %v", what, i, got[i:min(i+12, len(got))], want[i:min(i+12, len(got))])
		}
	}
}

// leastAllocated returns the bytes that work allocates once its pools are warm.
func leastAllocated(work func()) uint64 {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // A collection empties the pools.
	least := uint64(math.MaxUint64)
	for range 6 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		work()
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	return least
}
