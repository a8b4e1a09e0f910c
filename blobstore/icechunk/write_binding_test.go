package icechunk_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/internal/testing/icetest"
)

func textsOfPeer(peer *icetest.Repository) map[string]string {
	texts := map[string]string{}
	for key, data := range peer.Dump(icetest.Main) {
		texts[key] = string(data)
	}
	return texts
}

func TestTheBindingUnderstandsOurLogsAndMetadata(t *testing.T) {
	binding, dir := icetest.Start(t), t.TempDir()
	st := expect.Open(t, dir, blobstore.WithoutSync())
	repo := createIn(t, st)
	first := finish(t, begin(t, repo, "zarr.json="+groupJSON(""), "g/zarr.json="+groupJSON(""), "old/zarr.json="+arrayJSON(""), "old/c=s",
		"a/c/1/1="+strings.Repeat("native", 100), "a/c/0/1=x", "a/zarr.json="+arrayJSON("", 2, 2), "b/zarr.json="+arrayJSON("", 2)))

	peer := binding.Open(icetest.Place{Dir: dir})
	clashing, disjoint := peer.Session("main"), peer.Session("main")
	clashing.Set("a/c/1/0", []byte("theirs"))
	disjoint.Set("a/c/0/0", []byte("theirs"))

	s := begin(t, repo, "g/", "old/", "zarr.json="+groupJSON(`"k":1`), "b/zarr.json="+arrayJSON("", 3), "a/c/1/0=y", "a/c/0/1",
		"h/zarr.json="+groupJSON(""), "h/n/zarr.json="+arrayJSON("", 1))
	second, err := s.Commit(t.Context(), "é", icechunk.WithMetadata(map[string]any{
		"text": "ü", "nested": map[string]any{"list": []any{1, -2, 2.5, true, nil, []int{}}, "empty": struct{}{}},
	}))
	expect.NoError(t, err)
	want := icetest.Diff{
		NewGroups: []string{"/h"}, NewArrays: []string{"/h/n"}, DeletedGroups: []string{"/g"}, DeletedArrays: []string{"/old"},
		UpdatedGroups: []string{"/"}, UpdatedArrays: []string{"/b"}, UpdatedChunks: map[string][][]int{"/a": {{0, 1}, {1, 0}}},
	}
	if got := peer.Diff(first.String(), second.String()); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the binding's diff is %+v, want %+v", got, want)
	}
	if clashing.Rebase() == nil {
		t.Error("the binding rebased over our write to its chunk")
	}
	expect.NoError(t, disjoint.Rebase())
	disjoint.Commit("theirs")

	sameTexts(t, textsOfPeer(peer), map[string]string{
		"zarr.json": groupJSON(`"k":1`), "h/zarr.json": groupJSON(""), "h/n/zarr.json": arrayJSON("", 1), "b/zarr.json": arrayJSON("", 3),
		"a/zarr.json": arrayJSON("", 2, 2), "a/c/0/0": "theirs", "a/c/1/0": "y", "a/c/1/1": strings.Repeat("native", 100),
	})
	// The binding has decoded the metadata, and encoded it anew.
	metadata := map[string]string{}
	for c, err := range repo.Log(t.Context(), icechunk.Branch("main")) {
		expect.NoError(t, err)
		for name, value := range c.Metadata {
			metadata[c.Message+" "+name] = string(value)
		}
	}
	if want := map[string]string{
		"é text": `"ü"`, "é nested": `{"empty":{},"list":[1,-2,2.5,true,null,[]]}`, "Repository initialized __icechunk": `{"is_root":true}`,
	}; !reflect.DeepEqual(metadata, want) {
		t.Errorf("the metadata is %v, want %v", metadata, want)
	}
}

func TestAMoveIsAConflict(t *testing.T) {
	binding, dir := icetest.Start(t), t.TempDir()
	st := expect.Open(t, dir, blobstore.WithoutSync())
	repo := createIn(t, st)
	finish(t, begin(t, repo, "zarr.json="+groupJSON(""), "a/zarr.json="+arrayJSON("", 1)))
	s := begin(t, repo, "a/c/0=x")
	binding.Open(icetest.Place{Dir: dir}).Move("main", "/a", "/b", "move")
	_, err := s.Commit(t.Context(), "")
	expect.Error(t, err, gozarr.ErrConflict, `"/a" was moved`)
}
