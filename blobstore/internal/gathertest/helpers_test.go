package gathertest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	_ "github.com/gozarr/gozarr/blobstore/kerchunk"
)

// The array has bytes for elements and no compression, so any range of a file is a chunk.
const (
	rows, columns           = 24, 20
	chunkRows, chunkColumns = 2, 4
	across                  = columns / chunkColumns
	chunkCount              = rows / chunkRows * across
	chunkBytes              = chunkRows * chunkColumns
	fill                    = 7

	gap     = 256 << 10 // the cost of a request to a server
	longest = 32 * gap
)

const document = `{"zarr_format":3,"node_type":"array","shape":[24,20],"data_type":"uint8","fill_value":7,
"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[2,4]}},"chunk_key_encoding":{"name":"default"},"codecs":[{"name":"bytes"}]}`

const (
	origin = "s3://archive/" // what references name, which is always mapped to the test's server or folder
	etag   = "first"
)

var modified = time.Unix(1_700_000_000, 0)

// A span is a range of a file. A chunk that is not stored has no file.
type span struct {
	file     string
	from, to int
}

// An archive is files behind a server that records its requests, and the chunks that lie in them.
type archive struct {
	t      *testing.T
	url    string
	files  map[string][]byte
	chunks [chunkCount]span

	mu   sync.Mutex
	sent []span
}

func newArchive(t *testing.T, size int, place func(chunk int) (file string, offset int)) *archive {
	a := &archive{t: t, files: map[string][]byte{}}
	for chunk := range a.chunks {
		file, offset := place(chunk)
		if file == "" {
			continue
		}
		a.chunks[chunk] = span{file, offset, offset + chunkBytes}
		if a.files[file] == nil {
			a.files[file] = make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{byte(len(a.files))}).Read(a.files[file])
		}
	}
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	a.url = server.URL + "/"
	return a
}

// scattered puts the chunks in any order, in clusters in three files. Some overlap, some are
// the same bytes, and some are not stored.
func scattered(t *testing.T, random *rand.Rand) *archive {
	return newArchive(t, 4*gap, func(int) (string, int) {
		if random.IntN(10) == 0 {
			return "", 0
		}
		return fmt.Sprint("f", random.IntN(3)), random.IntN(3)*(gap+60) + random.IntN(12)*5
	})
}

// backwards puts the chunks in one file with no gaps, the last first.
func backwards(t *testing.T) *archive {
	return newArchive(t, chunkCount*chunkBytes, func(chunk int) (string, int) { return "f", (chunkCount - 1 - chunk) * chunkBytes })
}

func (a *archive) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	asked := span{file: r.URL.Path[1:]}
	_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &asked.from, &asked.to)
	asked.to++
	a.mu.Lock()
	a.sent = append(a.sent, asked)
	data, ok := a.files[asked.file]
	a.mu.Unlock()
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("ETag", `"`+etag+`"`)
	http.ServeContent(w, r, "", modified, bytes.NewReader(data))
}

// requests returns those since the last call, sorted.
func (a *archive) requests() []span {
	a.mu.Lock()
	defer a.mu.Unlock()
	sent := a.sent
	a.sent = nil
	return sorted(sent)
}

func sorted(spans []span) []span {
	slices.SortFunc(spans, func(x, y span) int {
		if x.file != y.file {
			return strings.Compare(x.file, y.file)
		}
		return x.from - y.from
	})
	return spans
}

// expect compares the requests with a model, which joins any two ranges that are close until none are.
func (a *archive) expect(what string, chunks []int) {
	a.t.Helper()
	var want []span
	for _, chunk := range chunks {
		next := a.chunks[chunk]
		if next.file == "" {
			continue
		}
		for i := 0; i < len(want); i++ {
			if s := want[i]; s.file == next.file && s.from <= next.to+gap && next.from <= s.to+gap {
				next.from, next.to = min(next.from, s.from), max(next.to, s.to)
				want, i = slices.Delete(want, i, i+1), -1
			}
		}
		want = append(want, next)
	}
	if got := a.requests(); !slices.Equal(got, sorted(want)) {
		a.t.Errorf("%s: the requests are\n%v, want\n%v", what, got, want)
	}
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// model returns the values at some rows and columns, and the chunks that they lie in.
func (a *archive) model(ys, xs []int) (values []uint8, chunks []int) {
	for _, y := range ys {
		for _, x := range xs {
			chunk, value := y/chunkRows*across+x/chunkColumns, uint8(fill)
			if s := a.chunks[chunk]; s.file != "" {
				value = a.files[s.file][s.from+y%chunkRows*chunkColumns+x%chunkColumns]
			}
			values, chunks = append(values, value), append(chunks, chunk)
		}
	}
	slices.Sort(chunks)
	return values, slices.Compact(chunks)
}

// check reads all of an array, and compares it with the model.
func (a *archive) check(what string, st *blobstore.Store, opts ...array.Option) {
	a.t.Helper()
	got, err := array.Read[uint8](a.t.Context(), openArray(a.t, st, opts...))
	if want, _ := a.model(upTo(rows), upTo(columns)); err != nil || !slices.Equal(got.Data, want) {
		a.t.Errorf("%s: got %v, %v, want %v", what, got.Data, err, want)
	}
}

func keyOf(chunk int) string { return fmt.Sprintf("c/%d/%d", chunk/across, chunk%across) }

// kerchunk opens a reference set of the archive. Options come before the one that leads to the server.
func (a *archive) kerchunk(opts ...blobstore.Option) *blobstore.Store {
	return open(a.t, a.writeSet(), append(opts, blobstore.WithAllowedRefs(origin, a.url))...)
}

func (a *archive) writeSet() string {
	refs := map[string]any{"zarr.json": document}
	for chunk, s := range a.chunks {
		if s.file != "" {
			refs[keyOf(chunk)] = []any{origin + s.file, s.from, s.to - s.from}
		}
	}
	set, err := json.Marshal(refs)
	must(a.t, err)
	path := filepath.Join(a.t.TempDir(), "refs.json")
	must(a.t, os.WriteFile(path, set, 0o600))
	return path
}

func open(t *testing.T, address string, opts ...blobstore.Option) *blobstore.Store {
	t.Helper()
	st, err := blobstore.Open(t.Context(), address, append(opts, blobstore.WithoutHedging())...)
	must(t, err)
	t.Cleanup(func() { _ = st.Close() })
	return st
}

func openArray(t *testing.T, st *blobstore.Store, opts ...array.Option) *array.Array {
	t.Helper()
	a, err := array.Open(t.Context(), st, "", opts...)
	must(t, err)
	return a
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
