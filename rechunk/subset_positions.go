package rechunk

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/group"
)

// warnOfPositions tells of labels that were taken for positions in a subgroup. Its coordinates may be in
// a group above, as xarray's DataTree stores them, and a copy does not reach there.
func warnOfPositions(ctx context.Context, src *blobstore.Store, root *plannedNode, ds *cf.Dataset, selectors []cf.Selector) {
	for _, sel := range selectors {
		if _, err := ds.Variable(sel.Name()); err != nil && isSubgroup(ctx, src) {
			root.Warnings = append(root.Warnings, gozarr.Warning{Kind: gozarr.WarnMeaningChanged, Message: fmt.Sprintf(
				"%q counts positions, as the group has no such coordinate; one in a group above is neither used nor copied", sel)})
		}
	}
}

func isSubgroup(ctx context.Context, st *blobstore.Store) bool {
	parent, _ := st.Parent()
	if parent == nil {
		return false
	}
	defer parent.Close()
	_, err := group.Open(ctx, parent, "")
	return err == nil
}
