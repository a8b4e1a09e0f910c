package kerchunk_test

import (
	"errors"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/kerchunk"
)

const anySize = 1 << 30

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %.300v, want %q with the words %q", err, kind, words)
	}
}

func openFolder(t testing.TB, dir string, opts ...blobstore.Option) *blobstore.Store {
	t.Helper()
	st, err := blobstore.Open(t.Context(), dir, opts...)
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	return st
}

func openSet(t testing.TB, base *blobstore.Store, name string) *blobstore.Store {
	t.Helper()
	st, err := kerchunk.Open(t.Context(), base, name)
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	return st
}

// openText opens a JSON set beside the targets "abc" and "d/abc", which hold the alphabet.
func openText(t testing.TB, text string) (*blobstore.Store, error) {
	t.Helper()
	base := blobstore.NewMemory()
	check(t, base.Put(t.Context(), "abc", []byte("abcdefghijklmnopqrstuvwxyz")))
	check(t, base.Put(t.Context(), "d/abc", []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZ")))
	check(t, base.Put(t.Context(), "set.json", []byte(text)))
	return kerchunk.Open(t.Context(), base, "set.json")
}

// contents reads all that a store lists.
func contents(t testing.TB, st *blobstore.Store) map[string]string {
	t.Helper()
	all := map[string]string{}
	for e, err := range st.List(t.Context(), "") {
		check(t, err)
		data, err := st.Get(t.Context(), e.Key, anySize)
		check(t, err)
		if _, twice := all[e.Key]; twice || e.Size != int64(len(data)) && e.Size != -1 {
			t.Errorf("%s is listed with %d bytes and has %d; listed twice: %v", e.Key, e.Size, len(data), twice)
		}
		all[e.Key] = string(data)
	}
	return all
}

// keysOf sorts a listing, and ends each folder with a slash.
func keysOf(t testing.TB, listing iter.Seq2[blobstore.Entry, error]) (keys []string) {
	t.Helper()
	for e, err := range listing {
		check(t, err)
		if e.Dir {
			e.Key += "/"
		}
		keys = append(keys, e.Key)
	}
	slices.Sort(keys)
	return keys
}

// checkListings compares both kinds of listing of each folder with what the keys imply.
func checkListings(t testing.TB, st *blobstore.Store, keys []string) {
	t.Helper()
	deep, shallow := map[string][]string{}, map[string]map[string]bool{}
	for _, key := range slices.Sorted(slices.Values(keys)) {
		for child := key; child != ""; {
			dir, _ := path.Split(strings.TrimSuffix(child, "/"))
			if shallow[dir] == nil {
				shallow[dir] = map[string]bool{}
			}
			deep[dir], shallow[dir][child] = append(deep[dir], key), true
			child = dir
		}
	}
	deep["absent/"], deep[keys[0]+"/"] = nil, nil
	for dir, want := range deep {
		if got := keysOf(t, st.List(t.Context(), strings.TrimSuffix(dir, "/"))); !slices.Equal(got, want) {
			t.Errorf("List(%q) = %q, want %q", dir, got, want)
		}
		want = slices.Sorted(maps.Keys(shallow[dir]))
		if got := keysOf(t, st.ListDir(t.Context(), strings.TrimSuffix(dir, "/"))); !slices.Equal(got, want) {
			t.Errorf("ListDir(%q) = %q, want %q", dir, got, want)
		}
	}
}

// wantKnownKind is for errors that come of the bytes of a set.
func wantKnownKind(t testing.TB, err error) {
	t.Helper()
	if !errors.Is(err, gozarr.ErrCorrupt) && !errors.Is(err, gozarr.ErrUnsupported) && !errors.Is(err, gozarr.ErrTooLarge) {
		t.Errorf("an error of no known kind: %v", err)
	}
}
