package group

import (
	"context"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/internal/staging"
)

// CheckAbove warns of each group above the array or the group at a path through which readers do
// not see the node as it is now: one whose consolidated metadata is out of date on it, one in the
// other version of Zarr, or one that xarray refuses because of this array's dimensions.
// It also looks above the root of the store, as far as it is allowed.
// Call it after changing a node's shape or attributes. The warnings' Path is the node's.
func CheckAbove(ctx context.Context, st *blobstore.Store, path string) ([]gozarr.Warning, error) {
	path, err := node.Clean(path)
	if err != nil {
		return nil, err
	}
	n, err := node.LoadConsolidated(ctx, st, path)
	if err != nil {
		return nil, err
	}
	warnings, err := staging.WarningsAbove(ctx, st.Sub(path), n, false)
	for i := range warnings {
		warnings[i].Path = path
	}
	return warnings, err
}

// warnAboveMigrated warns of the groups above the root of a migration, given as it will be.
func (c config) warnAboveMigrated(ctx context.Context, st *blobstore.Store, root tree.Member) error {
	if c.onWarning == nil {
		return nil
	}
	warnings, err := staging.WarningsAbove(ctx, st.Sub(root.Path), root.Node, true)
	for _, w := range warnings {
		// A v2 group goes on finding the node by the v2 documents, if those stay.
		if w.Path = root.Path; w.Kind == gozarr.WarnStale || c.removeV2 {
			c.warn(w)
		}
	}
	return err
}
