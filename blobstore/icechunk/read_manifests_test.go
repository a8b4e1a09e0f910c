package icechunk_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

// countingManifests returns a remote store, and how often a manifest has been read from it.
func countingManifests() (*blobstore.Store, *atomic.Int64) {
	var reads atomic.Int64
	return faultstore.New(true).Open(func(op faultstore.Op) error {
		if op.Kind == "read" && !op.After && strings.HasPrefix(op.Key, "manifests/") {
			reads.Add(1)
			runtime.Gosched()
		}
		return nil
	}), &reads
}

func TestBoxesThatOverlapAndOverhangAgainstAModel(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		f, want := newForgery(6, 6), map[string][]byte{}
		for m := range 1 + rng.IntN(12) {
			top, left := rng.Uint32N(8), rng.Uint32N(8)
			bottom, right := top+1+rng.Uint32N(4), left+1+rng.Uint32N(4)
			var refs []format.ChunkRef
			for n := range uint32(100) {
				i, j := n/10, n%10
				if rng.IntN(2) == 0 && (i != top || j != left) {
					continue
				}
				ref, key := inlineRef(fmt.Sprint(m, i, j), i, j), fmt.Sprintf("a/c/%d/%d", i, j)
				refs = append(refs, ref)
				if want[key] == nil && i >= top && i < min(bottom, 6) && j >= left && j < min(right, 6) {
					want[key] = ref.Data
				}
			}
			f.addManifest([]uint32{top, bottom, left, right}, refs...)
		}
		want["a/zarr.json"] = f.snapshot.Nodes[0].Document
		s := storeOfVersion(t, f.write(t, expect.Open(t, "mem://")), icechunk.Version{})
		for n := range 100 {
			key := fmt.Sprintf("a/c/%d/%d", n/10, n%10)
			if got, err := s.Get(t.Context(), key, 100); want[key] == nil {
				expect.Error(t, err, gozarr.ErrNotFound, key)
			} else if !reflect.DeepEqual(got, want[key]) {
				t.Errorf("seed %d: %s is %q, %v; want %q", seed, key, got, err, want[key])
			}
		}
		checkListings(t, s, want)
	}
}

func TestReferencesOutsideTheirExtentsAreReported(t *testing.T) {
	for _, c := range []struct {
		bounds, last []uint32
		again        []uint32 // more extents for the same manifest
		warns        bool
	}{
		{bounds: []uint32{1, 3, 0, 2}, last: []uint32{2, 1}},
		{bounds: []uint32{0, 4, 0, 4}, last: []uint32{2, 1}},
		{bounds: []uint32{1, 3, 0, 2}, last: []uint32{2, 65}, warns: true},
		{bounds: []uint32{2, 3, 0, 2}, last: []uint32{2, 1}, warns: true},
		{bounds: []uint32{2, 3, 0, 2}, last: []uint32{2, 1}, again: []uint32{1, 2, 0, 2}},
		{bounds: []uint32{1, 3, 0, 2}, last: []uint32{7}}, // from when the array had one axis
	} {
		f := newForgery(4, 4)
		id := f.addManifest(c.bounds, inlineRef("a", 1, 0), inlineRef("b", 2, 0), inlineRef("c", c.last...))
		if b, array := c.again, f.snapshot.Nodes[0].Array; b != nil {
			array.Manifests = append(array.Manifests, format.ManifestRef{ID: id, Extents: []format.Extent{{From: b[0], To: b[1]}, {From: b[2], To: b[3]}}})
		}
		var warnings []gozarr.Warning
		base := blobstore.NewMemory(blobstore.WithWarnings(func(w gozarr.Warning) { warnings = append(warnings, w) }))
		contentOf(t, storeOfVersion(t, f.write(t, base), icechunk.Version{}))
		if c.warns != (len(warnings) > 0) || c.warns && (len(warnings) > 1 || warnings[0].Path != "a" || warnings[0].Kind != gozarr.WarnAbsent) {
			t.Errorf("%+v: got %q", c, warnings)
		}
	}
}

func TestManifestsAreFetchedAsNeededAndKeptWithinABound(t *testing.T) {
	const rows = 2000
	f := newForgery(rows, 2)
	for i := range uint32(rows) {
		f.addManifest([]uint32{i, i + 1, 0, 2}, inlineRef(fmt.Sprint(i), i, 0), inlineRef("second", i, 1))
	}
	base, reads := countingManifests()
	s := storeOfVersion(t, f.write(t, base), icechunk.Version{}, icechunk.WithManifestCache(64<<10))
	wantReads := func(after string, want int64) {
		t.Helper()
		if got := reads.Swap(0); got != want {
			t.Errorf("%s took %d manifests, want %d", after, got, want)
		}
	}
	for dir, want := range map[string]int{"": 1, "a": 2, "a/c": rows} {
		if got := len(entriesOf(t, s.ListDir(t.Context(), dir))); got != want {
			t.Errorf("%q has %d entries, want %d", dir, got, want)
		}
	}
	wantReads("shallow listing", 0)

	var readers sync.WaitGroup
	for range 50 {
		readers.Go(func() { expect.Object(t, s, "a/c/1234/0", "1234") })
	}
	readers.Wait()
	wantReads("one chunk", 1)
	entriesOf(t, s.List(t.Context(), "a/c/77"))
	wantReads("listing a row", 1)

	for i := range 1000 {
		expect.Object(t, s, fmt.Sprintf("a/c/%d/0", 200+i), fmt.Sprint(200+i))
		expect.Object(t, s, fmt.Sprintf("a/c/%d/1", 200+i), "second")
	}
	wantReads("a scan", 1000)
	expect.Object(t, s, "a/c/1234/0", "1234")
	wantReads("a chunk whose manifest was dropped", 1)

	for entry := range s.List(t.Context(), "a/c") {
		if entry.Key == "a/c/0/1" {
			break
		}
	}
	if got := reads.Load(); got > 5 {
		t.Errorf("the start of a listing took %d manifests", got)
	}
}

