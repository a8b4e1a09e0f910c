package cf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/metadata"
)

// A Dataset is the arrays directly in a group, seen as variables that share named dimensions.
// It is a snapshot: open it again to see what has been appended since. It is safe for concurrent use.
type Dataset struct {
	group   *group.Group        // nil for arrays on their own
	attrs   metadata.Attributes // in place of the group's
	sources []*source           // sorted by name
	// picks holds what has been selected along each dimension. Any other is whole.
	picks map[string]array.Pick
	// disputed holds the dimensions to which the arrays give different lengths.
	disputed map[string][]dimensionUser
}

type dimensionUser struct {
	*source
	length int
}

// A Dimension is a named axis that variables share.
type Dimension struct {
	Name string
	Len  int
}

// Group returns the group that holds the dataset, or nil for one from [FromArrays].
func (d *Dataset) Group() *group.Group { return d.group }

// Dimensions returns the dimensions in the order in which the variables first use them, with the
// data variables first. Where arrays disagree about a length, it is that of the coordinate.
func (d *Dataset) Dimensions() []Dimension {
	var dims []Dimension
	seen := map[string]bool{"": true}
	for _, v := range slices.Concat(d.DataVariables(), d.Variables()) {
		shape := v.Shape()
		for axis, name := range v.Dimensions() {
			if seen[name] {
				continue
			}
			seen[name] = true
			length := shape[axis]
			if s := d.source(name); s != nil && s.isDimensionCoordinate() {
				length = d.view(s).Shape()[0]
			}
			dims = append(dims, Dimension{name, length})
		}
	}
	return dims
}

// Variables returns every variable, sorted by name. Coordinates, bounds and grid mappings are among them.
func (d *Dataset) Variables() []*Variable { return d.views(func(*source) bool { return true }) }

// DataVariables returns the variables that are not coordinates, bounds or grid mappings.
func (d *Dataset) DataVariables() []*Variable { return d.views((*source).isData) }

// Coordinates returns the variables that are named after their one dimension, and those that an
// attribute "coordinates" names.
func (d *Dataset) Coordinates() []*Variable {
	return d.views(func(s *source) bool { return s.isCoordinate })
}

// Variable returns a variable of any kind by name. If there is none, the error wraps
// [gozarr.ErrNotFound] and lists the names.
func (d *Dataset) Variable(name string) (*Variable, error) {
	if s := d.source(name); s != nil {
		return d.view(s), nil
	}
	return nil, unknownName("variable", name, namesOf(d.Variables()))
}

// Attributes returns the group's attributes. In a [Dataset.Subset], "coordinates" names the
// coordinates of the subset that nothing else marks as such.
func (d *Dataset) Attributes() metadata.Attributes {
	if d.picks == nil {
		return d.groupAttributes()
	}
	var marked, unmarked []string
	for _, v := range d.Variables() {
		marked = append(marked, namesIn(v.Attributes(), attrCoordinates)...)
	}
	listed := namesIn(d.groupAttributes(), attrCoordinates)
	for _, c := range d.Coordinates() {
		if slices.Contains(listed, c.name) || !slices.Contains(marked, c.name) && !slices.Equal(c.Dimensions(), []string{c.name}) {
			unmarked = append(unmarked, c.name)
		}
	}
	return withCoordinates(d.groupAttributes(), unmarked)
}

func (d *Dataset) groupAttributes() metadata.Attributes {
	if d.group == nil {
		return d.attrs
	}
	return d.group.Attributes()
}

func (d *Dataset) source(name string) *source {
	i, found := slices.BinarySearchFunc(d.sources, name, func(s *source, name string) int { return strings.Compare(s.name, name) })
	if !found {
		return nil
	}
	return d.sources[i]
}

func (d *Dataset) view(s *source) *Variable { return &Variable{source: s, dataset: d} }

func (d *Dataset) views(wanted func(*source) bool) []*Variable {
	var views []*Variable
	for _, s := range d.sources {
		if wanted(s) {
			views = append(views, d.view(s))
		}
	}
	return views
}

func namesOf(variables []*Variable) []string {
	names := make([]string, len(variables))
	for i, v := range variables {
		names[i] = v.name
	}
	return names
}

func unknownName(what, name string, known []string) error {
	return fmt.Errorf("%w: no %s is named %q; %s", gozarr.ErrNotFound, what, name, thereAre(known))
}

// thereAre lists names for an error, quoted, because they come from the store.
func thereAre(names []string) string {
	const most = 100
	if len(names) == 0 {
		return "there are none"
	}
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return "there are " + strings.Join(quoted, ", ")
}
