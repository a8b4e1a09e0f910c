package cloudtest

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/flaky"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// refusing answers with an error code where S3, GCS's XML API and Azure put one. Like them, it echoes the request.
func refusing(status int, code string) testserver.Wrapper {
	return answering(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("X-Ms-Error-Code", code)
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Detail>%s %s</Detail></Error>", code, r.URL.Query().Get("sig"), r.Header.Get("Authorization"))
	})
}

// everyRead returns the errors of each way to read a store, and an array in it.
func everyRead(t *testing.T, s *blobstore.Store) []error {
	ctx := t.Context()
	_, statErr := s.Stat(ctx, "k")
	_, openErr := array.Open(ctx, s, "")
	errs := []error{get(t, s, "k"), statErr, openErr, s.Update(ctx, "k", noLimit, func([]byte, bool) (blobstore.Change, error) {
		return blobstore.Change{Skip: true}, nil
	})}
	for _, spec := range []array.Spec{{}, {Compression: "none"}, {Shards: []int{1 << 20}}} {
		spec.Shape, spec.Type, spec.Chunks = []int{1 << 20}, dtype.Int32, []int{1 << 18}
		m, err := spec.Metadata()
		must(t, err)
		a, err := array.FromMetadata(s, "", m)
		must(t, err)
		_, err = array.Read[int32](ctx, a, array.At(5))
		errs = append(errs, err)
	}
	return errs
}

func wantEveryOperationFails(t *testing.T, s *blobstore.Store, kind error) {
	t.Helper()
	ctx := t.Context()
	for _, err := range append(everyRead(t, s), s.Put(ctx, "k", nil), s.Create(ctx, "k", nil), s.Delete(ctx, "k"), s.DeleteAll(ctx, "")) {
		wantError(t, err, kind, "")
	}
}

func TestForbiddenIsNeverFill(t *testing.T) {
	each(t, mocks, func(t *testing.T, start server) {
		b := start(t, refusing(http.StatusForbidden, "AccessDenied"))
		wantEveryOperationFails(t, b.Open(t), fs.ErrPermission)
		wantEveryOperationFails(t, fromBucket(t, gocloudBucket(t, b)), fs.ErrPermission)
	})
}

func TestRefusedConnectionIsNeverFill(t *testing.T) {
	each(t, mocks, func(t *testing.T, start server) {
		b := start(t, refusing(http.StatusTeapot, ""))
		stopped := httptest.NewServer(nil)
		b.Endpoint = stopped.URL
		s := b.Open(t, blobstore.WithRetries(blobstore.Retries{Attempts: 2, Delay: time.Microsecond}))
		stopped.Close()
		wantEveryOperationFails(t, s, nil)
	})
}

func TestMissingBucketIsNeverFill(t *testing.T) {
	all := map[string]server{"azure mock": func(t testing.TB, _ testserver.Wrapper) testserver.Bucket {
		return mocks["azure"](t, refusing(http.StatusNotFound, "ContainerNotFound"))
	}}
	for name, start := range servers {
		all[name] = start
	}
	each(t, all, func(t *testing.T, start server) {
		b := start(t, nil)
		b.Name += "-missing"
		wantEveryOperationFails(t, b.Open(t), nil)
		wantEveryOperationFails(t, fromBucket(t, gocloudBucket(t, b)), nil)
	})
}

func TestHTTPFailuresAreNeverFill(t *testing.T) {
	for _, wrap := range []testserver.Wrapper{refusing(http.StatusForbidden, "AccessDenied"), refusing(http.StatusNotFound, "NoSuchBucket"), nil} {
		server := httptest.NewUnstartedServer(nil)
		if wrap != nil {
			server.Config.Handler = wrap(nil)
		}
		if server.Start(); wrap == nil {
			server.Close()
		}
		for _, err := range everyRead(t, open(t, server.URL, quickRetries)) {
			wantError(t, err, nil, "")
		}
		server.Close()
	}
}

func TestS3WithoutPermissionToList(t *testing.T) {
	b := testserver.S3Bucket(t, refusing(http.StatusForbidden, "AccessDenied"))
	wantError(t, get(t, b.Open(t), "k"), fs.ErrPermission, "forbidden_as_missing=true")
	lenient := open(t, b.URL("")+"&forbidden_as_missing=true", b.Options()...)
	wantError(t, get(t, lenient, "k"), gozarr.ErrNotFound, "")
	wantError(t, lenient.Delete(t.Context(), "k"), fs.ErrPermission, "")

	b = testserver.S3Bucket(t, refusing(http.StatusForbidden, "InvalidAccessKeyId"))
	wantError(t, get(t, b.Open(t, blobstore.WithForbiddenAsMissing()), "k"), fs.ErrPermission, "InvalidAccessKeyId")
}

// The store's count and the server's agree only if no SDK retries on its own.
func TestRetriesAreBounded(t *testing.T) {
	each(t, mocks, func(t *testing.T, start server) {
		for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
			var requests atomic.Int64
			s := start(t, func(http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					// GCS also looks for its bucket, once.
					if r.URL.Query().Get("maxResults") != "1" {
						requests.Add(1)
					}
					refusing(status, "SlowDown")(nil).ServeHTTP(w, r)
				})
			}).Open(t, blobstore.WithRetries(blobstore.Retries{Attempts: 3, Delay: time.Microsecond}))
			ctx := t.Context()
			for _, err := range []error{get(t, s, "k"), s.Put(ctx, "k", []byte("v")), s.Delete(ctx, "k"), s.DeleteAll(ctx, "")} {
				wantError(t, err, nil, "gave up")
			}
			if stats := s.Stats(); requests.Load() != 12 || stats.Requests != 12 || stats.Retries != 8 {
				t.Errorf("the server saw %d requests, and the store %+v", requests.Load(), stats)
			}
		}
	})
}

