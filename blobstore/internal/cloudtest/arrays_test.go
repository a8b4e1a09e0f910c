package cloudtest

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/flaky"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

func sequence(first, n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(first + i)
	}
	return values
}

func create(t *testing.T, s *blobstore.Store, path string, spec array.Spec) *array.Array {
	t.Helper()
	spec.Type = dtype.Int32
	a, err := array.Create(t.Context(), s, path, spec)
	must(t, err)
	return a
}

func openArray(t *testing.T, s *blobstore.Store, path string) *array.Array {
	t.Helper()
	a, err := array.Open(t.Context(), s, path)
	must(t, err)
	return a
}

func wantValues(t *testing.T, a *array.Array, want []int32, sel ...array.Selector) {
	t.Helper()
	if got, err := array.Read[int32](t.Context(), a, sel...); err != nil || !slices.Equal(got.Data, want) {
		t.Errorf("read %v, %v; want %v", got.Data, err, want)
	}
}

func TestArraysWithFailingRequests(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		s, ctx := start(t, flaky.OneInFive()).Open(t, quickRetries), t.Context()
		for i, spec := range []array.Spec{{Format: 2}, {Shards: []int{16, 4}}, {Compression: "none"}} {
			spec.Shape, spec.Chunks = []int{40, 4}, []int{4, 4}
			path := fmt.Sprint(i)
			a, want := create(t, s, path, spec), sequence(1, 160)
			clear(want[120:])
			must(t, array.Write(ctx, a, want[:120], array.To(30)))
			err := array.Fill[int32](ctx, a, 0, array.Range(3, 9))
			// An uncompressed chunk has no room for a nonce, so on S3 it is the caller who repeats the write.
			for spec.Compression == "none" && s.RepeatsVersions() && errors.Is(err, gozarr.ErrOutcomeUnknown) {
				err = array.Fill[int32](ctx, a, 0, array.Range(3, 9))
			}
			must(t, err)
			clear(want[12:36])
			_, err = array.Append(ctx, a, 0, sequence(-20, 12))
			must(t, err)
			a, want = openArray(t, s, path), append(want, sequence(-20, 12)...)
			for row := 0; row < 43; row += 5 {
				wantValues(t, a, want[4*row:][:4], array.At(row))
			}
			wantValues(t, a, want)
		}
		if s.Stats().Retries < 10 {
			t.Errorf("too few failures: %+v", s.Stats())
		}
	})
}

// Each writer has a client of its own, as another machine would.
func TestRacingWritersAndAppenders(t *testing.T) {
	const writers, rounds = 4, 5
	each(t, servers, func(t *testing.T, start server) {
		b, ctx := start(t, flaky.OneInFive()), t.Context()
		s := b.Open(t, quickRetries)
		chunk := create(t, s, "chunk", array.Spec{Shape: []int{writers * rounds}, Chunks: []int{writers * rounds}})
		shard := create(t, s, "shard", array.Spec{Shape: []int{writers * rounds}, Chunks: []int{2}, Shards: []int{writers * rounds}})
		create(t, s, "log", array.Spec{Shape: []int{0}, Chunks: []int{8}})
		appended := make([]int32, writers*rounds)
		var racers errgroup.Group
		for w := range writers {
			own := b.Open(t, quickRetries)
			for _, path := range []string{"chunk", "shard", "log"} {
				a := openArray(t, own, path)
				racers.Go(func() (err error) {
					for i := w; i < writers*rounds && err == nil; i += writers {
						if path != "log" {
							err = array.Write(ctx, a, sequence(i+1, 1), array.At(i))
							continue
						}
						var at int
						at, err = array.Append(ctx, a, 0, sequence(i+1, 1))
						appended[at%len(appended)] = int32(i + 1)
					}
					return err
				})
			}
		}
		must(t, racers.Wait())
		wantValues(t, chunk, sequence(1, writers*rounds))
		wantValues(t, shard, sequence(1, writers*rounds))
		wantValues(t, openArray(t, s, "log"), appended)
		if slices.Contains(appended, 0) {
			t.Errorf("two appenders got one place: %v", appended)
		}
	})
}

// traffic counts what reaches a server.
type traffic struct{ reads, writes atomic.Int64 }

func (c *traffic) wrap() testserver.Wrapper {
	return flaky.Wrap(func(r *http.Request) flaky.Fault {
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			c.reads.Add(1)
		} else {
			c.writes.Add(1)
		}
		return nil
	})
}

func (c *traffic) expect(t *testing.T, what string, reads, writes int64, work func()) {
	t.Helper()
	c.reads.Store(0)
	c.writes.Store(0)
	if work(); c.reads.Load() != reads || c.writes.Load() != writes {
		t.Errorf("%s: %d reads and %d writes, want %d and %d", what, c.reads.Load(), c.writes.Load(), reads, writes)
	}
}

