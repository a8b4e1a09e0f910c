package group_test

import (
	"errors"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/metadata"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q with %q", err, kind, text)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func bothFormats(t *testing.T, test func(t *testing.T, format int)) {
	t.Run("v2", func(t *testing.T) { test(t, 2) })
	t.Run("v3", func(t *testing.T) { test(t, 3) })
}

func onDisk(t *testing.T, dir string) *blobstore.Store {
	st := must(blobstore.Open(t.Context(), "file:///"+strings.TrimPrefix(filepath.ToSlash(dir), "/")+"?sync=false"))
	t.Cleanup(func() { st.Close() })
	return st
}

var (
	values = []int32{1, 2, 3, 4, 5, 6}
	spec   = array.Spec{Shape: []int{2, 3}, Chunks: []int{1, 2}, Type: dtype.Int32}
)

// tree is what populate makes. A group's path ends with a slash.
const tree = "a/ a/b/ a/b/z a/y a-x empty/"

func populate(t *testing.T, st *blobstore.Store, format int) *group.Group {
	t.Helper()
	ctx := t.Context()
	g := must(group.Create(ctx, st, "", group.Spec{Format: format, Attributes: attributes("title", "tree")}))
	must(g.CreateGroup(ctx, "empty", group.Spec{}))
	for _, path := range []string{"a-x", "a/y", "a/b/z"} {
		check(t, array.Write(ctx, must(g.CreateArray(ctx, path, spec)), values))
	}
	return g
}

func attributes(key string, v any) metadata.Attributes {
	return must(metadata.NewAttributes(map[string]any{key: v}))
}

func setting(key string, v any) func(metadata.Attributes) (metadata.Attributes, error) {
	return func(a metadata.Attributes) (metadata.Attributes, error) { return a.With(key, v) }
}

// listing marks a group with a slash and an unreadable node with "!".
func listing(members iter.Seq2[group.Member, error]) (string, error) {
	var paths []string
	for m, err := range members {
		switch {
		case err != nil:
			return "", err
		case m.Err != nil:
			m.Path += "!"
		case m.Node.Group != nil:
			m.Path += "/"
		}
		paths = append(paths, m.Path)
	}
	return strings.Join(paths, " "), nil
}

func wantListing(t *testing.T, members iter.Seq2[group.Member, error], want string) {
	t.Helper()
	if got, err := listing(members); err != nil || got != want {
		t.Errorf("listed %q, %v; want %q", got, err, want)
	}
}

func wantValues(t *testing.T, a *array.Array) {
	t.Helper()
	if b, err := array.Read[int32](t.Context(), a); err != nil || !slices.Equal(b.Data, values) {
		t.Errorf("%s holds %v, %v", a.Path(), b.Data, err)
	}
}

func contents(t *testing.T, st *blobstore.Store) map[string]string {
	t.Helper()
	objects := map[string]string{}
	for entry, err := range st.List(t.Context(), "") {
		check(t, err)
		objects[entry.Key] = string(must(st.Get(t.Context(), entry.Key, 1<<20)))
	}
	return objects
}

func wantContents(t *testing.T, st *blobstore.Store, want map[string]string) {
	t.Helper()
	if got := contents(t, st); !maps.Equal(got, want) {
		t.Errorf("the store holds %v, want %v with the same content", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
}

func put(t *testing.T, st *blobstore.Store, objects map[string]string) {
	t.Helper()
	for key, data := range objects {
		check(t, st.Put(t.Context(), key, []byte(data)))
	}
}
