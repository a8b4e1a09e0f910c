package icechunk_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
)

var nativeChunk = strings.Repeat("n", 513)

func TestASessionRefusesAtOnceWhatCanNeverBeCommitted(t *testing.T) {
	altered := func(old, text string) string { return strings.Replace(arrayJSON("", 2), old, text, 1) }
	const grid = `"regular","configuration":{"chunk_shape":[1]}`
	s := begin(t, createIn(t, blobstore.NewMemory()))
	for _, c := range []struct {
		key, text string
		kind      error
		words     string
	}{
		{"notes.txt", "x", gozarr.ErrInvalid, "neither"},
		{"a/c/01", "x", gozarr.ErrUnsupported, "c/0/1"},
		{"a/c/4294967296", "x", gozarr.ErrUnsupported, "c/0/1"},
		{"a/0.0", "x", gozarr.ErrUnsupported, "chunk key encoding"},
		{"a/c.0", "x", gozarr.ErrUnsupported, "chunk key encoding"},
		{"a/.zarray", "{}", gozarr.ErrUnsupported, "v2"},
		{"\xff/zarr.json", groupJSON(""), gozarr.ErrInvalid, "UTF-8"},
		{"a/c/0", "", gozarr.ErrInvalid, "empty chunk"},
		{"zarr.json", "{", gozarr.ErrInvalid, "not JSON"},
		{"zarr.json", "[]", gozarr.ErrInvalid, "array or a group"},
		{"zarr.json", `{"zarr_format":2,"node_type":"group"}`, gozarr.ErrInvalid, "v3"},
		{"zarr.json", groupJSON(`"missing":NaN`), gozarr.ErrUnsupported, "NaN"},
		{"zarr.json", "\ufeff" + groupJSON(""), gozarr.ErrUnsupported, "byte order mark"},
		{"zarr.json", altered(`"default"`, `"v2"`), gozarr.ErrUnsupported, "chunk key encoding"},
		{"zarr.json", altered(`"default"`, `"default","configuration":{"separator":"."}`), gozarr.ErrUnsupported, "chunk key encoding"},
		{"zarr.json", altered(`"regular"`, `"hexagonal"`), gozarr.ErrUnsupported, "hexagonal"},
		{"zarr.json", altered(grid, `"rectilinear","configuration":{"chunk_shapes":[1]}`), gozarr.ErrUnsupported, "list of chunk lengths"},
		{"zarr.json", altered(`[2]`, `[2.0]`), gozarr.ErrInvalid, "whole numbers"},
		{"zarr.json", altered(`[2]`, `[2,2]`), gozarr.ErrInvalid, "fit together"},
		{"zarr.json", altered(`[2]`, `[5000000000]`), gozarr.ErrTooLarge, "along an axis"},
		{"zarr.json", altered(`"shape"`, `"dimension_names":[1],"shape"`), gozarr.ErrInvalid, "dimension_names"},
	} {
		expect.Error(t, s.Store().Put(t.Context(), c.key, []byte(c.text)), c.kind, c.words)
	}
	_, err := s.Commit(t.Context(), "")
	expect.Error(t, err, icechunk.ErrNoChanges, "no changes")
}

func TestACommitRefusesWhatIcechunkDoesNotTake(t *testing.T) {
	for _, c := range []struct{ write, mend, words string }{
		{"b/c/0=" + nativeChunk, "b/zarr.json=" + arrayJSON("", 1), `"b/c/0", but no array`},
		{"g/c/0=x", "g/c/", `"g/c/0", but no array`},
		{"g/a/c/2=x", "g/a/zarr.json=" + arrayJSON("", 3), `"g/a/c/2" lies outside`},
		{"g/a/c/0/0=x", "g/a/c/0/0", `"g/a/c/0/0" lies outside`},
		{"g/a/x/y/zarr.json=" + groupJSON(""), "g/a/x/", `"/g/a/x/y" lies beneath the array "/g/a"`},
		{"g/zarr.json=" + arrayJSON("", 1), "g/a/", `"/g/a" lies beneath the array "/g"`},
		{"g/__gozarr_copy/runs/0.0=" + nativeChunk, "g/__gozarr_copy/", "has not finished"},
		{"__gozarr_deleting=", "__gozarr_deleting", "has not finished"},
	} {
		st := blobstore.NewMemory()
		repo := createIn(t, st)
		finish(t, begin(t, repo, "g/zarr.json="+groupJSON(""), "g/a/zarr.json="+arrayJSON("", 2)))
		s := begin(t, repo, "zarr.json="+groupJSON(""), c.write)
		before := textsIn(t, st)
		_, err := s.Commit(t.Context(), "")
		expect.Error(t, err, gozarr.ErrInvalid, c.words)
		sameTexts(t, textsIn(t, st), before)

		script{c.mend}.run(t, s.Store())
		want := textsIn(t, s.Store())
		sameTexts(t, textsAt(t, repo, icechunk.Snapshot(finish(t, s))), want)
	}
}

