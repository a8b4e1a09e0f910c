package node_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/rechunk"
)

// alikeNames are pairs of names, and how a file system comes to take them for one.
var alikeNames = []struct {
	first, second string
	fold          func(string) string
}{
	{"t", "T", strings.ToLower},
	{"Temp", "tEMP", strings.ToLower},
	{"caf\u00e9", "cafe\u0301", norm.NFD.String},
	{"\u1112\u1161\u11ab", "\ud55c", norm.NFD.String},
	{"\u03c3", "\u03c2", strings.ToUpper},
	{"ma\u00df", "mass", cases.Fold().String},
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func storeAt(t *testing.T, address string) *blobstore.Store {
	st, err := blobstore.Open(t.Context(), address, blobstore.WithoutSync())
	noError(t, err)
	t.Cleanup(func() { st.Close() })
	return st
}

func pathsIn(t *testing.T, dir string) (paths []string) {
	noError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

func wantOneName(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, gozarr.ErrInvalid) || !strings.Contains(err.Error(), "are one name") {
		t.Errorf("%s: got %v", what, err)
	}
}

func createHolding(t *testing.T, st *blobstore.Store, path string, value int32, opts ...array.Option) error {
	a, err := array.Create(t.Context(), st, path, array.Spec{Shape: []int{1}, Type: dtype.Int32}, opts...)
	if err != nil {
		return err
	}
	return array.Write(t.Context(), a, []int32{value})
}

func wantHolding(t *testing.T, st *blobstore.Store, path string, want int32) {
	t.Helper()
	a, err := array.Open(t.Context(), st, path)
	noError(t, err)
	got := make([]int32, 1)
	if noError(t, array.ReadInto(t.Context(), a, got)); got[0] != want {
		t.Errorf("%q holds %d, want %d", path, got[0], want)
	}
}

// joinings are the ways in which a folder's second name can lead to its first.
var joinings = map[string]func(t *testing.T, dir, first, second string, fold func(string) string){
	"disk": func(t *testing.T, _, _, _ string, fold func(string) string) { node.FoldNames(t, fold) },
	"link": func(t *testing.T, dir, first, second string, _ func(string) string) {
		noError(t, os.Symlink(first, filepath.Join(dir, second)))
	},
}

func TestANewNodeNeverLandsInTheFolderOfAnAlikeName(t *testing.T) {
	for how, join := range joinings {
		for _, names := range alikeNames {
			t.Run(how+"/"+names.second, func(t *testing.T) {
				dir, ctx, first, second := t.TempDir(), t.Context(), names.first, names.second
				st, source := storeAt(t, dir), storeAt(t, "mem://")
				noError(t, errors.Join(createHolding(t, st, first+"/a", 1), createHolding(t, source, "", 2)))
				g, err := group.Open(ctx, st, "")
				noError(t, err)
				join(t, dir, first, second, names.fold)
				before := pathsIn(t, dir)

				wantOneName(t, "array", createHolding(t, st, second, 2))
				wantOneName(t, "array over it", createHolding(t, st, second, 2, array.WithOverwrite()))
				wantOneName(t, "array in it", createHolding(t, st, second+"/b", 2))
				wantOneName(t, "array in a view of it", createHolding(t, st.Sub(second), "b", 2))
				_, err = g.CreateGroup(ctx, second, group.Spec{}, group.WithOverwrite())
				wantOneName(t, "group over it", err)
				wantOneName(t, "copy over it", rechunk.Copy(ctx, source, st.Sub(second), rechunk.Spec{}, rechunk.WithOverwrite()))
				wantOneName(t, "copy into it", rechunk.Copy(ctx, source, st.Sub(second+"/b"), rechunk.Spec{}))
				wantOneName(t, "delete in it", g.Delete(ctx, second+"/a"))
				if how == "disk" {
					wantOneName(t, "delete", g.Delete(ctx, second))
				}
				if after := pathsIn(t, dir); !slices.Equal(before, after) {
					t.Errorf("%q became %q", before, after)
				}

				if how == "link" {
					noError(t, g.Delete(ctx, second))
				}
				noError(t, createHolding(t, st, first+"/b", 3, array.WithOverwrite()))
				wantHolding(t, st, first+"/a", 1)
			})
		}
	}
}

func TestAlikeNodesAreCopiedOnlyWhereTheyStayApart(t *testing.T) {
	for _, names := range alikeNames {
		first, second := "g/"+names.first, "g/"+names.second
		source := storeAt(t, t.TempDir())
		noError(t, errors.Join(createHolding(t, source, first, 1), createHolding(t, source, second, 2, array.WithOverwrite())))
		wantBoth := func(t *testing.T, st *blobstore.Store) {
			noError(t, rechunk.Copy(t.Context(), source, st, rechunk.Spec{}))
			wantHolding(t, st, first, 1)
			wantHolding(t, st, second, 2)
		}
		wantBoth(t, storeAt(t, filepath.Join(t.TempDir(), "new")))

		for how, join := range joinings {
			t.Run(how+"/"+names.second, func(t *testing.T) {
				dir := t.TempDir()
				if how == "link" {
					noError(t, os.MkdirAll(filepath.Join(dir, first), 0o777))
				}
				join(t, filepath.Join(dir, "g"), names.first, names.second, names.fold)
				before := pathsIn(t, dir)
				wantOneName(t, "copy", rechunk.Copy(t.Context(), source, storeAt(t, dir), rechunk.Spec{}))
				if after := pathsIn(t, dir); !slices.Equal(before, after) {
					t.Errorf("%q became %q", before, after)
				}

				archive, err := blobstore.CreateZip(t.Context(), filepath.Join(dir, "a.zip"))
				noError(t, err)
				wantBoth(t, archive)
				noError(t, archive.Close())
			})
		}
	}
}

func TestAlikeColumnsAreRefusedWhereTheyWouldShareAFolder(t *testing.T) {
	for _, names := range alikeNames[3:] {
		t.Run(names.second, func(t *testing.T) {
			spec := dataset.Spec{Columns: []dataset.Column{{Name: names.first, Type: dtype.Int8}, {Name: names.second, Type: dtype.Int8}}}
			st := storeAt(t, t.TempDir())
			w, err := dataset.Create(t.Context(), st, "apart", spec)
			noError(t, err)
			noError(t, w.Close(t.Context()))
			node.FoldNames(t, names.fold)
			_, err = dataset.Create(t.Context(), st, "joined", spec)
			wantOneName(t, "dataset", err)
		})
	}
}

func TestDeletingManyNodesListsTheirFolderOnce(t *testing.T) {
	st := storeAt(t, t.TempDir())
	var paths []string
	for _, name := range strings.Split("abcdefgh", "") {
		paths = append(paths, "g/"+name)
		noError(t, createHolding(t, st, "g/"+name, 1))
	}
	node.FoldNames(t, strings.ToLower)
	wantOneName(t, "delete", node.DeleteMany(t.Context(), st, []string{"g/a", "g/b", "g/H"}))
	listings := node.CountListings(t)
	if noError(t, node.DeleteMany(t.Context(), st, paths)); listings.Load() != 2 {
		t.Errorf("%d listings of the root and g", listings.Load())
	}
}
