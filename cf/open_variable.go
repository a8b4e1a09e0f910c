package cf

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
)

// OpenVariable opens one variable of a group. Without consolidated metadata it opens only the
// arrays that the variable names, so it also works on a store that cannot list.
//
// A dimension that has no coordinate in the group takes that of the nearest group above it in the
// store, as in netCDF-4 and in xarray's DataTree.
func OpenVariable(ctx context.Context, g *group.Group, name string) (*Variable, error) {
	d, err := datasetWith(ctx, g, name)
	if err != nil {
		return nil, err
	}
	s := d.source(name)
	for axis, dim := range s.dims {
		if d.source(dim) != nil || !isMemberName(dim) {
			continue
		}
		c, err := nearestAbove(ctx, g, dim)
		if err != nil {
			return nil, err
		}
		// With another length it belongs to another dimension of the same name.
		if c != nil && c.isDimensionCoordinate() && c.shape[0] == s.shape[axis] {
			c.isCoordinate = true
			c.interpret()
			d.sources = append(d.sources, c)
			d.sortSources()
		}
	}
	return d.view(s), nil
}

// datasetWith opens at least a variable and the arrays of its group that it names.
func datasetWith(ctx context.Context, g *group.Group, name string) (*Dataset, error) {
	if g.Metadata().Consolidated() != nil {
		if d, err := FromGroup(ctx, g); err != nil || d.source(name) != nil {
			return d, err
		}
	}
	var sources []*source
	names := append([]string{name}, namesIn(g.Attributes(), attrCoordinates)...)
	for i := 0; i < len(names); i++ {
		if slices.Contains(names[:i], names[i]) || i > 0 && !isMemberName(names[i]) {
			continue
		}
		a, err := g.Array(ctx, names[i])
		if i > 0 && errors.Is(err, gozarr.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		s := newSource(names[i], a)
		sources = append(sources, s)
		names = slices.Concat(names, s.dims, namesIn(s.attrs, attrCoordinates), s.companions())
	}
	return newDataset(g, sources), nil
}

// nearestAbove returns the array of a name in the nearest group above g that has one, or nil.
func nearestAbove(ctx context.Context, g *group.Group, name string) (*source, error) {
	for _, path := range slices.Backward(node.Ancestors(g.Path())) {
		above, err := group.Open(ctx, g.Store(), path)
		if errors.Is(err, gozarr.ErrNotFound) {
			break
		} else if err != nil {
			return nil, err
		}
		a, err := above.Array(ctx, name)
		if err == nil {
			return newSource(name, a), nil
		} else if !errors.Is(err, gozarr.ErrNotFound) {
			return nil, err
		}
	}
	return nil, nil
}

// isMemberName reports whether a name from an attribute can be that of an array directly in a group.
func isMemberName(name string) bool {
	clean, err := node.Clean(name)
	return err == nil && clean == name && name != "" && !strings.Contains(name, "/")
}