func TestACommitChecksItsMessageAndMetadata(t *testing.T) {
	s := begin(t, createIn(t, blobstore.NewMemory()), "zarr.json="+groupJSON(""))
	_, err := s.Commit(t.Context(), "\xff")
	expect.Error(t, err, gozarr.ErrInvalid, "UTF-8")
	_, err = s.Commit(t.Context(), strings.Repeat("m", 1<<20+1))
	expect.Error(t, err, gozarr.ErrTooLarge, "message")
	_, err = s.Commit(t.Context(), "", icechunk.WithMetadata(map[string]any{"loss": math.NaN()}))
	expect.Error(t, err, gozarr.ErrInvalid, "NaN")
	_, err = s.Commit(t.Context(), "", icechunk.WithMetadata(map[string]any{"m": map[string]int{"a\x00": 1}}))
	expect.Error(t, err, gozarr.ErrInvalid, "zero byte")
}

func TestASessionAfterItsEnd(t *testing.T) {
	st := blobstore.NewMemory()
	repo := createIn(t, st)
	s := begin(t, repo, "a/zarr.json="+arrayJSON("", 2), "a/c/0="+nativeChunk)
	finish(t, begin(t, repo, "b/zarr.json="+groupJSON("")))
	expect.NoError(t, s.Store().Close())
	id := finish(t, s)
	expect.NoError(t, s.Discard())
	want := map[string]string{"a/zarr.json": arrayJSON("", 2), "a/c/0": nativeChunk, "b/zarr.json": groupJSON("")}
	sameTexts(t, textsAt(t, repo, icechunk.Branch("main")), want)
	_, err := s.Commit(t.Context(), "again")
	expect.Error(t, err, gozarr.ErrReadOnly, "committed")

	before := textsIn(t, st)
	s = begin(t, repo, "a/c/0=1"+nativeChunk, "a/c/0=2"+nativeChunk, "__gozarr_x="+nativeChunk, "b/")
	if files := keysUnder(t, st, "chunks"); len(files) != 4 {
		t.Errorf("before the commit the chunk files are %v", files)
	}
	expect.NoError(t, s.Discard())
	sameTexts(t, textsIn(t, st), before)
	sameTexts(t, textsIn(t, s.Store()), want)
	expect.Error(t, s.Store().Delete(t.Context(), "a/c/0"), gozarr.ErrReadOnly, "discarded")
	_, err = s.Commit(t.Context(), "")
	expect.Error(t, err, gozarr.ErrReadOnly, "discarded")
	if s.Snapshot() != id {
		t.Errorf("the session is at %v, want %v", s.Snapshot(), id)
	}
}

func TestANodeKeepsItsIDUntilItIsDeleted(t *testing.T) {
	st := blobstore.NewMemory()
	repo := createIn(t, st)
	var previous format.NodeID
	for _, c := range []struct {
		steps script
		kept  bool
	}{
		{script{"a/zarr.json=" + arrayJSON("", 2)}, false},
		{script{"a/zarr.json=" + arrayJSON(`"k":1`, 3)}, true},
		{script{"a/zarr.json", "a/zarr.json=" + arrayJSON(`"k":1`, 3)}, false},
		{script{"a/zarr.json=" + arrayJSON("", 3, 3)}, false},
		{script{"a/zarr.json=" + groupJSON("")}, false},
	} {
		id := snapshotOf(t, st, finish(t, begin(t, repo, c.steps...))).Node("/a").ID
		if (id == previous) != c.kept {
			t.Errorf("after %.60q the id goes from %v to %v", c.steps, previous, id)
		}
		previous = id
	}
}

