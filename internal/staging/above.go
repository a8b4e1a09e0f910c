package staging

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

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
	warnf := func(format string, args ...any) {
		if warn != nil {
			warn(gozarr.Warning{Kind: gozarr.WarnIncompatible, Message: fmt.Sprintf(format, args...)})
		}
	}
	return withLineage(ctx, st, func(l lineage) error {
		if l.failure != nil {
			warnf("Python may not find this node from above, since groups may be missing there: %v", l.failure)
		}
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
			if forbidden(err) {
				warnf("%s could not be made a group, so Python does not find this node from above: %v", a.store.URL(), err)
				return nil
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

// forbidden reports whether a write failed in a way that trying again does not mend. A writable
// volume may be mounted in a folder that is read-only.
func forbidden(err error) bool {
	return slices.ContainsFunc([]error{fs.ErrPermission, syscall.EROFS, gozarr.ErrReadOnly, gozarr.ErrInvalid, blobstore.ErrObstructed},
		func(kind error) bool { return errors.Is(err, kind) })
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
			warnings = l.problemsAdded(ctx, n.Array)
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
