package icechunk_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/internal/testing/icetest"
)

// newRefs counts the references in the manifests that a commit wrote.
func newRefs(before, after *format.Snapshot) (n int) {
	for _, m := range after.Manifests {
		if _, old := before.Manifest(m.ID); !old {
			n += int(m.Refs)
		}
	}
	return n
}

func TestACommitRewritesOnlyTheManifestsThatItTouches(t *testing.T) {
	st := blobstore.NewMemory()
	repo := createIn(t, st)
	// The array starts in one manifest, as Icechunk leaves it by default.
	configure(t, st, `{"manifest":{"splitting":{"split_sizes":[["any_array",[{"condition":"Any","num_chunks":1000}]]]}}}`)
	s := begin(t, repo, "zarr.json="+arrayJSON("", 2, 150, 100))
	want := map[string]string{}
	for i := range 2 * 150 * 100 {
		key := chunkKeyAt("", []int{i / 15000, i / 100 % 150, i % 100})[1:]
		want[key] = key
		expect.NoError(t, s.Store().Put(t.Context(), key, []byte(key)))
	}
	before := snapshotOf(t, st, finish(t, s))
	configure(t, st, `{}`)
	commit := func(least, most int, steps ...string) {
		t.Helper()
		after := snapshotOf(t, st, finish(t, begin(t, repo, steps...)))
		checkExtents(t, after)
		if n := newRefs(before, after); n < least || n > most || len(after.Manifests) > 6 {
			t.Fatalf("%.40q wrote %d references and left %d manifests, want %d to %d and a few", steps, n, len(after.Manifests), least, most)
		}
		before = after
	}
	commit(30000, 30000, "c/0/0/0=c/0/0/0")
	commit(1, 8192, "c/1/77/5=c/1/77/5")
	commit(0, 0, "zarr.json="+arrayJSON(`"k":1`, 2, 150, 100))
	for n := range 10 {
		// It grows along the first axis and the last.
		early, late := fmt.Sprintf("c/%d/0/0", 2+n), fmt.Sprintf("c/0/149/%d", 100+n)
		want[early], want[late], want["zarr.json"] = "e", "l", arrayJSON("", 3+n, 150, 101+n)
		commit(2, 20, early+"=e", late+"=l", "zarr.json="+want["zarr.json"])
	}
	sameTexts(t, textsAt(t, repo, icechunk.Branch("main")), want)
}

func TestASparseArrayHasFewManifests(t *testing.T) {
	st := blobstore.NewMemory()
	repo := createIn(t, st)
	id := finish(t, begin(t, repo, "zarr.json="+arrayJSON("", 4e9, 4e9)))
	for i := range 20 {
		id = finish(t, begin(t, repo, fmt.Sprintf("c/%d/%d=x", i*7%20*2e8, i*2e8)))
	}
	if manifests := snapshotOf(t, st, id).Manifests; len(manifests) != 1 || manifests[0].Refs != 20 {
		t.Errorf("the manifests are %+v", manifests)
	}
}

func TestTheConfiguredSplitIsFollowed(t *testing.T) {
	st := blobstore.NewMemory()
	repo := createIn(t, st)
	configure(t, st, `{"manifest":{"splitting":{"split_sizes":[
		[{"and":[{"name_matches":{"regex":"^t"}},{"path_matches":{"regex":"^/g/"}}]}, [{"condition":{"DimensionName":"ti.e"},"num_chunks":1}]],
		[{"or":[{"name_matches":{"regex":"("}},{"name_matches":{"regex":"2m"}}]}, [{"condition":{"Axis":0},"num_chunks":2},{"condition":"Any","num_chunks":3}]]
	]}}}`)
	want := map[string]int{"/g/t2m": 2 * 4, "/t2m": 2 * 2, "/g/tp": 4, "/g/sst": 1}
	s := begin(t, repo)
	for path := range want {
		script{path[1:] + "/zarr.json=" + arrayJSON(`},"dimension_names":[null,"time"],"x":{`, 4, 4)}.run(t, s.Store())
		for i := range 16 {
			script{chunkKeyAt(path[1:], []int{i / 4, i % 4}) + "=x"}.run(t, s.Store())
		}
	}
	for _, node := range snapshotOf(t, st, finish(t, s)).Nodes {
		if got := len(node.Array.Manifests); got != want[node.Path] {
			t.Errorf("%s has %d manifests, want %d", node.Path, got, want[node.Path])
		}
	}
}