func TestManifestsLargerThanTheCacheAreKept(t *testing.T) {
	f := newForgery(100, 3)
	for j := range uint32(3) {
		var refs []format.ChunkRef
		for i := range uint32(100) {
			refs = append(refs, inlineRef("x", i, j))
		}
		f.addManifest([]uint32{0, 100, j, j + 1}, refs...)
	}
	base, reads := countingManifests()
	s := storeOfVersion(t, f.write(t, base), icechunk.Version{}, icechunk.WithManifestCache(1))
	for n := range 300 {
		expect.Object(t, s, fmt.Sprintf("a/c/%d/%d", n/3, n%3), "x")
	}
	if reads.Load() != 3 {
		t.Errorf("3 manifests took %d reads", reads.Load())
	}
}

func TestOneChunkOfAMillionInOneManifest(t *testing.T) {
	const n, wanted = 1_000_000, 765_432
	f, refs := newForgery(n), make([]format.ChunkRef, n)
	rng := rand.NewChaCha8([32]byte{})
	for i := range refs {
		refs[i] = format.ChunkRef{Index: []uint32{uint32(i)}, Kind: format.Native, Length: 5}
		_, _ = rng.Read(refs[i].File[:])
	}
	f.addManifest([]uint32{0, n}, refs...)
	base, _ := countingManifests()
	expect.NoError(t, f.write(t, base).Put(t.Context(), format.ChunkKey(refs[wanted].File), []byte("found")))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	requests := base.Stats().Requests
	expect.Object(t, storeOfVersion(t, base, icechunk.Version{}), fmt.Sprint("a/c/", wanted), "found")
	runtime.ReadMemStats(&after)
	// The command itself takes up to 64 of the 256 MiB that are promised.
	if requests, mib := base.Stats().Requests-requests, (after.TotalAlloc-before.TotalAlloc)>>20; requests > 6 || mib > 192 {
		t.Errorf("it took %d requests and %d MiB", requests, mib)
	}
}

func TestKeysFollowTheDocument(t *testing.T) {
	const regular = `"shape":[3,2],"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[2,2]}}`
	rectilinear := func(edges string) string {
		return `"shape":[10,2],"chunk_grid":{"name":"rectilinear","configuration":{"kind":"inline","chunk_shapes":[` + edges + `,2]}}`
	}
	for members, keys := range map[string]string{
		regular + `,"chunk_key_encoding":"v2"`:                                                 "0.0 1.0",
		regular + `,"chunk_key_encoding":{"name":"v2","configuration":{"separator":"/"}}`:      "0/0 1/0",
		regular + `,"chunk_key_encoding":{"name":"default","configuration":{"separator":"."}}`: "c.0.0 c.1.0",
		regular + `,"attributes":{"missing":NaN}`:                                              "c/0/0 c/1/0",
		strings.Replace(regular, "[3,2]", "[0,2]", 1):                                          "",
		rectilinear("4"):              "c/0/0 c/1/0 c/2/0",
		rectilinear("[1,[2,2],5]"):    "c/0/0 c/1/0 c/2/0 c/3/0",
		rectilinear("[[6,100],1]"):    "c/0/0 c/1/0",
		rectilinear("[0,10]"):         "c/0/0", // What cannot be counted is as the snapshot says.
		`"chunk_grid":{"name":"new"}`: "c/0/0",
	} {
		f := newForgery()
		node := &f.snapshot.Nodes[0]
		node.Document, node.Array.Shape = []byte("{"+members+"}"), []format.Dimension{{Chunks: 1}, {Chunks: 1}}
		var refs []format.ChunkRef
		for i := range uint32(5) {
			refs = append(refs, inlineRef(fmt.Sprint(i), i, 0))
		}
		f.addManifest([]uint32{0, 5, 0, 1}, refs...)
		want := map[string][]byte{"a/zarr.json": node.Document}
		for i, key := range strings.Fields(keys) {
			want["a/"+key] = refs[i].Data
		}
		s := storeOfVersion(t, f.write(t, expect.Open(t, "mem://")), icechunk.Version{})
		if got := contentOf(t, s); !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		checkListings(t, s, want)
	}
}
