package staging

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
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// An ancestor is a folder above the root of a store.
type ancestor struct {
	store *blobstore.Store
	name  string
	// down is the path from here to that root.
	down string
	// group is nil if the folder is none.
	group *metadata.Group
}

// A lineage has the folders above the root of a store, the nearest first. It ends below the first
// that cannot hold a node: an array, an unfinished copy, or a folder that cannot be read, since
// permissions may end anywhere.
type lineage struct {
	all []ancestor
	// inside counts those of them that are part of the same hierarchy as the root.
	inside int
}

// withLineage reads the folders above a store, and calls use while they are open.
func withLineage(ctx context.Context, st *blobstore.Store, use func(lineage) error) error {
	var all []ancestor
	down := ""
	for below := st; ; {
		above, name := below.Parent()
		if above == nil {
			break
		}
		defer above.Close()
		down = strings.TrimSuffix(name+"/"+down, "/")
		all, below = append(all, ancestor{store: above, name: nameOf(above), down: down}), above
	}
	usable := make([]bool, len(all))
	err := node.Each(ctx, st, len(all), func(ctx context.Context, i int) error {
		n, err := node.LoadConsolidated(ctx, all[i].store, "")
		if errors.Is(err, gozarr.ErrNotFound) {
			_, err = all[i].store.Stat(ctx, claimKey)
			usable[i] = errors.Is(err, gozarr.ErrNotFound)
		} else {
			all[i].group, usable[i] = n.Group, err == nil && n.Group != nil
		}
		return nil
	})
	if err != nil {
		return err
	}
	inArchive := len(all) > 0 && isArchive(all[len(all)-1].store)
	if end := slices.Index(usable, false); end >= 0 {
		all, inArchive = all[:end], false
	}
	return use(lineage{all, countInside(all, inArchive)})
}

// nameOf returns the last part of a store's path, which in a bucket's root is the bucket's name.
func nameOf(st *blobstore.Store) string {
	u, err := address.Flatten(st.URL())
	if err != nil {
		return ""
	}
	return path.Base(u.Host + "/" + u.Path)
}

// isArchive takes a store that has no parent. On disk an archive's URL is a plain path, whatever its name.
func isArchive(root *blobstore.Store) bool {
	url := root.URL()
	return !root.LocalFolder() && (strings.HasPrefix(url, "file:") || strings.HasSuffix(url, "|zip:") || address.IsArchive(nameOf(root)))
}

// countInside finds the root of the hierarchy. An address does not say where that is, so it is
// taken to be the nearest folder named like "a.zarr", or else the nearest group, or else the root
// of an archive. A node that is named so itself is a root, unless a group of such a name holds it.
func countInside(all []ancestor, inArchive bool) int {
	if len(all) == 0 {
		return 0
	}
	namedAsRoot := func(name string) bool { return strings.EqualFold(path.Ext(name), ".zarr") }
	named := slices.IndexFunc(all, func(a ancestor) bool { return namedAsRoot(a.name) })
	nearest := slices.IndexFunc(all, func(a ancestor) bool { return a.group != nil })
	switch ownRoot := namedAsRoot(all[0].down); {
	case named >= 0 && (!ownRoot || all[named].group != nil):
		return named + 1
	case ownRoot && nearest != 0:
		return 0
	case nearest < 0 && inArchive:
		return len(all)
	}
	return nearest + 1
}

// holder returns the nearest group of the hierarchy, or the zero ancestor.
func (l lineage) holder() ancestor {
	for _, a := range l.all[:l.inside] {
		if a.group != nil {
			return a
		}
	}
	return ancestor{}
}

// FormatAbove returns the Zarr version of the hierarchy that the root of a store lies in, or 0 if
// no group of it exists yet.
func FormatAbove(ctx context.Context, st *blobstore.Store) (format int, _ error) {
	err := withLineage(ctx, st, func(l lineage) error {
		format = metadata.Node{Group: l.holder().group}.Format()
		return nil
	})
	return format, err
}

// CreateGroupsAbove makes a group of each folder between the root of a store and that of the
// hierarchy it lies in. They get the version of the nearest group, or else the given one. Where
// that is not allowed it stops, and calls warn unless that is nil.
func CreateGroupsAbove(ctx context.Context, st *blobstore.Store, format int, warn func(gozarr.Warning)) error {
	return withLineage(ctx, st, func(l lineage) error {
		if g := l.holder().group; g != nil {
			format = g.Format()
		}
		for _, a := range slices.Backward(l.all[:l.inside]) {
			if a.group != nil {
				continue
			}
			err := node.CreateBareGroup(ctx, a.store, "", format)
			if errors.Is(err, gozarr.ErrExists) {
				// Another writer has made the node. Nothing goes beneath it unless it is a group.
				var n metadata.Node
				if n, err = node.Load(ctx, a.store, ""); n.Array != nil {
					return insideArray(st, a.store)
				}
			}
			if errors.Is(err, fs.ErrPermission) || errors.Is(err, gozarr.ErrInvalid) {
				if warn != nil {
					warn(gozarr.Warning{Kind: gozarr.WarnIncompatible, Message: fmt.Sprintf(
						"%s could not be made a group, so Python does not find this node from above: %v", a.store.URL(), err)})
				}
				return nil
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

// WarningsAbove tells how the groups above a store will fail to show a node at its root: because
// they are in the other version of Zarr, or have consolidated metadata that says otherwise, or
// because it does not fit the arrays beside it. With newMembers, what a group holds is taken to
// have changed too.
func WarningsAbove(ctx context.Context, st *blobstore.Store, n metadata.Node, newMembers bool) (warnings []gozarr.Warning, _ error) {
	warnf := func(kind gozarr.WarningKind, format string, args ...any) {
		warnings = append(warnings, gozarr.Warning{Kind: kind, Message: fmt.Sprintf(format, args...)})
	}
	err := withLineage(ctx, st, func(l lineage) error {
		if a := l.holder(); a.group != nil && a.group.Format() != n.Format() {
			warnf(gozarr.WarnIncompatible, "the node is in Zarr v%d and the group %s in v%d, so Python does not take it for a member",
				n.Format(), a.store.URL(), a.group.Format())
		} else if n.Array != nil && l.inside > 0 && l.all[0].group != nil {
			warnings = l.all[0].problemsAdded(ctx, n.Array)
		}
		connected := true // by groups all the way
		for i, a := range l.all {
			connected = connected && (a.group != nil || i < l.inside)
			if a.group == nil || a.group.Consolidated() == nil {
				continue
			}
			copied, err := a.group.Consolidated().Node(a.down)
			if errors.Is(err, gozarr.ErrNotFound) && !connected || err == nil && !newMembers && tree.SameNode(copied, n) {
				continue
			}
			remedy := "consolidate that group again"
			if a.group.Format() != n.Format() {
				remedy = "bring all of that group to one version of Zarr, and consolidate it again"
			}
			warnf(gozarr.WarnStale, "the consolidated metadata of %s does not show this change to %s; %s", a.store.URL(), a.down, remedy)
		}
		return nil
	})
	return warnings, err
}
