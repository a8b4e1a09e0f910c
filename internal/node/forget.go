package node

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
)

// forget drops nodes from the consolidated metadata above them, through which they would
// otherwise go on opening and read as fill values. It rewrites each document at most once.
func forget(ctx context.Context, st *blobstore.Store, paths []string) error {
	beneath := map[string][]string{}
	for _, path := range paths {
		for _, parent := range Ancestors(path) {
			beneath[parent] = append(beneath[parent], Relative(parent, path))
		}
	}
	parents := slices.Sorted(maps.Keys(beneath))
	return Each(ctx, st, len(parents), func(ctx context.Context, i int) error {
		return pruning{st, parents[i], beneath[parents[i]]}.run(ctx)
	})
}

// A pruning drops some nodes from the copies of one group.
type pruning struct {
	st    *blobstore.Store
	group string
	paths []string // relative to the group
}

func (p pruning) run(ctx context.Context) error {
	var both errgroup.Group
	both.SetLimit(Concurrency(p.st))
	both.Go(func() error {
		_, err := p.document(ctx, Zmetadata)
		return err
	})
	both.Go(func() error {
		// A zarr.json hides the undotted document.
		if v3, err := p.document(ctx, ZarrJSON); v3 || err != nil {
			return err
		}
		if _, err := p.document(ctx, UndottedZmetadata); !isForeign(err) {
			return err
		}
		return nil
	})
	return both.Wait()
}

// document prunes one document, and reports whether it exists.
func (p pruning) document(ctx context.Context, name string) (exists bool, _ error) {
	key := Key(p.group, name)
	r, err := readOrRecall(ctx, p.st, key)
	if r.known != nil {
		if !r.known.copiesAny(p.paths) {
			return true, nil
		}
		r.data, err = Read(ctx, p.st, key)
	}
	g := parseCopy(name, r.data).Group
	if g == nil {
		return r.data != nil, err
	}
	pruned := p.without(g)
	if pruned == nil {
		r.remember(g)
		return true, nil
	}
	summaries.Drop(r.id)
	return true, SwapDocument(ctx, p.st, key, func(stored []byte) ([]byte, error) {
		result := pruned
		if !bytes.Equal(stored, r.data) {
			if result = p.without(parseCopy(name, stored).Group); result == nil {
				return nil, nil
			}
		}
		data, err := documentOf(metadata.Node{Group: result}, map[int]string{2: Zmetadata, 3: ZarrJSON}[result.Format()])
		return data, inDocument(p.group, err)
	})
}

// without returns nil if there is nothing to drop.
func (p pruning) without(g *metadata.Group) *metadata.Group {
	if g == nil || g.Consolidated() == nil {
		return nil
	}
	if c := g.Consolidated().WithoutMany(p.paths); c != g.Consolidated() {
		return g.WithConsolidated(c)
	}
	return nil
}
