package icechunk_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

func readForgedChunk(t *testing.T, base *blobstore.Store) error {
	s, err := openVersion(t, base, icechunk.Version{})
	if err == nil {
		_, err = s.Get(t.Context(), "a/c/1", 100)
	}
	return err
}

func TestFilesThatSayTheWrongThing(t *testing.T) {
	withRefs := func(refs ...format.ChunkRef) func(*forgery) {
		return func(f *forgery) { f.addManifest([]uint32{0, 3}, refs...) }
	}
	native := func(offset, length uint64) func(*forgery) {
		return withRefs(format.ChunkRef{Index: []uint32{1}, Kind: format.Native, File: format.ID{1}, Offset: offset, Length: length})
	}
	virtual := func(location string) func(*forgery) {
		return withRefs(format.ChunkRef{Index: []uint32{1}, Kind: format.Virtual, Location: location, Length: 1})
	}
	sound := withRefs(inlineRef("x", 1))
	for _, c := range []struct {
		forge func(*forgery)
		kind  error
		text  string
	}{
		{withRefs(inlineRef("x", 0), inlineRef("x", 2), inlineRef("x", 1)), gozarr.ErrCorrupt, "out of order"},
		{withRefs(inlineRef("x", 1), inlineRef("y", 1)), gozarr.ErrCorrupt, "out of order"},
		{withRefs(format.ChunkRef{Index: []uint32{1}}), gozarr.ErrCorrupt, "exactly one of"},
		{native(0, 1), gozarr.ErrCorrupt, "chunks/04000000000000000000"},
		{native(0, math.MaxUint64), gozarr.ErrCorrupt, "bytes at offset"},
		{native(math.MaxInt64, 1), gozarr.ErrCorrupt, "bytes at offset"},
		{virtual(""), gozarr.ErrCorrupt, "location is empty"},
		{virtual("vcc://nobody/x"), gozarr.ErrCorrupt, `no container named "nobody"`},
		{func(f *forgery) { virtual("vcc://tg/x")(f); f.repo.Config = []byte{9, 9, 9} }, gozarr.ErrCorrupt, `"repo"`},
		{func(f *forgery) { sound(f); f.snapshot.Manifests[0].Refs++ }, gozarr.ErrCorrupt, "snapshot counts 2"},
		{func(f *forgery) { sound(f); f.snapshot.Nodes[0].ID[1]++ }, gozarr.ErrCorrupt, `no references for the array "/a"`},
		{func(f *forgery) { sound(f); clear(f.manifests) }, gozarr.ErrCorrupt, "the file is missing"},
		{func(f *forgery) { f.snapshot.ID[1]++ }, gozarr.ErrCorrupt, "it holds snapshot"},
		{func(f *forgery) { f.snapshot.Nodes[0].Path = "/../a" }, gozarr.ErrCorrupt, `the path "/../a"`},
		{func(f *forgery) { f.snapshot.Nodes = append(f.snapshot.Nodes, f.snapshot.Nodes[0]) }, gozarr.ErrCorrupt, "two nodes"},
		{func(f *forgery) { f.repo.Branches = append(f.repo.Branches, f.repo.Branches[0]) }, gozarr.ErrCorrupt, "twice"},
		{func(f *forgery) { f.repo.Spec = 3 }, gozarr.ErrUnsupported, "spec version 3"},
		{func(f *forgery) { f.repo.Status = format.Status{Availability: format.Offline, Reason: "\x1bmoving"} }, gozarr.ErrUnsupported, `offline: "\x1bmoving"`},
		{func(f *forgery) {
			f.repo.Branches = nil
			for i := range 500 {
				f.repo.Branches = append(f.repo.Branches, format.Ref{Name: fmt.Sprint(1000 + i), Snapshot: forgedSnapshot})
			}
		}, gozarr.ErrNotFound, `"1019" and 480 more`},
	} {
		f := newForgery(3)
		c.forge(f)
		expect.Error(t, readForgedChunk(t, f.write(t, expect.Open(t, "mem://"))), c.kind, c.text)
	}
}

func TestDamagedFiles(t *testing.T) {
	f := newForgery(3)
	first, second := f.addManifest([]uint32{0, 2}, inlineRef("x", 1)), f.addManifest([]uint32{2, 3}, inlineRef("y", 2))
	header := func(fromEnd int, value byte) func([]byte) []byte {
		return func(file []byte) []byte { file[format.HeaderSize-fromEnd] = value; return file }
	}
	// A frame of blocks that each repeat a byte 128 Ki times, 4 GiB in all.
	bomb := append([]byte("\x28\xb5\x2f\xfd\x00\x38"), bytes.Repeat([]byte{2, 0, 0x10, 0}, 1<<15)...)
	bomb = append(bomb, 3, 0, 0x10, 0)
	for _, key := range []string{format.RepoKey, format.SnapshotKey(forgedSnapshot), format.ManifestKey(first)} {
		for _, c := range []struct {
			damage func([]byte) []byte
			kind   error
			text   string
		}{
			{func([]byte) []byte { return nil }, gozarr.ErrCorrupt, "header"},
			{func(file []byte) []byte { return file[:format.HeaderSize] }, gozarr.ErrCorrupt, "zstd"},
			{func(file []byte) []byte { return file[:len(file)-1] }, gozarr.ErrCorrupt, "zstd"},
			{func(file []byte) []byte { return append(file[:format.HeaderSize], bomb...) }, gozarr.ErrTooLarge, "decompress to more than"},
			{header(3, 3), gozarr.ErrUnsupported, "spec version 3"},
			{header(2, 4), gozarr.ErrCorrupt, "it is a transaction log"},
			{header(1, 0), gozarr.ErrCorrupt, "outside the file"},
			{header(1, 7), gozarr.ErrUnsupported, "compression number 7"},
		} {
			base := f.write(t, expect.Open(t, "mem://"))
			expect.NoError(t, base.Put(t.Context(), key, c.damage(contentOf(t, base)[key])))
			err := readForgedChunk(t, base)
			expect.Error(t, err, c.kind, c.text)
			expect.Error(t, err, c.kind, key)
		}
	}
	base := f.write(t, expect.Open(t, "mem://"))
	expect.NoError(t, base.Put(t.Context(), format.ManifestKey(first), contentOf(t, base)[format.ManifestKey(second)]))
	expect.Error(t, readForgedChunk(t, base), gozarr.ErrCorrupt, "it holds manifest "+second.String())
	var listErr error
	for _, listErr = range storeOfVersion(t, base, icechunk.Version{}).List(t.Context(), "") {
	}
	expect.Error(t, listErr, gozarr.ErrCorrupt, "it holds manifest")
	expect.NoError(t, base.Delete(t.Context(), format.SnapshotKey(forgedSnapshot)))
	expect.Error(t, readForgedChunk(t, base), gozarr.ErrCorrupt, "the file is missing")
}

