package rechunk

import (
	"context"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/staging"
	"github.com/gozarr/gozarr/internal/wording"
)

// toResume returns the plan to carry out at a destination. That is p, unless the destination holds
// the same copy as earlier releases began it: without files, and with the coordinates cut like
// their data. The tasks that are recorded there are those of that plan.
func (p *Plan) toResume(ctx context.Context, src *blobstore.Store, begun staging.Claim) *Plan {
	if p.spec == nil || p.spec.isSubset() || p.spec.intoRepository {
		return p
	}
	earlier := &Plan{spec: p.spec, chosen: p.chosen}
	for _, n := range p.nodes {
		earlier.nodes = append(earlier.nodes, &plannedNode{Path: n.Path, Consolidated: n.Consolidated, Dataset: n.Dataset, source: n.source})
	}
	// The caller counts the stages by p.
	if earlier.layOut(ctx, src, slices.Repeat([]Spec{*p.spec}, len(p.nodes))) != nil || len(earlier.stages) != len(p.stages) {
		return p
	}
	if digest, err := earlier.digest(); err != nil || digest != begun.Plan {
		return p
	}
	for i, n := range earlier.nodes {
		now := p.nodes[i]
		n.Warnings = slices.Clone(now.Warnings)
		if len(now.Files) > 0 {
			n.warnf(gozarr.WarnLeftOut, "left out: %s, such as %q, since the unfinished copy was begun without any; copy anew to get them",
				wording.Count(len(now.Files), "file"), now.Files[0].Key)
		}
	}
	return earlier
}
