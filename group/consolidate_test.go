package group_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

// roundTrips counts the requests that f makes one after another. Each takes one
// tick of a simulated clock.
func roundTrips(t *testing.T, faults *faultstore.Faults, f func(*blobstore.Store)) (trips int) {
	const tick = 30 * time.Millisecond
	synctest.Test(t, func(*testing.T) {
		start := time.Now()
		f(faults.Open(func(op faultstore.Op) error {
			if !op.After {
				time.Sleep(tick)
			}
			return nil
		}, blobstore.WithMaxRequests(256)))
		trips = int(time.Since(start) / tick)
	})
	return trips
}

func TestRoundTrips(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx, faults := context.Background(), faultstore.New(true)
		g := populate(t, faults.Open(nil), format)
		for i := range 50 {
			must(g.CreateArray(ctx, fmt.Sprintf("many/%d", i), spec))
		}
		openAll := func(st *blobstore.Store) {
			g, arrays := must(group.Open(ctx, st, "")), 0
			for m, err := range g.Walk(ctx) {
				if must(m, err).Node.Array != nil {
					must(g.Array(ctx, m.Path))
					arrays++
				} else {
					must(listing(must(g.Group(ctx, m.Path)).Members(ctx)))
				}
			}
			if arrays != 53 {
				t.Errorf("found %d arrays", arrays)
			}
		}
		perNode := 4 - format
		if got := roundTrips(t, faults, func(st *blobstore.Store) { must(array.Open(ctx, st, "a/y")) }); got != perNode {
			t.Errorf("an array took %d round trips", got)
		}
		// The group itself, and for each of two depths a listing and the documents.
		walk := func(st *blobstore.Store) { must(listing(must(group.Open(ctx, st, "a")).Walk(ctx))) }
		if got := roundTrips(t, faults, walk); got > perNode+2*(1+perNode) {
			t.Errorf("a walk took %d round trips", got)
		}
		members := func(st *blobstore.Store) { must(listing(must(group.Open(ctx, st, "many")).Members(ctx))) }
		if got := roundTrips(t, faults, members); got > 1+2*perNode {
			t.Errorf("50 members took %d round trips", got)
		}
		check(t, g.Consolidate(ctx))
		if got := roundTrips(t, faults, openAll); got != perNode {
			t.Errorf("a consolidated hierarchy took %d round trips", got)
		}
	})
}

func TestBrowsingOverHTTP(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx, dir := t.Context(), t.TempDir()
		local := populate(t, onDisk(t, dir), format)
		server := httptest.NewServer(http.FileServer(http.Dir(dir)))
		defer server.Close()
		st := must(blobstore.Open(ctx, server.URL))
		defer st.Close()

		g := must(group.Open(ctx, st, ""))
		wantError(t, errorOf(listing(g.Walk(ctx))), gozarr.ErrUnsupported, "consolidated")
		check(t, local.Consolidate(ctx))
		check(t, g.Refresh(ctx))
		wantListing(t, g.Walk(ctx), tree)
		wantListing(t, must(g.Group(ctx, "a")).Members(ctx), "b/ y")
		wantValues(t, must(g.Array(ctx, "a/b/z")))
		wantError(t, errorOf(array.Open(ctx, st, "")), gozarr.ErrNotFound, "a-x")
	})
}

func TestWritesIgnoreTheCopy(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx, st := t.Context(), blobstore.NewMemory()
		check(t, populate(t, st, format).Consolidate(ctx))
		g := must(group.Open(ctx, st, ""))
		sub, old := must(g.Group(ctx, "a")), must(g.Array(ctx, "a-x"))

		// Another writer changes things behind the copy.
		check(t, must(group.Open(ctx, st, "a")).UpdateAttributes(ctx, setting("theirs", 1)))
		check(t, must(group.Open(ctx, st, "")).UpdateAttributes(ctx, setting("theirs", 1)))
		must(array.Append(ctx, must(array.Open(ctx, st, "a-x")), 0, []int32{7, 8, 9}))
		must(group.Create(ctx, st, "late", group.Spec{Format: format}))
		check(t, st.DeleteAll(ctx, "empty"))
		if got, want := must(g.Stale(ctx)), []string{"a", "a-x", "empty", "late"}; !slices.Equal(got, want) {
			t.Errorf("stale: %q, want %q", got, want)
		}
		must(g.Group(ctx, "late"))
		wantListing(t, g.Walk(ctx), tree)

		if start := must(array.Append(ctx, old, 0, []int32{10, 11, 12})); start != 3 {
			t.Errorf("appended at %d", start)
		}
		wantError(t, errorOf(g.CreateGroup(ctx, "late", group.Spec{})), gozarr.ErrExists, "late")
		check(t, sub.UpdateAttributes(ctx, setting("ours", 2)))
		check(t, g.UpdateAttributes(ctx, setting("ours", 2)))
		if got := must(g.Group(ctx, "a")).Attributes().String() + g.Attributes().String(); got != `{"theirs":1,"ours":2}{"title":"tree","theirs":1,"ours":2}` {
			t.Errorf("got %s", got)
		}
		wantListing(t, g.Members(ctx), "a/ a-x late/")
		wantListing(t, must(group.Open(ctx, st, "")).Walk(ctx), tree)
		wantListing(t, must(group.Open(ctx, st, "", group.WithoutConsolidated())).Members(ctx), "a/ a-x late/")

		check(t, g.Consolidate(ctx))
		if stale := must(g.Stale(ctx)); len(stale) > 0 {
			t.Errorf("stale: %q", stale)
		}
	})
}