func TestStalledRequestsTimeOut(t *testing.T) {
	each(t, mocks, func(t *testing.T, start server) {
		b := start(t, flaky.Wrap(func(*http.Request) flaky.Fault { return flaky.Stall }))
		s := b.Open(t, blobstore.WithRetries(blobstore.Retries{Attempts: 2, Delay: time.Microsecond, Timeout: 30 * time.Millisecond}))
		wantError(t, get(t, s, "k"), os.ErrDeadlineExceeded, "stalled")
		wantError(t, s.Put(t.Context(), "k", []byte("v")), os.ErrDeadlineExceeded, "stalled")
		wantError(t, s.Create(t.Context(), "k", []byte("v")), gozarr.ErrOutcomeUnknown, "stalled")
	})
}

// The stalled request never ends by itself, so only a hedge can finish the read.
func TestAStalledReadIsHedged(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		var stall atomic.Bool
		b := start(t, flaky.Wrap(func(r *http.Request) flaky.Fault {
			if strings.HasSuffix(r.URL.Path, "/k") && stall.Swap(false) {
				return flaky.Stall
			}
			return nil
		}))
		s := open(t, b.URL("")+"&hedging=true", b.Options()...)
		must(t, s.Put(t.Context(), "k", []byte("v")))
		wantError(t, get(t, s, "absent"), gozarr.ErrNotFound, "")
		stall.Store(true)
		if wantObject(t, s, "k", "v"); s.Stats().Hedges == 0 {
			t.Errorf("%+v", s.Stats())
		}
	})
}

// The rival writes the very same bytes, before or after the write whose reply is lost.
func TestLostReplyIsRecognisedByItsTag(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		var next atomic.Pointer[flaky.Fault]
		b := start(t, flaky.Wrap(func(r *http.Request) flaky.Fault {
			if r.Method == http.MethodPut || r.Method == http.MethodPost {
				if fault := next.Swap(nil); fault != nil {
					return *fault
				}
			}
			return nil
		}))
		s, rival := b.Open(t, quickRetries), b.Open(t)
		for i, applied := range []bool{true, false, true} {
			next.Store(new(flaky.Fault(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if applied {
					server.ServeHTTP(httptest.NewRecorder(), r)
				}
				if err := rival.Update(t.Context(), "k", noLimit, appending("x")); err != nil {
					t.Error(err)
				}
				flaky.Reset(w, r, server)
			})))
			must(t, s.Update(t.Context(), "k", noLimit, appending("x")))
			wantObject(t, s, "k", strings.Repeat("xx", i+1))
		}
	})
}

func TestServerWithoutConditionalWrites(t *testing.T) {
	b, ctx := testserver.S3Bucket(t, flaky.Wrap(func(r *http.Request) flaky.Fault {
		if r.Header.Get("If-Match")+r.Header.Get("If-None-Match") == "" {
			return nil
		}
		return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			refusing(http.StatusNotImplemented, "NotImplemented")(nil).ServeHTTP(w, r)
		}
	})), t.Context()
	wantError(t, b.Open(t).Create(ctx, "k", nil), gozarr.ErrUnsupported, "single_writer")
	wantError(t, b.Open(t).Update(ctx, "k", noLimit, appending("x")), gozarr.ErrUnsupported, "single_writer")
	s := open(t, b.URL("")+"&single_writer=true", b.Options()...)
	must(t, s.Create(ctx, "k", []byte("a")))
	wantError(t, s.Create(ctx, "k", nil), gozarr.ErrExists, "")
	must(t, s.Update(ctx, "k", noLimit, appending("b")))
	wantObject(t, s, "k", "ab")
}

// GCS keeps a checksum of each whole object, which its client does not verify for a range.
func TestDamageOnTheWayFromGCSIsNoticed(t *testing.T) {
	t.Parallel()
	objects := map[string][]byte{"large": bytes.Repeat([]byte("abc"), 2<<20), "small": []byte("abc")}
	var damage, bareRanges atomic.Bool
	b := testserver.GCSBucket(t, func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer := httptest.NewRecorder()
			server.ServeHTTP(answer, r)
			maps.Copy(w.Header(), answer.Header())
			if bareRanges.Load() && answer.Code == http.StatusPartialContent {
				w.Header().Del("X-Goog-Hash")
			}
			if body := answer.Body.Bytes(); objects[path.Base(r.URL.Path)] != nil && damage.Swap(false) {
				body[0]++
			}
			w.WriteHeader(answer.Code)
			_, _ = w.Write(answer.Body.Bytes())
		})
	})
	for key, data := range objects {
		must(t, b.Open(t).Put(t.Context(), key, data))
	}
	for _, bare := range []bool{false, true} {
		bareRanges.Store(bare)
		for key := range objects {
			s := b.Open(t)
			read := func(key string, damaged bool) {
				damage.Store(damaged)
				if got, err := s.Get(t.Context(), key, noLimit); err != nil || !bytes.Equal(got, objects[key]) {
					t.Errorf("%s, with ranges that have no checksum %t: got %.3q and error %v", key, bare, got, err)
				}
			}
			read("large", true)
			read("large", false) // After this, the first request names a range.
			read(key, true)
		}
	}
}
