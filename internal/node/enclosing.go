package node

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

// An Enclosing is a folder above a store's root.
type Enclosing struct {
	Store *blobstore.Store
	Down  string // the path from it to that root
}

// WithinHierarchy returns the folders above a store, nearest first, up to the highest that has a
// group's documents. Call release when done with them.
//
// It lists nothing. Every folder above a group would pass for an implicit group, so that a search
// of them would take in a whole disk or bucket, and find arrays that have nothing to do with the store.
func WithinHierarchy(ctx context.Context, st *blobstore.Store) (folders []Enclosing, release func()) {
	var opened []Enclosing
	for down := ""; ; {
		above, name := st.Parent()
		if above == nil {
			break
		}
		st, down = above, path.Join(name, down)
		opened = append(opened, Enclosing{st, down})
		n, err := LoadConsolidated(ctx, st, "")
		if n.Group != nil {
			folders = opened
		} else if !errors.Is(err, gozarr.ErrNotFound) {
			break // What lies above a hierarchy may well be forbidden, so any failure marks the top.
		}
	}
	return folders, func() {
		for _, folder := range slices.Backward(opened) {
			_ = folder.Store.Close() // They have only been read.
		}
	}
}
