package rechunk

import (
	"context"
	"maps"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
)

// ChosenCompression returns what [array.AutoCompression] came to for each array, by its path
// from the root of the copy and written as [Spec.Compression] is. It is nil for any other spec.
func (p *Plan) ChosenCompression() map[string]string { return maps.Clone(p.chosen) }

// WithChosenCompression makes [Plan.Start], once it has succeeded, call report with each entry of
// [Plan.ChosenCompression] in the order of the paths. It is for callers that never see the plan.
func WithChosenCompression(report func(path, compression string)) Option {
	return func(o *options) { o.chosen = report }
}

// chooseCompression finds a compression for each array.
func (p *Plan) chooseCompression(ctx context.Context, src *blobstore.Store, specs []Spec) error {
	// The layouts and the memory are settled before any sample is read. The source's codecs
	// may be the default ones, but its chunks have to be decoded all the same.
	for i, n := range p.nodes {
		spec, warnings := specs[i], n.Warnings
		spec.Compression = "zstd"
		if err := n.planCopy(ctx, src, spec); err != nil {
			return n.wrap(err)
		}
		n.Undecoded, n.Warnings = false, warnings // The node will be planned again.
	}
	memory, err := divideMemory(ctx, src, p.nodes, specs[0].MaxMemory)
	if err != nil {
		return err
	}
	budget := array.NewBudget(array.Limits{Bytes: memory.InFlight})
	p.chosen = map[string]string{}
	for _, n := range p.nodes {
		if n.source.Array == nil {
			continue
		}
		if p.chosen[n.Path], err = n.chooseCompression(ctx, src, budget); err != nil {
			return n.wrap(err)
		}
	}
	return nil
}

func (n *plannedNode) chooseCompression(ctx context.Context, src *blobstore.Store, budget *array.Budget) (string, error) {
	a, err := array.FromMetadata(src, n.Path, n.stored(), array.WithBudget(budget))
	if err != nil {
		return "", err
	}
	to := n.copy.Array
	if n.Selection != nil {
		return n.Selection.chooseCompression(ctx, a, to)
	}
	return a.ChooseCompression(ctx, array.Spec{Chunks: innermostChunks(to), Format: to.Format(), Fill: to.Fill()})
}
