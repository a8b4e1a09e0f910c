package rechunk

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/staging"
	"github.com/gozarr/gozarr/metadata"
)

// Finish writes the metadata, children before parents, and removes the job's scratch.
// Every task must be finished. Calling it again, or from several processes, does no harm.
// It fails with [gozarr.ErrConflict] if another node has taken the copy's place.
func (j *Job) Finish(ctx context.Context) error {
	err := j.publish(ctx)
	if err == nil {
		return j.run.End(ctx)
	}
	if err := j.run.Settle(ctx, err); err != nil {
		return err
	}
	// Others have published a node, and may have overwritten this copy to do so.
	root, err := j.plan.published(j.plan.nodes[0])
	if err != nil {
		return err
	}
	if same, err := node.Holds(ctx, j.dst, "", root); same || err != nil {
		return err
	}
	return fmt.Errorf("%w: %s was overwritten or changed, and is not what this copy writes", gozarr.ErrConflict, j.dst.URL())
}

func (j *Job) publish(ctx context.Context) error {
	if err := j.run.Check(ctx); err != nil {
		return err
	}
	if err := j.verify(ctx); err != nil {
		return err
	}
	if err := j.requireComplete(ctx, len(j.stages)-1); err != nil {
		return err
	}
	// These come first, since a copy that is published is not resumed.
	if err := staging.CreateGroupsAbove(ctx, j.dst, j.plan.nodes[0].copy.Format(), j.warn); err != nil {
		return err
	}
	for _, level := range j.plan.deepestFirst() {
		err := node.Each(ctx, j.dst, len(level), func(ctx context.Context, i int) error {
			m, err := j.plan.published(level[i])
			if err != nil {
				return err
			}
			// As the root of a view, a node does not get its parents made for it.
			return level[i].wrap(node.Publish(ctx, j.dst.Sub(level[i].Path), "", m))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deepestFirst returns the nodes level by level, ending with the root.
func (p *Plan) deepestFirst() [][]*plannedNode {
	levels := map[int][]*plannedNode{}
	for _, n := range p.nodes[1:] {
		depth := strings.Count(n.Path, "/")
		levels[depth] = append(levels[depth], n)
	}
	var order [][]*plannedNode
	for _, depth := range slices.Backward(slices.Sorted(maps.Keys(levels))) {
		order = append(order, levels[depth])
	}
	return append(order, p.nodes[:1])
}

// published returns a node as the destination gets it.
func (p *Plan) published(n *plannedNode) (metadata.Node, error) {
	if !n.Consolidated {
		return n.copy, nil
	}
	beneath := map[string]metadata.Node{}
	for _, other := range p.nodes[1:] {
		if n.Path == "" {
			beneath[other.Path] = other.copy
		} else if path, ok := strings.CutPrefix(other.Path, n.Path+"/"); ok {
			beneath[path] = other.copy
		}
	}
	consolidated, err := metadata.NewConsolidated(beneath)
	return metadata.Node{Group: n.copy.Group.WithConsolidated(consolidated)}, err
}
