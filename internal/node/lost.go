package node

import (
	"context"
	"fmt"
	"path"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
)

// ErrLost is the damage of an array that [Lost] returns.
var ErrLost = fmt.Errorf("%w: the array has objects and consolidated metadata, but no document of its own; restore that, or consolidate again to leave it out", gozarr.ErrCorrupt)

// Lost returns the arrays in the consolidated metadata of the group at dir that a walk
// did not find, though their folders still hold data. Readers of that copy see values
// there, so they cannot be passed over like arrays that were deleted. The paths, and
// those given to found, are in the store.
func Lost(ctx context.Context, st *blobstore.Store, dir string, copies *metadata.Consolidated, found func(path string) bool) (lost []string, _ error) {
	if copies == nil {
		return nil, nil
	}
	for _, relative := range copies.Paths() {
		folder := Key(dir, relative)
		if found(folder) {
			continue
		}
		if n, _ := copies.Node(relative); n.Array == nil {
			continue
		}
		for entry, err := range st.List(ctx, folder) {
			if err != nil {
				return nil, err
			}
			if !IsDocument(path.Base(entry.Key)) {
				lost = append(lost, folder)
				break
			}
		}
	}
	return lost, nil
}
