package tree

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/intent"
	"github.com/gozarr/gozarr/metadata"
)

// A Tree is the node at the root of a store, and every node beneath it.
type Tree struct {
	// Members are in the order of [Scan]. The first is the root, whose path is "".
	Members []Member

	index map[string]int
}

// Options say what [Load] believes where a node's documents and their consolidated copy differ.
type Options struct {
	// TrustCopies uses the root's consolidated metadata, if it has any, to save requests. Otherwise
	// that is used only if the store cannot be listed or has no other metadata.
	TrustCopies bool
	// Commits reports whether a group's consolidated metadata is where its writer commits. The
	// arrays beneath it are then taken from there, since their own documents may lag behind.
	Commits func(*metadata.Group) bool
}

// Load reads the metadata of a whole store. A damaged root is a member with an error, like any other.
func Load(ctx context.Context, st *blobstore.Store, opts Options) (*Tree, error) {
	root, err := OpenConsolidated(ctx, st, "")
	if errors.Is(err, gozarr.ErrCorrupt) {
		root = Member{Err: fmt.Errorf("%s: %w", st.URL(), err)}
	} else if err != nil {
		return nil, err
	}
	t := &Tree{Members: []Member{root}, index: map[string]int{}}
	if g := root.Node.Group; g != nil {
		beneath, err := descendants(ctx, st, g, opts.TrustCopies)
		if node.CannotList(st, err) && g.Consolidated() == nil {
			if g, err = node.FindCopies(ctx, st, "", g, err); err == nil {
				t.Members[0].Node.Group = g
				beneath, err = descendants(ctx, st, g, true)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("list group %q: %w", "/", err)
		}
		t.Members = append(t.Members, beneath...)
	}
	for i, m := range t.Members {
		t.index[m.Path] = i
	}
	if err := AdoptPublished(ctx, st, t.Members[0], t.Members[1:]); err != nil {
		return nil, err
	}
	for _, m := range t.Members {
		if g := m.Node.Group; g != nil && g.Consolidated() != nil && opts.Commits(g) {
			t.adoptArrays(CopiesIn(m.Path, g))
		}
	}
	return t, nil
}

// descendants returns the nodes beneath the root, with the lost arrays among them.
func descendants(ctx context.Context, st *blobstore.Store, root *metadata.Group, trustCopies bool) ([]Member, error) {
	if root.Consolidated() == nil || node.IgnoresCopies(st, root) {
		return Browse(ctx, st, "", true)
	}
	copied := CopiesIn("", root).Members("", true)
	if trustCopies {
		return slices.Collect(copied), nil
	}
	// Some stores are published with the consolidated copy as their only metadata. Then either
	// the root has no document of its own, or none of the arrays that hold data has one.
	var found []Member
	_, err := Open(ctx, st, "")
	if err == nil {
		found, err = Scan(ctx, st, "", true)
	}
	if node.CannotList(st, err) || errors.Is(err, gozarr.ErrNotFound) {
		return slices.Collect(copied), nil
	} else if err != nil {
		return nil, err
	}
	lost, err := Reconcile("", found, root.Consolidated()).Lost(ctx, st)
	if len(lost) == 0 {
		return found, err
	}
	if len(found) == 0 {
		return slices.Collect(copied), nil
	}
	return slices.SortedFunc(slices.Values(append(found, lost...)), func(a, b Member) int {
		return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
	}), nil
}

// adoptArrays replaces the metadata of the arrays that were found with their sound copies.
func (t *Tree) adoptArrays(copies *Copies) {
	for copied := range copies.Members(copies.Root(), true) {
		if i, ok := t.index[copied.Path]; ok && t.Members[i].Node.Array != nil && copied.Node.Array != nil {
			t.Members[i].Node = copied.Node
		}
	}
}

// Find returns the member at a path.
func (t *Tree) Find(path string) (Member, bool) {
	i, ok := t.index[path]
	if !ok {
		return Member{}, false
	}
	return t.Members[i], true
}

// Owner returns the place in Members of the innermost node above a key or a path.
func (t *Tree) Owner(key string) int {
	for dir := path.Dir(key); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if i, ok := t.index[dir]; ok {
			return i
		}
	}
	return 0
}

// IsDocument reports whether a key is that of a metadata document of its owner.
func (t *Tree) IsDocument(key string) bool {
	owner := t.Members[t.Owner(key)]
	name := node.Relative(owner.Path, key)
	return node.IsDocument(name) || (name == node.UndottedZmetadata || name == intent.Name) && owner.Node.Group != nil
}
