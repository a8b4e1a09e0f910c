package blobstore_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

func wantBytes(t *testing.T, s *blobstore.Store, key string, want []byte) {
	t.Helper()
	if got, err := s.Get(t.Context(), key, noLimit); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%q: got %d bytes and error %v; want %d others", key, len(got), err, len(want))
	}
}

func wantReads(t *testing.T, s *blobstore.Store, reads, hedges int64) {
	t.Helper()
	if stats := s.Stats(); stats.Reads != reads || stats.Hedges != hedges {
		t.Errorf("%d reads and %d hedges, want %d and %d", stats.Reads, stats.Hedges, reads, hedges)
	}
}

func TestLargeObjectsComeInParts(t *testing.T) {
	large := noise()[:8*mib]
	simulate(t, "with no request for the size", func(t *testing.T, server *simulated) {
		s := blobstore.New(server)
		server.put(t, "k", large)
		server.put(t, "small", large[:mib])
		for range 2 {
			lasts(t, 2*usualDelay+2*usualPerMiB, func() { wantBytes(t, s, "k", large) })
		}
		wantBytes(t, s, "small", large[:mib])
		wantBytes(t, s, "small", large[:mib])
		wantReads(t, s, 3+3+1+1, 0)
		// Only a request that follows a large object names a range.
		if r := server.ranges; r[0].Length != 0 || r[3].Length != 4*mib || r[6].Length != 4*mib || r[7].Length != 0 {
			t.Errorf("asked for %v", r)
		}
		_, err := s.Get(t.Context(), "k", 7*mib)
		wantError(t, err, gozarr.ErrTooLarge, "limit")
		wantReads(t, s, 9, 0)
	})
	simulate(t, "within the request limit", func(t *testing.T, server *simulated) {
		server.put(t, "k", large)
		for _, limit := range []int{1, 3} {
			s := blobstore.New(server, blobstore.WithMaxRequests(limit))
			if together(2, func() { wantBytes(t, s, "k", large) }); server.mostOpen > limit {
				t.Errorf("%d requests at once, under a limit of %d", server.mostOpen, limit)
			}
		}
	})
	simulate(t, "of one version", func(t *testing.T, server *simulated) {
		server.put(t, "k", large)
		successor := noise()[1 : 1+len(large)]
		server.plan = func(n int, _ *simulatedRead) {
			if n == 2 {
				server.put(t, "k", successor)
			}
		}
		wantBytes(t, blobstore.New(server), "k", successor)
		if r := server.ranges; len(r) != 4 || r[3].Length != 0 {
			t.Errorf("asked for %v, want all of the object last", r)
		}
	})
	simulate(t, "that are retried alone", func(t *testing.T, server *simulated) {
		server.put(t, "k", large)
		server.plan = func(n int, r *simulatedRead) {
			if n < 2 {
				r.bodyErr = errors.New("reset")
			}
		}
		s := blobstore.New(server)
		wantBytes(t, s, "k", large)
		wantReads(t, s, 3+2, 0)
	})
	simulate(t, "that end with the call", func(t *testing.T, server *simulated) {
		server.put(t, "k", large)
		ctx, cancel := context.WithTimeout(t.Context(), 2*usualDelay+time.Millisecond)
		defer cancel()
		_, err := blobstore.New(server).Get(ctx, "k", noLimit)
		wantError(t, err, context.DeadlineExceeded, "")

		server.ranges, server.plan = nil, func(n int, r *simulatedRead) {
			if n > 1 {
				r.err = fs.ErrPermission
			}
		}
		wantError(t, get(t, blobstore.New(server), "k"), fs.ErrPermission, "")
	})
}

func TestLongRangesComeInParts(t *testing.T) {
	simulate(t, "of one version", func(t *testing.T, server *simulated) {
		data, p := noise()[:7*mib], make([]byte, 6*mib)
		server.put(t, "k", data)
		s := blobstore.New(server)
		o, err := s.Snapshot(t.Context(), "k", blobstore.Info{})
		must(t, err)
		defer o.Close()
		lasts(t, usualDelay+2*usualPerMiB, func() { must(t, o.ReadAt(t.Context(), p, 5)) })
		if wantReads(t, s, 3, 0); !bytes.Equal(p, data[5:][:len(p)]) {
			t.Error("wrong bytes")
		}
		_, err = readAt(t, s, "k", 4*mib, len(p))
		wantError(t, err, gozarr.ErrCorrupt, "too few")
		_, err = readAt(t, s, "absent", 0, len(p))
		wantError(t, err, gozarr.ErrNotFound, "")
		server.put(t, "k", data)
		wantError(t, o.ReadAt(t.Context(), p, 5), gozarr.ErrConflict, "")
	})
}

func TestLargeObjectsFromServersThatCannotSendParts(t *testing.T) {
	large := noise()[:6*mib]
	var packed bytes.Buffer
	z, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	_, _ = z.Write(large)
	must(t, z.Close())
	for name, send := range map[string]sender{
		"ignores ranges": func(w http.ResponseWriter, r *http.Request, data []byte) {
			r.Header.Del("Range")
			sendRanges(w, r, data)
		},
		"shortens ranges": func(w http.ResponseWriter, r *http.Request, data []byte) {
			if from, _, ranged := strings.Cut(r.Header.Get("Range"), "-"); ranged {
				r.Header.Set("Range", from+"-"+strings.TrimPrefix(from, "bytes="))
			}
			sendRanges(w, r, data)
		},
		"refuses ranges": func(w http.ResponseWriter, r *http.Request, data []byte) {
			if r.Header.Get("Range") != "" {
				w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
				return
			}
			sendRanges(w, r, data)
		},
		"weak version": func(w http.ResponseWriter, r *http.Request, data []byte) {
			w.Header().Set("ETag", `W/"weak"`)
			if r.Header.Get("Range") != "" && !strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
				data = noise()[1:][:len(data)] // It has changed, and nothing shows it.
			}
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
		},
		"stored with gzip": func(w http.ResponseWriter, r *http.Request, _ []byte) {
			w.Header().Set("Content-Encoding", "gzip")
			sendRanges(w, r, packed.Bytes())
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/plain" {
					sendRanges(w, r, large)
				} else {
					send(w, r, large)
				}
			})))
			wantBytes(t, s, "plain", large) // After this, the first request names a range.
			wantBytes(t, s, "odd", large)
		})
	}
}

func TestSmallObjectsAfterALargeOne(t *testing.T) {
	objects := map[string][]byte{"large": noise()[:6*mib], "empty": {}, "shortened": noise()[:10]}
	s := open(t, serve(t, site(objects, func(w http.ResponseWriter, r *http.Request, data []byte) {
		if len(data) == 0 && r.Header.Get("Range") != "" {
			w.WriteHeader(http.StatusRequestedRangeNotSatisfiable) // as S3 does
			return
		}
		if len(data) == 10 && r.Header.Get("Range") != "" {
			r.Header.Set("Range", "bytes=0-4")
		}
		sendRanges(w, r, data)
	}))+"/data")
	for _, key := range []string{"large", "empty", "empty", "large", "shortened"} {
		wantBytes(t, s, key, objects[key])
	}
	wantReads(t, s, 2+2+1+2+2, 0)
}
