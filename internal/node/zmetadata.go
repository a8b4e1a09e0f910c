package node

import (
	"bytes"
	"context"
	"errors"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
)

// UndottedZmetadata is what .zmetadata became in zarr 2's FSStore with the "/" separator, which
// took the dot for one in a chunk's key. We keep such a document in step but never make one.
// The name is not reserved: a node or anybody's file may have it.
const UndottedZmetadata = "zmetadata"

// ReadUndotted returns the undotted document of the group at a clean path, or nil if there is
// none, or if something else has that name.
func ReadUndotted(ctx context.Context, st *blobstore.Store, path string) (*metadata.Group, error) {
	data, err := Read(ctx, st, Key(path, UndottedZmetadata))
	if isForeign(err) {
		return nil, nil
	}
	return parseCopy(UndottedZmetadata, data).Group, err
}

// isForeign reports a failure to read what cannot be a document: a folder, or a huge file.
func isForeign(err error) bool {
	return errors.Is(err, blobstore.ErrObstructed) || errors.Is(err, gozarr.ErrTooLarge)
}

// parseCopy parses any of the documents that can hold consolidated metadata. Nothing opens
// through one that is absent or cannot be parsed, so those give the zero Node.
func parseCopy(name string, data []byte) (n metadata.Node) {
	switch {
	case data == nil:
	case name == ZarrJSON:
		n, _ = metadata.ParseV3(data)
	case name == Zmetadata || bytes.Contains(data, []byte(`"zarr_consolidated_format"`)):
		n.Group, _ = metadata.ParseV2Consolidated(data)
	}
	return n
}
