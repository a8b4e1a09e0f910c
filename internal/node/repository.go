package node

import (
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/metadata"
)

// ErrV2InRepository refuses a node before any of its chunks are written.
var ErrV2InRepository = fmt.Errorf("%w: an Icechunk repository holds only Zarr v3", gozarr.ErrUnsupported)

// InRepository reports whether a store is a version of an Icechunk repository, or a session on one.
func InRepository(st *blobstore.Store) bool { return address.InRepository(st.URL()) }

// IgnoresCopies reports whether readers pass over a group's consolidated metadata, as zarr-python does
// in a repository: its writers leave that stale, and the snapshot has every document anyway.
// A dataset is the exception, since its own commits are made there.
func IgnoresCopies(st *blobstore.Store, g *metadata.Group) bool {
	_, isDataset := g.Attributes().Raw(DatasetAttribute)
	return !isDataset && InRepository(st)
}
