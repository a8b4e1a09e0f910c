package group_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

// A site serves a store's objects to those who send its signature.
type site struct {
	t      *testing.T
	url    string
	mu     sync.Mutex
	asked  []string
	absent func(w http.ResponseWriter, key string) // if set, may answer in place of a 404
}

func serve(t *testing.T, st *blobstore.Store) *site {
	s := &site{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "sig=a%2Bb" {
			t.Errorf("%s has lost the query", r.URL)
		}
		key := strings.TrimPrefix(r.URL.EscapedPath(), "/")
		s.mu.Lock()
		defer s.mu.Unlock()
		s.asked = append(s.asked, key)
		switch data, err := st.Get(context.WithoutCancel(r.Context()), key, 1<<20); {
		case err == nil:
			_, _ = w.Write(data)
		case s.absent != nil:
			s.absent(w, key)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) open(path string) *blobstore.Store {
	st := must(blobstore.Open(s.t.Context(), s.url+"/"+path+"?sig=a%2Bb", blobstore.WithoutHedging(), blobstore.WithRetries(blobstore.Retries{Attempts: 1})))
	s.t.Cleanup(func() { st.Close() })
	return st
}

func (s *site) group(path string) *group.Group {
	return must(group.Open(s.t.Context(), s.open(path), ""))
}

// wantRequests checks the keys that were asked for since the last call, in their order.
func (s *site) wantRequests(want ...string) {
	s.t.Helper()
	if got := s.requests(); !slices.Equal(got, want) {
		s.t.Errorf("the requests were %q, want %q", got, want)
	}
}

func (s *site) requests() (asked []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked, s.asked = s.asked, nil
	return asked
}

// published returns a store with a consolidated hierarchy at x/y/root.
func published(t *testing.T, format int) (whole, root *blobstore.Store) {
	whole = blobstore.NewMemory()
	root = whole.Sub("x/y/root")
	check(t, populate(t, root, format).Consolidate(t.Context()))
	return whole, root
}

// undocument deletes the documents of the nodes whose keys have a prefix, but never the root's.
func undocument(t *testing.T, st *blobstore.Store, prefix string) {
	for key := range contents(t, st) {
		if strings.HasPrefix(key, prefix) && strings.Contains(key, "/") && node.IsDocument(path.Base(key)) {
			check(t, st.Delete(t.Context(), key))
		}
	}
}

func TestListingLooksUpwardsOnlyWhenItMust(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx := t.Context()
		whole, _ := published(t, format)
		s := serve(t, whole)
		g := s.group("x/y/root/a/b")
		must(g.Array(ctx, "z"))
		for _, key := range s.requests() {
			if !strings.HasPrefix(key, "x/y/root/a/b/") || path.Base(key) == "zmetadata" {
				t.Errorf("opening asked for %s", key)
			}
		}
		wantListing(t, g.Walk(ctx), "z")
		if format == 3 {
			s.wantRequests("x/y/root/a/zarr.json", "x/y/root/zarr.json")
		} else {
			s.wantRequests("x/y/root/a/b/zmetadata", "x/y/root/a/.zmetadata", "x/y/root/a/zmetadata", "x/y/root/.zmetadata")
		}
		wantListing(t, g.Members(ctx), "z")
		z := must(g.Array(ctx, "z"))
		s.wantRequests()
		wantValues(t, z)

		wantListing(t, s.group("x/y/root/a").Walk(ctx), "b/ b/z y")
		wantListing(t, s.group("x/y/root/empty").Walk(ctx), "")
		wantListing(t, must(group.Open(ctx, s.open("x"), "y/root/a")).Members(ctx), "b/ y")
		plain := must(group.Open(ctx, s.open("x/y/root/a"), "", group.WithoutConsolidated()))
		wantError(t, errorOf(listing(plain.Walk(ctx))), gozarr.ErrUnsupported, "consolidated")
	})
}

