package cf

import (
	"context"
	"slices"
)

// Subset returns the part of the dataset that the selectors pick from the named variables, or from all
// if none is named. It also holds what those need: their coordinates, bounds and grid mappings, and
// the variables of their formula_terms and cell_measures. To store a subset, give each of its
// [Dataset.Variables] an array with its Indices, Dimensions and Attributes.
func (d *Dataset) Subset(ctx context.Context, names []string, sel ...Selector) (*Dataset, error) {
	kept := d.sources
	if len(names) > 0 {
		for _, name := range names {
			if _, err := d.Variable(name); err != nil {
				return nil, err
			}
		}
		kept = d.neededBy(names)
	}
	subset := *d
	subset.sources = kept
	return subset.narrow(ctx, kept, sel)
}

// neededBy returns the named sources and all that they need, sorted by name.
func (d *Dataset) neededBy(names []string) []*source {
	needed := map[*source]bool{}
	var dims []string
	for pending := slices.Clone(names); len(pending) > 0; pending = pending[1:] {
		s := d.source(pending[0])
		if s == nil || needed[s] {
			continue
		}
		needed[s] = true
		dims = append(dims, s.dims...)
		pending = slices.Concat(pending, s.companions(), namesIn(s.attrs, attrCoordinates))
		for _, c := range d.sources {
			if c.isCoordinate && !needed[c] && c.liesWithin(dims) && !slices.Contains(pending, c.name) {
				pending = append(pending, c.name)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(d.sources), func(s *source) bool { return !needed[s] })
}
