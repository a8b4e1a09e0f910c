package group

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// Stale compares the group's stored consolidated metadata with the documents it was
// copied from. It returns the sorted paths of the nodes that were added, removed,
// changed or damaged since, with "" for the attributes of a v2 group itself. A group
// that is not consolidated has none.
func (g *Group) Stale(ctx context.Context) ([]string, error) {
	stale, err := g.stale(ctx)
	slices.Sort(stale)
	return stale, g.fail("check consolidated metadata of", err)
}

func (g *Group) stale(ctx context.Context) ([]string, error) {
	own, copied, err := g.storedCopy(ctx)
	if copied == nil || copied.Consolidated() == nil {
		return nil, err
	}
	found, err := tree.Scan(ctx, g.store, g.path, true)
	if err != nil {
		return nil, err
	}
	stale, err := tree.Reconcile(g.path, found, copied.Consolidated()).Stale()
	if err == nil && !tree.SameAttributes(own.Attributes(), copied.Attributes()) {
		stale = append(stale, "")
	}
	return stale, err
}

// storedCopy returns the group as its own documents describe it and as its
// consolidated metadata does. Unlike Open, it reports a copy that is damaged.
func (g *Group) storedCopy(ctx context.Context) (own, copied *metadata.Group, err error) {
	n, err := node.Load(ctx, g.store, g.path)
	switch {
	case errors.Is(err, gozarr.ErrNotFound): // an implicit group, or one that has only the copy
	case err != nil:
		return nil, nil, err
	case n.Array != nil:
		return nil, nil, notGroup(g.path)
	case n.Group.Format() == 3:
		return n.Group, n.Group, nil
	}
	zmetadata, err := node.Read(ctx, g.store, node.Key(g.path, node.Zmetadata))
	if zmetadata != nil {
		copied, err = metadata.ParseV2Consolidated(zmetadata)
	} else if err == nil {
		copied, err = node.ReadUndotted(ctx, g.store, g.path)
	}
	return cmp.Or(n.Group, copied), copied, err
}
