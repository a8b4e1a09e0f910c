package cf

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/metadata"
)

// Open opens the group at a path as a dataset. It uses consolidated metadata if there is any, and
// reads no chunk.
func Open(ctx context.Context, st *blobstore.Store, path string, opts ...group.Option) (*Dataset, error) {
	g, err := group.Open(ctx, st, path, opts...)
	if err != nil {
		return nil, err
	}
	return FromGroup(ctx, g)
}

// FromGroup is [Open] for a group that is already open.
func FromGroup(ctx context.Context, g *group.Group) (*Dataset, error) {
	var sources []*source
	for m, err := range g.Members(ctx) {
		if err != nil {
			return nil, err
		}
		if m.Err != nil {
			return nil, failure("open", g.Store(), g.Path(), m.Err)
		}
		if m.Node.Array == nil {
			continue
		}
		a, err := g.Array(ctx, m.Path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, newSource(m.Path, a))
	}
	return newDataset(g, sources), nil
}

// failure names the operation and the dataset in an error.
func failure(op string, st *blobstore.Store, path string, err error) error {
	if path == "" {
		return fmt.Errorf("%s dataset %s: %w", op, st.URL(), err)
	}
	return fmt.Errorf("%s dataset %q in %s: %w", op, path, st.URL(), err)
}

// FromArray returns an array as a variable that has no coordinates but itself.
func FromArray(a *array.Array) *Variable {
	return FromArrays(metadata.Attributes{}, a).Variables()[0]
}

// FromArrays returns open arrays as a dataset with these attributes, and makes no request. Each
// is named by the last part of its path, and those must differ. The dataset has no group.
func FromArrays(attrs metadata.Attributes, arrays ...*array.Array) *Dataset {
	d := &Dataset{attrs: attrs}
	for _, a := range arrays {
		d.sources = append(d.sources, newSource(a.Path()[strings.LastIndex(a.Path(), "/")+1:], a))
	}
	return d.link()
}

func newDataset(g *group.Group, sources []*source) *Dataset {
	return (&Dataset{group: g, sources: sources}).link()
}

// link settles what each source is to the others.
func (d *Dataset) link() *Dataset {
	d.sortSources()
	sources := d.sources
	coordinates := namesIn(d.groupAttributes(), attrCoordinates)
	d.joinCharacters()
	for _, s := range sources {
		coordinates = append(coordinates, namesIn(s.attrs, attrCoordinates)...)
		s.isCoordinate = s.isDimensionCoordinate()
		if bounds := d.source(s.boundsName()); bounds != nil && bounds != s {
			bounds.boundsOf = s
		}
		for _, name := range s.gridMappingNames() {
			if mapping := d.source(name); mapping != nil {
				mapping.isGridMapping = true
			}
		}
	}
	for _, name := range coordinates {
		if s := d.source(name); s != nil {
			s.isCoordinate = true
		}
	}
	for _, s := range sources {
		s.interpret()
	}
	d.findDisputes()
	return d
}

func (d *Dataset) sortSources() {
	slices.SortFunc(d.sources, func(a, b *source) int { return strings.Compare(a.name, b.name) })
}

func (d *Dataset) findDisputes() {
	d.disputed = map[string][]dimensionUser{}
	for _, s := range d.sources {
		for axis, dim := range s.dims {
			d.disputed[dim] = append(d.disputed[dim], dimensionUser{s, s.shape[axis]})
		}
	}
	maps.DeleteFunc(d.disputed, func(dim string, users []dimensionUser) bool {
		return dim == "" || !slices.ContainsFunc(users, func(u dimensionUser) bool { return u.length != users[0].length })
	})
}

// joinCharacters finds netCDF's arrays of characters, whose last dimension spells a string. As in
// xarray, that dimension must have no other use.
func (d *Dataset) joinCharacters() {
	otherUse := map[string]bool{"": true}
	for _, s := range d.sources {
		otherUse[s.name] = true
		for axis, dim := range s.dims {
			if axis < len(s.dims)-1 || !isCharacter(s.array.Type()) {
				otherUse[dim] = true
			}
		}
	}
	for _, s := range d.sources {
		if last := len(s.dims) - 1; last >= 0 && !otherUse[s.dims[last]] {
			s.spelled, s.characters = true, s.shape[last]
			s.dims, s.shape = s.dims[:last], s.shape[:last]
		}
	}
}
