package tree_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// consolidated returns a store whose arrays a and g/b had two elements when the root was
// consolidated. Since then a has grown to three.
func consolidated(t *testing.T, format int) *blobstore.Store {
	ctx, st := t.Context(), blobstore.NewMemory()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range []string{"a", "g/b"} {
		a, err := array.Create(ctx, st, path, array.Spec{Shape: []int{2}, Type: dtype.Int8, Format: format})
		check(err)
		check(array.Write(ctx, a, []int8{1, 2}))
	}
	root, err := group.Open(ctx, st, "")
	check(err)
	check(root.Consolidate(ctx))
	a, err := array.Open(ctx, st, "a")
	check(err)
	_, err = a.Reserve(ctx, 0, 1)
	check(err)
	return st
}

func TestWhatLoadBelieves(t *testing.T) {
	for name, c := range map[string]struct {
		trustCopies, commits bool
		undocumented         []string // nodes whose own documents are deleted
		want                 string
	}{
		"the nodes' own documents":       {want: "a[3] g g/b[2]"},
		"the copy, if it is trusted":     {trustCopies: true, want: "a[2] g g/b[2]"},
		"the copy, if it is the commit":  {commits: true, want: "a[2] g g/b[2]"},
		"both, to notice a lost array":   {undocumented: []string{"a"}, want: "a(corrupt) g g/b[2]"},
		"the copy, if there is no other": {undocumented: []string{"a", "g", "g/b"}, want: "a[2] g g/b[2]"},
	} {
		for _, format := range []int{2, 3} {
			st := consolidated(t, format)
			for _, path := range c.undocumented {
				for _, document := range []string{node.ZarrJSON, node.Zarray, node.Zgroup, node.Zattrs} {
					if err := st.Delete(t.Context(), node.Key(path, document)); err != nil {
						t.Fatal(err)
					}
				}
			}
			loaded, err := tree.Load(t.Context(), st, tree.Options{TrustCopies: c.trustCopies, Commits: func(*metadata.Group) bool { return c.commits }})
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, m := range loaded.Members[1:] {
				switch {
				case errors.Is(m.Err, gozarr.ErrCorrupt):
					got = append(got, m.Path+"(corrupt)")
				case m.Node.Array != nil:
					got = append(got, fmt.Sprint(m.Path, m.Node.Array.Shape()))
				default:
					got = append(got, m.Path)
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("%s, in v%d: got %q, want %s", name, format, got, c.want)
			}
		}
	}
}
