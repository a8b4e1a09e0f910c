package cloudtest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/flaky"
	"github.com/gozarr/gozarr/metadata"
)

// A gateway applies one fault, to the next upload.
type gateway struct{ next atomic.Pointer[flaky.Fault] }

func (g *gateway) onNextUpload(fault flaky.Fault) { g.next.Store(&fault) }

func (g *gateway) choose(r *http.Request) flaky.Fault {
	if r.Method == http.MethodPut || r.Method == http.MethodPost {
		if fault := g.next.Swap(nil); fault != nil {
			return *fault
		}
	}
	return nil
}

// holdNextUpload answers 504 and keeps the request, which deliver passes on.
func (g *gateway) holdNextUpload() (deliver func()) {
	held := make(chan func(), 1)
	g.onNextUpload(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		body, _ := io.ReadAll(r.Body)
		late := r.Clone(context.Background())
		late.Body = io.NopCloser(bytes.NewReader(body))
		held <- func() { server.ServeHTTP(httptest.NewRecorder(), late) }
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	return func() { (<-held)() }
}

// A counter is a number that writers change with a compare-and-swap. Add calls read between its read and its write.
type counter struct {
	add   func(s *blobstore.Store, delta int, read func()) error
	value func(s *blobstore.Store) int
}

func attributeCounter(t *testing.T, s *blobstore.Store, path string, format int) counter {
	attributes, err := metadata.Attributes{}.With("n", 5)
	must(t, err)
	create(t, s, path, array.Spec{Shape: []int{1}, Format: format, Attributes: attributes})
	return counter{
		func(s *blobstore.Store, delta int, read func()) error {
			return openArray(t, s, path).UpdateAttributes(t.Context(), func(old metadata.Attributes) (metadata.Attributes, error) {
				read()
				var n int
				must(t, old.Get("n", &n))
				return old.With("n", n+delta)
			})
		},
		func(s *blobstore.Store) (n int) {
			must(t, openArray(t, s, path).Attributes().Get("n", &n))
			return n
		},
	}
}

// byteCounter has no room for a nonce.
func byteCounter(t *testing.T, s *blobstore.Store) counter {
	must(t, s.Put(t.Context(), "byte", []byte{5}))
	return counter{
		func(s *blobstore.Store, delta int, read func()) error {
			return s.Update(t.Context(), "byte", noLimit, func(old []byte, _ bool) (blobstore.Change, error) {
				read()
				return blobstore.Change{Data: []byte{old[0] + byte(delta)}}, nil
			})
		},
		func(s *blobstore.Store) int {
			data, err := s.Get(t.Context(), "byte", noLimit)
			must(t, err)
			return int(data[0])
		},
	}
}

// C reads 5 and is slow. A adds 1, and its reply is lost. B subtracts 1. C adds 100 to the 5 that it read.
func TestASlowWriterMakesNobodyRepeatAnUpdate(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		var g gateway
		bucket := start(t, flaky.Wrap(g.choose))
		a, b, c := bucket.Open(t, quickRetries), bucket.Open(t), bucket.Open(t)
		for name, n := range map[string]counter{"v2": attributeCounter(t, a, "v2", 2), "v3": attributeCounter(t, a, "v3", 3), "byte": byteCounter(t, a)} {
			hasRead, proceed, cDone := make(chan struct{}, 8), make(chan struct{}), make(chan error)
			go func() { cDone <- n.add(c, 100, func() { hasRead <- struct{}{}; <-proceed }) }()
			<-hasRead
			var others error
			g.onNextUpload(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				server.ServeHTTP(httptest.NewRecorder(), r)
				others = n.add(b, -1, func() {})
				close(proceed)
				others = errors.Join(others, <-cDone)
				w.WriteHeader(http.StatusGatewayTimeout)
			})
			if err := n.add(a, 1, func() {}); name == "byte" && a.RepeatsVersions() {
				wantError(t, err, gozarr.ErrOutcomeUnknown, "earlier content")
			} else {
				must(t, err)
			}
			if must(t, others); n.value(a) != 105 {
				t.Errorf("%s: got %d, want 105", name, n.value(a))
			}
		}
	})
}