func refsOf(t *testing.T, st *blobstore.Store, s *format.Snapshot) (refs []format.ChunkRef) {
	t.Helper()
	for _, info := range s.Manifests {
		file, err := st.Get(t.Context(), format.ManifestKey(info.ID), int64(info.Size))
		expect.NoError(t, err)
		m, err := format.DecodeManifest(file, info.ID)
		expect.NoError(t, err)
		for i := range m.Arrays[0].Len() {
			ref, err := m.Arrays[0].Ref(i)
			expect.NoError(t, err)
			ref.Raw = format.ChunkRef{}.Raw
			refs = append(refs, ref)
		}
	}
	slices.SortFunc(refs, func(a, b format.ChunkRef) int { return slices.Compare(a.Index, b.Index) })
	return refs
}

func TestVirtualReferencesSurviveARewrite(t *testing.T) {
	dir := t.TempDir()
	peer := icetest.Start(t).Create(icetest.Place{Dir: dir}, icetest.Config{Split: 150, CompressAfter: 20})
	theirs := peer.Session("main")
	theirs.Set("zarr.json", []byte(arrayJSON("", 400)))
	for i := range 200 {
		v := icetest.Virtual{URL: fmt.Sprintf("s3://bucket/archive/of/forecasts/%d.nc", i), Offset: int64(i), Length: 1}
		if v.Modified = time.Unix(1e9, 0); i%2 == 0 {
			v.Modified, v.ETag = time.Time{}, fmt.Sprint("tag", i)
		}
		theirs.SetVirtual(fmt.Sprint("c/", i), v)
	}
	first, err := icechunk.ParseSnapshotID(theirs.Commit("virtual"))
	expect.NoError(t, err)

	st := expect.Open(t, dir, blobstore.WithoutSync())
	repo, err := icechunk.Open(t.Context(), st)
	expect.NoError(t, err)
	before := snapshotOf(t, st, first)
	after := snapshotOf(t, st, finish(t, begin(t, repo, "c/0=x", "c/299=y", "c/300=z")))
	if got, want := refsOf(t, st, after)[1:200], refsOf(t, st, before)[1:]; !reflect.DeepEqual(got, want) {
		t.Errorf("the references became %+v, from %+v", got[:2], want[:2])
	}
	if len(after.Manifests) != 3 || newRefs(before, after) != 202 {
		t.Errorf("a split by 150 gave the manifests %+v", after.Nodes[0].Array.Manifests)
	}
	if keys := peer.Keys(icetest.Main); len(keys) != 203 {
		t.Errorf("the binding lists %d keys", len(keys))
	}
}

// The binding keeps the references and the extents of an array that is redefined with another rank.
func TestAnArrayThatTheBindingGaveAnotherRankTakesCommits(t *testing.T) {
	binding := icetest.Start(t)
	for _, c := range []struct {
		before, after []int
		old, between  string
		ours          []string
	}{
		{[]int{4}, []int{4, 4}, "c/1", "c/1/1", []string{"c/1/2", "c/3/3"}},
		{[]int{4}, []int{4, 4}, "c/1", "", []string{"c/3/3"}},
		{[]int{4, 4}, []int{4}, "c/1/1", "c/2", []string{"c/1", "c/3"}},
		{[]int{4, 4}, []int{4}, "c/1/1", "", []string{"c/3"}},
		{nil, []int{4}, "c", "", []string{"c/3"}},
		{[]int{4}, nil, "c/0", "", []string{"c"}},
	} {
		dir := t.TempDir()
		peer := binding.Create(icetest.Place{Dir: dir}, icetest.Config{})
		want := map[string]string{"zarr.json": arrayJSON("", c.after...)}
		theirs := peer.Session("main")
		theirs.Set("zarr.json", []byte(arrayJSON("", c.before...)))
		theirs.Set(c.old, []byte("old"))
		theirs.Commit("define")
		theirs = peer.Session("main")
		theirs.Set("zarr.json", []byte(want["zarr.json"]))
		if c.between != "" {
			want[c.between] = "theirs"
			theirs.Set(c.between, []byte("theirs"))
		}
		theirs.Commit("redefine")

		repo, err := icechunk.Open(t.Context(), expect.Open(t, dir, blobstore.WithoutSync()))
		expect.NoError(t, err)
		for _, key := range c.ours {
			want[key] = "ours"
			finish(t, begin(t, repo, key+"=ours"))
		}
		sameTexts(t, textsAt(t, repo, icechunk.Branch("main")), want)
		sameTexts(t, textsOfPeer(peer), want)
	}
}
