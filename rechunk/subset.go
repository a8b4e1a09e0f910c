package rechunk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/internal/node"
)

func (s Spec) isSubset() bool { return len(s.Variables) > 0 || len(s.Select) > 0 }

// subset returns the nodes that the spec's Variables and Select leave of a source, and the spec for
// those. Each is described as the copy is to hold it, so the rest of the planning sees only a smaller source.
func (s Spec) subset(ctx context.Context, src *blobstore.Store, nodes []*plannedNode) ([]*plannedNode, Spec, error) {
	if !s.isSubset() {
		return nodes, s, nil
	}
	sc, err := newScope(nodes, s.Variables)
	if err != nil {
		return nil, s, err
	}
	gone := dimensionNames(nodes)
	kept, err := sc.cut(ctx, src, s.Select)
	for name := range dimensionNames(kept) {
		delete(gone, name)
	}
	// A length for a dimension that the subset lacks is no misspelling.
	for _, l := range []*Lengths{&s.Chunks, &s.Shards} {
		l.ByName = maps.Clone(l.ByName)
		maps.DeleteFunc(l.ByName, func(name string, _ int) bool { return gone[name] })
	}
	return kept, s, err
}

func dimensionNames(nodes []*plannedNode) map[string]bool {
	names := map[string]bool{}
	for _, n := range nodes {
		if m := n.source.Array; m != nil {
			for _, name := range m.DimensionNames() {
				names[name] = true
			}
		}
	}
	delete(names, "")
	return names
}

// cut narrows the nodes that a selection needs, and returns them sorted by path.
func (sc *scope) cut(ctx context.Context, src *blobstore.Store, where []string) ([]*plannedNode, error) {
	selectors := make([]cf.Selector, len(where))
	for i, text := range where {
		var err error
		if selectors[i], err = cf.ParseSelector(text); err != nil {
			return nil, err
		}
	}
	whole, err := sc.open(src)
	if err != nil {
		return nil, err
	}
	unselected, err := whole.Subset(ctx, sc.variables)
	if errors.Is(err, gozarr.ErrNotFound) && len(sc.subgroups) > 0 {
		err = fmt.Errorf("%w; %s", err, sc.adviseSubgroups())
	}
	if err != nil {
		return nil, err
	}
	// Without its coordinate a dimension is selected by index, so these checks come first.
	if err := sc.checkReadable(unselected); err != nil {
		return nil, err
	}
	if err := sc.checkAbove(ctx, src, unselected, selectors); err != nil {
		return nil, err
	}
	part, err := whole.Subset(ctx, sc.variables, selectors...)
	if err != nil {
		return nil, err
	}
	kept := slices.Clone(sc.groups)
	for _, g := range sc.groups {
		sc.nameCoordinates(g, part)
	}
	for _, v := range part.Variables() {
		n := sc.arrays[v.Name()]
		if err := n.narrow(v); err != nil {
			return nil, n.wrap(err)
		}
		kept = append(kept, n)
	}
	sortByPath(kept)
	for _, name := range sc.subgroups {
		refers := func(n *plannedNode) bool { return refersInto(n.source.Attributes(), name) }
		if len(sc.variables) == 0 || slices.ContainsFunc(kept, refers) {
			kept[0].Warnings = append(kept[0].Warnings, gozarr.Warning{
				Kind: gozarr.WarnLeftOut, Path: node.Key(sc.home, name), Message: "left out: a subset is of one group, without its subgroups",
			})
		}
	}
	warnOfOutdated(kept, whole, part)
	return kept, forgetNetCDF(kept)
}

// nameCoordinates sets a group's attribute "coordinates", by which xarray knows those that are named
// neither after their dimension nor by a variable beside them.
func (sc *scope) nameCoordinates(g *plannedNode, part *cf.Dataset) {
	const key = "coordinates"
	var names []string
	for _, c := range part.Coordinates() {
		listed := slices.Contains(wordsOf(part.Attributes(), key), c.Name())
		inherited := g.Path != sc.home && !slices.Equal(c.Dimensions(), []string{c.Name()})
		if sc.arrays[c.Name()].Path == node.Key(g.Path, c.Name()) && (listed || inherited) {
			names = append(names, c.Name())
		}
	}
	attributes := g.source.Attributes().Without(key)
	if len(names) > 0 {
		attributes, _ = g.source.Attributes().With(key, strings.Join(names, " ")) // A string is always JSON.
	}
	g.source.Group = g.source.Group.WithAttributes(attributes)
}

// narrow makes a node describe the selected part of its array. One that is selected whole gets no Selection.
func (n *plannedNode) narrow(v *cf.Variable) error {
	m := n.source.Array
	picks, err := v.Array().Resolve(v.Indices()...)
	if err != nil {
		return err
	}
	s := &selection{stored: m}
	for _, p := range picks {
		s.axes = append(s.axes, axisOf(p))
	}
	if slices.EqualFunc(s.axes, m.Shape(), selectedAxis.isWhole) {
		n.source.Array = m.WithAttributes(v.Attributes())
		return nil
	}
	if s.regroups() {
		if err := v.Array().Supported(); err != nil {
			return err
		}
	}
	n.Selection = s
	n.source.Array, err = s.describe(v.Attributes())
	return err
}

// describes reports whether a node that was decoded from a plan has the source that its selection gives.
func (s *selection) describes(n *plannedNode) bool {
	if s == nil {
		return true
	}
	m := n.source.Array
	return m != nil && slices.Equal(m.Shape(), s.shape()) && m.Type() == s.stored.Type() && (!n.Undecoded || !s.regroups())
}
