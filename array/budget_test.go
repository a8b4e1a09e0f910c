package array_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/internal/testing/processtest"
)

func TestDefaultBudgetOutlivesASynctestBubble(t *testing.T) {
	// The budget's first use must be in the bubble, so the test needs a process to itself.
	if !processtest.Alone(t) {
		return
	}
	use := func(t *testing.T) {
		a := create(t, faultstore.New(true).Open(nil), array.Spec{Shape: []int{8}, Chunks: []int{2}, Compression: "crc32c"})
		must(t, array.Write(t.Context(), a, sequence(1, 8)))
		equal(t, "values", readAll(t, a), sequence(1, 8))
	}
	synctest.Test(t, use)
	use(t)
	synctest.Test(t, use)
}

// slow is a user's codec that changes nothing, takes its time, and counts the chunks inside it.
type slow struct{ keyless }

var inSlowCodec struct {
	sync.Mutex
	now, most int
}

func init() {
	codec.Register("test.slow", func(_ json.RawMessage, in codec.Spec) (codec.Codec, error) { return slow{keyless{in}}, nil })
}

func (slow) pass(dst, src []byte) ([]byte, error) {
	count := func(n int) {
		inSlowCodec.Lock()
		defer inSlowCodec.Unlock()
		inSlowCodec.now += n
		inSlowCodec.most = max(inSlowCodec.most, inSlowCodec.now)
	}
	count(1)
	defer count(-1)
	time.Sleep(time.Second) // In a bubble, this lets every goroutine that can come in do so.
	return append(dst, src...), nil
}

func (c slow) Encode(dst, src []byte) ([]byte, error) { return c.pass(dst, src) }
func (c slow) Decode(dst, src []byte) ([]byte, error) { return c.pass(dst, src) }

func TestBytesBoundAllCallersTogether(t *testing.T) {
	const callers, chunk, allowed = 100, 1024, 16
	plain := strings.TrimSuffix(bareBytes, "]") + `,{"name":"test.slow"}]`
	inner := fmt.Sprintf("[%d]", chunk)
	for name, layout := range map[string]struct{ object, codecs string }{
		"plain":   {inner, plain},
		"sharded": {"[32768]", shardsOf(inner, plain, bareBytes)},
		"nested":  {"[32768]", shardsOf("[8192]", shardsOf(inner, plain, bareBytes), bareBytes)},
	} {
		for _, remote := range []bool{false, true} {
			for _, workers := range []int{1, 64} {
				synctest.Test(t, func(t *testing.T) {
					budget := array.NewBudget(array.Limits{Workers: workers, Bytes: allowed * 4 * chunk})
					a := openDocument(t, faultstore.New(remote).Open(nil), document("[204800]", layout.object, layout.codecs), array.WithBudget(budget))
					cached := a.With(array.WithCache(array.NewCache(1 << 30)))
					for _, operation := range []struct {
						name string
						run  func(own array.Selector) error
					}{
						{"write", func(own array.Selector) error { return array.Fill[int32](t.Context(), a, 1, own) }},
						{"read", func(own array.Selector) error { return readError(a, own) }},
						{"read through a cache", func(own array.Selector) error { return readError(cached, own) }},
					} {
						inSlowCodec.most = 0
						var g errgroup.Group
						for i := range callers {
							g.Go(func() error { return operation.run(array.Range(2*i*chunk, 2*(i+1)*chunk)) })
						}
						g.Go(func() error { return operation.run(array.All()) })
						must(t, g.Wait())
						if most := inSlowCodec.most; most > allowed || name == "plain" && workers > 1 && most < 2 {
							t.Errorf("%s, %s, remote %t, %d workers: %d chunks at once, under a budget for %d", name, operation.name, remote, workers, most, allowed)
						}
					}
				})
			}
		}
	}
}

func TestRemoteChunksShareTheMemoryForDecoding(t *testing.T) {
	const chunk, chunks = 1 << 10, 40
	synctest.Test(t, func(t *testing.T) {
		faults, arrived, leave := faultstore.New(true), make(chan struct{}, chunks), make(chan struct{})
		must(t, array.Write(t.Context(), create(t, faults.Open(nil), array.Spec{Shape: []int{chunks * chunk}, Chunks: []int{chunk}}), sequence(1, chunks*chunk)))
		a := open(t, faults.Open(func(op faultstore.Op) error {
			if op.Key != "zarr.json" && !op.After {
				arrived <- struct{}{}
				<-leave
			}
			return nil
		}), array.WithBudget(array.NewBudget(array.Limits{Workers: 2, Bytes: 16 * 4 * chunk})))
		// The second read shows that the first gave back what it took.
		for range 2 {
			var reader sync.WaitGroup
			reader.Go(func() { equal(t, "values", readAll(t, a), sequence(1, chunks*chunk)) })
			synctest.Wait()
			// Large work has room for 14 chunks, and two are for decoding. A call that finds
			// the sharing not yet begun waits for room to decode as well.
			if n := len(arrived); n != 11 && n != 12 {
				t.Errorf("%d requests at once", n)
			}
			for range chunks {
				<-arrived
				leave <- struct{}{}
			}
			reader.Wait()
		}
	})
}

func TestSmallReadsPassHugeWritesThatWait(t *testing.T) {
	// The bubble fails at once if the read waits, since nothing else could run.
	synctest.Test(t, func(t *testing.T) {
		budget, uploaded := array.WithBudget(array.NewBudget(array.Limits{})), make(chan struct{})
		slowStore := faultstore.New(true).Open(func(op faultstore.Op) error {
			if op.Kind == "write" && op.Key != "zarr.json" {
				<-uploaded
			}
			return nil
		})
		huge := create(t, slowStore, array.Spec{Shape: []int{1 << 29}, Chunks: []int{1 << 16}, Shards: []int{1 << 28}}, budget)
		small := create(t, faultstore.New(false).Open(nil), array.Spec{Shape: []int{4}}, budget)
		must(t, array.Write(t.Context(), small, sequence(1, 4)))
		var g errgroup.Group
		g.Go(func() error { return array.Write(t.Context(), huge, sequence(1, 2), array.Indices(0, -1)) })
		synctest.Wait()
		equal(t, "values", readAll(t, small), sequence(1, 4))
		close(uploaded)
		must(t, g.Wait())
	})
}
