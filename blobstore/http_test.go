package blobstore_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/flaky"
	"github.com/gozarr/gozarr/blobstore/storetest"
)

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

type sender func(w http.ResponseWriter, r *http.Request, data []byte)

func sendRanges(w http.ResponseWriter, r *http.Request, data []byte) {
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(data)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

// site serves objects beneath /data/.
func site(objects map[string][]byte, send sender) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if data, ok := objects[strings.TrimPrefix(r.URL.Path, "/data/")]; ok {
			send(w, r, data)
		} else {
			http.NotFound(w, r)
		}
	})
}

func TestHTTPContract(t *testing.T) {
	for name, send := range map[string]sender{
		"ranges": sendRanges,
		"ignores ranges": func(w http.ResponseWriter, r *http.Request, data []byte) {
			r.Header.Del("Range")
			sendRanges(w, r, data)
		},
		"no length and no version": func(w http.ResponseWriter, _ *http.Request, data []byte) {
			w.(http.Flusher).Flush()
			_, _ = w.Write(data)
		},
		"refuses suffixes": func(w http.ResponseWriter, r *http.Request, data []byte) {
			if strings.HasPrefix(r.Header.Get("Range"), "bytes=-") {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			sendRanges(w, r, data)
		},
		"stored with gzip": func(w http.ResponseWriter, r *http.Request, data []byte) {
			var packed bytes.Buffer
			z, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
			_, _ = z.Write(data)
			_ = z.Close()
			w.Header().Set("Content-Encoding", "gzip")
			sendRanges(w, r, packed.Bytes())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.RunReads(t, func(t *testing.T, objects map[string][]byte) *blobstore.Store {
				return open(t, serve(t, flaky.OneInFive()(site(objects, send)))+"/data/zarr.json", quickRetries)
			})
		})
	}
}

func TestWrongRangesAreRefused(t *testing.T) {
	for _, contentRange := range []string{"", "bytes 6-9/10", "bytes 0-3/10", "bytes 4-9/10", "bytes 4-7/7", "bytes 4-7", "lines 4-7/10", "bytes -4-7/10"} {
		s := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Range", contentRange)
			w.WriteHeader(http.StatusPartialContent)
			_, _ = io.WriteString(w, "four")
		})), quickRetries)
		_, err := readAt(t, s, "k", 4, 4)
		wantError(t, err, nil, "")
		wantError(t, get(t, s, "k"), nil, "")
	}
}

func TestChangeIsNoticedWithoutAStrongVersion(t *testing.T) {
	var requests atomic.Int64
	s := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `W/"weak"`)
		http.ServeContent(w, r, "", time.Unix(requests.Add(1), 0), strings.NewReader("0123456789"))
	})))
	o, err := s.Snapshot(t.Context(), "k", blobstore.Info{})
	must(t, err)
	defer o.Close()
	must(t, o.ReadAt(t.Context(), make([]byte, 2), -2))
	if info, err := o.Info(t.Context()); err != nil || info != (blobstore.Info{Size: 10}) || requests.Load() != 1 {
		t.Errorf("Info = %v, %v after %d requests", info, err, requests.Load())
	}
	wantError(t, o.ReadAt(t.Context(), make([]byte, 2), 0), gozarr.ErrConflict, "")
}

func TestHTTPFailuresAreNotMissingKeys(t *testing.T) {
	for _, c := range []struct {
		status   int
		body     string
		kind     error
		text     string
		attempts int64
	}{
		{403, "", fs.ErrPermission, "WithForbiddenAsMissing", 1},
		{401, "", fs.ErrPermission, "401", 1},
		{404, "<Error><Code>NoSuchBucket</Code></Error>", nil, "bucket", 1},
		{204, "", nil, "204", 1},
		{410, "", nil, "410", 1},
		{429, "", nil, "429", 10},
		{500, "", nil, "gave up", 10},
	} {
		s := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.body, c.status) })), quickRetries)
		wantError(t, get(t, s, "k"), c.kind, c.text)
		if stats := s.Stats(); stats.Requests != c.attempts || stats.Retries != c.attempts-1 {
			t.Errorf("status %d: %+v", c.status, stats)
		}
		if c.status == 403 {
			wantError(t, get(t, open(t, s.URL(), blobstore.WithForbiddenAsMissing()), "k"), gozarr.ErrNotFound, "")
		}
	}
}

