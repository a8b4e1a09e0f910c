package array_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
)

// Rows of 64 KiB make shards large enough to be encoded as they fill, under a small budget.
const wideRow = 1 << 14

func smallBudget() array.Option {
	return array.WithBudget(array.NewBudget(array.Limits{Bytes: 4 << 20}))
}

// numberedRow is different for each number, except that some rows are all fill.
func numberedRow(number int) []int32 {
	if number/8%5 == 3 {
		return make([]int32, wideRow)
	}
	return sequence(1+number*wideRow, wideRow)
}

func numberedRows(from, n int) (values []int32) {
	for number := range n {
		values = append(values, numberedRow(from+number)...)
	}
	return values
}

func randomRowLayout(t *testing.T, rng *rand.Rand) array.Spec {
	const across = 6000 // The last shard across is not full.
	spec := array.Spec{Shape: []int{0, wideRow}, Chunks: []int{4, 1000}, Compression: "crc32c"}
	switch rng.IntN(6) {
	case 0:
		spec.Chunks[1] = across
	case 1:
		spec.Edges = [][]metadata.Run{{{Length: 20, Count: 1}, {Length: 36, Count: 20}}, {{Length: across, Count: 3}}}
	case 2:
		nested := &chain{shape: []int{40, across}, order: []int{1, 0}, inner: &chain{shape: []int{2000, 8}, inner: &chain{shape: []int{1000, 4}}}}
		codecs, err := metadata.ParseCodecs([]byte(nested.json()))
		must(t, err)
		spec.Chunks, spec.Compression, spec.Codecs = nested.shape, "", codecs
	case 3:
		spec.Chunks[1], spec.Shards = wideRow/4, []int{40, wideRow}
	default:
		spec.Shards = []int{40, across}
	}
	return spec
}

func TestRowWritersAgreeWithModel(t *testing.T) {
	checkLeaks(t)
	injected := errors.New("injected fault")
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng, ctx := rand.New(rand.NewPCG(seed, 6)), t.Context()
			var faults atomic.Int32
			st := faultstore.New(seed%2 == 0).Open(func(op faultstore.Op) error {
				if op.Kind == "write" && op.Key != "zarr.json" && faults.Add(-1) >= 0 {
					return injected
				}
				return nil
			})
			a := create(t, st, randomRowLayout(t, rng))
			if seed%8 != 0 {
				a = a.With(smallBudget())
			}
			const total = 100
			appending, before := rng.IntN(2) == 0, rng.IntN(50)
			want := numberedRows(1000, before)
			if !appending {
				want = numberedRows(1000, before+total+rng.IntN(30))
			}
			_, err := array.Append(ctx, a, 0, want)
			must(t, err)

			switch rng.IntN(3) {
			case 0:
				a = a.With(array.WithWriteGuard(func(context.Context) error { return nil }))
			case 1:
				a = a.With(array.WithSoleWriter())
			}
			w, err := array.NewRowWriter[int32](a)
			if !appending {
				w, err = array.NewRowWriterAt[int32](a, before)
			}
			must(t, err)
			if rng.IntN(2) == 0 {
				w.StoreInBackground(ctx)
			}
			for done := 0; done < total; {
				n := min(1+rng.IntN([]int{3, 60}[rng.IntN(8)/7]), total-done)
				err := w.Write(ctx, numberedRows(done, n))
				switch done += n; rng.IntN(16) {
				case 0:
					err = errors.Join(err, w.Flush(ctx))
				case 1:
					faults.Store(3)
				}
				if err != nil {
					wantError(t, err, injected)
				}
			}
			for err := w.Close(ctx); err != nil; err = w.Close(ctx) {
				wantError(t, err, injected)
			}
			want = slices.Concat(want[:before*wideRow], numberedRows(0, total), want[min(len(want), (before+total)*wideRow):])
			equal(t, "values", readAll(t, open(t, st)), want)
		})
	}
}

