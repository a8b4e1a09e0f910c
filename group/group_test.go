package group_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

func TestWalkPassesOverStrays(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		for _, st := range []*blobstore.Store{onDisk(t, t.TempDir()), faultstore.New(true).Open(nil)} {
			ctx := t.Context()
			populate(t, st, format)
			put(t, st, map[string]string{
				"README": "x", "a/.DS_Store": "x", "notes/2024/draft.txt": "x", ".git/x/.zgroup": `{"zarr_format":2}`,
				"half/__gozarr_copy/claim.json": "{}", "half/x/.zgroup": `{"zarr_format":2}`,
			})
			g := must(group.Open(ctx, st, "/"))
			wantListing(t, g.Walk(ctx), tree)
			wantListing(t, g.Members(ctx), "a/ a-x empty/")
			sub := must(g.Group(ctx, "./a/"))
			wantListing(t, sub.Walk(ctx), "b/ b/z y")
			wantValues(t, must(sub.Array(ctx, "b//z")))

			wantError(t, errorOf(g.Group(ctx, "a-x")), gozarr.ErrNotFound, "is an array")
			wantError(t, errorOf(g.Array(ctx, "a")), gozarr.ErrNotFound, "its arrays: y")
			wantError(t, errorOf(g.Group(ctx, "half")), gozarr.ErrNotFound, "unfinished copy")
			wantError(t, errorOf(g.Group(ctx, "a/zarr.json")), gozarr.ErrNotFound, "give the folder")
			wantError(t, errorOf(sub.Array(ctx, "../a-x")), gozarr.ErrInvalid, "..")
			for _, path := range []string{"README", "notes", "absent"} {
				wantError(t, errorOf(g.Group(ctx, path)), gozarr.ErrNotFound, path)
			}
		}
	})
}

func TestWalkNeverListsAnArrayAndGoesOnPastDamage(t *testing.T) {
	ctx, faults := t.Context(), faultstore.New(true)
	populate(t, faults.Open(nil), 3)
	put(t, faults.Open(nil), map[string]string{"a/y/zarr.json": "{"})
	g := must(group.Open(ctx, faults.Open(func(op faultstore.Op) error {
		if op.Kind == "list" && strings.ContainsAny(strings.TrimSuffix(op.Key, "empty/"), "xyz") {
			t.Errorf("listed %s", op.Key)
		}
		return nil
	}), ""))
	wantListing(t, g.Walk(ctx), "a/ a/b/ a/b/z a/y! a-x empty/")
	wantError(t, g.Consolidate(ctx), gozarr.ErrCorrupt, "a/y/zarr.json")

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	wantError(t, errorOf(listing(g.Walk(cancelled))), context.Canceled, "list")
}

func TestMissingParentGroups(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx, st := t.Context(), onDisk(t, t.TempDir())
		populate(t, st, format)
		for _, folder := range []string{"", "a/", "a/b/"} {
			check(t, st.Delete(ctx, folder+"zarr.json"))
			check(t, st.Delete(ctx, folder+".zgroup"))
		}
		put(t, st, map[string]string{"a/.zattrs": `{"kept":1}`})
		before := contents(t, st)
		g := must(group.Open(ctx, st, ""))
		wantListing(t, g.Walk(ctx), tree)
		wantListing(t, g.Members(ctx), "a/ a-x empty/")
		wantContents(t, st, before)

		check(t, must(g.Group(ctx, "a")).UpdateAttributes(ctx, setting("new", 2)))
		check(t, g.Consolidate(ctx))
		a := must(must(group.Open(ctx, st, "")).Group(ctx, "a"))
		if got := a.Attributes().String(); got != `{"kept":1,"new":2}` || a.Metadata().Format() != format {
			t.Errorf("got %s in v%d", got, a.Metadata().Format())
		}
		if stale := must(g.Stale(ctx)); len(stale) > 0 {
			t.Errorf("stale: %v", stale)
		}
	})
}