func TestSecretsAreSentButNeverShown(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, _, _ := r.BasicAuth(); {
		case r.URL.Path == "/loop":
			http.Redirect(w, r, "/loop?token=SECRET", http.StatusFound)
		case r.URL.Path == "/reset":
			flaky.Reset(w, r, nil)
		case r.URL.Path == "/k" && r.URL.RawQuery == "sig=SECRET%2B" && user == "SECRET":
			_, _ = io.WriteString(w, "v")
		default:
			http.Error(w, r.URL.String(), http.StatusForbidden)
		}
	}))
	s := open(t, strings.Replace(server.URL, "//", "//SECRET:SECRET@", 1)+"?sig=SECRET%2B", quickRetries)
	wantObject(t, s, "k", "v")
	errs := []error{get(t, s, "loop"), get(t, s, "reset"), get(t, s, "forbidden")}
	server.Close()
	for _, err := range append(errs, get(t, s, "refused")) {
		_, unwraps := errors.AsType[*url.Error](err)
		if wantError(t, err, nil, "127.0.0.1"); strings.Contains(fmt.Sprint(s.URL(), err), "SECRET") || unwraps {
			t.Errorf("a secret shows in %s or %v", s.URL(), err)
		}
	}
}

func TestStallsTimeOut(t *testing.T) {
	t.Parallel()
	impatient := blobstore.WithRetries(blobstore.Retries{Delay: time.Microsecond, Timeout: 50 * time.Millisecond})
	for _, stall := range []flaky.Fault{flaky.Stall, flaky.StallBody} {
		wrap := flaky.Wrap(func(*http.Request) flaky.Fault { return stall })
		s := open(t, serve(t, wrap(site(map[string][]byte{"k": []byte("value")}, sendRanges)))+"/data", impatient)
		if wantError(t, get(t, s, "k"), os.ErrDeadlineExceeded, "stalled"); s.Stats().Reads != 3 {
			t.Errorf("%+v", s.Stats())
		}
	}
}

func TestRetryAfterYieldsToTheContext(t *testing.T) {
	for _, pause := range []string{"60", time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)} {
		s := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", pause)
			w.WriteHeader(http.StatusTooManyRequests)
		})), quickRetries)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := s.Get(ctx, "k", noLimit)
		cancel()
		if wantError(t, err, context.DeadlineExceeded, ""); s.Stats().Reads > 1 {
			t.Errorf("retried before %s: %+v", pause, s.Stats())
		}
	}
}

func TestBudgetBoundsRequestsAndKeepsConnections(t *testing.T) {
	const budget = 16
	var connections atomic.Int64
	arrived, leave := make(chan struct{}), make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-leave
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	s := open(t, server.URL, blobstore.WithMaxRequests(budget))
	for range 3 {
		var group sync.WaitGroup
		for range 2 * budget {
			group.Go(func() { wantObject(t, s, "k", "") })
		}
		for range 2 {
			for range budget {
				<-arrived
			}
			for range budget {
				leave <- struct{}{}
			}
		}
		group.Wait()
	}
	// On a busy machine the transport drops a connection now and then.
	if n := connections.Load(); n < budget || n > budget*5/4 {
		t.Errorf("%d connections for a budget of %d", n, budget)
	}
}

func TestZipOverHTTP(t *testing.T) {
	archive := makeZip(t, zip.Deflate, "zarr.json", "root", "g/a/zarr.json", "array")
	address := serve(t, flaky.OneInFive()(site(map[string][]byte{"a.ZIP": archive}, sendRanges))) + "/data/"
	s := open(t, address+"a.ZIP/g/a/?sig=x", quickRetries)
	wantObject(t, s, "zarr.json", "array")
	if wantKeys(t, s, "zarr.json"); !s.Remote() || s.Writable() || s.URL() != address+"a.ZIP/g/a" {
		t.Errorf("wrong traits for %s", s.URL())
	}
	_, err := blobstore.Open(t.Context(), address+"b.zip/g", quickRetries)
	wantError(t, err, gozarr.ErrNotFound, "b.zip")
	_, err = blobstore.CreateZip(t.Context(), address+"b.zip")
	wantError(t, err, gozarr.ErrReadOnly, "b.zip")
}

func TestBadCredentialsAreNeverMissingKeys(t *testing.T) {
	for body, want := range map[string]error{
		"":                                   gozarr.ErrNotFound,
		"<Code>AccessDenied</Code>":          gozarr.ErrNotFound,
		"<Code>SignatureDoesNotMatch</Code>": fs.ErrPermission,
		"<Code>AuthenticationFailed</Code>":  fs.ErrPermission,
		"<Code>AccessDenied</Code><Message>Request has expired</Message>": fs.ErrPermission,
	} {
		address := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, http.StatusForbidden) }))
		wantError(t, get(t, open(t, address, blobstore.WithForbiddenAsMissing()), "k"), want, "")
	}
}

func TestRedirectsDoNotPassOnTheQuery(t *testing.T) {
	mirror := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "from "+r.Referer()) }))
	address := serve(t, http.RedirectHandler(mirror, http.StatusFound)) + "?sig=SECRET"
	permissive := func(*http.Request, []*http.Request) error { return nil }
	for _, client := range []*http.Client{nil, {}, {CheckRedirect: permissive}} {
		wantObject(t, open(t, address, blobstore.WithHTTPClient(client)), "k", "from ")
	}
	stay := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	wantError(t, get(t, open(t, address, blobstore.WithHTTPClient(stay)), "k"), nil, "302")
}
