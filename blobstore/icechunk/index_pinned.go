package icechunk

import "github.com/gozarr/gozarr/internal/node/address"

// PinnedAdapter implements [blobstore.PinnedIndex].
func (x *snapshotIndex) PinnedAdapter() string {
	return address.IcechunkAdapter(x.snapshot.ID.String())
}