func TestNodesWithoutDocumentsOpenByTheirAddress(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx := t.Context()
		whole, root := published(t, format)
		check(t, must(group.Open(ctx, root, "a")).UpdateAttributes(ctx, setting("level", 1)))
		check(t, must(group.Open(ctx, root, "")).Consolidate(ctx))
		undocument(t, root, "")
		for _, open := range []func(string) *blobstore.Store{serve(t, whole).open, whole.Sub} {
			g := must(group.Open(ctx, open("x/y/root/a"), ""))
			if wantListing(t, g.Walk(ctx), "b/ b/z y"); g.Attributes().String() != `{"level":1}` {
				t.Errorf("the attributes are %s", g.Attributes())
			}
			wantValues(t, must(g.Array(ctx, "b/z")))
			a := must(array.Open(ctx, open("x/y/root/a/b/z"), ""))
			check(t, a.Refresh(ctx))
			wantValues(t, a)
			wantValues(t, must(array.Open(ctx, open("x/y/root"), "a/y")))

			wantError(t, errorOf(array.Open(ctx, open("x/y/root/a"), "")), gozarr.ErrNotFound, "its arrays: b/z, y")
			wantError(t, errorOf(group.Open(ctx, open("x/y/root/a-x"), "")), gozarr.ErrNotFound, "is an array")
			wantError(t, errorOf(group.Open(ctx, open("x/y/root/a-"), "")), gozarr.ErrNotFound, "no Zarr array or group")
			plain := must(group.Open(ctx, open("x/y/root"), "", group.WithoutConsolidated()))
			wantError(t, errorOf(plain.Array(ctx, "a-x")), gozarr.ErrNotFound, "no Zarr array or group")
		}
		before := contents(t, whole)
		wantError(t, array.Write(ctx, must(array.Open(ctx, root, "a-x")), make([]int32, 6)), gozarr.ErrNotFound, "no Zarr array or group")
		wantContents(t, whole, before)
	})
}

func TestWhatAnAncestorAnswersHidesNothing(t *testing.T) {
	answers := map[string]http.HandlerFunc{
		"403":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		"401":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"404":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotFound) },
		"400":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) },
		"HTML": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<!doctype html><p>Sign in") },
	}
	bothFormats(t, func(t *testing.T, format int) {
		for name, answer := range answers {
			ctx, whole := t.Context(), blobstore.NewMemory()
			root := populate(t, whole.Sub("x/root"), format)
			check(t, root.Store().Delete(ctx, "a/zarr.json"))
			s := serve(t, whole)
			s.absent = func(w http.ResponseWriter, key string) {
				if strings.HasPrefix(key, "x/root/a/b/") {
					w.WriteHeader(http.StatusNotFound)
				} else {
					answer(w, nil)
				}
			}
			g := s.group("x/root/a/b")
			for kind, err := range map[error]error{
				gozarr.ErrUnsupported: errorOf(listing(g.Walk(ctx))),
				gozarr.ErrNotFound:    errorOf(array.Open(ctx, s.open("x/root/a/b/absent"), "")),
			} {
				// An answer that says nothing about the document is mentioned.
				if !errors.Is(err, kind) || errors.Is(err, fs.ErrPermission) || errors.Is(err, gozarr.ErrCorrupt) || strings.Contains(err.Error(), "400 Bad") != (name == "400") {
					t.Errorf("under %s: got %v, want %v", name, err, kind)
				}
			}
			if check(t, root.Consolidate(ctx)); name != "400" {
				wantListing(t, g.Walk(ctx), "z")
			}
		}
	})
}

func TestTheSearchEndsAtTheHostAndAtAnEscapedSlash(t *testing.T) {
	ctx, whole := t.Context(), blobstore.NewMemory()
	populate(t, whole.Sub("x/p%2Fq"), 3)
	populate(t, whole.Sub("x/plain"), 3)
	s := serve(t, whole)
	for path, want := range map[string][]string{
		"x/plain/a": {"x/plain/zarr.json", "x/zarr.json", "zarr.json"},
		"x/p%2Fq/a": {"x/p%2Fq/zarr.json"},
	} {
		wantError(t, errorOf(listing(s.group(path).Walk(ctx))), gozarr.ErrUnsupported, "consolidated")
		s.wantRequests(append([]string{path + "/zarr.json"}, want...)...)
	}
}

func TestOnlyAnAncestorThatDescribesTheNodeIsBelieved(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx := t.Context()
		whole, root := published(t, format)
		s := serve(t, whole)
		// These are made in stores of their own, so the root's copy is not told.
		populate(t, root.Sub("late"), format)
		must(group.Create(ctx, root.Sub("a-x"), "", group.Spec{Format: format}, group.WithOverwrite()))
		must(group.Create(ctx, root.Sub("empty"), "", group.Spec{Format: 5 - format}, group.WithOverwrite()))
		for _, path := range []string{"late", "a-x", "empty"} {
			wantError(t, errorOf(listing(s.group("x/y/root/"+path).Walk(ctx))), gozarr.ErrUnsupported, "consolidated")
		}

		// The nearest copy knows of a deletion, and the root's does not.
		a := must(group.Open(ctx, root.Sub("a"), ""))
		check(t, a.Consolidate(ctx))
		check(t, a.Delete(ctx, "y"))
		wantError(t, errorOf(array.Open(ctx, s.open("x/y/root/a/y"), "")), gozarr.ErrNotFound, "no Zarr array or group")

		// The root's copy knows of a new group, and the nearest does not.
		must(array.Create(ctx, root, "a/new/v", array.Spec{Format: format, Shape: []int{1}, Type: spec.Type}))
		check(t, root.DeleteAll(ctx, "empty"))
		check(t, must(group.Open(ctx, root, "")).Consolidate(ctx))
		wantListing(t, s.group("x/y/root/a/new").Walk(ctx), "v")
	})
}

