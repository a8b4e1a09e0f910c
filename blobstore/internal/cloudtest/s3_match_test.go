package cloudtest

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/flaky"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// readingIfMatch makes a server take If-Match to mean what read returns. An empty text is no condition.
func readingIfMatch(read func(etag string, quoted bool) string) testserver.Wrapper {
	return func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if sent := r.Header.Get("If-Match"); sent != "" {
				etag := strings.Trim(sent, `"`)
				r.Header.Del("If-Match")
				if meant := read(etag, etag != sent); meant != "" {
					r.Header.Set("If-Match", `"`+meant+`"`)
				}
			}
			server.ServeHTTP(w, r)
		})
	}
}

var likeCeph = readingIfMatch(func(etag string, quoted bool) string {
	if quoted {
		return "never"
	}
	return etag
})

// racing returns an update that appends text, and that has rival run after each of its first reads.
func racing(text string, races int, rival func()) func([]byte, bool) (blobstore.Change, error) {
	return func(old []byte, exists bool) (blobstore.Change, error) {
		if races--; races >= 0 {
			rival()
		}
		return appending(text)(old, exists)
	}
}

func TestS3ServerThatWantsBareETags(t *testing.T) {
	t.Parallel()
	const writers, rounds = 4, 5
	for name, wrap := range map[string]testserver.Wrapper{
		"steady":  likeCeph,
		"failing": func(server http.Handler) http.Handler { return flaky.OneInFive()(likeCeph(server)) },
	} {
		t.Run(name, func(t *testing.T) {
			b, ctx := testserver.S3Bucket(t, wrap), t.Context()
			s := b.Open(t, quickRetries)
			must(t, s.Put(ctx, "k", []byte("-")))
			var group errgroup.Group
			for range writers {
				own := b.Open(t, quickRetries)
				group.Go(func() (err error) {
					for i := 0; i < rounds && err == nil; i++ {
						err = own.Update(ctx, "k", noLimit, appending("x"))
					}
					return err
				})
			}
			must(t, group.Wait())
			wantObject(t, s, "k", "-"+strings.Repeat("x", writers*rounds))
			if n := count(t, s); n != 1 {
				t.Errorf("%d objects are left", n)
			}
		})
	}
}

func TestS3FormOfETagIsLearnedOnceEvenBesideABusyRival(t *testing.T) {
	t.Parallel()
	var quoted atomic.Int64
	b, ctx := testserver.S3Bucket(t, func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.Header.Get("If-Match"), `"`) {
				quoted.Add(1)
			}
			likeCeph(server).ServeHTTP(w, r)
		})
	}), t.Context()
	s, rival, value := b.Open(t), b.Open(t), ""
	overwrite := func() {
		value += "r"
		must(t, rival.Put(ctx, "k", []byte(value)))
	}
	overwrite()
	const races = 40
	must(t, s.Update(ctx, "k", noLimit, racing("x", races, overwrite)))
	must(t, s.Update(ctx, "k", noLimit, appending("y")))
	if wantObject(t, s, "k", value+"xy"); quoted.Load() >= races {
		t.Errorf("%d writes had quotes", quoted.Load())
	}
}

func TestS3LostRacesCostNothingMoreWhereQuotesWork(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	b, ctx := testserver.S3Bucket(t, flaky.Wrap(func(r *http.Request) flaky.Fault {
		if requests.Add(1); !strings.HasPrefix(r.Header.Get("If-Match")+`"`, `"`) {
			t.Errorf("sent If-Match: %s", r.Header.Get("If-Match"))
		}
		return nil
	})), t.Context()
	s, rival := b.Open(t), b.Open(t)
	must(t, rival.Put(ctx, "k", []byte("-")))
	must(t, s.Update(ctx, "k", noLimit, racing("x", 3, func() { must(t, rival.Update(ctx, "k", noLimit, appending("r"))) })))
	if counted := s.Stats().Requests + rival.Stats().Requests; requests.Load() != counted {
		t.Errorf("the server saw %d requests, and the stores %d", requests.Load(), counted)
	}
	wantObject(t, s, "k", "-rrrx")
}

func TestS3BareETagIsNotSentUnlessItIsEnforced(t *testing.T) {
	t.Parallel()
	for name, bare := range map[string]string{"ignored": "", "refused": "never"} {
		t.Run(name, func(t *testing.T) {
			s := testserver.S3With(t, readingIfMatch(func(_ string, quoted bool) string {
				if quoted {
					return "never"
				}
				return bare
			}))
			must(t, s.Put(t.Context(), "k", []byte("-")))
			wantError(t, s.Update(t.Context(), "k", noLimit, appending("x")), gozarr.ErrUnsupported, "does not honour If-Match")
			if wantObject(t, s, "k", "-"); count(t, s) != 1 {
				t.Error("the scratch object is left")
			}
		})
	}
}

// An object that keeps returning to one version makes a server that takes quotes look like one that does not.
func TestS3ReturningVersionDoesNotDropTheQuotes(t *testing.T) {
	t.Parallel()
	var refusals atomic.Int64
	s := testserver.S3With(t, func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if sent := r.Header.Get("If-Match"); sent != "" && strings.HasSuffix(r.URL.Path, "/k") {
				if !strings.HasPrefix(sent, `"`) {
					t.Errorf("sent If-Match: %s", sent)
				}
				if refusals.Add(1) <= 3 {
					r.Header.Set("If-Match", `"never"`)
				}
			}
			server.ServeHTTP(w, r)
		})
	})
	must(t, s.Put(t.Context(), "k", []byte("-")))
	must(t, s.Update(t.Context(), "k", noLimit, appending("x")))
	wantObject(t, s, "k", "-x")
}
