package inspect

import (
	"context"
	"slices"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// A hierarchy is the metadata of a whole store, with the means to open its arrays.
type hierarchy struct {
	*tree.Tree
	store   *blobstore.Store
	opening []array.Option       // for every array
	objects []convention.Objects // of each member
}

func load(ctx context.Context, st *blobstore.Store, o options) (hierarchy, error) {
	t, err := tree.Load(ctx, st, tree.Options{Commits: func(g *metadata.Group) bool {
		return convention.Known.Objects(metadata.Node{Group: g}).CommitsInRoot
	}})
	if err != nil {
		return hierarchy{}, err
	}
	h := hierarchy{Tree: t, store: st, opening: o.arrayOptions}
	for _, m := range t.Members {
		h.objects = append(h.objects, convention.Known.Objects(m.Node))
	}
	return h, nil
}

// open opens an array. If only its data cannot be read, it returns the array and the reason.
func (h hierarchy) open(m tree.Member, opts ...array.Option) (*array.Array, error) {
	a, err := array.FromMetadata(h.store, m.Path, m.Node.Array, slices.Concat(h.opening, opts)...)
	if err == nil {
		err = a.Supported()
	}
	return a, err
}