// a[0]=2 gets a 504, a[0]=1 brings back the first values, and then the gateway delivers the first request.
func TestALateWriteUndoesNoLaterOne(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		var g gateway
		s, ctx := start(t, flaky.Wrap(g.choose)).Open(t, quickRetries), t.Context()
		for name, spec := range map[string]array.Spec{
			"shard": {Shards: []int{4}, Compression: "none"}, "zstd": {}, "gzip": {Compression: "gzip"},
			"blosc": {Format: 2, Compression: "blosc"}, "plain": {Compression: "none"},
		} {
			spec.Shape, spec.Chunks = []int{4}, []int{4}
			for later, c := range map[string]struct {
				first []int32
				upTo  int
			}{"part": {sequence(1, 4), 1}, "whole": {sequence(1, 4), 4}, "fill": {make([]int32, 4), 1}, "whole-fill": {make([]int32, 4), 4}} {
				a := create(t, s, name+"-"+later, spec)
				must(t, array.Write(ctx, a, c.first))
				deliver := g.holdNextUpload()
				err := array.Write(ctx, a, []int32{2}, array.At(0))
				if name == "plain" && c.first[0] != 0 && s.RepeatsVersions() {
					wantError(t, err, gozarr.ErrOutcomeUnknown, "earlier content")
					deliver()
					continue
				}
				must(t, err)
				must(t, array.Write(ctx, a, c.first[:c.upTo], array.To(c.upTo)))
				deliver()
				wantValues(t, a, c.first)
			}
		}
	})
}

// A write of a whole object names no version, so nothing stops its late delivery, unless it has a guard.
func TestAGuardFencesLateWritesOfWholeObjects(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		var g gateway
		s, ctx := start(t, flaky.Wrap(g.choose)).Open(t, quickRetries), t.Context()
		a := create(t, s, "", array.Spec{Shape: []int{4}}).With(array.WithWriteGuard(func(context.Context) error { return nil }))
		for _, last := range [][]int32{make([]int32, 4), sequence(1, 4), sequence(1, 4)} {
			deliver := g.holdNextUpload()
			must(t, array.Write(ctx, a, sequence(5, 4)))
			must(t, array.Write(ctx, a, last))
			deliver()
			wantValues(t, a, last)
		}
	})
}

func TestALateWriteOutlivesNoChangeOfTheArray(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		var g gateway
		s, ctx := start(t, flaky.Wrap(g.choose)).Open(t, quickRetries), t.Context()
		spec := array.Spec{Shape: []int{8}, Chunks: []int{4}}

		a, deliver := create(t, s, "shrunk", spec), g.holdNextUpload()
		must(t, errors.Join(array.Write(ctx, a, []int32{2}, array.At(5)), a.Resize(ctx, []int{4}), a.Resize(ctx, []int{8})))
		deliver()
		wantValues(t, a, make([]int32, 8))

		a, deliver = create(t, s, "overwritten", spec), g.holdNextUpload()
		first := a.Metadata()
		must(t, a.Resize(ctx, []int{20}))
		_, err := array.CreateFromMetadata(ctx, s, "overwritten", first, array.WithOverwrite())
		must(t, err)
		deliver()
		wantValues(t, openArray(t, s, "overwritten"), make([]int32, 8))
	})
}

func TestWholeWritesGiveTheSameBytesOnEveryStore(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		s, memory := start(t, nil).Open(t), blobstore.NewMemory()
		for _, st := range []*blobstore.Store{s, memory} {
			must(t, array.Write(t.Context(), create(t, st, "", array.Spec{Shape: []int{6}, Chunks: []int{4}}), sequence(1, 6)))
		}
		for _, key := range []string{"zarr.json", "c/0", "c/1"} {
			want, err := memory.Get(t.Context(), key, noLimit)
			must(t, err)
			wantObject(t, s, key, string(want))
		}
	})
}
