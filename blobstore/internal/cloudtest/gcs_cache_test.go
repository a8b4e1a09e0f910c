package cloudtest

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// publicCache repeats its first answer to each read or lookup of an object, whatever the
// request's Cache-Control says, as GCS does for a public one.
func publicCache(server http.Handler) http.Handler {
	var mu sync.Mutex
	kept := map[string]*httptest.ResponseRecorder{}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || strings.HasSuffix(r.URL.Path, "/o") {
			server.ServeHTTP(w, r)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		request := r.URL.String() + r.Header.Get("Range")
		answer := kept[request]
		if answer == nil {
			answer = httptest.NewRecorder()
			if server.ServeHTTP(answer, r); answer.Code != http.StatusNotFound {
				answer.Header().Set("Cache-Control", "public, max-age=3600")
				kept[request] = answer
			}
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	})
}

func TestGCSReadsAreCurrentDespiteItsCache(t *testing.T) {
	t.Parallel()
	b, ctx := testserver.GCSBucket(t, publicCache), t.Context()
	for key, s := range map[string]*blobstore.Store{"own client": b.Open(t), "caller's client": fromBucket(t, gocloudBucket(t, b))} {
		want := ""
		for _, letter := range []string{"a", "b", "c"} {
			must(t, s.Update(ctx, key, noLimit, appending(letter)))
			want += letter
			wantObject(t, s, key, want)
			if info, err := s.Stat(ctx, key); err != nil || info.Size != int64(len(want)) {
				t.Errorf("%s: got %+v and %v for %q", key, info, err, want)
			}
			// The second offset lies beyond the object until the last round.
			for _, off := range []int64{-1, 2} {
				o, err := s.Snapshot(ctx, key, blobstore.Info{})
				must(t, err)
				last := make([]byte, 1)
				if err := o.ReadAt(ctx, last, off); off >= int64(len(want)) {
					wantError(t, err, gozarr.ErrCorrupt, "too few")
				} else if err != nil || string(last) != letter {
					t.Errorf("%s: got %q and %v at %d of %q", key, last, err, off, want)
				}
				must(t, o.Close())
			}
		}
		must(t, s.Delete(ctx, key))
		wantError(t, get(t, s, key), gozarr.ErrNotFound, "")
	}
}
