package icechunk_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
)

func TestEachVersionReadsAsTheBindingReadsIt(t *testing.T) {
	eachFixture(t, func(t *testing.T, name string, want bindingsView) {
		for text, objects := range want.Versions {
			v, err := icechunk.ParseVersion(text)
			expect.NoError(t, err)
			s := storeOfVersion(t, expect.Open(t, fixtures).Sub(name), v)
			if got := contentOf(t, s); len(got) < 10 || !reflect.DeepEqual(got, objects) {
				t.Errorf("%v has %q, want %q", v, got, objects)
			}
			for _, key := range []string{"grid/c/1/2", "grid/c/3/0", "grid/c/1", "grid/c/01/1", "grid/c/1/1/0", "grid/c/4294967297/1",
				"grid/c.1.1", "grid", "a/c", "a/c/c/c/0", "no/zarr.json", "empty/c/0", "grid/.zarray"} {
				_, err := s.Get(t.Context(), key, 100)
				expect.Error(t, err, gozarr.ErrNotFound, key)
			}
			checkListings(t, s, objects)
		}
	})
}

// checkListings compares the listings of every folder with those of a plain store.
func checkListings(t *testing.T, s *blobstore.Store, objects map[string][]byte) {
	t.Helper()
	plain, dirs := expect.Open(t, "mem://"), map[string]bool{"": true, "gri": true, "grid/c/9": true, "grid/c/4294967295": true}
	for key, data := range objects {
		expect.NoError(t, plain.Put(t.Context(), key, data))
		for ; key != "."; key = path.Dir(key) {
			dirs[key] = true
		}
	}
	for dir := range dirs {
		if got, want := entriesOf(t, s.List(t.Context(), dir)), entriesOf(t, plain.List(t.Context(), dir)); !maps.Equal(got, want) {
			t.Errorf("beneath %q: got %v, want %v", dir, got, want)
		}
		if got, want := entriesOf(t, s.ListDir(t.Context(), dir)), entriesOf(t, plain.ListDir(t.Context(), dir)); !maps.Equal(got, want) {
			t.Errorf("in %q: got %v, want %v", dir, got, want)
		}
	}
}

func TestRefsAndLogAreTheBindings(t *testing.T) {
	eachFixture(t, func(t *testing.T, name string, want bindingsView) {
		ctx := t.Context()
		repo, err := icechunk.Open(ctx, expect.Open(t, fixtures).Sub(name))
		expect.NoError(t, err)
		if got := fmt.Sprint("spec", repo.Spec()); got != name {
			t.Errorf("got %s", got)
		}
		if got, err := repo.Branches(ctx); err != nil || !slices.Equal(got, want.Branches) {
			t.Errorf("branches: %v, %v; want %v", got, err, want.Branches)
		}
		if got, err := repo.Tags(ctx); err != nil || !slices.Equal(got, want.Tags) {
			t.Errorf("tags: %v, %v; want %v", got, err, want.Tags)
		}
		var log, wantLog []icechunk.Commit
		for c, err := range repo.Log(ctx, icechunk.Branch("main")) {
			expect.NoError(t, err)
			log = append(log, c)
		}
		for _, c := range want.Log {
			if len(c.Metadata) == 0 {
				c.Metadata = nil
			}
			wantLog = append(wantLog, icechunk.Commit{ID: c.ID, Parent: c.ParentID, Time: c.WrittenAt.UTC(), Message: c.Message, Metadata: c.Metadata})
		}
		if !reflect.DeepEqual(log, wantLog) {
			t.Errorf("log: %v, want %v", log, wantLog)
		}
		if id, err := repo.Resolve(ctx, icechunk.Version{}); err != nil || id != want.Log[0].ID {
			t.Errorf("main is %v, %v", id, err)
		}
		for v, text := range map[icechunk.Version]string{
			icechunk.Branch("dropped"):                `no branch "dropped"; it has "main", "virtual"`,
			icechunk.Branch("../tag.gone"):            "no branch",
			icechunk.Branch(""):                       "no branch",
			icechunk.Tag("gone"):                      `no tag "gone", which was deleted`,
			icechunk.Tag("main"):                      `no tag "main"`,
			icechunk.Snapshot(icechunk.SnapshotID{1}): "no snapshot 04000000000000000000",
		} {
			_, err := repo.Resolve(ctx, v)
			expect.Error(t, err, gozarr.ErrNotFound, text)
			_, err = repo.Store(ctx, v)
			expect.Error(t, err, gozarr.ErrNotFound, text)
		}
	})
}