// A writer encodes rows for the place where it expects them, which another appender may take.
func TestRowsMoveWhenAnotherAppenderComesFirst(t *testing.T) {
	ctx := t.Context()
	for _, theirs := range []int{3, 8, 40} {
		a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{0, wideRow}, Chunks: []int{4, 1000}, Shards: []int{40, 6000}, Compression: "none"}, smallBudget())
		w, err := array.NewRowWriter[int32](a)
		must(t, err)
		must(t, w.Write(ctx, numberedRows(0, 35)))
		_, err = array.Append(ctx, open(t, a.Store()), 0, numberedRows(500, theirs))
		must(t, err)
		must(t, w.Write(ctx, numberedRows(35, 60)))
		must(t, w.Close(ctx))
		equal(t, "values", readAll(t, open(t, a.Store())), slices.Concat(numberedRows(500, theirs), numberedRows(0, 95)))
	}
}

func TestARowWriterFollowsItsArrayOrRefuses(t *testing.T) {
	ctx := t.Context()
	spec := array.Spec{Shape: []int{80, wideRow}, Chunks: []int{4, 1024}, Shards: []int{40, wideRow}}
	for _, c := range []struct {
		replacement array.Spec
		refusal     error
	}{
		{array.Spec{Shape: spec.Shape, Chunks: spec.Chunks, Shards: spec.Shards, Compression: "gzip:1"}, nil},
		{array.Spec{Shape: []int{20, wideRow}, Chunks: spec.Chunks, Shards: spec.Shards}, gozarr.ErrBounds},
		{array.Spec{Shape: spec.Shape, Type: dtype.Uint32}, gozarr.ErrType},
	} {
		a := create(t, blobstore.NewMemory(), spec, smallBudget())
		w, err := array.NewRowWriterAt[int32](a, 0)
		must(t, err)
		must(t, w.Write(ctx, numberedRows(0, 35)))
		create(t, a.Store(), c.replacement, array.WithOverwrite())
		must(t, a.Refresh(ctx))
		if wantError(t, w.Close(ctx), c.refusal); c.refusal == nil {
			equal(t, "values", readAll(t, a, array.To(35)), numberedRows(0, 35))
		}
	}
}

func TestRowsOfTextFillShards(t *testing.T) {
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{0}, Type: dtype.String, Chunks: []int{1000}, Shards: []int{40_000}}, smallBudget())
	w, err := array.NewRowWriter[string](a)
	must(t, err)
	var want []string
	for i := range 90_500 {
		want = append(want, strconv.Itoa(i))
		if must(t, w.Write(t.Context(), want[i:])); i == 60_500 {
			must(t, w.Flush(t.Context()))
		}
	}
	must(t, w.Close(t.Context()))
	got, err := array.Read[string](t.Context(), a)
	must(t, err)
	equal(t, "texts", got.Data, want)
}

func TestWriteGoesOnWhileAShardIsStored(t *testing.T) {
	for _, shards := range [][]int{nil, {40, wideRow}} {
		// The bubble fails at once if Write waits for the store, since nothing else could run.
		synctest.Test(t, func(t *testing.T) {
			ctx, full := t.Context(), errors.New("the disk is full")
			answers := make(chan error)
			st := faultstore.New(true).Open(func(op faultstore.Op) error {
				if op.Kind == "write" && op.Key != "zarr.json" && !op.After {
					return <-answers
				}
				return nil
			})
			spec := array.Spec{Shape: []int{0, wideRow}, Chunks: []int{4, wideRow}, Shards: shards, Compression: "none"}
			if shards == nil {
				spec.Chunks[0] = 40
			}
			a := create(t, st, spec, array.WithBudget(array.NewBudget(array.Limits{Bytes: 1})))
			w, err := array.NewRowWriter[int32](a)
			must(t, err)
			w.StoreInBackground(ctx)
			for i := range 78 {
				must(t, w.Write(ctx, numberedRow(i)))
			}
			answers <- full
			synctest.Wait()
			wantError(t, w.Write(ctx, numberedRow(78)), full, "c/0/0")
			close(answers)
			must(t, w.Close(ctx))
			equal(t, "values", readAll(t, a), numberedRows(0, 79))
		})
	}
}