func TestAListingThatShowsDamageOverrulesTheCopy(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		for name, damage := range map[string]func(*blobstore.Store){
			"removed": func(st *blobstore.Store) { undocument(t, st, ""); check(t, st.DeleteAll(t.Context(), "a-x")) },
			"lost":    func(st *blobstore.Store) { undocument(t, st, "a-x/") },
			"half deleted": func(st *blobstore.Store) {
				undocument(t, st, "")
				put(t, st, map[string]string{"a-x/__gozarr_deleting": ""})
			},
			"lost, and the only one": func(st *blobstore.Store) {
				check(t, node.DeleteMany(t.Context(), st, []string{"a", "empty"}))
				undocument(t, st, "a-x/")
			},
			"lost, and the first ones removed": func(st *blobstore.Store) {
				check(t, st.DeleteAll(t.Context(), "a"))
				undocument(t, st, "a-x/")
			},
			"half copied": func(st *blobstore.Store) {
				undocument(t, st, "")
				put(t, st, map[string]string{"a-x/__gozarr_copy/x": ""})
			},
		} {
			_, root := published(t, format)
			damage(root)
			if _, err := array.Open(t.Context(), root.Sub("a-x"), ""); !errors.Is(err, gozarr.ErrNotFound) {
				t.Errorf("an array that is %s: %v", name, err)
			}
		}
	})
}

func TestUnfinishedWorkAboveANodeOverrulesTheCopy(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		for _, marker := range []string{"a/__gozarr_deleting", "a/b/__gozarr_copy/x"} {
			_, root := published(t, format)
			undocument(t, root, "")
			put(t, root, map[string]string{marker: ""})
			wantError(t, errorOf(array.Open(t.Context(), root.Sub("a/b/z"), "")), gozarr.ErrNotFound, "no Zarr array or group")
		}
	})
}

func TestWhatWasRemovedFromASiteDoesNotOpenAsFill(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx := t.Context()
		whole, root := published(t, format)
		s := serve(t, whole)
		check(t, root.DeleteAll(ctx, "a/b"))
		wantError(t, errorOf(array.Open(ctx, s.open("x/y/root/a/b/z"), "")), gozarr.ErrNotFound, "no Zarr array or group")
		wantError(t, errorOf(group.Open(ctx, s.open("x/y/root/a/b"), "")), gozarr.ErrNotFound, "no Zarr array or group")

		// What is still there opens, though only some nodes have documents.
		check(t, root.Delete(ctx, map[int]string{2: "a/.zgroup", 3: "a/zarr.json"}[format]))
		wantValues(t, must(s.group("x/y/root/a").Array(ctx, "y")))
		undocument(t, root, "a-x/")
		wantValues(t, must(array.Open(ctx, s.open("x/y/root/a-x"), "")))

		// Where none has, an array without chunks is one that holds only the fill value.
		undocument(t, root, "")
		must(array.Open(ctx, s.open("x/y/root/a/b/z"), ""))
	})
}

func TestALoneArrayOpensIfItsRootHasNoDocumentEither(t *testing.T) {
	ctx := t.Context()
	_, root := published(t, 2)
	check(t, node.DeleteMany(ctx, root, []string{"a", "empty"}))
	undocument(t, root, "")
	check(t, root.Delete(ctx, ".zgroup"))
	wantValues(t, must(array.Open(ctx, root.Sub("a-x"), "")))
}

func TestAnArrayOpenedFromItsDocumentsNeverFallsBackOnTheCopy(t *testing.T) {
	_, root := published(t, 3)
	a := must(must(group.Open(t.Context(), root, "", group.WithoutConsolidated())).Array(t.Context(), "a-x"))
	undocument(t, root, "")
	wantError(t, a.Refresh(t.Context()), gozarr.ErrNotFound, "no Zarr array or group")
}

