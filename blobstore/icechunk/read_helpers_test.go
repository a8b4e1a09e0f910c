package icechunk_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
)

const fixtures = "testdata/repositories.zip"

// bindingsView is what the Node binding read from a repository of the fixtures.
type bindingsView struct {
	Versions       map[string]map[string][]byte
	Branches, Tags []icechunk.Ref
	Log            []struct {
		ID, ParentID icechunk.SnapshotID
		WrittenAt    time.Time
		Message      string
		Metadata     map[string]json.RawMessage
	}
}

// eachFixture runs a test on the repository of each spec version.
func eachFixture(t *testing.T, test func(t *testing.T, name string, want bindingsView)) {
	text, err := expect.Open(t, fixtures).Get(t.Context(), "expected.json", 1<<20)
	expect.NoError(t, err)
	var views map[string]bindingsView
	expect.NoError(t, json.Unmarshal(text, &views))
	for _, name := range []string{"spec1", "spec2"} {
		t.Run(name, func(t *testing.T) { test(t, name, views[name]) })
	}
}

// copyFixture copies a repository of the fixtures into a store, which it returns.
func copyFixture(t testing.TB, name string, into *blobstore.Store) *blobstore.Store {
	for key, data := range contentOf(t, expect.Open(t, fixtures).Sub(name)) {
		expect.NoError(t, into.Put(t.Context(), key, data))
	}
	return into
}

func entriesOf(t testing.TB, listing iter.Seq2[blobstore.Entry, error]) map[string]blobstore.Entry {
	t.Helper()
	entries := map[string]blobstore.Entry{}
	for entry, err := range listing {
		expect.NoError(t, err)
		if _, twice := entries[entry.Key]; twice {
			t.Errorf("%s is listed twice", entry.Key)
		}
		entries[entry.Key] = entry
	}
	return entries
}

func contentOf(t testing.TB, s *blobstore.Store) map[string][]byte {
	t.Helper()
	content := map[string][]byte{}
	for key := range entriesOf(t, s.List(t.Context(), "")) {
		data, err := s.Get(t.Context(), key, 1<<20)
		expect.NoError(t, err)
		content[key] = data
	}
	return content
}

func openVersion(t testing.TB, base *blobstore.Store, v icechunk.Version, opts ...icechunk.Option) (*blobstore.Store, error) {
	repo, err := icechunk.Open(t.Context(), base, opts...)
	if err != nil {
		return nil, err
	}
	return repo.Store(t.Context(), v)
}

func storeOfVersion(t testing.TB, base *blobstore.Store, v icechunk.Version, opts ...icechunk.Option) *blobstore.Store {
	t.Helper()
	s, err := openVersion(t, base, v, opts...)
	expect.NoError(t, err)
	return s
}

// A forgery is a repository with one array, "a", whose files a test can make as no writer would.
type forgery struct {
	repo      format.Repo
	snapshot  format.Snapshot
	manifests map[format.ID][]format.ChunkRef
}

var (
	forgedSnapshot = format.ID{'s'}
	forgedNode     = format.NodeID{'n'}
)

// newForgery takes the array's shape. Each element is a chunk.
func newForgery(shape ...int) *forgery {
	ones := make([]int, len(shape))
	for d := range ones {
		ones[d] = 1
	}
	lengths, _ := json.Marshal(shape)
	edges, _ := json.Marshal(ones)
	document := fmt.Appendf(nil, `{"shape":%s,"chunk_grid":{"name":"regular","configuration":{"chunk_shape":%s}}}`, lengths, edges)
	return &forgery{
		repo: format.Repo{
			Spec:      2,
			Branches:  []format.Ref{{Name: "main", Snapshot: forgedSnapshot}},
			Snapshots: []format.SnapshotInfo{{ID: forgedSnapshot}},
		},
		snapshot:  format.Snapshot{ID: forgedSnapshot, Nodes: []format.Node{{ID: forgedNode, Path: "/a", Document: document, Array: &format.Array{}}}},
		manifests: map[format.ID][]format.ChunkRef{},
	}
}

// addManifest takes the start and the end of the extent along each axis.
func (f *forgery) addManifest(bounds []uint32, refs ...format.ChunkRef) format.ID {
	n := len(f.manifests)
	m := format.ManifestRef{ID: format.ID{'m', byte(n >> 8), byte(n)}}
	for ; len(bounds) > 0; bounds = bounds[2:] {
		m.Extents = append(m.Extents, format.Extent{From: bounds[0], To: bounds[1]})
	}
	array := f.snapshot.Nodes[0].Array
	array.Manifests = append(array.Manifests, m)
	f.snapshot.Manifests = append(f.snapshot.Manifests, format.ManifestInfo{ID: m.ID, Refs: uint32(len(refs))})
	f.manifests[m.ID] = refs
	return m.ID
}

func inlineRef(data string, index ...uint32) format.ChunkRef {
	return format.ChunkRef{Index: index, Kind: format.Inline, Data: []byte(data)}
}

// write puts the files in a store, which it returns.
func (f *forgery) write(t testing.TB, s *blobstore.Store) *blobstore.Store {
	put := func(key string) func([]byte, error) {
		return func(file []byte, err error) {
			expect.NoError(t, err)
			expect.NoError(t, s.Put(t.Context(), key, file))
		}
	}
	for id, refs := range f.manifests {
		put(format.ManifestKey(id))(format.EncodeManifest(id, forgedNode, refs, nil))
	}
	put(format.SnapshotKey(forgedSnapshot))(format.EncodeSnapshot(&f.snapshot, nil))
	put(format.RepoKey)(format.EncodeRepo(&f.repo))
	return s
}