func TestChunksUpToTheThresholdAreInline(t *testing.T) {
	for config, threshold := range map[string]int{`{"inline_chunk_threshold_bytes":null}`: 512, `{"inline_chunk_threshold_bytes":7}`: 7} {
		st := blobstore.NewMemory()
		repo := createIn(t, st)
		configure(t, st, config)
		finish(t, begin(t, repo, "zarr.json="+arrayJSON("", 2), "c/0="+strings.Repeat("x", threshold), "c/1="+strings.Repeat("x", threshold+1)))
		files := textsIn(t, st.Sub("chunks"))
		if names := keysUnder(t, st, "chunks"); len(names) != 1 || len(files[names[0]]) != threshold+1 {
			t.Errorf("with %s the chunk files are %v", config, files)
		}
	}
}

func TestASessionHoldsABoundedAmountInline(t *testing.T) {
	st := blobstore.NewMemory()
	repo := createIn(t, st)
	configure(t, st, `{"inline_chunk_threshold_bytes":32768}`)
	s := begin(t, repo, "zarr.json="+arrayJSON("", 2050))
	for i := range 2050 {
		expect.NoError(t, s.Store().Put(t.Context(), fmt.Sprint("c/", i), make([]byte, 32768)))
	}
	snapshot := snapshotOf(t, st, finish(t, s))
	if files := len(keysUnder(t, st, "chunks")); files != 2 || len(snapshot.Manifests) < 8 {
		t.Errorf("64 MiB of inline chunks and two more made %d files and %d manifests", files, len(snapshot.Manifests))
	}
}

type wholeDriver interface {
	blobstore.Driver
	blobstore.Writer
	blobstore.Lister
}

type unconditionalDriver struct{ wholeDriver }

func (unconditionalDriver) Traits() blobstore.Traits { return blobstore.Traits{URL: "plain://store"} }

func TestRepositoriesThatTakeNoWrites(t *testing.T) {
	st := blobstore.NewMemory()
	repo := createIn(t, st)
	early := begin(t, repo, "zarr.json="+groupJSON(""))
	editRepoFile(t, st, func(r *format.Repo) { r.Status = format.Status{Availability: format.ReadOnly, Reason: "frozen"} })

	withoutSwap := blobstore.New(unconditionalDriver{blobstore.NewMemoryDriver().(wholeDriver)})
	_, err := icechunk.Create(t.Context(), withoutSwap)
	expect.Error(t, err, gozarr.ErrUnsupported, "compare-and-swap")
	sameTexts(t, textsIn(t, withoutSwap), nil)
	for key, text := range textsIn(t, st) {
		expect.NoError(t, withoutSwap.Put(t.Context(), key, []byte(text)))
	}
	spec1 := blobstore.NewMemory()
	script{`refs/branch.main/ref.json={"snapshot":"1CECHNKREP0F1RSTCMT0"}`}.run(t, spec1)

	for _, c := range []struct {
		st    *blobstore.Store
		kind  error
		words string
	}{{st, gozarr.ErrReadOnly, "frozen"}, {withoutSwap, gozarr.ErrUnsupported, "compare-and-swap"}, {spec1, gozarr.ErrReadOnly, "spec 1"}} {
		before := textsIn(t, c.st)
		repo, err := icechunk.Open(t.Context(), c.st)
		expect.NoError(t, err)
		_, err = repo.Session(t.Context(), "main")
		expect.Error(t, err, c.kind, c.words)
		expect.Error(t, repo.CreateTag(t.Context(), "t", icechunk.Branch("main")), c.kind, c.words)
		_, err = early.Commit(t.Context(), "")
		expect.Error(t, err, gozarr.ErrReadOnly, "frozen")
		sameTexts(t, textsIn(t, c.st), before)
	}
}