func TestCloseStoresWhatACancelledBackgroundCouldNot(t *testing.T) {
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{0, wideRow}, Chunks: []int{4, wideRow}, Shards: []int{40, wideRow}}, smallBudget())
	w, err := array.NewRowWriter[int32](a)
	must(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	w.StoreInBackground(cancelled)
	wantError(t, w.Write(t.Context(), numberedRows(0, 90)), context.Canceled)
	must(t, w.Close(t.Context()))
	equal(t, "values", readAll(t, a), numberedRows(0, 90))
}

// A delta from a fill of NaN cannot be stored, and one from 1e20 loses every digit of a small number.
func TestALossyCodecNeverSeesRowsBesideFillThatIsNotThere(t *testing.T) {
	const length, inner = 1 << 19, 1024
	ctx := t.Context()
	codecs, err := metadata.ParseCodecs([]byte(`[{"name":"numcodecs.delta","configuration":{"dtype":"<f4"}},` + bareBytes[1:]))
	must(t, err)
	for _, fill := range []float32{float32(math.NaN()), 1e20} {
		value, err := dtype.ValueOf(dtype.Float32, fill)
		must(t, err)
		spec := array.Spec{Shape: []int{length}, Type: dtype.Float32, Chunks: []int{inner}, Shards: []int{length}, Codecs: codecs, Fill: value}
		a, want := create(t, blobstore.NewMemory(), spec, smallBudget()), slices.Repeat([]float32{3}, length)
		must(t, array.Write(ctx, a, want))
		rows := want[10 : 400*inner+5]
		for i := range rows {
			rows[i] = float32(i % 100)
		}
		w, err := array.NewRowWriterAt[float32](a, 10)
		must(t, err)
		must(t, errors.Join(w.Write(ctx, rows), w.Close(ctx)))
		got, err := array.Read[float32](ctx, a)
		must(t, err)
		equal(t, "values", got.Data, want)
	}
}

// unsteady is a user's codec that changes nothing, and fails once when told to.
type unsteady struct{ counted }

var encodingsUntilFailure atomic.Int32

func init() {
	factory := func(_ json.RawMessage, in codec.Spec) (codec.Codec, error) {
		return unsteady{counted{keyless{in}}}, nil
	}
	codec.RegisterWithTraits("test.unsteady", factory, codec.Traits{Lossless: true})
}

func (unsteady) Encode(dst, src []byte) ([]byte, error) {
	if encodingsUntilFailure.Add(-1) == 0 {
		return nil, errors.New("injected fault")
	}
	return append(dst, src...), nil
}

// The second shard starts in the first one's memory, outgrows it, and then fails.
func TestAStepThatFailsIsEncodedAgainInMemoryOfItsOwn(t *testing.T) {
	ctx := t.Context()
	codecs := shardsOf("[4,2048]", strings.TrimSuffix(bareBytes, "]")+`,"test.unsteady"]`, bareBytes)
	for _, failing := range []int32{0, 7, 13, 20, 31} {
		a := openDocument(t, blobstore.NewMemory(), document("[0,16384]", "[32,8192]", codecs),
			array.WithBudget(array.NewBudget(array.Limits{Workers: 1, Bytes: 256 << 10})))
		w, err := array.NewRowWriter[int32](a)
		must(t, err)
		want := slices.Repeat([]int32{3}, 32*wideRow) // all fill, but for one late inner chunk
		want[31*wideRow] = 1
		must(t, w.Write(ctx, want))
		encodingsUntilFailure.Store(failing + 1)
		if w.Write(ctx, numberedRows(0, 20)) == nil {
			t.Fatal("the fault was not reported")
		}
		must(t, w.Close(ctx))
		equal(t, "values", readAll(t, a), append(want, numberedRows(0, 20)...))
		// A buffer that was released twice would now be handed out twice.
		taken := map[*byte]bool{}
		for size := 32 << 10; size < 1<<20; size += size / 32 {
			buffer := pool.Get(size)
			if taken[&buffer[0]] {
				t.Fatal("the pool has one buffer twice")
			}
			taken[&buffer[0]] = true
		}
	}
}

func TestOneLongWriteReservesItsSmallShardsTogether(t *testing.T) {
	var c counter
	a := create(t, faultstore.New(true).Open(c.hook), array.Spec{Shape: []int{0, wideRow}, Chunks: []int{4, wideRow}, Shards: []int{16, wideRow}, Compression: "none"})
	w, err := array.NewRowWriter[int32](a)
	must(t, err)
	c.expect(t, "eight shards", 1, 0, 9, func() { must(t, w.Write(t.Context(), numberedRows(0, 128))) })
}

