package dataset_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

type batch struct {
	Image   array.Block[uint8]      `zarr:"image"`
	Label   []int64                 `zarr:"label"`
	Caption []string                `zarr:"caption"`
	Boxes   dataset.Packed[float32] `zarr:"boxes"`
}

var shuffles = []dataset.Shuffle{dataset.NoShuffle, dataset.FullShuffle, dataset.BlockShuffle}

func newLoader(t testing.TB, d *dataset.Dataset, rows string, spec dataset.LoaderSpec) *dataset.Loader[batch] {
	t.Helper()
	return must(dataset.NewLoader[batch](must(d.Select(rows)), spec))
}

// labelsOf takes up to most batches, or all if that is negative, and checks each row's other columns.
func labelsOf(t testing.TB, l *dataset.Loader[batch], most int) (labels [][]int64) {
	t.Helper()
	if most == 0 {
		return nil
	}
	for b, err := range l.Batches(t.Context()) {
		check(err)
		for i, label := range b.Label {
			want := sampleOf(int(label))
			if b.Caption[i] != want.Caption || b.Image.At(i, 1, 2) != want.Image[1][2] || len(b.Boxes.Row(i)) != 4*len(want.Boxes) ||
				len(want.Boxes) > 0 && b.Boxes.Row(i)[0] != float32(label) {
				t.Fatalf("row %d of %+v is not sample %d", i, b, label)
			}
		}
		if labels = append(labels, b.Label); len(labels) == most {
			break
		}
	}
	return labels
}

func saved(state dataset.State) (loaded dataset.State) {
	check(json.Unmarshal(must(json.Marshal(state)), &loaded))
	return loaded
}

func TestEachEpochYieldsEveryRowOnceAcrossRanksAndResumes(t *testing.T) {
	st := blobstore.NewMemory()
	build(t, st, 90, 25)
	d := open(t, st)
	rng := rand.New(rand.NewPCG(5, 6))
	for trial := range 90 {
		rows := []string{"all", "train[7:60]", "test[1:]+train[50%:]"}[rng.IntN(3)]
		spec := dataset.LoaderSpec{Shuffle: shuffles[trial%3], Seed: rng.Uint64(), Epoch: rng.IntN(3)}
		if spec.Shuffle == dataset.BlockShuffle {
			spec.BlockRows, spec.WindowBlocks = 1+rng.IntN(9), 1+rng.IntN(4)
		}
		unseen := map[int64]bool{}
		for _, s := range readAll[sample](t, d, rows) {
			unseen[s.Label] = true
		}
		var state *dataset.State
		remainder := 0
		for resumes := rng.IntN(4); resumes >= 0; resumes-- {
			spec.Ranks, spec.BatchSize, spec.Workers, spec.DropRemainder = 1+rng.IntN(5), 1+rng.IntN(8), 1+rng.IntN(3), rng.IntN(3) == 0
			most, left := -1, len(unseen)
			var states []dataset.State
			var lengths []int
			for spec.Rank = 0; spec.Rank < spec.Ranks; spec.Rank++ {
				l := newLoader(t, d, rows, spec)
				if state != nil {
					check(l.Restore(*state))
				}
				want := l.Len()
				if remainder = l.Remainder(); resumes > 0 {
					if spec.Rank == 0 {
						most = rng.IntN(want + 1)
					}
					want = most
				}
				batches := labelsOf(t, l, most)
				equal(t, len(batches), want)
				for _, label := range slices.Concat(batches...) {
					if !unseen[label] {
						t.Fatalf("%+v: row %d is repeated, or was not selected", spec, label)
					}
					delete(unseen, label)
				}
				states, lengths = append(states, l.State()), append(lengths, len(batches))
				equal(t, states[spec.Rank], states[0])
				equal(t, lengths[spec.Rank], lengths[0])
			}
			state = new(saved(states[0]))
			if !spec.DropRemainder && spec.BatchSize > 1 && left >= spec.Ranks && remainder != 0 || remainder >= spec.Ranks*spec.BatchSize {
				t.Fatalf("%+v: a remainder of %d", spec, remainder)
			}
		}
		equal(t, len(unseen), remainder)
		equal(t, state.Epoch(), spec.Epoch+1)
	}
}