func TestALogThatGoesInACircle(t *testing.T) {
	f := newForgery(1)
	f.repo.Snapshots = []format.SnapshotInfo{{ID: format.ID{1}, Parent: forgedSnapshot}, {ID: forgedSnapshot, Parent: format.ID{1}}}
	repo, err := icechunk.Open(t.Context(), f.write(t, expect.Open(t, "mem://")))
	expect.NoError(t, err)
	for _, err = range repo.Log(t.Context(), icechunk.Version{}) {
	}
	expect.Error(t, err, gozarr.ErrCorrupt, "its own ancestor")
}

// flexConfig is from Python's flatbuffers. It names the container "tg" at s3://targets/archive.
var flexConfig, _ = hex.DecodeString("7669727475616c5f6368756e6b5f636f6e7461696e657273006b006e616d65000274670075726c5f707265666978" +
	"001473333a2f2f746172676574732f6172636869766500022b230201022a1c14140137010101092401570101010724022401")

const yamlConfig = `
manifest: {splitting: !Axis 0}
virtual_chunk_containers:
  s3://other/: {name: null, url_prefix: s3://other/}
  s3://targets/archive:
    name: tg
    url_prefix: s3://targets/archive
    store: !s3_compatible
      endpoint_url: http://127.0.0.1:1
`

func TestLocationsInANamedContainer(t *testing.T) {
	targets := expect.Open(t, "mem://")
	expect.NoError(t, targets.Put(t.Context(), "archive/a b", []byte("0123")))
	f := newForgery(2)
	f.repo.Config = flexConfig
	f.addManifest([]uint32{0, 2}, format.ChunkRef{Index: []uint32{1}, Kind: format.Virtual, Location: "vcc://tg/a%20b", Offset: 1, Length: 2})
	base := f.write(t, expect.Open(t, "mem://", blobstore.WithAllowedRefsFrom("s3://targets/", targets)))
	expect.Object(t, storeOfVersion(t, base, icechunk.Version{}), "a/c/1", "12")

	// The configuration gives no leave.
	if err := readForgedChunk(t, f.write(t, expect.Open(t, "mem://"))); err == nil || !strings.Contains(err.Error(), "WithAllowedRefs") {
		t.Errorf("without leave: %v", err)
	}

	expect.NoError(t, base.Delete(t.Context(), format.RepoKey))
	expect.NoError(t, base.Put(t.Context(), "refs/branch.main/ref.json", fmt.Appendf(nil, `{"snapshot":"%v"}`, forgedSnapshot)))
	expect.Error(t, readForgedChunk(t, base), gozarr.ErrCorrupt, `no container named "tg"`)
	expect.NoError(t, base.Put(t.Context(), format.ConfigKey, []byte(yamlConfig)))
	expect.Object(t, storeOfVersion(t, base, icechunk.Version{}), "a/c/1", "12")
}

// The files are damaged uncompressed, so that the changes reach the flatbuffers.
func TestRandomDamageNeverMakesAListedObjectMissing(t *testing.T) {
	eachFixture(t, func(t *testing.T, name string, _ bindingsView) {
		ctx, rng := t.Context(), rand.New(rand.NewPCG(1, 2))
		base := copyFixture(t, name, expect.Open(t, "mem://"))
		content := contentOf(t, base)
		for _, key := range slices.Sorted(maps.Keys(content)) {
			file := content[key]
			if !bytes.HasPrefix(file, []byte(format.Magic)) {
				continue
			}
			_, body, err := format.Unpack(file, format.FileType(file[format.HeaderSize-2]))
			expect.NoError(t, err)
			for range 5 {
				damaged := slices.Concat(file[:format.HeaderSize-1], []byte{format.Uncompressed}, bytestest.Damage(rng, body))
				expect.NoError(t, base.Put(ctx, key, damaged))
				for _, branch := range []string{"main", "virtual"} {
					if s, err := openVersion(t, base, icechunk.Branch(branch)); err == nil {
						readWhatIsListed(t, s)
					}
				}
			}
			expect.NoError(t, base.Put(ctx, key, file))
		}
	})
}

// readWhatIsListed checks that a listed object is never missing. It skips most of a large array.
func readWhatIsListed(t *testing.T, s *blobstore.Store) {
	n := 0
	for entry, err := range s.List(t.Context(), "") {
		if n++; err != nil || n > 30 && n%100 != 0 {
			continue
		}
		if _, err := s.Get(t.Context(), entry.Key, 1<<20); errors.Is(err, gozarr.ErrNotFound) {
			t.Fatal(err)
		}
	}
}
