package acceptance

import (
	"bytes"
	"errors"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/internal/testing/icetest"
)

const anySize = 1 << 30

// open returns the repository with a client and caches of its own.
func (s site) open(t *testing.T) *icechunk.Repository {
	t.Helper()
	repo, err := icechunk.Open(t.Context(), s.store(t))
	check(t, err)
	return repo
}

func at(snapshot string) icechunk.Version {
	return icechunk.Snapshot(must(icechunk.ParseSnapshotID(snapshot)))
}

// dump reads all that a store lists.
func dump(t *testing.T, store *blobstore.Store) map[string][]byte {
	t.Helper()
	objects := map[string][]byte{}
	for entry, err := range store.List(t.Context(), "") {
		check(t, err)
		if _, twice := objects[entry.Key]; twice {
			t.Errorf("%q is listed twice", entry.Key)
		}
		objects[entry.Key], err = store.Get(t.Context(), entry.Key, anySize)
		check(t, err)
		if size := len(objects[entry.Key]); entry.Size != int64(size) {
			t.Errorf("%q has %d bytes, and is listed with %d", entry.Key, size, entry.Size)
		}
	}
	return objects
}

func dumpVersion(t *testing.T, repo *icechunk.Repository, v icechunk.Version) map[string][]byte {
	t.Helper()
	store, err := repo.Store(t.Context(), v)
	check(t, err)
	defer store.Close()
	return dump(t, store)
}

func ancestry(t *testing.T, repo *icechunk.Repository, v icechunk.Version) (commits []icetest.Commit) {
	t.Helper()
	for c, err := range repo.Log(t.Context(), v) {
		check(t, err)
		commit := icetest.Commit{ID: c.ID.String(), Message: c.Message}
		if c.Parent != (icechunk.SnapshotID{}) {
			commit.ParentID = c.Parent.String()
		}
		commits = append(commits, commit)
	}
	return commits
}

// checkOurReading compares all that gozarr finds in a repository with the model.
func checkOurReading(t *testing.T, s site, h *history) {
	t.Helper()
	repo := s.open(t)
	checkRefs(t, s, "branch", must(repo.Branches(t.Context())), h.branches)
	checkRefs(t, s, "tag", must(repo.Tags(t.Context())), h.tags)
	for _, name := range h.deletedTags {
		if _, err := repo.Store(t.Context(), icechunk.Tag(name)); !errors.Is(err, gozarr.ErrNotFound) {
			t.Errorf("the deleted tag %q gives %v", name, err)
		}
	}
	for _, snapshot := range h.snapshots {
		if got, want := ancestry(t, repo, at(snapshot.id)), snapshot.ancestry(); !slices.Equal(got, want) {
			t.Errorf("the log is %q, want %q", got, want)
		}
		store, err := repo.Store(t.Context(), at(snapshot.id))
		check(t, err)
		checkKeys(t, store, snapshot)
		check(t, store.Close())
	}
}

// checkRefs checks a list of branches or tags, and reads each one's arrays by its address.
func checkRefs(t *testing.T, s site, kind string, list []icechunk.Ref, want map[string]*snapshot) {
	t.Helper()
	got := map[string]string{}
	for _, ref := range list {
		got[ref.Name] = ref.Snapshot.String()
	}
	if !maps.Equal(got, idsOf(want)) {
		t.Errorf("each %s is at %q, want %q", kind, got, idsOf(want))
	}
	for name, snapshot := range want {
		store := openStore(t, s.url+"|icechunk://"+kind+"."+url.PathEscape(name), s.options...)
		for _, p := range snapshot.tree.paths(isArray) {
			a, err := array.Open(t.Context(), store, p)
			check(t, err)
			block, err := array.Read[uint8](t.Context(), a)
			check(t, err)
			if want := snapshot.tree[p].values(); !bytes.Equal(block.Data, want) {
				t.Errorf("%s %q: the array %q has %v, want %v", kind, name, p, block.Data, want)
			}
		}
	}
}

// checkKeys compares a store with a snapshot: what it has, what it no longer has, and what lies in each folder.
func checkKeys(t *testing.T, store *blobstore.Store, s *snapshot) {
	t.Helper()
	want := s.tree.objects()
	sameObjects(t, s.message, dump(t, store), want)
	for earlier := s.parent; earlier != nil; earlier = earlier.parent {
		for key := range earlier.tree.objects() {
			if _, kept := want[key]; kept {
				continue
			}
			if _, err := store.Stat(t.Context(), key); !errors.Is(err, gozarr.ErrNotFound) {
				t.Errorf("%s: %q is gone, and gives %v", s.message, key, err)
			}
		}
	}

	folders := map[string]map[string]bool{}
	for key := range want {
		for dir, isDir := key, false; dir != "."; dir, isDir = path.Dir(dir), true {
			above := strings.TrimSuffix(strings.TrimSuffix(dir, path.Base(dir)), "/")
			if folders[above] == nil {
				folders[above] = map[string]bool{}
			}
			folders[above][dir] = isDir
		}
	}
	for dir, members := range folders {
		got := map[string]bool{}
		for entry, err := range store.ListDir(t.Context(), dir) {
			check(t, err)
			got[entry.Key] = entry.Dir
		}
		if !maps.Equal(got, members) {
			t.Errorf("%s: the folder %q has %v, want %v", s.message, dir, got, members)
		}
	}
}