func TestOrderIsAFunctionOfSeedAndEpoch(t *testing.T) {
	st := blobstore.NewMemory()
	build(t, st, 50, 0)
	d := open(t, st)
	for _, shuffle := range shuffles[1:] {
		spec := dataset.LoaderSpec{BatchSize: 4, Shuffle: shuffle, Seed: 1, Ranks: 3, Rank: 1}
		l := newLoader(t, d, "train", spec)
		first, second := labelsOf(t, l, -1), labelsOf(t, l, -1)
		for stop := 1; stop <= len(first); stop++ {
			spec.Workers = stop
			l, resumed := newLoader(t, d, "train", spec), newLoader(t, d, "train", spec)
			head := labelsOf(t, l, stop)
			check(resumed.Restore(saved(l.State())))
			equal(t, append(head, labelsOf(t, resumed, -1)...), first)
			equal(t, labelsOf(t, resumed, -1), second)
		}
		spec.Epoch = 1
		equal(t, labelsOf(t, newLoader(t, d, "train", spec), -1), second)
		spec.Seed = 2
		if other := labelsOf(t, newLoader(t, d, "train", spec), -1); same(first, second) || same(other, second) || same(other, first) {
			t.Errorf("%s: orders repeat: %v, %v, %v", shuffle, first, second, other)
		}
	}
	equal(t, labelsOf(t, newLoader(t, d, "train[:7]", dataset.LoaderSpec{BatchSize: 3}), -1), [][]int64{{0, 1, 2}, {3, 4, 5}, {6}})
}

func TestBlockShuffleReadsEachChunkOnce(t *testing.T) {
	src := blobstore.NewMemory()
	build(t, src, 140, 0)
	objs := faultstore.New(false)
	restore(t, objs.Open(nil), objects(t, rechunked(t, src, 3))) // one object for every 7 rows
	st, take := touched(objs)
	v := must(open(t, st).Select("train", "label"))
	take()
	for rank := range 2 {
		spec := dataset.LoaderSpec{BatchSize: 4, Shuffle: dataset.BlockShuffle, BlockRows: 7, WindowBlocks: 5, Ranks: 2, Rank: rank}
		for _, err := range must(dataset.NewLoader[dataset.Batch](v, spec)).Batches(t.Context()) {
			check(err)
		}
	}
	equal(t, take(), must(v.Keys(t.Context())))
}

func TestAFailedBatchIsRetriedAndLeavesNoGoroutine(t *testing.T) {
	objects := faultstore.New(true)
	build(t, objects.Open(nil), 40, 0)
	var broken atomic.Bool
	d := open(t, objects.Open(func(op faultstore.Op) error {
		if broken.Load() && op.Key == "train/label/c/3" {
			return errInjected
		}
		return nil
	}))
	before := runtime.NumGoroutine()
	for _, shuffle := range shuffles {
		spec := dataset.LoaderSpec{BatchSize: 3, Shuffle: shuffle}
		l := newLoader(t, d, "train", spec)
		var got [][]int64
		var failure error
		broken.Store(true)
		for b, err := range l.Batches(t.Context()) {
			if failure = errors.Join(failure, err); err == nil {
				got = append(got, b.Label)
			}
		}
		broken.Store(false)
		wantError(t, failure, errInjected, "label")
		equal(t, append(got, labelsOf(t, l, -1)...), labelsOf(t, newLoader(t, d, "train", spec), -1))
	}
	// A goroutine that has been waited for may take a moment more to exit.
	for tries := 0; runtime.NumGoroutine() > before; tries++ {
		if runtime.Gosched(); tries > 1e7 {
			t.Fatalf("%d goroutines, and %d before", runtime.NumGoroutine(), before)
		}
	}
}

