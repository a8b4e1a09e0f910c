package inspect

import (
	"context"
	"slices"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node"
)

// checkConventions reports what breaks the rules of any convention.
func (v *verifier) checkConventions(ctx context.Context) {
	conventions := append(slices.Clip(convention.Known), datasetRules{store: v.store})
	h := convention.HierarchyOf(v.Members)
	for _, n := range h.Nodes() {
		problems, err := conventions.Check(ctx, h, n)
		if err != nil && ctx.Err() == nil {
			v.fail(n.Path, err)
		}
		for _, p := range problems {
			v.note(Finding{FindingKind(p.Kind), p.Path, p.Message, p.Damage || v.strict})
		}
	}
}

// claimed reports whether an object in a group is a file of a convention there or further up.
func (h hierarchy) claimed(key string) bool {
	for i := h.Owner(key); ; i = h.Owner(h.Members[i].Path) {
		objects := h.objects[i]
		if objects.AnyFile || slices.Contains(objects.Files, node.Relative(h.Members[i].Path, key)) {
			return true
		}
		if i == 0 {
			return false
		}
	}
}

// datasetRules are the rules of package dataset, which take reading the store.
type datasetRules struct {
	convention.None
	store *blobstore.Store
}

func (d datasetRules) Check(ctx context.Context, _ *convention.Hierarchy, n convention.Node) ([]convention.Problem, error) {
	if !dataset.Is(n.Group) {
		return nil, nil
	}
	found, err := dataset.Check(ctx, d.store, n.Path)
	problems := make([]convention.Problem, len(found))
	for i, p := range found {
		problems[i] = convention.Problem{Kind: string(p.Kind), Path: node.Key(n.Path, p.Path), Message: p.Message, Damage: true}
	}
	return problems, err
}
