package blobstore_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
)

func TestAServerWithoutSuffixRangesIsAskedOnce(t *testing.T) {
	const index = 1000
	objects := map[string][]byte{"a": noise()[:2*mib], "b": noise()[1 : 3*mib], "short": noise()[:index-1]}
	for name, send := range map[string]sender{
		"sends everything": func(w http.ResponseWriter, r *http.Request, data []byte) {
			r.Header.Del("Range")
			sendRanges(w, r, data)
		},
		"sends everything, of no stated length": func(w http.ResponseWriter, _ *http.Request, data []byte) {
			sendRanges(lengthless{w}, &http.Request{Method: http.MethodGet}, data)
		},
		"sends the start": func(w http.ResponseWriter, r *http.Request, data []byte) {
			r.Header.Set("Range", strings.Replace(r.Header.Get("Range"), "=-", "=0-", 1))
			sendRanges(w, r, data)
		},
		"refuses": func(w http.ResponseWriter, _ *http.Request, _ []byte) {
			w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var suffixes atomic.Int64
			s := open(t, serve(t, site(objects, func(w http.ResponseWriter, r *http.Request, data []byte) {
				if !strings.HasPrefix(r.Header.Get("Range"), "bytes=-") {
					sendRanges(w, r, data)
					return
				}
				suffixes.Add(1)
				send(w, r, data)
			}))+"/data")
			for _, key := range []string{"a", "b", "a"} {
				data := objects[key]
				if got, err := readAt(t, s, key, -index, index); err != nil || got != string(data[len(data)-index:]) {
					t.Errorf("%s: wrong bytes, or %v", key, err)
				}
			}
			_, err := readAt(t, s, "short", -index, index)
			wantError(t, err, gozarr.ErrCorrupt, "too few")
			_, err = readAt(t, s, "absent", -index, index)
			wantError(t, err, gozarr.ErrNotFound, "")
			if read := s.Stats().BytesRead; read != 3*index || suffixes.Load() != 1 {
				t.Errorf("read %d bytes, and asked for %d suffixes", read, suffixes.Load())
			}
		})
	}
}

// lengthless sends a response in chunks.
type lengthless struct{ http.ResponseWriter }

func (w lengthless) WriteHeader(status int) {
	w.Header().Del("Content-Length")
	w.ResponseWriter.WriteHeader(status)
}

func TestAServerWithoutAnyRangesCostsOneMoreRequestInAll(t *testing.T) {
	data := noise()[:mib]
	s := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Range")
		sendRanges(w, r, data)
	})))
	const reads = 3
	for range reads {
		if got, err := readAt(t, s, "k", -4, 4); err != nil || got != string(data[len(data)-4:]) {
			t.Errorf("got %q and %v", got, err)
		}
	}
	if stats := s.Stats(); stats.Requests != reads+1 {
		t.Errorf("%+v", stats)
	}
}
