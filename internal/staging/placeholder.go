package staging

import (
	"context"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
)

// holdsPlaceholder reports whether a store is the root of a branch that has nothing but a group
// without attributes. Python and Node make one to have a first commit, and the branch still counts as empty.
func holdsPlaceholder(ctx context.Context, st *blobstore.Store) (bool, error) {
	if !node.InRepository(st) {
		return false, nil
	}
	if parent, _ := st.Parent(); parent != nil {
		return false, nil
	}
	for entry, err := range st.ListDir(ctx, "") {
		if err != nil || entry.Key != node.ZarrJSON {
			return false, err
		}
	}
	n, _ := node.Load(ctx, st, "") // What cannot be read is no placeholder.
	return n.Group != nil && n.Group.Attributes().Len() == 0, nil
}

func removePlaceholder(ctx context.Context, st *blobstore.Store) error {
	if placeholder, err := holdsPlaceholder(ctx, st); !placeholder {
		return err
	}
	return st.Delete(ctx, node.ZarrJSON)
}