func TestTheNextWriteTriesAFailedStoreAgain(t *testing.T) {
	var failing atomic.Bool
	down := errors.New("the store is down")
	st := faultstore.New(false).Open(func(op faultstore.Op) error {
		if failing.Load() && op.Key != "zarr.json" {
			return down
		}
		return nil
	})
	a := create(t, st, array.Spec{Shape: []int{0, wideRow}, Chunks: []int{4, wideRow}, Shards: []int{40, wideRow}}, smallBudget())
	w, err := array.NewRowWriter[int32](a)
	must(t, err)
	failing.Store(true)
	wantError(t, w.Write(t.Context(), numberedRows(0, 40)), down)
	wantError(t, w.Write(t.Context(), numberedRow(40)), down)
	failing.Store(false)
	must(t, w.Write(t.Context(), numberedRow(41)))
	equal(t, "values", readAll(t, a), numberedRows(0, 40))
}

func TestRowsAreMergedIntoAHugeNestedShard(t *testing.T) {
	const length = "[1099511627776]"
	a := openDocument(t, blobstore.NewMemory(), document(length, "[2199023255552]", shardsOf(length, shardsOf("[1048576]", bareBytes, bareBytes), bareBytes)))
	must(t, a.Resize(t.Context(), []int{1<<40 + 5}))
	must(t, array.Write(t.Context(), a, []int32{5}, array.At(0)))
	w, err := array.NewRowWriterAt[int32](a, 1<<40-3)
	must(t, err)
	must(t, errors.Join(w.Write(t.Context(), []int32{1, 2, 4}), w.Close(t.Context())))
	equal(t, "values", readAll(t, a, array.Indices(0, 1<<40-3, 1<<40-1)), []int32{5, 1, 4})
}

func TestMergingWithStoredShardsKeepsToTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var open, most atomic.Int32
		st := faultstore.New(true).Open(func(op faultstore.Op) error {
			if op.Kind == "read" && op.Key != "zarr.json" && !op.After {
				most.Store(max(most.Load(), open.Add(1)))
				time.Sleep(time.Second)
				open.Add(-1)
			}
			return nil
		})
		// Eight shards lie side by side, and the budget has room to rewrite three.
		a := create(t, st, array.Spec{Shape: []int{64, wideRow}, Chunks: []int{4, 2048}, Shards: []int{64, 2048}, Compression: "none"}, smallBudget())
		w, err := array.NewRowWriterAt[int32](a, 0)
		must(t, err)
		must(t, errors.Join(w.Write(t.Context(), numberedRows(0, 20)), w.Close(t.Context())))
		if n := most.Load(); n < 1 || n > 3 {
			t.Errorf("%d shards were rewritten at once", n)
		}
	})
}

// Deltas are exact only within the chunks that the rows end up in, which another appender shifts.
func TestALossyCodecSeesRowsOnlyInTheirTruePlace(t *testing.T) {
	const length, inner, theirs = 1 << 19, 1024, 1000
	ctx := t.Context()
	codecs, err := metadata.ParseCodecs([]byte(`[{"name":"numcodecs.delta","configuration":{"dtype":"<f4"}},` + bareBytes[1:]))
	must(t, err)
	a := create(t, blobstore.NewMemory(), array.Spec{Shape: []int{0}, Type: dtype.Float32, Chunks: []int{inner}, Shards: []int{length}, Codecs: codecs}, smallBudget())
	w, err := array.NewRowWriter[float32](a)
	must(t, err)
	want := slices.Concat(slices.Repeat([]float32{1e20}, inner), slices.Repeat([]float32{3}, 300*inner))
	must(t, w.Write(ctx, want[theirs:]))
	_, err = array.Append(ctx, open(t, a.Store()), 0, want[:theirs])
	must(t, errors.Join(err, w.Close(ctx)))
	got, err := array.Read[float32](ctx, a)
	must(t, err)
	equal(t, "values", got.Data, want)
}