func TestABucketThatMayNotBeListed(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx, faults := t.Context(), faultstore.New(true)
		check(t, populate(t, faults.Open(nil), format).Consolidate(ctx))
		st := faults.Open(func(op faultstore.Op) error { return map[string]error{"list": fs.ErrPermission}[op.Kind] })
		wantListing(t, must(group.Open(ctx, st.Sub("a"), "")).Walk(ctx), "b/ b/z y")

		// A handle that has begun a change cannot take the copy for the truth.
		g := must(group.Open(ctx, st.Sub("a"), ""))
		wantError(t, g.Delete(ctx, "b"), fs.ErrPermission, "list")
		wantError(t, errorOf(listing(g.Walk(ctx))), fs.ErrPermission, "list")
	})
}

// undotted returns a v2 hierarchy whose consolidated document is named zmetadata.
func undotted(t *testing.T) *blobstore.Store {
	st := blobstore.NewMemory()
	check(t, populate(t, st, 2).Consolidate(t.Context()))
	put(t, st, map[string]string{"zmetadata": contents(t, st)[".zmetadata"]})
	check(t, st.Delete(t.Context(), ".zmetadata"))
	return st
}

func TestWritesKeepAnUndottedDocumentInStep(t *testing.T) {
	ctx, st := t.Context(), undotted(t)
	s, g := serve(t, st), must(group.Open(ctx, st, ""))
	wantListing(t, s.group("").Walk(ctx), tree)
	wantListing(t, s.group("a").Walk(ctx), "b/ b/z y")

	check(t, g.Delete(ctx, "a/b"))
	check(t, g.UpdateAttributes(ctx, setting("new", 1)))
	wantListing(t, s.group("").Walk(ctx), "a/ a/y a-x empty/")
	must(g.CreateGroup(ctx, "late", group.Spec{}))
	wantListing(t, must(group.Open(ctx, st, "")).Members(ctx), "a/ a-x empty/ late/")
	if stale := must(g.Stale(ctx)); !slices.Equal(stale, []string{"late"}) {
		t.Errorf("stale: %q", stale)
	}
	wantSame := func() {
		t.Helper()
		if c := contents(t, st); strings.TrimSpace(c["zmetadata"]) != strings.TrimSpace(c[".zmetadata"]) {
			t.Errorf("zmetadata is %s, and .zmetadata %s", c["zmetadata"], c[".zmetadata"])
		}
	}
	check(t, g.Consolidate(ctx))
	wantSame()
	check(t, g.Delete(ctx, "a-x"))
	wantSame()
}

func TestMigrationTakesAnUndottedDocumentAlong(t *testing.T) {
	ctx, st := t.Context(), undotted(t)
	must(group.Migrate(ctx, st, "", group.WithV2Removed()))
	wantListing(t, serve(t, st).group("").Walk(ctx), tree)
	if _, left := contents(t, st)["zmetadata"]; left {
		t.Error("zmetadata is left")
	}
	st = undotted(t)
	undocument(t, st, "a-x/")
	wantError(t, errorOf(group.Migrate(ctx, st, "")), gozarr.ErrConflict, `only its zmetadata describes ["a-x"]`)
}

func TestAnUndottedDocumentGoesBeforeAnyChunk(t *testing.T) {
	faults := faultstore.New(false)
	st := faults.Open(nil)
	put(t, st, contents(t, undotted(t)))
	check(t, node.Delete(t.Context(), faults.Open(func(op faultstore.Op) error {
		if _, left := contents(t, st)["zmetadata"]; left && op.Kind == "delete" && path.Base(op.Key) == "0.0" {
			t.Errorf("%s went first", op.Key)
		}
		return nil
	}), ""))
	wantContents(t, st, map[string]string{})
}

func TestOtherThingsMayBeNamedZmetadata(t *testing.T) {
	ctx, st := t.Context(), onDisk(t, t.TempDir())
	g := populate(t, st, 2)
	const notes = `{"metadata": {"y/.zgroup": {"zarr_format": 2}}}`
	put(t, st, map[string]string{"a/zmetadata": notes})
	check(t, array.Write(ctx, must(g.CreateArray(ctx, "zmetadata", spec)), values))
	check(t, g.Delete(ctx, "a/y"))
	check(t, must(g.Group(ctx, "a")).Consolidate(ctx))
	check(t, g.Consolidate(ctx))
	must(group.Migrate(ctx, st, "", group.WithV2Removed()))
	wantValues(t, must(array.Open(ctx, st, "zmetadata")))
	if got := contents(t, st)["a/zmetadata"]; got != notes {
		t.Errorf("the file holds %q", got)
	}
}
