//go:build !race

package gozarr_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/processtest"
)

// memoryCap is what a capped process may add to its data. Go dies when it needs more.
const memoryCap = 512 << 20

// capped reports whether this is a child process under caps on memory and time. If not, it runs the test in one.
func capped(t *testing.T) bool {
	if !processtest.Alone(t, "GOMAXPROCS=2") { // Each thread's stack counts as data.
		return false
	}
	statm, err := os.ReadFile("/proc/self/statm")
	succeed(t, err)
	var other, dataPages uint64
	_, err = fmt.Sscan(string(statm), &other, &other, &other, &other, &other, &dataPages)
	succeed(t, err)
	limit := dataPages*uint64(os.Getpagesize()) + memoryCap
	succeed(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit}))
	return true
}

// Each case has a process of its own, since what one has mapped counts against the cap ever after.
func TestLimitsHoldUnderACap(t *testing.T) {
	const plain = `[{"name":"bytes","configuration":{"endian":"little"}}]`
	document := func(shape, chunks, codecs, attribute string) string {
		return `{"zarr_format":3,"node_type":"array","data_type":"int32","fill_value":3,"shape":[` + shape +
			`],"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[` + chunks +
			`]}},"chunk_key_encoding":{"name":"default"},"codecs":` + codecs + `,"attributes":{"a":` + attribute + `}}`
	}
	shards := func(depth int) string {
		return strings.Repeat(`[{"name":"sharding_indexed","configuration":{"chunk_shape":[1],"index_codecs":`+plain+`,"codecs":`, depth) +
			plain + strings.Repeat(`}}]`, depth)
	}
	nested := func(depth int) string { // The document and its attributes are two levels.
		return document("1", "1", plain, strings.Repeat("[", depth-2)+strings.Repeat("]", depth-2))
	}
	ranked := func(rank int) string {
		ones := strings.Repeat(",1", rank)[1:]
		return document(ones, ones, plain, "0")
	}
	small, tebibytes := document("1", "1", plain, "0"), document("1048576,1048576", "1024,1024", plain, "0")

	for name, c := range map[string]struct {
		document string
		grown    string // a file that is extended to size, with a hole
		size     int64
		sel      []array.Selector
		refusal  []string // what the message names, or nil if the read succeeds
	}{
		"a document of 256 MiB and a byte": {document: small, grown: "zarr.json", size: 256<<20 + 1, refusal: []string{"268435457", "268435456"}},
		"a document of 4 GiB":              {document: small, grown: "zarr.json", size: 4 << 30, refusal: []string{"4294967296"}},
		"JSON 1,000 deep":                  {document: nested(1000)},
		"JSON 1,001 deep":                  {document: nested(1001), refusal: []string{"1000"}},
		"JSON 5,000,000 deep":              {document: nested(5_000_000), refusal: []string{"1000"}},
		"64 dimensions":                    {document: ranked(64)},
		"65 dimensions":                    {document: ranked(65), refusal: []string{"65", "64"}},
		"1,000,000 dimensions":             {document: ranked(1_000_000), refusal: []string{"1000000", "64"}},
		"shards 8 deep":                    {document: document("1", "1", shards(8), "0")},
		"shards 9 deep":                    {document: document("1", "1", shards(9), "0"), refusal: []string{"8"}},
		"shards 300 deep":                  {document: document("1", "1", shards(300), "0"), refusal: []string{"8"}},
		"an absent chunk of 2 GiB":         {document: document("1", "536870912", plain, "0")},
		"a chunk past 2 GiB": {
			document: document("1", "536870913", plain, "0"), grown: "c/0", size: 2<<30 + 4, refusal: []string{"2147483652", "WithMaxChunkBytes"},
		},
		"an absent index of 256 MiB": {document: document("1", "16777216", shards(1), "0")},
		"an index past 256 MiB": {
			document: document("1", "16777217", shards(1), "0"), grown: "c/0", size: 1 << 30, refusal: []string{"index", "268435472"},
		},
		"a result of 4 TiB":     {document: tebibytes, refusal: []string{"4398046511104", "WithMaxResultBytes"}},
		"a result past the cap": {document: tebibytes, sel: []array.Selector{array.To(memoryCap >> 22)}, refusal: []string{"536870912", "WithMaxResultBytes"}},
		"a result of 40 MiB":    {document: tebibytes, sel: []array.Selector{array.To(10)}},
		"a result past 2^63":    {document: document("4611686018427387904,4", "1,1", plain, "0"), refusal: []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			if !capped(t) {
				return
			}
			dir := t.TempDir()
			succeed(t, os.Mkdir(filepath.Join(dir, "c"), 0o777))
			succeed(t, os.WriteFile(filepath.Join(dir, "zarr.json"), []byte(c.document), 0o666))
			if c.grown != "" {
				file, err := os.OpenFile(filepath.Join(dir, c.grown), os.O_CREATE|os.O_WRONLY, 0o666)
				succeed(t, err)
				succeed(t, errors.Join(file.Truncate(c.size), file.Close()))
			}
			st, err := blobstore.Open(t.Context(), dir)
			succeed(t, err)
			defer st.Close()
			var block array.Block[int32]
			a, err := array.Open(t.Context(), st, "")
			if err == nil {
				block, err = array.Read[int32](t.Context(), a, c.sel...)
			}
			if c.refusal == nil {
				if succeed(t, err); block.Data[len(block.Data)-1] != 3 {
					t.Error("the fill value was not read")
				}
				return
			}
			if !errors.Is(err, gozarr.ErrTooLarge) {
				t.Fatalf("got %v, want ErrTooLarge", err)
			}
			for _, word := range append(c.refusal, "limit") {
				if !strings.Contains(err.Error(), word) {
					t.Errorf("%q does not name %s", err, word)
				}
			}
		})
	}
}

// Each way to ask the library for a result must refuse one that cannot fit.
func TestEveryAllocatingReadIsRefusedUnderACap(t *testing.T) {
	if !capped(t) {
		return
	}
	ctx := t.Context()
	a, err := array.Create(ctx, blobstore.NewMemory(), "", int32Spec([]int{4, 1 << 38}, []int{1, 1 << 20}, nil))
	succeed(t, err)
	for name, read := range map[string]func() error{
		"Read":       func() error { _, err := array.Read[int32](ctx, a); return err },
		"ReadBuffer": func() error { _, err := a.ReadBuffer(ctx); return err },
		"Rows":       func() error { _, err := array.Rows[int32](ctx, a, []int{0, 3}); return err },
		"Batches": func() error {
			for _, err := range array.Batches[int32](ctx, a, 1) {
				return err
			}
			return nil
		},
		"RowReader": func() error {
			reader, err := array.NewRowReader[int32](a, 1<<20)
			if err == nil {
				_, err = reader.Row(ctx, 0)
			}
			return err
		},
	} {
		if err := read(); !errors.Is(err, gozarr.ErrTooLarge) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
