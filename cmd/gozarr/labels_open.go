package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// openVariable opens the array at the root of st as a member of the group above it, or on its own if
// there is none. The array has a name in parent, unless that is nil.
func (f *viewFlags) openVariable(ctx context.Context, st, parent *blobstore.Store, name string) (*cf.Variable, error) {
	var g *group.Group
	groupErr := gozarr.ErrNotFound
	if parent != nil {
		g, groupErr = group.Open(ctx, parent, "")
	}
	if groupErr == nil {
		var v *cf.Variable
		if v, groupErr = cf.OpenVariable(ctx, g, name); groupErr == nil {
			if isCopyStale(ctx, st, g, v) {
				f.cmd.PrintErrln("warning: the group is read by its consolidated metadata, as xarray reads it, and that is out of date; 'gozarr consolidate' renews it")
			}
			return v, nil
		}
	}

	arr, err := array.Open(ctx, st, "")
	switch {
	case errors.Is(err, gozarr.ErrNotFound):
		return nil, nameVariables(ctx, err, st, g, name)
	case err != nil:
		return nil, err
	case !errors.Is(groupErr, gozarr.ErrNotFound) && (len(f.labels) > 0 || f.needCoordinates):
		return nil, fmt.Errorf("read the coordinates in the group above the array: %w", groupErr)
	case len(f.labels) > 0: // A label would be taken for a position.
		return nil, advise(fmt.Errorf("%w: there is no group above the array to hold its coordinates", gozarr.ErrNotFound), "--select takes positions")
	case parent != nil:
		if arr, err = array.FromMetadata(parent, name, arr.Metadata()); err != nil {
			return nil, err
		}
	}
	return cf.FromArray(arr), nil
}

// inheritCoordinates opens the view's variable again from the top of its hierarchy, if one of its
// dimensions has no coordinate in its own group. A label would otherwise be taken for a position.
func (v *view) inheritCoordinates(ctx context.Context) error {
	lacksCoordinate := func(dim string) bool {
		_, err := v.variable.Coordinate(dim)
		return dim != "" && err != nil
	}
	if !slices.ContainsFunc(v.variable.Dimensions(), lacksCoordinate) {
		return nil
	}
	var above []node.Enclosing
	if above, v.releaseAbove = node.WithinHierarchy(ctx, v.parent); len(above) == 0 {
		return ctx.Err()
	}
	top := above[len(above)-1]
	g, err := group.Open(ctx, top.Store, top.Down)
	if errors.Is(err, gozarr.ErrNotFound) { // The array is in no group, though a folder further up is one.
		return nil
	} else if err == nil {
		v.variable, err = cf.OpenVariable(ctx, g, v.variable.Name())
	}
	return err
}

// isCopyStale reports whether a variable's own metadata, at the root of st, differs from the consolidated
// copy, or has none. It looks only where that costs no wait.
func isCopyStale(ctx context.Context, st *blobstore.Store, g *group.Group, v *cf.Variable) bool {
	if g.Metadata().Consolidated() == nil || st.Cost("").Waits {
		return false
	}
	if !slices.Contains(g.Metadata().Consolidated().Paths(), v.Name()) {
		return true
	}
	own, err := array.Open(ctx, st, "")
	if err != nil {
		return false
	}
	current, err := tree.Published(ctx, g.Store(), g.Metadata(), v.Name(), metadata.Node{Array: own.Metadata()})
	return err == nil && !tree.SameNode(current, metadata.Node{Array: v.Array().Metadata()})
}

// nameVariables improves on the failure to find an array at the root of st. If that is a group, the
// error names its variables, and otherwise those of the group above, which may be nil.
func nameVariables(ctx context.Context, failure error, st *blobstore.Store, above *group.Group, name string) error {
	if g, err := group.Open(ctx, st, ""); err == nil {
		if names := variableNames(ctx, g); names != "" {
			return fmt.Errorf("%w: %s is a group, not an array; add one of its variables to the URL: %s", gozarr.ErrNotFound, st.URL(), names)
		}
	} else if above != nil {
		if names := variableNames(ctx, above); names != "" {
			return fmt.Errorf("%w: no variable is named %q in %s; there are %s", gozarr.ErrNotFound, name, above.Store().URL(), names)
		}
	}
	return failure
}

// variableNames lists the data variables of a group, or is "" if it has none or they cannot be read.
func variableNames(ctx context.Context, g *group.Group) string {
	const most = 100
	ds, err := cf.FromGroup(ctx, g)
	if err != nil {
		return ""
	}
	variables := ds.DataVariables()
	var names []string
	for _, v := range variables[:min(len(variables), most)] {
		names = append(names, v.Name())
	}
	if len(variables) > most {
		names = append(names, fmt.Sprintf("and %d more, which 'gozarr info' lists", len(variables)-most))
	}
	return strings.Join(names, ", ")
}
