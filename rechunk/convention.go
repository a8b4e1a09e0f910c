package rechunk

import (
	"context"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/metadata"
)

// hierarchyOf returns one side of a copy as the conventions see it.
func hierarchyOf(nodes []*plannedNode, side func(*plannedNode) metadata.Node) *convention.Hierarchy {
	all := make([]convention.Node, len(nodes))
	for i, n := range nodes {
		all[i] = convention.Node{Path: n.Path, Node: side(n)}
	}
	return convention.NewHierarchy(all)
}

// applyConventions lets the conventions convert each node's metadata, and then warns of what
// breaks their rules in the result.
func (p *Plan) applyConventions(ctx context.Context, src *blobstore.Store) error {
	source := hierarchyOf(p.nodes, func(n *plannedNode) metadata.Node { return n.source })
	for _, n := range p.nodes {
		c := convention.Conversion{Source: source, From: source.At(n.Path), To: n.copy}
		c.CanStoreEveryChunk = func() bool { return n.canRefill(ctx, src) }
		if err := convention.Known.Convert(&c); err != nil {
			return n.wrap(err)
		}
		n.copy, n.Warnings = c.To, append(n.Warnings, c.Warnings...)
		n.planRefill(ctx, src)
	}
	result := hierarchyOf(p.nodes, func(n *plannedNode) metadata.Node { return n.copy })
	for _, n := range p.nodes {
		problems, err := convention.Known.Check(ctx, result, result.At(n.Path))
		if err != nil {
			return n.wrap(err)
		}
		for _, problem := range problems {
			n.Warnings = append(n.Warnings, problem.Warning())
		}
	}
	return nil
}