func TestVirtualChunksAndOddKeys(t *testing.T) {
	targets := expect.Open(t, "mem://")
	for part := range 7 {
		data := make([]byte, 200)
		for i := range data {
			data[i] = byte(part*31 + i)
		}
		expect.NoError(t, targets.Put(t.Context(), fmt.Sprintf("archive/part-%d.bin", part), data))
	}
	eachFixture(t, func(t *testing.T, name string, _ bindingsView) {
		base := expect.Open(t, fixtures, blobstore.WithAllowedRefsFrom("s3://targets/", targets)).Sub(name)
		s := storeOfVersion(t, base, icechunk.Branch("virtual"))
		for i := range 1000 {
			expect.Object(t, s, fmt.Sprint("many/c/", i), string([]byte{byte(i%7*31 + i%200)}))
		}
		for dir, want := range map[string]map[string][]byte{"dotted": {"1.0": {3}}, "reranked": {"c/1/1": {2}}} {
			got := contentOf(t, s.Sub(dir))
			if delete(got, "zarr.json"); !reflect.DeepEqual(got, want) {
				t.Errorf("%s has %v, want %v", dir, got, want)
			}
		}
	})
}

func TestAddresses(t *testing.T) {
	eachFixture(t, func(t *testing.T, name string, want bindingsView) {
		dir := t.TempDir()
		copyFixture(t, name, expect.Open(t, dir, blobstore.WithoutSync()))
		server := httptest.NewServer(http.FileServer(http.Dir(dir)))
		defer server.Close()
		tag := want.Tags[0]
		now, then := want.Versions["branch.main"]["grid/c/2/4"], want.Versions["tag."+tag.Name]["grid/c/2/4"]
		for _, root := range []string{dir, dir + "/", server.URL, fixtures + "|zip:" + name} {
			for rest, chunk := range map[string][]byte{
				"|icechunk:grid":                                                  now,
				"|icechunk:/grid/":                                                now,
				"|icechunk:|zarr3:grid":                                           now,
				"|icechunk|zarr3:grid":                                            now,
				"|icechunk://branch.main/grid":                                    now,
				"|icechunk://branch.m%61in|zarr:grid":                             now,
				"|icechunk:@branch.virtual/|zarr3:grid":                           then,
				"|icechunk://tag." + url.PathEscape(tag.Name) + "/grid":           then,
				"|icechunk://" + strings.ToLower(tag.Snapshot.String()) + "/grid": then,
			} {
				s := expect.Open(t, root+rest)
				expect.Object(t, s, "c/2/4", string(chunk))
				expect.Object(t, expect.Open(t, s.Sub("c").URL()), "2/4", string(chunk))
				expect.Error(t, s.Put(t.Context(), "c/0/0", []byte{1}), gozarr.ErrReadOnly, "")
			}
		}
		for rest, text := range map[string]string{"//main/grid": "branch.NAME", "//tag./": "branch.NAME", "//branch.main/../x": `".."`} {
			_, err := blobstore.Open(t.Context(), dir+"|icechunk:"+rest)
			expect.Error(t, err, gozarr.ErrInvalid, text)
		}
		_, err := blobstore.Open(t.Context(), server.URL+"|icechunk://branch.other")
		expect.Error(t, err, gozarr.ErrNotFound, `no branch "other"`)
	})
}

func TestAFolderThatIsNoRepository(t *testing.T) {
	dir := t.TempDir()
	_, err := icechunk.Open(t.Context(), expect.Open(t, dir))
	expect.Error(t, err, gozarr.ErrNotFound, "no Icechunk repository")
	for _, version := range []string{"", "//tag.x", "//1CECHNKREP0F1RSTCMT0"} {
		_, err = blobstore.Open(t.Context(), dir+"|icechunk:"+version)
		expect.Error(t, err, gozarr.ErrNotFound, "no Icechunk repository")
	}
}

func TestTheRepoFileCountsBeforeTheRefsOfSpec1(t *testing.T) {
	f := newForgery(1)
	f.addManifest([]uint32{0, 1}, inlineRef("new", 0))
	base := f.write(t, copyFixture(t, "spec1", expect.Open(t, "mem://")))
	expect.Object(t, storeOfVersion(t, base, icechunk.Version{}), "a/c/0", "new")
}

func TestSpec1OnS3HasNamesAsTheyAre(t *testing.T) {
	base := copyFixture(t, "spec1", expect.Open(t, "mem://"))
	const name = "é 100% #1"
	expect.NoError(t, base.Put(t.Context(), "refs/branch."+name+"/ref.json", []byte("\ufeff{\"snapshot\": \"1CECHNKREP0F1RSTCMT0\"}\r\n")))
	repo, err := icechunk.Open(t.Context(), base)
	expect.NoError(t, err)
	id, err := repo.Resolve(t.Context(), icechunk.Branch(name))
	expect.NoError(t, err)
	if all, err := repo.Branches(t.Context()); err != nil || !slices.Contains(all, icechunk.Ref{Name: name, Snapshot: id}) {
		t.Errorf("got %v, %v", all, err)
	}
}
