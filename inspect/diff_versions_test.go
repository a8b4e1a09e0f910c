package inspect_test

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/inspect"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A history is a repository with one array of 8 by 8 chunks, which are too long to be inline.
type history struct {
	t     *testing.T
	files *blobstore.Store
	repo  *icechunk.Repository
}

const side, chunkSide = 128, 16

func newHistory(t *testing.T, files *blobstore.Store) history {
	repo, err := icechunk.Create(t.Context(), files)
	succeed(t, err)
	h := history{t, files, repo}
	h.commit(func(st *blobstore.Store) {
		a, err := array.Create(t.Context(), st, "g/a", array.Spec{Shape: []int{side, side}, Chunks: []int{chunkSide, chunkSide}, Type: dtype.Int32, Compression: "none"})
		succeed(t, err)
		succeed(t, array.Fill(t.Context(), a, int32(1), array.Range(chunkSide, side)))
	})
	succeed(t, repo.CreateTag(t.Context(), "old", icechunk.Branch("main")))
	return h
}

func (h history) commit(change func(*blobstore.Store)) {
	s, err := h.repo.Session(h.t.Context(), "main")
	succeed(h.t, err)
	change(s.Store())
	_, err = s.Commit(h.t.Context(), "")
	succeed(h.t, err)
}

func (h history) at(v icechunk.Version) *blobstore.Store {
	st, err := h.repo.Store(h.t.Context(), v)
	succeed(h.t, err)
	return st
}

func TestDiffOfVersionsReadsOnlyChangedChunks(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	open := func(url string) *blobstore.Store {
		st, err := blobstore.Open(ctx, url, blobstore.WithoutSync())
		succeed(t, err)
		t.Cleanup(func() { st.Close() })
		return st
	}
	var chunkReads atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/chunks/") {
			chunkReads.Add(1)
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	defer server.Close()

	h, random := newHistory(t, open(dir)), rand.New(rand.NewPCG(1, 2))
	order := random.Perm(64)
	var wantReads, wantCount int64
	first := []int{side}
	for _, batch := range [][]int{order[:1], order[1:4], order[4:40]} {
		h.commit(func(st *blobstore.Store) {
			a, err := array.Open(ctx, st, "g/a")
			succeed(t, err)
			for i, chunk := range batch {
				y, x := chunk/8*chunkSide, chunk%8*chunkSide
				stored, value, count := y > 0, int32(2), int64(chunkSide*chunkSide)
				wantReads++
				switch {
				case stored && i%3 == 1: // The chunk is deleted.
					value = 0
				case stored && i%3 == 2: // It gets a new reference, but the same values.
					value, count = 1, 0
					fallthrough
				case stored:
					wantReads++
				}
				succeed(t, array.Fill(ctx, a, value, array.Range(y, y+chunkSide), array.Range(x, x+chunkSide)))
				if wantCount += count; count > 0 && (y < first[0] || y == first[0] && x < first[1]) {
					first = []int{y, x}
				}
			}
		})
		for _, root := range []string{dir, server.URL} {
			chunkReads.Store(0)
			got, err := inspect.Diff(ctx, open(root+"|icechunk://tag.old/g"), open(root+"|icechunk:g"))
			succeed(t, err)
			if len(got.Differences) != 1 || got.Differences[0].Count != wantCount || !reflect.DeepEqual(got.Differences[0].Index, first) {
				t.Errorf("%s: got %+v, want %d values from %v", root, got.Differences, wantCount, first)
			}
			if root != dir && chunkReads.Load() != wantReads {
				t.Errorf("%d chunks were read, want %d", chunkReads.Load(), wantReads)
			}
		}
	}
}

func TestDiffTrustsEqualReferencesOnlyUnderEqualDecodingInOneRepository(t *testing.T) {
	ctx := t.Context()
	wantCount := func(a, b *blobstore.Store, want int64) {
		t.Helper()
		got, err := inspect.Diff(ctx, a, b)
		if err != nil || len(got.Differences) != 1 || got.Differences[0].Count != want {
			t.Errorf("got %+v, %v; want %d different values", got.Differences, err, want)
		}
	}
	h := newHistory(t, blobstore.NewMemory())
	old := h.at(icechunk.Tag("old"))
	for _, c := range []struct {
		from, to string
		count    int64
	}{{`"little"`, `"big"`, (side - chunkSide) * side}, {`"fill_value": 0`, `"fill_value": 7`, chunkSide * side}} {
		document, err := old.Get(ctx, "g/a/zarr.json", 1<<20)
		succeed(t, err)
		h.commit(func(st *blobstore.Store) {
			succeed(t, st.Put(ctx, "g/a/zarr.json", []byte(strings.Replace(string(document), c.from, c.to, 1))))
		})
		wantCount(old, h.at(icechunk.Branch("main")), c.count)
	}

	// A copy of the repository has the same references, and the same URL, but other bytes.
	files := blobstore.NewMemory()
	for entry, err := range h.files.List(ctx, "") {
		succeed(t, err)
		data, err := h.files.Get(ctx, entry.Key, 1<<20)
		succeed(t, err)
		if strings.HasPrefix(entry.Key, "chunks/") {
			data[0]++
		}
		succeed(t, files.Put(ctx, entry.Key, data))
	}
	repo, err := icechunk.Open(ctx, files)
	succeed(t, err)
	wantCount(old, history{t, files, repo}.at(icechunk.Tag("old")), 56)
}

func TestDiffReadsAMirrorThatOnlyAQueryTellsApart(t *testing.T) {
	ctx, h := t.Context(), newHistory(t, blobstore.NewMemory())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, err := h.files.Get(ctx, r.URL.Path[1:], 1<<20)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		if r.URL.Query().Get("site") == "mirror" && strings.HasPrefix(r.URL.Path, "/chunks/") {
			data[0]++
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}))
	defer server.Close()
	open := func(site string) *blobstore.Store {
		st, err := blobstore.Open(ctx, server.URL+"/?site="+site+"|icechunk:g/a")
		succeed(t, err)
		t.Cleanup(func() { st.Close() })
		return st
	}
	got, err := inspect.Diff(ctx, open("home"), open("mirror"))
	if err != nil || len(got.Differences) != 1 || got.Differences[0].Count != 56 {
		t.Errorf("got %+v, %v; want 56 different values", got.Differences, err)
	}
}
