// Package inspect describes, checks, compares and summarises what a store holds. It
// never writes.
package inspect

import (
	"context"
	"errors"
	"path"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// DatasetAttribute holds the manifest of a dataset, in its root group.
const DatasetAttribute = "gozarr_dataset"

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
// documents, and uses consolidated metadata only if the store cannot be listed.
func Load(ctx context.Context, st *blobstore.Store, fresh bool) (*Hierarchy, error) {
	root, err := Root(ctx, st)
	if err != nil {
		return nil, err
	}
	var beneath []group.Member
	if root.Group != nil {
		if fresh {
			beneath, err = walk(ctx, st, group.WithoutConsolidated())
		}
		// Some stores are published with the consolidated copy as their only metadata.
		if !fresh || root.Group.Consolidated() != nil && len(beneath) == 0 &&
			(err == nil || errors.Is(err, gozarr.ErrUnsupported) || errors.Is(err, gozarr.ErrNotFound)) {
			beneath, err = walk(ctx, st)
		}
		if err != nil {
			return nil, err
		}
	}
	h := &Hierarchy{Store: st, Members: append([]group.Member{{Node: root}}, beneath...), index: map[string]int{}}
	for i, m := range h.Members {
		h.index[m.Path] = i
	}
	return h, nil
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
