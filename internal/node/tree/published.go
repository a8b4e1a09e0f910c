package tree

import (
	"context"
	"path"
	"slices"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node/intent"
	"github.com/gozarr/gozarr/metadata"
)

// Published returns the metadata by which to read a node of a group, given that of its own
// documents. An append changes those one array at a time, so until it has finished the group's
// consolidated copy is the one that shows a whole dataset.
func Published(ctx context.Context, st *blobstore.Store, parent *metadata.Group, nodePath string, own metadata.Node) (metadata.Node, error) {
	if own.Array == nil || parent == nil || parent.Consolidated() == nil {
		return own, nil
	}
	dir, name := path.Split(nodePath)
	copied, _ := parent.Consolidated().Node(name)
	if copied.Array == nil || slices.Equal(copied.Array.Shape(), own.Array.Shape()) {
		return own, nil
	}
	in, err := intent.Read(ctx, st.Sub(path.Clean("/" + dir)[1:]))
	if _, grows := in.Axes[name]; grows && in.State == intent.Committed {
		return copied, nil
	}
	return own, err
}

// adoptPublished applies [Published] to every array of the tree.
func (t *Tree) adoptPublished(ctx context.Context, st *blobstore.Store) error {
	groups := map[int]*metadata.Group{0: t.Members[0].Node.Group}
	for i, m := range t.Members[1:] {
		if m.Node.Array == nil {
			continue
		}
		owner := t.Owner(m.Path)
		if groups[owner] == nil {
			groups[owner] = t.Members[owner].Node.Group
			// A scan does not read .zmetadata. In v2 the root has a copy during any append beneath it.
			if root := groups[0]; root.Format() == 2 && root.Consolidated() != nil {
				groups[owner] = groups[owner].WithConsolidated(root.Consolidated().Sub(t.Members[owner].Path))
			}
		}
		n, err := Published(ctx, st, groups[owner], m.Path, m.Node)
		if err != nil {
			return err
		}
		t.Members[i+1].Node = n
	}
	return nil
}
