package cloudtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/storetest"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/testserver"
	"github.com/gozarr/gozarr/rechunk"
)

func onEachDataLake(t *testing.T, test func(*testing.T, *dataLake, testserver.Bucket)) {
	t.Parallel()
	for name, keeps := range map[string]bool{"folders can be deleted": false, "folders cannot": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lake := &dataLake{keepsFolders: keeps}
			test(t, lake, testserver.AzureMock(t, lake))
		})
	}
}

func wantChildren(t *testing.T, s *blobstore.Store, dir string, want ...string) {
	t.Helper()
	var got []string
	for e, err := range s.ListDir(t.Context(), dir) {
		must(t, err)
		got = append(got, e.Key)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("%q holds %q, want %q", dir, got, want)
	}
}

func TestContractWithAHierarchicalNamespace(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) func() *blobstore.Store {
		b := testserver.AzureMock(t, new(dataLake))
		return func() *blobstore.Store { return open(t, b.URL("a prefix/x"), b.Options()...) }
	})
}

func TestEmptyFoldersAreNeitherListedNorRead(t *testing.T) {
	onEachDataLake(t, func(t *testing.T, _ *dataLake, b testserver.Bucket) {
		s, ctx := b.Open(t), t.Context()
		// The one object in "full" comes after more empty folders than a short page holds.
		for i := range 20 {
			for _, key := range []string{fmt.Sprintf("empty/%d/k", i), fmt.Sprintf("full/%d/k", i)} {
				must(t, s.Put(ctx, key, nil))
				must(t, s.Delete(ctx, key))
			}
		}
		must(t, s.Put(ctx, "full/z/k", nil))
		must(t, s.Put(ctx, "empty.txt", nil))
		for _, s := range []*blobstore.Store{s, b.Open(t)} {
			wantChildren(t, s, "", "empty.txt", "full")
			wantChildren(t, s, "full", "full/z")
		}
		for _, folder := range []string{"empty/0", "full"} {
			_, err := s.Stat(ctx, folder)
			wantError(t, err, gozarr.ErrNotFound, "")
			wantError(t, get(t, s, folder), gozarr.ErrNotFound, "")
			must(t, s.Delete(ctx, folder))
		}
		if n := count(t, s); n != 2 {
			t.Errorf("%d objects are listed", n)
		}
	})
}

func TestAnOrdinaryAccountIsAskedAboutFoldersOnce(t *testing.T) {
	t.Parallel()
	s := testserver.AzureMock(t, &dataLake{flat: true}).Open(t)
	for _, key := range []string{"a/k", "b/k", "c/k"} {
		must(t, s.Put(t.Context(), key, nil))
	}
	wantChildren(t, s, "", "a", "b", "c")
	must(t, s.DeleteAll(t.Context(), "b"))
	if wantChildren(t, s, "", "a", "c"); s.Stats().Lists != 3+1 {
		t.Errorf("%+v", s.Stats())
	}
}

func TestABlobAndAFolderOfOneName(t *testing.T) {
	onEachDataLake(t, func(t *testing.T, lake *dataLake, b testserver.Bucket) {
		s, ctx := b.Open(t, quickRetries), t.Context()
		for dir, write := range map[string]func(key string) error{
			"put":    func(key string) error { return s.Put(ctx, key, []byte("v")) },
			"update": func(key string) error { return s.Update(ctx, key, noLimit, appending("v")) },
		} {
			must(t, s.Put(ctx, dir+"/k", nil))
			wantError(t, write(dir), nil, "name of a folder")
			wantError(t, write(dir+"/k/beneath"), nil, "is a blob")
			must(t, s.Delete(ctx, dir+"/k"))
			if lake.keepsFolders {
				wantError(t, write(dir), nil, "name of a folder")
				continue
			}
			must(t, write(dir))
			must(t, s.DeleteAll(ctx, dir))
			wantObject(t, s, dir, "v")
		}
	})
}

func TestNodesWithAHierarchicalNamespace(t *testing.T) {
	onEachDataLake(t, func(t *testing.T, lake *dataLake, b testserver.Bucket) {
		ctx, spec := t.Context(), array.Spec{Shape: []int{4, 4}, Chunks: []int{2, 2}, Type: dtype.Int32}
		src := blobstore.NewMemory()
		_, err := group.Create(ctx, src, "", group.Spec{})
		must(t, err)
		must(t, array.Write(ctx, create(t, src, "a", spec), sequence(1, 16)))

		// Each step has a store of its own, as a command would.
		dst := func() *blobstore.Store { return b.Open(t).Sub("copy") }
		must(t, rechunk.Copy(ctx, src, dst(), rechunk.Spec{}))
		must(t, rechunk.Copy(ctx, src, dst(), rechunk.Spec{}, rechunk.WithOverwrite()))
		wantValues(t, openArray(t, dst(), "a"), sequence(1, 16))
		wantChildren(t, dst(), "", "a", "zarr.json")
		if held := strings.Join(lake.holds(), " "); !lake.keepsFolders && strings.Contains(held, "__gozarr") {
			t.Errorf("the copy has left %s", held)
		}
		for range 2 {
			g, err := group.Open(ctx, dst(), "")
			must(t, err)
			must(t, g.Delete(ctx, "a"))
		}
		if held := lake.holds(); !lake.keepsFolders && !slices.Equal(held, []string{"copy", "copy/zarr.json"}) {
			t.Errorf("the deletion has left %q", held)
		}
		a, err := array.Create(ctx, dst(), "a", spec, array.WithOverwrite())
		must(t, err)
		wantValues(t, a, make([]int32, 16))
	})
}
