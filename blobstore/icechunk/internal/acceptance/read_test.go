package acceptance

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/testing/icetest"
)

func TestWhatTheBindingWritesReadsRight(t *testing.T) {
	t.Parallel()
	for spec := 1; spec <= 2; spec++ {
		for _, seed := range seeds(1) {
			t.Run(fmt.Sprintf("spec %d seed %d", spec, seed), func(t *testing.T) {
				atEachSite(t, func(t *testing.T, s site) {
					w := createTheirs(t, s, spec)
					g := newGenerator(t, s, seed, w.Ancestry(icetest.Main)[0])
					for step := range g.steps {
						g.commit(w)
						g.changeRefs(w)
						if spec == 2 && step%4 == 3 {
							g.move(w.Repository)
						}
					}
					checkOurReading(t, s, g.history)
					if seed == 1 {
						checkVariety(t, s, spec)
					}
				})
			})
		}
	}
}

// checkVariety makes sure that the binding has written each kind of reference, and split its manifests.
func checkVariety(t *testing.T, s site, spec int) {
	t.Helper()
	store, seen := s.store(t), map[string]bool{}
	for key, file := range dump(t, store.Sub("manifests")) {
		manifest := must(format.DecodeManifest(file, format.ID(must(icechunk.ParseSnapshotID(key)))))
		for _, part := range manifest.Arrays {
			for ref, err := range part.All() {
				check(t, err)
				seen["inline"] = seen["inline"] || ref.Kind == format.Inline
				seen["native"] = seen["native"] || ref.Kind == format.Native
				seen["virtual"] = seen["virtual"] || ref.Kind == format.Virtual
				seen["compressed"] = seen["compressed"] || ref.Kind == format.Virtual && ref.Raw.Has(compressedLocationField)
			}
		}
	}
	for key, file := range dump(t, store.Sub("snapshots")) {
		for _, n := range must(format.DecodeSnapshot(file, format.ID(must(icechunk.ParseSnapshotID(key))))).Nodes {
			seen["split"] = seen["split"] || n.Array != nil && len(n.Array.Manifests) > 1
		}
	}
	if !seen["inline"] || !seen["native"] || !seen["virtual"] || !seen["split"] || seen["compressed"] != (spec == 2) {
		t.Errorf("the seed gives only %v", seen)
	}
}

const compressedLocationField = 8

// Each array has one virtual chunk. gozarr must read it where the binding does, and fail where that fails.
func TestVirtualChunksAreCheckedAsTheBindingChecksThem(t *testing.T) {
	t.Parallel()
	for spec := 1; spec <= 2; spec++ {
		t.Run(fmt.Sprint("spec ", spec), func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s site) { testVirtualChunks(t, s, spec) })
		})
	}
}

func testVirtualChunks(t *testing.T, s site, spec int) {
	w := createTheirs(t, s, spec)
	content := []byte("0123456789")
	kept, replaced := s.putTarget(t, "kept.nc", content), s.putTarget(t, "replaced.nc", content)
	s.putTarget(t, "replaced.nc", []byte("abcdefghij"))
	s.putTarget(t, "a b+é.nc", content)
	type ref = icetest.Virtual
	good := map[string]ref{
		"plain":     {URL: kept.url},
		"escaped":   {URL: s.container.Prefix + "a%20b+%C3%A9.nc"},
		"unescaped": {URL: s.container.Prefix + "a b+é.nc"},
		"no newer":  {URL: kept.url, Modified: farFuture},
	}
	bad := map[string]ref{
		"missing":      {URL: s.container.Prefix + "missing.nc"},
		"short":        {URL: kept.url, Offset: 6},
		"past the end": {URL: kept.url, Offset: 20},
		"newer":        {URL: kept.url, Modified: longAgo},
		"another ETag": {URL: kept.url, ETag: "0123456789abcdef0123456789abcdef"},
	}
	if s.remote() {
		good["ETag"] = ref{URL: kept.url, ETag: kept.etag}
		good["quoted ETag"] = ref{URL: kept.url, ETag: `"` + kept.etag + `"`}
		bad["replaced"] = ref{URL: replaced.url, ETag: replaced.etag}
	}
	edits := []edit{{key: "zarr.json", data: node{}.document()}}
	for _, refs := range []map[string]ref{good, bad} {
		for name, v := range refs {
			v.Offset, v.Length = v.Offset+2, 4
			n := node{isArray: true, shape: []int{4}, chunk: []int{4}}
			edits = append(edits, edit{key: documentKey(name), data: n.document()}, edit{key: name + "/c/0", virtual: &v})
		}
	}
	w.commit("main", "references", edits)

	store := must(s.open(t).Store(t.Context(), icechunk.Branch("main")))
	read := func(name string, sel ...array.Selector) ([]byte, error) {
		block, err := array.Read[uint8](t.Context(), must(array.Open(t.Context(), store, name)), sel...)
		return block.Data, err
	}
	for name := range good {
		if got, err := w.Read(icetest.Main, name+"/c/0"); !bytes.Equal(got, content[2:6]) {
			t.Errorf("%s: the binding reads %q, %v", name, got, err)
		}
		if got, err := read(name); !bytes.Equal(got, content[2:6]) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
		if got, err := read(name, array.Range(1, 3)); !bytes.Equal(got, content[3:5]) {
			t.Errorf("%s: got the part %q, %v", name, got, err)
		}
	}
	for name, v := range bad {
		if got, err := w.Read(icetest.Main, name+"/c/0"); err == nil {
			t.Errorf("%s: the binding reads %q", name, got)
		}
		for _, sel := range []array.Selector{array.All(), array.At(3)} {
			got, err := read(name, sel)
			if !errors.Is(err, gozarr.ErrCorrupt) || errors.Is(err, gozarr.ErrNotFound) || !strings.Contains(err.Error(), path.Base(v.URL)) {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
	}
}
