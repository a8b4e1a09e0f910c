// Package files finds and reads the objects of a hierarchy that are neither metadata documents
// nor chunks. Those in a group are its files, such as OME's XML or a dataset's linked samples.
// Those inside an array are strays. What is hidden, such as .git, belongs to no group.
package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/intent"
)

// A File is an object that belongs to a group.
type File struct {
	// Key is its key in the store.
	Key string
	// Size is its length as stored. It is 0 if the store did not say.
	Size int64
}

// A Listing is what one group holds beside its nodes.
type Listing struct {
	// Files are sorted by key.
	Files []File
	// LeftOut tells of what is neither a file nor a node that can be used.
	LeftOut []gozarr.Warning
	// Unlisted is set if the store would not list the group. Files then has only those that a
	// convention names.
	Unlisted bool
}

// Find returns a listing for each of some nodes, which must be all that the store has. It is
// empty for anything but a group, so a node that could not be read can be given as a bare path.
func Find(ctx context.Context, st *blobstore.Store, nodes []convention.Node) ([]Listing, error) {
	isNode := map[string]bool{} // false for a folder that only leads to nodes
	for _, n := range nodes {
		for _, above := range node.Ancestors(n.Path) {
			if _, known := isNode[above]; !known {
				isNode[above] = false
			}
		}
		isNode[n.Path] = true
	}
	listings := make([]Listing, len(nodes))
	return listings, node.Each(ctx, st, len(nodes), func(ctx context.Context, i int) error {
		if nodes[i].Group == nil {
			return nil
		}
		s := search{st: st, isNode: isNode}
		err := s.group(ctx, nodes[i].Path)
		if node.CannotList(st, err) {
			s.Listing, s.hidden = Listing{Unlisted: true}, nil
			err = s.named(ctx, nodes[i])
		}
		if err == nil {
			s.warnOfHidden(nodes[i].Path)
			err = s.dropUnreadable(ctx)
		}
		listings[i] = s.Listing
		return err
	})
}

// A search makes one group's listing.
type search struct {
	Listing
	st     *blobstore.Store
	isNode map[string]bool
	hidden []string // the outermost hidden files and folders, perhaps repeated
}

func (s *search) leaveOut(key, why string) {
	s.LeftOut = append(s.LeftOut, gozarr.Warning{Kind: gozarr.WarnLeftOut, Path: key, Message: "left out: " + why})
}

// group adds what lies in the folder of a group, which may have no document.
func (s *search) group(ctx context.Context, dir string) error {
	var folders []string
	for entry, err := range s.st.ListDir(ctx, dir) {
		if err != nil {
			return err
		}
		name := node.Relative(dir, entry.Key)
		_, leadsToNodes := s.isNode[entry.Key]
		switch {
		case node.IsScratch(name), !entry.Dir && (node.IsDocument(name) || name == intent.Name):
		case isHidden(name, entry.Dir) && !leadsToNodes:
			s.hidden = append(s.hidden, entry.Key)
		case entry.Dir:
			folders = append(folders, entry.Key)
		case name == node.UndottedZmetadata:
			if copies, err := node.ReadUndotted(ctx, s.st, dir); err != nil {
				return err
			} else if copies == nil {
				s.Files = append(s.Files, File{entry.Key, entry.Size})
			}
		default:
			s.Files = append(s.Files, File{entry.Key, entry.Size})
		}
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		var err error
		if isNode, leadsToNodes := s.isNode[folder]; !leadsToNodes {
			err = s.folder(ctx, folder)
		} else if !isNode {
			err = s.group(ctx, folder)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// folder adds all beneath a folder in which the hierarchy has no node. It leaves out Zarr data
// that is no part of the hierarchy, since a copy would make nodes or chunks of it.
func (s *search) folder(ctx context.Context, dir string) error {
	var found []File
	reasons := map[string]string{} // by the folder that is left out
	for entry, err := range s.st.List(ctx, dir) {
		if err != nil {
			return err
		}
		if hidden := hiddenBeneath(dir, entry.Key); hidden != "" {
			s.hidden = append(s.hidden, hidden)
			continue
		}
		if folder, why := unpublished(dir, entry.Key); folder == dir {
			s.leaveOut(dir, why)
			return nil
		} else if folder != "" {
			reasons[folder] = why
		}
		found = append(found, File{entry.Key, entry.Size})
	}
	for _, f := range found {
		above := node.Ancestors(f.Key)
		if i := slices.IndexFunc(above, func(folder string) bool { _, out := reasons[folder]; return out }); i < 0 {
			s.Files = append(s.Files, f)
		} else if why := reasons[above[i]]; why != "" {
			s.leaveOut(above[i], why)
			reasons[above[i]] = "" // One warning stands for the folder.
		}
	}
	return nil
}

// unpublished returns the folder, at or beneath dir, that a key shows to hold Zarr data.
func unpublished(dir, key string) (folder, why string) {
	for _, at := range append(node.Ancestors(key), key) {
		name := path.Base(at)
		switch {
		case len(at) < len(dir):
		case node.IsScratch(name):
			return path.Dir(at), "it holds an unfinished copy, import or deletion"
		case at == key && node.MakesNode(name):
			return path.Dir(at), "it is a node that the consolidated metadata does not have"
		}
	}
	return "", ""
}

// named adds the files that a group's conventions name, and that exist.
func (s *search) named(ctx context.Context, group convention.Node) error {
	for _, name := range convention.Known.Objects(group.Node).Files {
		f, err := Lookup(ctx, s.st, node.Key(group.Path, name))
		if err == nil {
			s.Files = append(s.Files, f)
		} else if !errors.Is(err, gozarr.ErrNotFound) {
			return err
		}
	}
	return nil
}

// Lookup finds a file by its key in a store that cannot be listed. Such a store may answer with
// a denial for a key that it lacks, so that too is [gozarr.ErrNotFound].
func Lookup(ctx context.Context, st *blobstore.Store, key string) (File, error) {
	info, err := st.Stat(ctx, key)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, blobstore.ErrObstructed) {
		err = fmt.Errorf("%w: %s", gozarr.ErrNotFound, key)
	}
	return File{key, max(info.Size, 0)}, err
}

// dropUnreadable sorts the listing, and takes out what only looks like a file.
func (s *search) dropUnreadable(ctx context.Context) error {
	slices.SortFunc(s.Files, func(a, b File) int { return strings.Compare(a.Key, b.Key) })
	s.Files = slices.Compact(s.Files)
	folders := map[string]bool{}
	for _, f := range s.Files {
		for _, above := range node.Ancestors(f.Key) {
			folders[above] = true
		}
	}
	s.Files = slices.DeleteFunc(s.Files, func(f File) bool {
		// A bucket can have an object with a folder's name. An empty one only marks the folder.
		if _, leadsToNodes := s.isNode[f.Key]; leadsToNodes || folders[f.Key] {
			if f.Size > 0 {
				s.leaveOut(f.Key, "a folder has the same name")
			}
			return true
		}
		if f.Size > 0 || !s.st.LocalFolder() {
			return false
		}
		_, err := s.st.Stat(ctx, f.Key)
		if err != nil {
			s.leaveOut(f.Key, "it is a broken link, or no regular file")
		}
		return err != nil
	})
	slices.SortFunc(s.LeftOut, func(a, b gozarr.Warning) int { return strings.Compare(a.Path, b.Path) })
	return ctx.Err()
}
