package tree

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// Open reads the node at a clean path from its own documents. A folder that has none but
// holds nodes is an implicit group.
func Open(ctx context.Context, st *blobstore.Store, path string) (Member, error) {
	n, err := node.Load(ctx, st, path)
	if !errors.Is(err, gozarr.ErrNotFound) {
		return Member{Path: path, Node: n}, err
	}
	listing, listErr := node.ListFolder(ctx, st, path)
	n.Group, err = openImplicit(ctx, st, path, listing, listErr, err)
	return Member{Path: path, Node: n, Implicit: true}, err
}

// OpenConsolidated is [Open], and also gives a v2 group the copy in its .zmetadata. A node
// that is not found otherwise is looked for in the consolidated metadata above it.
func OpenConsolidated(ctx context.Context, st *blobstore.Store, path string) (Member, error) {
	n, err := node.LoadConsolidated(ctx, st, path)
	if !errors.Is(err, gozarr.ErrNotFound) {
		return Member{Path: path, Node: n}, err
	}
	listing, listErr := node.ListFolder(ctx, st, path)
	n.Group, err = openImplicit(ctx, st, path, listing, listErr, err)
	if node.CannotList(st, listErr) || listing.Occupied && errors.Is(err, gozarr.ErrNotFound) {
		n, err = node.FindUndocumented(ctx, st, path, err)
		return Member{Path: path, Node: n}, err
	}
	return Member{Path: path, Node: n, Implicit: true}, err
}

// openImplicit describes a folder without a document from the outcome of listing it, or
// returns notFound if no node lies beneath it.
func openImplicit(ctx context.Context, st *blobstore.Store, dir string, listing node.Folder, err, notFound error) (*metadata.Group, error) {
	// The path may be a mistake, such as a home folder, so the search is bounded.
	const mostFolders = 1000
	switch {
	case errors.Is(err, gozarr.ErrUnsupported):
		return nil, notFound
	case err != nil:
		return nil, err
	case listing.Unfinished != "":
		return nil, fmt.Errorf("%w: it is %s", gozarr.ErrNotFound, listing.Unfinished)
	case len(listing.Children) == 0:
		return nil, notFound
	}
	root := folderAt(dir)
	for level, searched := []*folder{root}, 0; len(level) > 0; {
		children, err := descend(ctx, st, level)
		if err != nil {
			return nil, err
		}
		if format := root.formatBeneath(); format != 0 {
			return implicitGroup(ctx, st, dir, format)
		}
		searched += len(level)
		level = slices.DeleteFunc(children, func(f *folder) bool { return !f.searchable() })
		level = level[:min(len(level), mostFolders-searched)]
	}
	return nil, notFound
}

// implicitGroup keeps a .zattrs that a writer left without its .zgroup.
func implicitGroup(ctx context.Context, st *blobstore.Store, dir string, format int) (*metadata.Group, error) {
	zattrs, err := node.Read(ctx, st, node.Key(dir, node.Zattrs))
	if err != nil {
		return nil, err
	}
	g, err := metadata.ParseV2Group([]byte(`{"zarr_format":2}`), zattrs)
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", node.Describe(dir), err)
	}
	return g.ToFormat(format)
}
