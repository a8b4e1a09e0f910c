package group_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
)

func TestMigrate(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	old := populate(t, st, 2)
	check(t, old.Consolidate(ctx))
	before := contents(t, st)
	all := []string{"", "a", "a/b", "a/b/z", "a/y", "a-x", "empty"}
	if got := must(group.Migrate(ctx, st, "", group.WithDryRun(), group.WithV2Removed())); !slices.Equal(got, all) {
		t.Errorf("would migrate %q", got)
	}
	wantContents(t, st, before)

	must(group.Migrate(ctx, st, "a-x"))
	if got := must(group.Migrate(ctx, st, "")); len(got) != len(all)-1 {
		t.Errorf("migrated %q", got)
	}
	after := contents(t, st)
	for key, data := range before {
		if after[key] != data {
			t.Errorf("%s changed", key)
		}
	}
	wantError(t, old.UpdateAttributes(ctx, setting("hidden", 1)), gozarr.ErrConflict, "zarr.json")

	must(group.Migrate(ctx, st, "", group.WithV2Removed()))
	for key := range contents(t, st) {
		if strings.Contains(key, ".z") {
			t.Errorf("%s is left", key)
		}
	}
	g := must(group.Open(ctx, st, ""))
	if g.Metadata().Format() != 3 || g.Metadata().Consolidated() == nil || g.Attributes().Len() != 1 || len(must(g.Stale(ctx))) > 0 {
		t.Errorf("the root is %s", contents(t, st)["zarr.json"])
	}
	wantListing(t, g.Walk(ctx), tree)
	wantValues(t, must(g.Array(ctx, "a/b/z")))
}

const undeclared = `{"zarr_format":2,"shape":[2,3],"chunks":[2,3],"dtype":"|u1","order":"C","fill_value":0`

func TestMigrateNamesEveryObstacleAndWritesNothing(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	populate(t, st, 2)
	put(t, st, map[string]string{
		"a/jpeg/.zarray": undeclared + `,"compressor":{"id":"jpeg"}}`,
		"both/.zarray":   undeclared + "}", "both/0/0": "abcdef", "both/0.0": "ghijkl",
	})
	before := contents(t, st)
	_, err := group.Migrate(ctx, st, "")
	wantError(t, err, gozarr.ErrUnsupported, `"a/jpeg"`)
	wantError(t, err, gozarr.ErrCorrupt, "dimension_separator")
	wantContents(t, st, before)
}

func TestMigrateDeclaresNestedKeys(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	put(t, st, map[string]string{".zarray": undeclared + "}", "0/0": "abcdef"})
	must(group.Migrate(ctx, st, ""))
	if got := must(array.Read[uint8](ctx, must(array.Open(ctx, st, "")))).Data; string(got) != "abcdef" {
		t.Errorf("read %q", got)
	}
}

func TestMigrateKeepsWritingChecksums(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	populate(t, st, 2)
	must(group.Migrate(ctx, st, ""))
	check(t, array.Write(ctx, must(array.Open(ctx, st, "a-x")), values))
	const descriptor, hasChecksum = 4, 1 << 2 // in a zstd frame's header
	if frame := contents(t, st)["a-x/0.0"]; frame[descriptor]&hasChecksum == 0 {
		t.Errorf("the frame %x has no checksum", frame)
	}
}

func TestMigrateRefusesNodesThatOnlyTheCopyDescribes(t *testing.T) {
	for path, lost := range map[string][]string{`"a/y"`: {"a/y/.zarray", "a/y/.zattrs"}, `"a"`: {"a/.zgroup", "a/.zattrs"}} {
		ctx, st := t.Context(), blobstore.NewMemory()
		g := populate(t, st, 2)
		check(t, must(g.Group(ctx, "a")).UpdateAttributes(ctx, setting("k", 1)))
		check(t, g.Consolidate(ctx))
		for _, key := range lost {
			check(t, st.Delete(ctx, key))
		}
		before := contents(t, st)
		wantError(t, errorOf(group.Migrate(ctx, st, "")), gozarr.ErrConflict, path)
		wantError(t, errorOf(group.Migrate(ctx, st, "", group.WithV2Removed())), gozarr.ErrConflict, path)
		wantContents(t, st, before)

		// Another program has converted the root, and hidden the copy.
		put(t, st, map[string]string{"zarr.json": `{"zarr_format":3,"node_type":"group"}`})
		wantError(t, errorOf(group.Migrate(ctx, st, "", group.WithV2Removed())), gozarr.ErrConflict, path)
	}
}
