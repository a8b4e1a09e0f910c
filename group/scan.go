package group

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// A folder is a place in the store that may be a node. One with no document is an
// implicit group if a node lies somewhere beneath it, and is a stray otherwise.
type folder struct {
	path     string
	node     metadata.Node
	err      error
	bare     bool // it has no document
	children []*folder
}

// scan returns the nodes in dir, or if deep all beneath it, in the order of a walk.
func scan(ctx context.Context, st *blobstore.Store, dir string, deep bool) ([]*folder, error) {
	root := &folder{path: dir}
	for level := []*folder{root}; len(level) > 0; {
		children, err := descend(ctx, st, level)
		if err != nil {
			return nil, err
		}
		level = slices.DeleteFunc(children, func(f *folder) bool { return !f.searchable() && (!deep || f.node.Group == nil) })
	}
	found := root.nodes(nil, deep)
	implicit := slices.DeleteFunc(slices.Clone(found), func(f *folder) bool { return !f.bare })
	return found, node.Each(ctx, st, len(implicit), func(ctx context.Context, i int) error {
		f := implicit[i]
		f.node.Group, f.err = implicitGroup(ctx, st, f.path, f.formatBeneath())
		return nil
	})
}

// descend lists folders and loads their children, which it returns.
func descend(ctx context.Context, st *blobstore.Store, level []*folder) (children []*folder, _ error) {
	err := node.Each(ctx, st, len(level), func(ctx context.Context, i int) error {
		f := level[i]
		listing, err := node.ListFolder(ctx, st, f.path)
		if err != nil || f.bare && listing.Unfinished != "" {
			return err
		}
		for _, name := range listing.Children {
			f.children = append(f.children, &folder{path: node.Key(f.path, name)})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, f := range level {
		children = append(children, f.children...)
	}
	return children, node.Each(ctx, st, len(children), func(ctx context.Context, i int) error {
		f := children[i]
		if f.node, f.err = node.Load(ctx, st, f.path); errors.Is(f.err, gozarr.ErrNotFound) {
			f.bare, f.err = true, nil
		}
		return nil
	})
}

// searchable is false for the folders that tools leave, such as .git.
func (f *folder) searchable() bool { return f.bare && !strings.HasPrefix(path.Base(f.path), ".") }

// formatBeneath returns the format of the first node beneath f, or 0 if there is none.
func (f *folder) formatBeneath() (format int) {
	for _, child := range f.children {
		switch {
		case child.err != nil:
			format = 3 // unless a sound one follows
		case !child.bare:
			return child.node.Format()
		default:
			if beneath := child.formatBeneath(); beneath != 0 {
				return beneath
			}
		}
	}
	return format
}

func (f *folder) nodes(found []*folder, deep bool) []*folder {
	for _, child := range f.children {
		if child.bare && child.formatBeneath() == 0 {
			continue
		}
		if found = append(found, child); deep {
			found = child.nodes(found, true)
		}
	}
	return found
}

// openImplicit describes a folder without a document, or returns notFound if no
// node lies beneath it.
func openImplicit(ctx context.Context, st *blobstore.Store, dir string, notFound error) (*metadata.Group, error) {
	// The path may be a mistake, such as a home folder, so the search is bounded.
	const mostFolders = 1000
	listing, err := node.ListFolder(ctx, st, dir)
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
	root := &folder{path: dir}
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
