// Package inspect describes, checks, compares and summarises what a store holds. It
// never writes.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// IsDataset reports whether a node is the root of a dataset.
func IsDataset(n metadata.Node) bool { return n.Group != nil && dataset.Is(n.Group) }

// Root returns the node at the root of a store, which may be an implicit group.
func Root(ctx context.Context, st *blobstore.Store) (metadata.Node, error) {
	n, err := node.LoadConsolidated(ctx, st, "")
	if !errors.Is(err, gozarr.ErrNotFound) {
		return n, err
	}
	g, err := group.Open(ctx, st, "")
	if err != nil {
		return n, errors.Unwrap(err) // nobody asked for a group
	}
	return metadata.Node{Group: g.Metadata()}, nil
}

// A Hierarchy is the node at the root of a store, and every node beneath it.
type Hierarchy struct {
	Store *blobstore.Store
	// Members are sorted, parents first. The first is the root, whose path is "".
	Members []group.Member

	index map[string]int
}

// Load reads a hierarchy's metadata. With fresh set it reads each node's own
// documents, and uses consolidated metadata only if the store cannot be listed or has
// no other. A damaged root is a member with an error, like any other.
func Load(ctx context.Context, st *blobstore.Store, fresh bool) (*Hierarchy, error) {
	root, err := Root(ctx, st)
	if errors.Is(err, gozarr.ErrCorrupt) {
		return newHierarchy(st, group.Member{Err: fmt.Errorf("%s: %w", st.URL(), err)}), nil
	}
	var beneath []group.Member
	if err == nil && root.Group != nil {
		beneath, err = descendants(ctx, st, root.Group, fresh)
	}
	if err != nil {
		return nil, err
	}
	h := newHierarchy(st, group.Member{Node: root}, beneath...)
	for _, m := range h.Members {
		if IsDataset(m.Node) && m.Node.Group.Consolidated() != nil {
			h.adoptCommitted(m.Path, m.Node.Group.Consolidated())
		}
	}
	return h, nil
}

// adoptCommitted takes a dataset's arrays from its root. Their own metadata may lag
// behind a commit, which would make committed chunks look stray.
func (h *Hierarchy) adoptCommitted(root string, committed *metadata.Consolidated) {
	for _, relative := range committed.Paths() {
		if i, ok := h.index[node.Key(root, relative)]; ok && h.Members[i].Node.Array != nil {
			if n, err := committed.Node(relative); err == nil && n.Array != nil {
				h.Members[i].Node = n
			}
		}
	}
}

func newHierarchy(st *blobstore.Store, root group.Member, beneath ...group.Member) *Hierarchy {
	h := &Hierarchy{Store: st, Members: append([]group.Member{root}, beneath...), index: map[string]int{}}
	for i, m := range h.Members {
		h.index[m.Path] = i
	}
	return h
}

func descendants(ctx context.Context, st *blobstore.Store, root *metadata.Group, fresh bool) ([]group.Member, error) {
	if fresh {
		members, err := walk(ctx, st, group.WithoutConsolidated())
		if root.Consolidated() != nil && (errors.Is(err, gozarr.ErrUnsupported) || errors.Is(err, gozarr.ErrNotFound)) {
			return walk(ctx, st)
		} else if err != nil {
			return nil, err
		}
		found := map[string]bool{}
		for _, m := range members {
			found[m.Path] = true
		}
		lost, err := node.Lost(ctx, st, "", root.Consolidated(), func(path string) bool { return found[path] })
		// Some stores are published with the consolidated copy as their only metadata.
		if len(members) > 0 || len(lost) == 0 {
			for _, path := range lost {
				members = append(members, group.Member{Path: path, Err: node.ErrLost})
			}
			if len(lost) > 0 {
				slices.SortFunc(members, func(a, b group.Member) int {
					return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
				})
			}
			return members, err
		}
	}
	return walk(ctx, st)
}

func walk(ctx context.Context, st *blobstore.Store, opts ...group.Option) (members []group.Member, err error) {
	g, err := group.Open(ctx, st, "", opts...)
	if err != nil {
		return nil, err
	}
	for m, err := range g.Walk(ctx) {
		if err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	return members, nil
}

// owner returns the index of the innermost node above a key or a path.
func (h *Hierarchy) owner(key string) int {
	for dir := path.Dir(key); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if i, ok := h.index[dir]; ok {
			return i
		}
	}
	return 0
}

// readable opens an array, and says if its data cannot be read.
func (h *Hierarchy) readable(m group.Member, opts ...array.Option) (*array.Array, error) {
	a, err := array.FromMetadata(h.Store, m.Path, m.Node.Array, opts...)
	if err == nil {
		err = a.Supported()
	}
	return a, err
}

// cause drops the operation and the array's name from an error of package array.
func cause(err error) string {
	if inner := errors.Unwrap(err); inner != nil {
		return inner.Error()
	}
	return err.Error()
}
