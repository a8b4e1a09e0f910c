package blobstore_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

const historyWriters, historyRounds = 4, 150

// A subject is one object that every writer toggles its own share of, between 0 and 1. So it keeps
// returning to earlier values.
type subject struct {
	name    string
	hasRoom bool // for a nonce
	create  func(t *testing.T, s *blobstore.Store)
	// open returns the way for a writer to move its share from one value to another, and to read the sum of all.
	open func(t *testing.T, s *blobstore.Store, writer int) (move func(ctx context.Context, from, to int) error, sum func() int)
}

func arraySubject(name string, hasRoom bool, spec array.Spec) subject {
	spec.Shape, spec.Chunks, spec.Type = []int{historyWriters}, []int{historyWriters}, dtype.Int32
	return subject{name, hasRoom, func(t *testing.T, s *blobstore.Store) {
		_, err := array.Create(t.Context(), s, "", spec)
		must(t, err)
	}, func(t *testing.T, s *blobstore.Store, writer int) (func(context.Context, int, int) error, func() int) {
		a := openOwn(t, s)
		return func(ctx context.Context, _, to int) error {
				return array.Write(ctx, a, []int32{int32(to)}, array.At(writer))
			}, func() (sum int) {
				cells, err := array.Read[int32](t.Context(), a)
				must(t, err)
				for _, cell := range cells.Data {
					sum += int(cell)
				}
				return sum
			}
	}}
}

// openOwn gives a handle a budget of its own, since the shared one is from outside the bubble.
func openOwn(t *testing.T, s *blobstore.Store) *array.Array {
	a, err := array.Open(t.Context(), s, "", array.WithBudget(array.NewBudget(array.Limits{Workers: 1, Requests: 1})))
	must(t, err)
	return a
}

func attributeSubject(format int) subject {
	s := arraySubject(fmt.Sprint("attribute in v", format), true, array.Spec{Format: format})
	count := func(attributes metadata.Attributes) (n int) {
		_ = attributes.Get("n", &n) // It starts absent.
		return n
	}
	s.open = func(t *testing.T, s *blobstore.Store, _ int) (func(context.Context, int, int) error, func() int) {
		a := openOwn(t, s)
		return func(ctx context.Context, from, to int) error {
			return a.UpdateAttributes(ctx, func(old metadata.Attributes) (metadata.Attributes, error) { return old.With("n", count(old)+to-from) })
		}, func() int { return count(openOwn(t, s).Attributes()) }
	}
	return s
}

// byteSubject is one signed byte, which asks to be deleted at zero.
var byteSubject = subject{"bytes", false, func(*testing.T, *blobstore.Store) {},
	func(t *testing.T, s *blobstore.Store, _ int) (func(context.Context, int, int) error, func() int) {
		update := func(ctx context.Context, delta int) (n int8, err error) {
			err = s.Update(ctx, "k", noLimit, func(old []byte, exists bool) (blobstore.Change, error) {
				if n = int8(delta); exists {
					n += int8(old[0])
				}
				return blobstore.Change{Data: []byte{byte(n)}, Delete: n == 0, Skip: delta == 0}, nil
			})
			return n, err
		}
		return func(ctx context.Context, from, to int) error {
				_, err := update(ctx, to-from)
				return err
			}, func() int {
				n, err := update(t.Context(), 0)
				must(t, err)
				return int(n)
			}
	}}

var subjects = []subject{
	attributeSubject(2), attributeSubject(3), byteSubject,
	arraySubject("shard", true, array.Spec{Shards: []int{historyWriters}, Compression: "none"}),
	arraySubject("zstd", true, array.Spec{}),
	arraySubject("blosc", true, array.Spec{Format: 2, Compression: "blosc"}),
	arraySubject("plain chunk", false, array.Spec{Compression: "none"}),
}

// A verdict sums up a history.
type verdict struct{ calls, faults, unknown, lost, doubled, late, wrongSum int }

func (v verdict) sound() bool { return v.lost+v.doubled+v.late+v.wrongSum == 0 }

// playHistory has the writers race, and compares what they were told with what the store applied.
func playHistory(t *testing.T, traits blobstore.Traits, hashes bool, s subject) (v verdict) {
	synctest.Test(t, func(t *testing.T) {
		traits.Remote, traits.ConditionalWrites = true, true
		cloud := &cloudModel{traits: traits, hashes: hashes, random: rand.New(rand.NewPCG(16, 1)), objects: map[string]modelObject{}}
		cloud.Lister = blobstore.NewMemoryDriver().(blobstore.Lister)
		open := func() *blobstore.Store {
			return blobstore.New(cloud, blobstore.WithoutHedging(), blobstore.WithRetries(blobstore.Retries{Attempts: 20}))
		}
		s.create(t, open())
		var calls [historyWriters][]*call
		var writers sync.WaitGroup
		for w := range calls {
			move, _ := s.open(t, open(), w)
			writers.Go(func() {
				for round := range historyRounds {
					calls[w] = append(calls[w], cloud.run(t.Context(), func(ctx context.Context) error { return move(ctx, round%2, 1-round%2) }))
				}
			})
		}
		writers.Wait()

		v.faults = cloud.faults
		for _, own := range calls {
			for _, c := range own {
				v.calls++
				switch {
				case c.applied > 1:
					v.doubled++
				case errors.Is(c.err, gozarr.ErrOutcomeUnknown):
					v.unknown++
				case c.err != nil:
					t.Error(c.err)
				case c.applied == 0:
					v.lost++
				case c.late:
					v.late++
				}
			}
		}
		// Every writer ends at 0. Each unknown outcome can move the sum by one.
		if _, sum := s.open(t, open(), 0); max(sum(), -sum()) > v.unknown {
			v.wrongSum++
		}
	})
	return v
}

func TestNoUpdateIsLostOrDoubled(t *testing.T) {
	total := 0
	for cloud, traits := range map[string]blobstore.Traits{
		"S3": {}, "GCS": {UniqueVersions: true}, "Azure": {UniqueVersions: true, ConditionalDeletes: true},
	} {
		for _, s := range subjects {
			v := playHistory(t, traits, !traits.UniqueVersions, s)
			total += v.calls
			if expectsUnknown := cloud == "S3" && !s.hasRoom; !v.sound() || v.faults < v.calls/10 || (v.unknown > 0) != expectsUnknown {
				t.Errorf("%s, %s: %+v", cloud, s.name, v)
			}
		}
	}
	if total < 10_000 {
		t.Errorf("only %d updates", total)
	}
}

// A store that hides that its versions are hashes gets no precaution, and must show the damage.
func TestTheHistoryCheckNoticesRepeatedVersions(t *testing.T) {
	for _, s := range subjects {
		if v := playHistory(t, blobstore.Traits{UniqueVersions: true}, true, s); v.doubled == 0 {
			t.Errorf("%s: %+v", s.name, v)
		}
	}
}
