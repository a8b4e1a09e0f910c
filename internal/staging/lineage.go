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
	// failure is why it ends before the root of the hierarchy, unless that is a lack of permission.
	failure error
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
	usable, failures := make([]bool, len(all)), make([]error, len(all))
	err := node.Each(ctx, st, len(all), func(ctx context.Context, i int) error {
		usable[i], failures[i] = all[i].read(ctx)
		return nil
	})
	if err != nil {
		return err
	}
	var failure error
	inArchive := len(all) > 0 && isArchive(all[len(all)-1].store)
	inRepository := node.InRepository(st)
	if end := slices.Index(usable, false); end >= 0 {
		if failures[end] != nil && countInside(all, inArchive) > end && !errors.Is(failures[end], fs.ErrPermission) {
			failure = fmt.Errorf("%s cannot be read: %w", all[end].store.URL(), failures[end])
		}
		all, inArchive = all[:end], false
	}
	if inRepository { // It is one hierarchy, whatever its groups are called.
		return use(lineage{all, len(all), failure})
	}
	return use(lineage{all, countInside(all, inArchive), failure})
}

// read loads the folder's group, if it is one, and reports whether it can hold a node.
func (a *ancestor) read(ctx context.Context) (usable bool, _ error) {
	n, err := node.LoadConsolidated(ctx, a.store, "")
	if !errors.Is(err, gozarr.ErrNotFound) {
		a.group = n.Group
		return err == nil && n.Group != nil, err
	}
	if _, err = a.store.Stat(ctx, claimKey); errors.Is(err, gozarr.ErrNotFound) {
		return true, nil
	}
	return false, err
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
