package tree

import (
	"context"
	"path"
	"slices"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/intent"
	"github.com/gozarr/gozarr/metadata"
)

// Published returns the metadata by which to read a node of a group, given that of its own
// documents. An append changes those one array at a time, so until it has finished the group's
// consolidated copy is the one that shows a whole dataset.
func Published(ctx context.Context, st *blobstore.Store, parent *metadata.Group, nodePath string, own metadata.Node) (metadata.Node, error) {
	return published(ctx, st, parent, path.Base(nodePath), nodePath, own)
}

// published takes the copy from any group above the node, in which it has a relative path.
func published(ctx context.Context, st *blobstore.Store, holder *metadata.Group, relative, nodePath string, own metadata.Node) (metadata.Node, error) {
	if own.Array == nil || holder == nil || holder.Consolidated() == nil {
		return own, nil
	}
	dir, name := path.Split(nodePath)
	copied, _ := holder.Consolidated().Node(relative)
	if copied.Array == nil || slices.Equal(copied.Array.Shape(), own.Array.Shape()) {
		return own, nil
	}
	in, err := intent.Read(ctx, st.Sub(path.Clean("/" + dir)[1:]))
	if _, grows := in.Axes[name]; grows && in.State == intent.Committed {
		return copied, nil
	}
	return own, err
}

// AdoptPublished applies [Published] to the members that [Scan] found beneath a group.
func AdoptPublished(ctx context.Context, st *blobstore.Store, root Member, members []Member) (err error) {
	groups := map[string]*metadata.Group{node.Key(root.Path, ""): root.Node.Group}
	for i, m := range members {
		if m.Node.Group != nil {
			groups[node.Key(m.Path, "")] = m.Node.Group
		}
		dir, name := path.Split(m.Path)
		holder := groups[dir]
		// A scan does not read .zmetadata. In v2 the root has a copy during any append beneath it.
		if root.Node.Group.Format() == 2 {
			holder, name = root.Node.Group, node.Relative(root.Path, m.Path)
		}
		if members[i].Node, err = published(ctx, st, holder, name, m.Path, m.Node); err != nil {
			return err
		}
	}
	return nil
}

// Resized reads again the scanned arrays whose shapes are not those in a group's consolidated
// metadata, and returns them as [Published] does, by their paths from the group. Called within the
// swap of that metadata, it keeps a scan that an append has overtaken from putting old shapes back.
func Resized(ctx context.Context, st *blobstore.Store, groupPath string, g *metadata.Group, scanned []Member) (map[string]metadata.Node, error) {
	if g.Consolidated() == nil {
		return nil, nil
	}
	var paths []string
	for _, m := range scanned {
		if m.Node.Array == nil {
			continue
		}
		copied, _ := g.Consolidated().Node(node.Relative(groupPath, m.Path))
		if copied.Array != nil && !slices.Equal(copied.Array.Shape(), m.Node.Array.Shape()) {
			paths = append(paths, m.Path)
		}
	}
	fresh := make([]metadata.Node, len(paths))
	err := node.Each(ctx, st, len(paths), func(ctx context.Context, i int) error {
		own, err := node.Load(ctx, st, paths[i])
		if err == nil {
			fresh[i], err = published(ctx, st, g, node.Relative(groupPath, paths[i]), paths[i], own)
		}
		return err
	})
	nodes := make(map[string]metadata.Node, len(paths))
	for i, path := range paths {
		nodes[node.Relative(groupPath, path)] = fresh[i]
	}
	return nodes, err
}
