package icechunk_test

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/testing/testserver"
	"github.com/gozarr/gozarr/rechunk"
)

// sevens is too long for a chunk to be inline.
var sevens = bytes.Repeat([]byte{7}, 600)

func putSevens(t *testing.T, st *blobstore.Store, path string) {
	expect.NoError(t, st.Put(t.Context(), path+"/zarr.json", []byte(`{"zarr_format":3,"node_type":"array","shape":[600],"data_type":"uint8","fill_value":0,
		"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[600]}},"chunk_key_encoding":{"name":"default"},"codecs":[{"name":"bytes"}]}`)))
	expect.NoError(t, st.Put(t.Context(), path+"/c/0", sevens))
}

// publish makes a repository whose array "g/v" holds sevens, as does "v".
func publish(t *testing.T, st *blobstore.Store) {
	session := begin(t, createIn(t, st))
	_, err := group.Create(t.Context(), session.Store(), "g", group.Spec{})
	expect.NoError(t, err)
	putSevens(t, session.Store(), "v")
	putSevens(t, session.Store(), "g/v")
	finish(t, session)
}

func readSevens(t *testing.T, st *blobstore.Store, path string) *array.Array {
	t.Helper()
	a, err := array.Open(t.Context(), st, path)
	if err != nil {
		t.Errorf("open %q in %s: %v", path, st.URL(), err)
		return nil
	}
	wantSevens(t, a)
	return a
}

func wantSevens(t *testing.T, a *array.Array) {
	t.Helper()
	if got, err := array.Read[uint8](t.Context(), a); err != nil || !bytes.Equal(got.Data, sevens) {
		t.Errorf("read %.4x: %v", got.Data, err)
	}
}

// serveFolder gives the status that absent returns for a file that is not there.
func serveFolder(t *testing.T, dir string, absent func() int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if info, err := os.Stat(dir + r.URL.Path); err != nil || info.IsDir() {
			w.WriteHeader(absent())
			return
		}
		http.ServeFile(w, r, dir+r.URL.Path)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func notFound() int { return http.StatusNotFound }

func TestRequestsForOneChunkByABareAddress(t *testing.T) {
	dir := t.TempDir()
	publish(t, expect.Open(t, dir+"/a/b/data"))
	publish(t, expect.Open(t, dir+"/a/b/data.icechunk"))
	open, closed := serveFolder(t, dir, notFound), serveFolder(t, dir, func() int { return http.StatusForbidden })
	// The repo file, the snapshot, the manifest and the chunk are four. Plain Zarr's documents are four more.
	for _, c := range []struct {
		address, path string
		most          int64
	}{
		{open + "/a/b/data.icechunk", "v", 4}, {open + "/a/b/data.icechunk/g/v", "", 4},
		{open + "/a/b/data", "g/v", 8}, {open + "/a/b/data/v", "", 9},
		{closed + "/a/b/data", "g/v", 5}, {closed + "/a/b/data/v", "", 6},
	} {
		st := expect.Open(t, c.address, blobstore.WithoutHedging())
		if readSevens(t, st, c.path); st.Stats().Requests > c.most {
			t.Errorf("%s took %d requests, want at most %d", c.address, st.Stats().Requests, c.most)
		}
	}
}

func TestAHandleFromKeptMetadataReadsTheRepository(t *testing.T) {
	dir := t.TempDir()
	publish(t, expect.Open(t, dir+"/data"))
	kept := readSevens(t, expect.Open(t, dir+"/data"), "g/v").Metadata()
	for _, root := range []string{dir, serveFolder(t, dir, notFound)} {
		for address, path := range map[string]string{"/data": "g/v", "/data/g/v": ""} {
			for _, opts := range [][]array.Option{nil, {array.WithCache(array.NewCache(1 << 20))}} {
				a, err := array.FromMetadata(expect.Open(t, root+address), path, kept, opts...)
				expect.NoError(t, err)
				var readers sync.WaitGroup
				for range 4 {
					readers.Go(func() { wantSevens(t, a) })
				}
				readers.Wait()
			}
		}
	}
}

func TestViewsMadeBeforeDetectionFollowIt(t *testing.T) {
	dir := t.TempDir()
	publish(t, expect.Open(t, dir+"/data"))
	for _, root := range []string{dir, serveFolder(t, dir, notFound)} {
		st := expect.Open(t, root+"/data/g/v")
		parent, name := st.Parent()
		batch, _ := parent.Batch()
		metadata := readSevens(t, st, "").Metadata()
		for _, view := range []*blobstore.Store{parent, batch} {
			a, err := array.FromMetadata(view, name, metadata)
			expect.NoError(t, err)
			wantSevens(t, a)
			expect.Error(t, view.Put(t.Context(), "zarr.json", nil), gozarr.ErrReadOnly, "")
		}
		expect.NoError(t, parent.Close())
		readSevens(t, st, "")

		// The first use may be that of a parent, and of many goroutines.
		st = expect.Open(t, root+"/data/g/v")
		parent, name = st.Parent()
		var users sync.WaitGroup
		for range 4 {
			users.Go(func() { readSevens(t, parent, name) })
			users.Go(func() { readSevens(t, parent.Sub(name), "") })
		}
		users.Wait()
		expect.NoError(t, parent.Close())

		report, err := inspect.Verify(t.Context(), expect.Open(t, root+"/data"))
		if err != nil || !report.OK {
			t.Errorf("verify: %+v, %v", report, err)
		}
		copied := blobstore.NewMemory()
		expect.NoError(t, rechunk.Copy(t.Context(), expect.Open(t, root+"/data/g"), copied, rechunk.Spec{}))
		readSevens(t, copied, "v")
	}
}

func TestAPlainNodeAmongARepositorysFilesKeepsItsChunks(t *testing.T) {
	dir := t.TempDir()
	files := expect.Open(t, dir).Base()
	publish(t, files)
	putSevens(t, files, "stray")
	st := expect.Open(t, dir+"/stray")
	_, err := array.Open(t.Context(), st, "absent")
	expect.Error(t, err, gozarr.ErrNotFound, "")
	readSevens(t, st, "")
}

func TestAnOutageIsNotTakenForAPlainFolder(t *testing.T) {
	dir := t.TempDir()
	publish(t, expect.Open(t, dir+"/data"))
	var down atomic.Bool
	files := http.FileServer(http.Dir(dir))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() && path.Base(r.URL.Path) == "repo" {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		files.ServeHTTP(w, r)
	}))
	defer server.Close()
	for address, path := range map[string]string{"/data": "v", "/data/g/v": ""} {
		down.Store(true)
		st := expect.Open(t, server.URL+address, blobstore.WithRetries(blobstore.Retries{Attempts: 1}))
		if _, err := array.Open(t.Context(), st, path); err == nil || errors.Is(err, gozarr.ErrNotFound) {
			t.Errorf("%s gives %v", address, err)
		}
		down.Store(false)
		readSevens(t, st, path)
	}
}