func TestRestoreRefusesAForeignState(t *testing.T) {
	st, other := blobstore.NewMemory(), blobstore.NewMemory()
	w := build(t, st, 20, 0)
	build(t, other, 20, 0)
	spec := dataset.LoaderSpec{BatchSize: 2, Shuffle: dataset.FullShuffle}
	l := newLoader(t, open(t, st), "train[:50%]", spec)
	labelsOf(t, l, 2)
	state := saved(l.State())

	wantError(t, newLoader(t, open(t, other), "train[:50%]", spec).Restore(state), gozarr.ErrInvalid, "another dataset")
	wantError(t, newLoader(t, open(t, st), "train[:50%]", dataset.LoaderSpec{BatchSize: 2}).Restore(state), gozarr.ErrInvalid, "full shuffle")
	wantError(t, l.Restore(dataset.State{}), gozarr.ErrInvalid)
	edited := func(from, to string) (s dataset.State, err error) {
		err = json.Unmarshal([]byte(strings.Replace(string(must(json.Marshal(state))), from, to, 1)), &s)
		return s, err
	}
	wantError(t, l.Restore(must(edited(`"batches":2`, `"batches":6`))), gozarr.ErrCorrupt)
	wantError(t, errOf(edited(`"format":1`, `"format":2`)), gozarr.ErrUnsupported, "format 2")

	must(dataset.Append(t.Context(), w, "train", samples(20, 30)))
	wantError(t, newLoader(t, open(t, st), "train[:50%]", spec).Restore(state), gozarr.ErrInvalid, "train[0:10]", "train[0:15]")
	resumed := newLoader(t, open(t, st), state.Spec(), spec)
	check(resumed.Restore(state))
	equal(t, labelsOf(t, resumed, -1), labelsOf(t, l, -1))

	for range l.Batches(t.Context()) {
		wantError(t, l.Restore(state), gozarr.ErrInvalid, "running")
		for _, err := range l.Batches(t.Context()) {
			wantError(t, err, gozarr.ErrInvalid, "running")
		}
	}
}

func TestBadLoaderSpecs(t *testing.T) {
	st := blobstore.NewMemory()
	build(t, st, 4, 0)
	v := must(open(t, st).Select("train"))
	for text, spec := range map[string]dataset.LoaderSpec{
		"BatchSize is 0": {},
		"Rank is 2":      {BatchSize: 1, Rank: 2, Ranks: 2},
		`"random"`:       {BatchSize: 1, Shuffle: "random"},
		"negative":       {BatchSize: 1, Shuffle: dataset.BlockShuffle, BlockRows: -1},
		"BlockShuffle":   {BatchSize: 1, WindowBlocks: 3},
		"too few":        {BatchSize: 3, Ranks: 2, DropRemainder: true},
	} {
		wantError(t, errOf(dataset.NewLoader[batch](v, spec)), gozarr.ErrInvalid, text)
	}
}

func FuzzState(f *testing.F) {
	st := blobstore.NewMemory()
	build(f, st, 30, 0)
	d := open(f, restore(f, blobstore.NewMemory(), withID(objects(f, st), open(f, st).ID())))
	spec := dataset.LoaderSpec{BatchSize: 4, Shuffle: dataset.BlockShuffle, BlockRows: 4, WindowBlocks: 2}
	spec.Ranks = 3
	first := newLoader(f, d, "train", spec)
	labelsOf(f, first, 1)
	f.Add(must(json.Marshal(first.State())))
	spec.Ranks = 1
	v := must(d.Select("train", "label"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var state dataset.State
		l := must(dataset.NewLoader[batch](v, spec))
		if json.Unmarshal(data, &state) != nil || l.Restore(state) != nil {
			return
		}
		want := l.Len()
		batches := labelsOf(t, l, -1)
		labels := slices.Sorted(slices.Values(slices.Concat(batches...)))
		if len(batches) != want || len(slices.Compact(slices.Clone(labels))) != len(labels) {
			t.Fatalf("got %v, want %d batches without repeats", batches, want)
		}
	})
}

// withID gives a dataset the same id in every process, so that fuzzing workers share seeds.
func withID(all map[string]string, id string) map[string]string {
	all["zarr.json"] = strings.ReplaceAll(all["zarr.json"], id, "fixed")
	return all
}