func TestRequestCounts(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		var c traffic
		b, ctx := start(t, c.wrap()), t.Context()
		s := b.Open(t)
		plain := create(t, s, "plain", array.Spec{Shape: []int{8}, Chunks: []int{4}})
		c.expect(t, "a whole chunk", 0, 1, func() { must(t, array.Write(ctx, plain, sequence(1, 4), array.To(4))) })
		c.expect(t, "part of a chunk", 1, 1, func() { must(t, array.Write(ctx, plain, sequence(1, 1), array.At(5))) })
		a := create(t, s, "sharded", array.Spec{Shape: []int{64, 4}, Chunks: []int{2, 4}, Shards: []int{64, 4}})
		c.expect(t, "a whole shard", 0, 1, func() { must(t, array.Write(ctx, a, sequence(0, 256))) })

		a = openArray(t, s, "sharded")
		cold := int64(2)
		if is(t, "Azurite") {
			cold++ // Azure has no suffix ranges, so the size comes first.
		}
		c.expect(t, "a cold row", cold, 0, func() { wantValues(t, a, sequence(12, 4), array.At(3)) })
		c.expect(t, "a warm row", 1, 0, func() { wantValues(t, a, sequence(200, 4), array.At(50)) })
		c.expect(t, "neighbouring chunks", 1, 0, func() { wantValues(t, a, sequence(40, 80), array.Range(10, 30)) })
	})
}

// waves counts round trips: it holds requests until no more arrive, and then answers them together.
type waves struct {
	mu    sync.Mutex
	on    bool
	count int
	gate  chan struct{}
	quiet *time.Timer
}

func (w *waves) wrap(server http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if gate := w.join(); gate != nil {
			<-gate
		}
		server.ServeHTTP(out, r)
	})
}

func (w *waves) join() chan struct{} {
	const patience = 250 * time.Millisecond
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.on {
		return nil
	}
	if w.quiet == nil || !w.quiet.Stop() {
		w.count++
		w.gate = make(chan struct{})
	}
	gate := w.gate
	w.quiet = time.AfterFunc(patience, func() { close(gate) })
	return gate
}

func (w *waves) during(work func()) int {
	set := func(on bool) (count int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		count, w.count, w.on = w.count, 0, on
		return count
	}
	set(true)
	work()
	return set(false)
}

func TestOpeningTakesTwoRoundTrips(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		var w waves
		b, ctx := start(t, w.wrap), t.Context()
		for _, format := range []int{2, 3} {
			root := fmt.Sprint("v", format)
			g, err := group.Create(ctx, b.Open(t), root, group.Spec{Format: format})
			must(t, err)
			for i := range 6 {
				_, err := g.CreateArray(ctx, fmt.Sprintf("%d/%d", i%2, i), array.Spec{Shape: []int{4}, Type: dtype.Int32, Format: format})
				must(t, err)
			}
			must(t, g.Consolidate(ctx))
			arrays := 0
			one := w.during(func() { openArray(t, b.Open(t), root+"/0/0") })
			all := w.during(func() {
				g, err := group.Open(ctx, b.Open(t), root)
				must(t, err)
				for member, err := range g.Walk(ctx) {
					if must(t, err); member.Node.Array != nil {
						_, err := g.Array(ctx, member.Path)
						must(t, err)
						arrays++
					}
				}
			})
			if one < 1 || one > 2 || all > 2 || arrays != 6 {
				t.Errorf("v%d: %d round trips for an array, and %d for a hierarchy of %d", format, one, all, arrays)
			}
		}
	})
}

func TestConnectionsAreKept(t *testing.T) {
	const budget = 32
	each(t, mocks, func(t *testing.T, start server) {
		var connections atomic.Int64
		arrived, leave := make(chan struct{}), make(chan struct{})
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "/k") {
				_, _ = fmt.Fprint(w, "{}")
				return
			}
			arrived <- struct{}{}
			<-leave
			_, _ = fmt.Fprint(w, "v")
		}))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		server.Start()
		defer server.Close()
		b := start(t, refusing(http.StatusTeapot, ""))
		b.Endpoint = server.URL
		s := b.Open(t, blobstore.WithMaxRequests(budget))
		wantObject(t, s, "first", "{}") // GCS also looks for its bucket.
		for range 3 {
			var readers sync.WaitGroup
			for range budget {
				readers.Go(func() { wantObject(t, s, "k", "v") })
				<-arrived
			}
			for range budget {
				leave <- struct{}{}
			}
			readers.Wait()
		}
		// A dial goes on when its request finds another connection first, so a few may be spare.
		if n := connections.Load(); n < budget || n > budget*5/4 {
			t.Errorf("%d connections for three bursts of %d", n, budget)
		}
	})
}

// BenchmarkS3Range shows the client's cost for one small range, against a server that does next to nothing.
func BenchmarkS3Range(b *testing.B) {
	p := make([]byte, 4096)
	reply := make([]byte, len(p))
	s := testserver.S3With(b, answering(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Range", "bytes 0-4095/8192")
		w.Header().Set("Content-Length", "4096")
		w.WriteHeader(http.StatusPartialContent)
		_, _ = w.Write(reply)
	}))
	o, err := s.Snapshot(b.Context(), "c/0/0", blobstore.Info{})
	must(b, err)
	b.ReportAllocs()
	for b.Loop() {
		must(b, o.ReadAt(b.Context(), p, 0))
	}
}