func TestRemovedNodesLeaveEveryCopy(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx, st := t.Context(), blobstore.NewMemory()
		g := populate(t, st, format)
		check(t, must(g.Group(ctx, "a")).Consolidate(ctx))
		check(t, g.Consolidate(ctx))
		check(t, g.Delete(ctx, "a/b"))
		must(array.Create(ctx, st, "a-x", array.Spec{Format: format, Shape: []int{1}, Type: spec.Type}, array.WithOverwrite()))

		g = must(group.Open(ctx, st, ""))
		wantListing(t, g.Walk(ctx), "a/ a/y empty/")
		wantListing(t, must(group.Open(ctx, st, "a")).Walk(ctx), "y")
		wantError(t, errorOf(g.Array(ctx, "a/b/z")), gozarr.ErrNotFound, "a/b/z")
		if shape := must(g.Array(ctx, "a-x")).Shape(); !slices.Equal(shape, []int{1}) {
			t.Errorf("shape %v", shape)
		}
	})
}

func TestOddZmetadata(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	populate(t, st, 2)
	put(t, st, map[string]string{".zmetadata": `{"metadata": {`})
	g := must(group.Open(ctx, st, ""))
	wantListing(t, g.Walk(ctx), tree)
	wantError(t, errorOf(g.Stale(ctx)), gozarr.ErrCorrupt, ".zmetadata")
	check(t, g.Consolidate(ctx))
	must(g.Stale(ctx))

	// The copy is all there is, and it lists no groups.
	put(t, st, map[string]string{".zmetadata": `{"metadata":{"a/b/z/.zarray":` + contents(t, st)["a/b/z/.zarray"] + `}}`})
	check(t, st.Delete(ctx, ".zgroup"))
	g = must(group.Open(ctx, st, ""))
	wantListing(t, g.Walk(ctx), "a/ a/b/ a/b/z")
	wantValues(t, must(must(g.Group(ctx, "a/b")).Array(ctx, "z")))
	check(t, g.Consolidate(ctx))
	wantListing(t, g.Walk(ctx), tree)
}

func TestStaleComparesByMeaning(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	zlib := func(settings string) string { return undeclared + `,"compressor":{"id":"zlib"` + settings + `}}` }
	own := map[string]string{".zgroup": `{"zarr_format":2}`}
	for _, name := range []string{"same", "level", "attribute", "damaged"} {
		own[name+"/.zarray"], own[name+"/.zattrs"] = zlib(`,"level":1`), `{"a":[1.50,"é"],"b":NaN}`
	}
	put(t, st, own)
	g := must(group.Open(ctx, st, ""))
	check(t, g.Consolidate(ctx))
	put(t, st, map[string]string{
		"same/.zarray": zlib(""), "same/.zattrs": `{"b":NaN,"a":[1.5,"\u00e9"]}`, ".zattrs": `{"new":1}`,
		"level/.zarray": zlib(`,"level":2`), "attribute/.zattrs": `{"a":[1.5,"é"]}`, "damaged/.zarray": "{",
	})
	if got, want := must(g.Stale(ctx)), []string{"", "attribute", "damaged", "level"}; !slices.Equal(got, want) {
		t.Errorf("stale: %q, want %q", got, want)
	}
}

func TestConsolidateRefusals(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	g := populate(t, st, 3)
	check(t, must(group.Open(ctx, st, "")).UpdateAttributes(ctx, setting("gozarr_dataset", 1)))
	wantError(t, g.Consolidate(ctx), gozarr.ErrInvalid, "dataset.Consolidate")
	must(group.Create(ctx, st, "a/old", group.Spec{Format: 2}))
	wantError(t, must(g.Group(ctx, "a")).Consolidate(ctx), gozarr.ErrUnsupported, "a/old")
}