func TestRefusalsChangeNothing(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx, dir := t.Context(), t.TempDir()
		st := onDisk(t, dir)
		g := populate(t, st, format)
		put(t, st, map[string]string{"photos/1.jpg": "x", "orphan/c/9/9": "x", "orphan/9.9": "x", "bare/x/.zgroup": `{"zarr_format":2}`})
		before := contents(t, st)

		wantError(t, errorOf(group.Create(ctx, st, "a", group.Spec{Format: 5 - format})), gozarr.ErrExists, `"a"`)
		wantError(t, errorOf(g.CreateGroup(ctx, "a-x", group.Spec{})), gozarr.ErrExists, "a-x")
		wantError(t, errorOf(g.CreateGroup(ctx, "a-x/c/d", group.Spec{})), gozarr.ErrInvalid, "is an array")
		wantError(t, errorOf(g.CreateGroup(ctx, "new", group.Spec{Format: 5 - format})), gozarr.ErrInvalid, "cannot hold")
		wantError(t, errorOf(g.CreateGroup(ctx, "new/.zattrs", group.Spec{})), gozarr.ErrInvalid, "reserved")
		wantError(t, errorOf(g.CreateGroup(ctx, "photos", group.Spec{}, group.WithOverwrite())), gozarr.ErrExists, "photos/1.jpg")
		wantError(t, errorOf(g.CreateArray(ctx, "orphan", spec)), gozarr.ErrExists, "read as a chunk")
		wantError(t, errorOf(g.CreateArray(ctx, "bare", spec)), gozarr.ErrExists, "other Zarr nodes")
		wantError(t, g.Delete(ctx, "photos"), gozarr.ErrExists, "not a Zarr array or group")
		wantError(t, g.Delete(ctx, "a-x/.."), gozarr.ErrInvalid, "..")
		check(t, g.Delete(ctx, "absent"))

		readOnly := must(group.Open(ctx, must(blobstore.Open(ctx, dir, blobstore.WithReadOnly())), ""))
		for _, err := range []error{
			errorOf(readOnly.CreateGroup(ctx, "new", group.Spec{})), readOnly.Delete(ctx, "a"), readOnly.Consolidate(ctx),
			readOnly.UpdateAttributes(ctx, setting("k", 1)), errorOf(group.Migrate(ctx, readOnly.Store(), "")),
		} {
			wantError(t, err, gozarr.ErrReadOnly, "")
		}
		wantContents(t, st, before)
	})
}

func TestOverwriteIsNotInherited(t *testing.T) {
	ctx, st := t.Context(), onDisk(t, t.TempDir())
	populate(t, st, 2)
	g := must(group.Create(ctx, st, "", group.Spec{}, group.WithOverwrite()))
	if got := contents(t, st); len(got) != 1 || got["zarr.json"] == "" {
		t.Errorf("the store holds %v", got)
	}
	must(g.CreateGroup(ctx, "a", group.Spec{}))
	wantError(t, errorOf(g.CreateGroup(ctx, "a", group.Spec{})), gozarr.ErrExists, "a")
}

func TestDeleteDoesNotFollowLinks(t *testing.T) {
	ctx, dir, outside := t.Context(), t.TempDir(), t.TempDir()
	g := populate(t, onDisk(t, dir), 3)
	other := populate(t, onDisk(t, outside), 3).Store()
	before := contents(t, other)
	for _, link := range []string{"top", "a/b/link", "a/y/link"} {
		if err := os.Symlink(outside, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	wantValues(t, must(g.Array(ctx, "top/a-x")))
	check(t, g.Delete(ctx, "top"))
	check(t, g.Delete(ctx, "a"))
	wantListing(t, g.Walk(ctx), "a-x empty/")
	wantContents(t, other, before)
	if entries := must(os.ReadDir(dir)); len(entries) != 3 {
		t.Errorf("left %v", entries)
	}
}

func TestArrayOptionsReachSubgroups(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	populate(t, st, 3)
	check(t, st.Delete(ctx, "a/y/c/0/0"))
	g := must(group.Open(ctx, st, "", group.WithArrayOptions(array.WithMissingChunksAsErrors())))
	_, err := array.Read[int32](ctx, must(must(g.Group(ctx, "a")).Array(ctx, "y")))
	if err == nil || !strings.Contains(err.Error(), "c/0/0") {
		t.Errorf("got %v", err)
	}
}

func TestAnUnfinishedCopyDoesNotCondemnOtherFiles(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	g := must(group.Create(ctx, st, "", group.Spec{}))
	empty := contents(t, st)
	put(t, st, map[string]string{
		"half/__gozarr_copy/claim.json": "{}", "half/__gozarr_copy/runs/A/live": "A",
		"half/x/zarr.json": "{}", "half/x/c/0/12": "x", "half/y/3.4": "x", "half/z/c.0": "x", "half/scalar/c": "x",
	})
	for _, foreign := range []string{"half/thesis.tex", "half/x/c/1.jpg"} {
		put(t, st, map[string]string{foreign: "x"})
		before := contents(t, st)
		wantError(t, g.Delete(ctx, "half"), gozarr.ErrExists, foreign)
		wantError(t, errorOf(g.CreateArray(ctx, "half", spec, array.WithOverwrite())), gozarr.ErrExists, foreign)
		wantContents(t, st, before)
		check(t, st.Delete(ctx, foreign))
	}
	check(t, g.Delete(ctx, "half"))
	wantContents(t, st, empty)
}
