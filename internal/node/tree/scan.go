// Package tree finds the nodes beneath a group, in their own documents and in the group's
// consolidated metadata, and reconciles the two.
package tree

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

// A Member is a node of a hierarchy.
type Member struct {
	// Path is the node's path in the store.
	Path string
	Node metadata.Node
	// Err says why the node's metadata cannot be read. Node is then empty.
	Err error
	// Implicit marks a group that has no document, and exists because nodes lie beneath it.
	Implicit bool
}

// A folder is a place in the store that may be a node. During a scan every folder without a
// document counts as Implicit, until it turns out to have no node beneath it.
type folder struct {
	Member
	children []*folder
}

func folderAt(path string) *folder { return &folder{Member: Member{Path: path}} }

// Scan reads the documents of the nodes in dir, or if deep of all beneath it. They are
// sorted by name at each level, with each group ahead of what it holds.
func Scan(ctx context.Context, st *blobstore.Store, dir string, deep bool) ([]Member, error) {
	root := folderAt(dir)
	for level := []*folder{root}; len(level) > 0; {
		children, err := descend(ctx, st, level)
		if err != nil {
			return nil, err
		}
		level = slices.DeleteFunc(children, func(f *folder) bool { return !f.searchable() && (!deep || f.Node.Group == nil) })
	}
	found := root.nodes(nil, deep)
	implicit := slices.DeleteFunc(slices.Clone(found), func(f *folder) bool { return !f.Implicit })
	err := node.Each(ctx, st, len(implicit), func(ctx context.Context, i int) error {
		f := implicit[i]
		f.Node.Group, f.Err = implicitGroup(ctx, st, f.Path, f.formatBeneath())
		return nil
	})
	members := make([]Member, len(found))
	for i, f := range found {
		members[i] = f.Member
	}
	return members, err
}

// Browse is [Scan] for callers that would have used consolidated metadata had there been any.
func Browse(ctx context.Context, st *blobstore.Store, dir string, deep bool) ([]Member, error) {
	members, err := Scan(ctx, st, dir, deep)
	if node.CannotList(st, err) {
		err = fmt.Errorf("this store can be browsed only through consolidated metadata: %w", err)
	}
	return members, err
}

// descend lists folders and loads their children, which it returns.
func descend(ctx context.Context, st *blobstore.Store, level []*folder) (children []*folder, _ error) {
	err := node.Each(ctx, st, len(level), func(ctx context.Context, i int) error {
		f := level[i]
		listing, err := node.ListFolder(ctx, st, f.Path)
		if err != nil || f.Implicit && listing.Unfinished != "" {
			return err
		}
		for _, name := range listing.Children {
			f.children = append(f.children, folderAt(node.Key(f.Path, name)))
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
		f.Node, f.Err = node.Load(ctx, st, f.Path)
		if errors.Is(f.Err, gozarr.ErrNotFound) {
			f.Implicit, f.Err = true, nil
		}
		return nil
	})
}

// searchable is false for the folders that tools leave, such as .git.
func (f *folder) searchable() bool { return f.Implicit && !strings.HasPrefix(path.Base(f.Path), ".") }

// formatBeneath returns the format of the first node beneath f, or 0 if there is none.
func (f *folder) formatBeneath() (format int) {
	for _, child := range f.children {
		switch {
		case child.Err != nil:
			format = 3 // unless a sound one follows
		case !child.Implicit:
			return child.Node.Format()
		default:
			if beneath := child.formatBeneath(); beneath != 0 {
				return beneath
			}
		}
	}
	return format
}

// nodes appends the folders in f that are nodes, or if deep all such beneath it.
func (f *folder) nodes(found []*folder, deep bool) []*folder {
	for _, child := range f.children {
		if child.Implicit && child.formatBeneath() == 0 {
			continue
		}
		found = append(found, child)
		if deep {
			found = child.nodes(found, true)
		}
	}
	return found
}
