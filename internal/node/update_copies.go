package node

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
)

// UpdateCopies replaces the consolidated metadata of the group at a clean path by what f makes of
// it, with a compare-and-swap. f is given nil if there is none, and returns nil to change nothing.
// In v2 it runs again for an undotted document, if there is one.
func UpdateCopies(ctx context.Context, st *blobstore.Store, path string, format int, f func(*metadata.Consolidated) (*metadata.Consolidated, error)) error {
	change := func(g *metadata.Group) (*metadata.Group, error) {
		copies, err := f(g.Consolidated())
		if copies == nil || err != nil {
			return nil, err
		}
		return g.WithConsolidated(copies), nil
	}
	if format == 3 {
		return SwapGroupV3(ctx, st, path, change)
	}
	changeV2 := func(g *metadata.Group) (*metadata.Group, error) {
		if g == nil {
			own, err := parseV2(path, fetch(ctx, st, path, Zgroup, Zattrs))
			if g = own.Group; g == nil {
				return nil, cmp.Or(err, notFound(st, path))
			}
		}
		return change(g)
	}
	if err := updateZmetadata(ctx, st, path, Zmetadata, changeV2); err != nil {
		return err
	}
	if undotted, err := ReadUndotted(ctx, st, path); undotted == nil {
		return err
	}
	return updateZmetadata(ctx, st, path, UndottedZmetadata, changeV2)
}

// SwapGroupV3 replaces a v3 group's document by what f makes of it, unless that is nil. Unlike
// [UpdateGroup] it calls f after every read, even one that finds the same bytes again, so f can
// check that the change is still wanted.
func SwapGroupV3(ctx context.Context, st *blobstore.Store, path string, f func(*metadata.Group) (*metadata.Group, error)) error {
	return SwapDocument(ctx, st, Key(path, ZarrJSON), func(stored []byte) ([]byte, error) {
		g := parseCopy(ZarrJSON, stored).Group
		if g == nil {
			return nil, fmt.Errorf("%w: %s is no longer a group", gozarr.ErrConflict, Describe(path))
		}
		g, err := f(g)
		if g == nil || err != nil {
			return nil, err
		}
		data, err := documentOf(metadata.Node{Group: g}, ZarrJSON)
		return data, inDocument(path, err)
	})
}
