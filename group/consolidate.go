package group

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// refuseDataset refuses a group whose consolidated metadata is no mere copy: a dataset's
// records the last commit, which the arrays' own documents may not show yet.
func refuseDataset(meta *metadata.Group, advice string) error {
	if _, ok := meta.Attributes().Raw(node.DatasetAttribute); ok {
		return fmt.Errorf("%w: it is a dataset, whose consolidated metadata records its last commit; %s", gozarr.ErrInvalid, advice)
	}
	return nil
}

// Consolidate reads the documents of every node beneath the group, and stores a copy
// of them in the group's own: zarr.json in v3, and .zmetadata in v2. If a node cannot
// be read, or is in the other format, nothing is written. The root of a dataset is
// refused, since dataset.Consolidate must first finish its last commit.
//
// If the group was opened [WithWarnings], it first reports what xarray would refuse in the
// hierarchy, such as a dimension with two lengths.
func (g *Group) Consolidate(ctx context.Context) error {
	return g.fail("consolidate", g.consolidate(ctx))
}

func (g *Group) consolidate(ctx context.Context) error {
	if err := node.CheckWritable(g.store); err != nil {
		return err
	}
	found, err := tree.Scan(ctx, g.store, g.path, true)
	if err != nil {
		return err
	}
	self := tree.Member{Path: g.path, Node: metadata.Node{Group: g.Metadata()}}
	if err := tree.AdoptPublished(ctx, g.store, self, found); err != nil {
		return err
	}
	copies, err := copiesOf(found, g.path, g.Metadata().Format())
	if err != nil {
		return err
	}
	if g.config.onWarning != nil {
		warnings, err := convention.Known.Warnings(ctx, convention.HierarchyOf(append([]tree.Member{self}, found...)))
		if err != nil {
			return err
		}
		g.config.warn(warnings...)
	}
	meta, err := g.update(ctx, func(stored *metadata.Group) (*metadata.Group, error) {
		if err := refuseDataset(stored, string(wording.ConsolidateDataset)); err != nil {
			return nil, err
		}
		resized, err := tree.Resized(ctx, g.store, g.path, stored, found)
		if err != nil {
			return nil, err
		}
		current, err := copies.With(resized)
		return stored.WithConsolidated(current), err
	})
	if err != nil {
		return err
	}
	g.state.Swap(&state{meta: meta, index: g.indexOf(meta)}).index.retire()
	return nil
}

// copiesOf consolidates the nodes that were found beneath dir.
func copiesOf(found []tree.Member, dir string, format int) (*metadata.Consolidated, error) {
	nodes := make(map[string]metadata.Node, len(found))
	for _, f := range found {
		if f.Err != nil {
			return nil, f.Err
		}
		if f.Node.Format() != format {
			return nil, fmt.Errorf("%w: %q is in Zarr v%d and the group in v%d; migrate the hierarchy first", gozarr.ErrUnsupported, f.Path, f.Node.Format(), format)
		}
		nodes[node.Relative(dir, f.Path)] = f.Node
	}
	return metadata.NewConsolidated(nodes)
}