func TestNoNodeIsCreatedAmongTheFilesOfARepositoryOrASet(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	source := blobstore.NewMemory()
	putSevens(t, source, "v")
	for _, above := range []*blobstore.Store{expect.Open(t, dir), blobstore.NewMemory(), testserver.S3(t)} {
		_, err := group.Create(ctx, above, "", group.Spec{})
		expect.NoError(t, err)
		copyFixture(t, "spec1", above.Sub("one"))
		publish(t, above.Sub("two"))
		expect.NoError(t, above.Put(ctx, "set/.zmetadata", []byte(`{"metadata":{},"record_size":10}`)))
		before := keysUnder(t, above, "")
		for _, path := range []string{"one", "one/x", "two", "two/x/y", "set", "set/x"} {
			_, err := array.Create(ctx, above, path, array.Spec{Shape: []int{2}, Type: dtype.Uint8})
			expect.Error(t, err, gozarr.ErrReadOnly, "")
			_, err = group.Create(ctx, above, path, group.Spec{})
			expect.Error(t, err, gozarr.ErrReadOnly, "")
			if _, err = cf.Create(ctx, above, path, cf.Spec{}); err == nil {
				t.Errorf("cf.Create at %s", path)
			}
			if _, err = dataset.Create(ctx, above, path, dataset.Spec{Columns: []dataset.Column{{Name: "a", Type: dtype.Uint8}}}); err == nil {
				t.Errorf("dataset.Create at %s", path)
			}
			if above.LocalFolder() || !strings.Contains(path, "/") {
				if err := rechunk.Copy(ctx, source.Sub("v"), above.Sub(path), rechunk.Spec{}); err == nil {
					t.Errorf("copy to %s", path)
				}
			}
		}
		after := keysUnder(t, above, "")
		slices.Sort(before)
		if slices.Sort(after); !slices.Equal(before, after) {
			t.Errorf("the files of %s were %q, and are %q", above.URL(), before, after)
		}
		// A name alone means nothing.
		putSevens(t, above, "run/snapshots")
		_, err = group.Create(ctx, above, "run", group.Spec{})
		expect.NoError(t, err)
	}
}
