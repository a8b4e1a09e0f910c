package dataset_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

func onDisk(t testing.TB, dir string) *blobstore.Store {
	t.Helper()
	st := must(blobstore.Open(t.Context(), dir, blobstore.WithoutSync()))
	t.Cleanup(func() { check(st.Close()) })
	return st
}

// failingAt returns a store whose writes to one key fail.
func failingAt(objects *faultstore.Faults, key string) *blobstore.Store {
	return objects.Open(func(op faultstore.Op) error {
		if op.Kind == "write" && op.Key == key {
			return errInjected
		}
		return nil
	})
}

func TestPeersSeeOneWholeVersion(t *testing.T) {
	args := []string{"check"}
	// An append that is whole, one that stopped before its commit, and one that stopped after it.
	for _, key := range []string{"", "train/label/c/2", "train/label/zarr.json"} {
		faults := faultstore.New(false)
		build(t, faults.Open(nil), 13, 5)
		_, _ = dataset.Append(t.Context(), must(dataset.OpenWriter(t.Context(), failingAt(faults, key), "")), "train", samples(13, 20))
		args = append(args, t.TempDir())
		restore(t, onDisk(t, args[len(args)-1]), objects(t, faults.Open(nil)))
	}
	args = append(args, t.TempDir())
	build(t, onDisk(t, args[len(args)-1]), 3, 0)
	equal(t, strings.Fields(string(peertest.Zarr(t, "testdata/peer.py", args...))), []string{"20", "13", "20", "3"})
}

func TestPlainGroupsFromZarrPython(t *testing.T) {
	type row struct {
		Image   [2][3]uint8 `zarr:"image"`
		Label   int64       `zarr:"label"`
		Caption string      `zarr:"caption"`
	}
	var want []row
	for _, s := range samples(0, 11) {
		want = append(want, row{s.Image, s.Label, s.Caption})
	}
	for _, format := range []string{"2", "3"} {
		dir := t.TempDir()
		peertest.Zarr(t, "testdata/peer.py", "write", dir, format)
		equal(t, readAll[row](t, open(t, onDisk(t, dir)), "train"), want)
	}
}

const releasedDataset = "testdata/format1.zarr"

var record = flag.String("record", "", "write the dataset of TestFormat1StaysReadable to this new folder")

// The released dataset has an interrupted update, and the state of a loader lies beside it.
func TestFormat1StaysReadable(t *testing.T) {
	ctx, spec := t.Context(), dataset.LoaderSpec{BatchSize: 2, Shuffle: dataset.BlockShuffle, BlockRows: 2, WindowBlocks: 2, Seed: 3}
	if *record != "" {
		faults := faultstore.New(false)
		build(t, faults.Open(nil), 11, 2)
		check(dataset.Update(ctx, must(dataset.OpenWriter(ctx, failingAt(faults, "train/caption/c/0"), "")), "train", []int{1}, samples(99, 100)))
		restore(t, onDisk(t, *record), objects(t, faults.Open(nil)))
		spec := spec
		spec.Ranks = 2
		l := newLoader(t, open(t, faults.Open(nil)), "train", spec)
		labelsOf(t, l, 1)
		check(os.WriteFile(*record+".state.json", must(json.Marshal(l.State())), 0o666))
	}
	st := restore(t, blobstore.NewMemory(), objects(t, onDisk(t, releasedDataset)))
	d, want := open(t, st), slices.Concat(samples(0, 1), samples(99, 100), samples(2, 11))
	equal(t, readAll[sample](t, d, "train[0shard]+train[1shard]+test"), slices.Concat(want, samples(1000, 1002)))
	equal(t, problemKinds(t, st), []dataset.ProblemKind{dataset.InterruptedUpdate})

	var state dataset.State
	check(json.Unmarshal(must(os.ReadFile(releasedDataset+".state.json")), &state))
	l := newLoader(t, d, "train", spec)
	check(l.Restore(state))
	equal(t, fmt.Sprint(labelsOf(t, l, -1)), "[[0 8] [2 3] [7 5] [4]]")
	carryOn(t, st, must(dataset.OpenWriter(ctx, st, "")), want)
}

// FuzzManifest puts a manifest over the released dataset's arrays. Whatever it says, everything
// gives a result or an error of a known kind.
func FuzzManifest(f *testing.F) {
	stored := objects(f, onDisk(f, releasedDataset))
	var root map[string]json.RawMessage
	var attributes map[string]json.RawMessage
	check(json.Unmarshal([]byte(stored["zarr.json"]), &root))
	check(json.Unmarshal(root["attributes"], &attributes))
	seed := string(must(json.Marshal(attributes["gozarr_dataset"])))
	f.Add(seed)
	for _, edit := range [][2]string{
		{`"format":1`, `"format":0`}, {`"rows":11`, `"rows":12`}, {`[10,1]`, `[0,11,0]`}, {`[10,1]`, `[12,-1]`}, {`[-1,4]`, `[-1,-1]`},
		{`"rows":[1]`, `"rows":[11]`}, {`"name":"label"`, `"name":"../label"`}, {`"int64"`, `"unheard-of"`}, {`"bytes":"`, `"bytes":"AAAA`},
		{`"block_rows":`, `"block_rows":9999999999`}, {`"shard_rows":10`, `"shard_rows":0`}, {`"follows":"boxes"`, `"follows":"label"`},
		{`"transform":"length"`, `"transform":"info"`}, {`"elements":{`, `"elements":null,"x":{`}, {`"schema":[`, `"schema":null,"x":[`},
	} {
		if !strings.Contains(seed, edit[0]) {
			f.Fatalf("%s is not in the manifest", edit[0])
		}
		f.Add(strings.ReplaceAll(seed, edit[0], edit[1]))
	}
	kinds := []error{gozarr.ErrCorrupt, gozarr.ErrUnsupported, gozarr.ErrInvalid, gozarr.ErrTooLarge, gozarr.ErrType, gozarr.ErrNotFound}
	f.Fuzz(func(t *testing.T, manifest string) {
		if !json.Valid([]byte(manifest)) {
			return
		}
		root["attributes"] = json.RawMessage(`{"gozarr_dataset":` + manifest + `}`)
		stored["zarr.json"] = string(must(json.Marshal(root)))
		st := restore(t, blobstore.NewMemory(), stored)
		for _, err := range []error{loadEverything(t, st), errOf(dataset.Check(t.Context(), st, "")), appendOne(t, st)} {
			if err != nil && !slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
				t.Fatal(err)
			}
		}
	})
}

func loadEverything(t *testing.T, st *blobstore.Store) error {
	d, err := dataset.Open(t.Context(), st, "")
	if err != nil {
		return err
	}
	defer d.Close()
	l, err := dataset.NewLoader[dataset.Batch](must(d.Select("all")), dataset.LoaderSpec{BatchSize: 8, Shuffle: dataset.BlockShuffle})
	if err != nil {
		return err
	}
	for _, err := range l.Batches(t.Context()) {
		if err != nil {
			return err
		}
	}
	return nil
}

func appendOne(t *testing.T, st *blobstore.Store) error {
	w, err := dataset.OpenWriter(t.Context(), st, "")
	if err != nil {
		return err
	}
	return errOf(dataset.Append(t.Context(), w, "train", samples(0, 1)))
}
