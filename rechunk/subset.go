package rechunk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// subset returns the nodes that the spec's Variables and Select leave of a source. Each is described as
// the copy is to hold it, so the rest of the planning sees only a smaller source.
func (s Spec) subset(ctx context.Context, src *blobstore.Store, nodes []*plannedNode) ([]*plannedNode, error) {
	if len(s.Variables) == 0 && len(s.Select) == 0 {
		return nodes, nil
	}
	selectors := make([]cf.Selector, len(s.Select))
	for i, text := range s.Select {
		var err error
		if selectors[i], err = cf.ParseSelector(text); err != nil {
			return nil, err
		}
	}
	root := nodes[0]
	arrays, groups := membersOfRoot(nodes)
	if err := checkSubsettable(root, len(arrays), groups); err != nil {
		return nil, err
	}
	whole, err := openDataset(ctx, src, arrays)
	if err != nil {
		return nil, err
	}
	part, err := whole.Subset(ctx, s.Variables, selectors...)
	if errors.Is(err, gozarr.ErrNotFound) && len(groups) > 0 {
		err = fmt.Errorf("%w; %s", err, adviseGroups(groups))
	}
	if err != nil {
		return nil, err
	}
	kept := []*plannedNode{root}
	root.source.Group = withCoordinatesOf(root.source.Group, part)
	for _, v := range part.Variables() {
		n := arrays[v.Name()]
		if err := n.narrow(v); err != nil {
			return nil, n.wrap(err)
		}
		kept = append(kept, n)
	}
	for _, name := range groups {
		refers := func(n *plannedNode) bool { return refersInto(n.source.Attributes(), name) }
		if len(s.Variables) == 0 || slices.ContainsFunc(kept, refers) {
			root.Warnings = append(root.Warnings, gozarr.Warning{
				Kind: gozarr.WarnLeftOut, Path: name, Message: "left out: a subset has no subgroups; copy this one by itself",
			})
		}
	}
	warnOfOutdated(kept, whole)
	warnOfPositions(ctx, src, root, whole, selectors)
	return kept, forgetNetCDF(kept)
}

// withCoordinatesOf gives a group the one attribute that a subset changes. The dataset's others
// may come from a stale copy.
func withCoordinatesOf(g *metadata.Group, part *cf.Dataset) *metadata.Group {
	const key = "coordinates"
	attributes := g.Attributes().Without(key)
	if names, ok := part.Attributes().Raw(key); ok {
		attributes, _ = g.Attributes().With(key, names) // It has just been read as JSON.
	}
	return g.WithAttributes(attributes)
}

// membersOfRoot returns the arrays directly in the root by name, and the names of the groups there.
func membersOfRoot(nodes []*plannedNode) (arrays map[string]*plannedNode, groups []string) {
	arrays = map[string]*plannedNode{}
	for _, n := range nodes[1:] {
		if name, _, deeper := strings.Cut(n.Path, "/"); deeper || n.source.Array == nil {
			groups = append(groups, name)
		} else {
			arrays[name] = n
		}
	}
	slices.Sort(groups)
	return arrays, slices.Compact(groups)
}

func checkSubsettable(root *plannedNode, arrays int, groups []string) error {
	switch {
	case root.source.Array != nil:
		return fmt.Errorf("%w: the source is an array, which has no variables or coordinates; copy from its group, and name it in %s",
			gozarr.ErrInvalid, wording.CopyVariables)
	case root.Dataset:
		return fmt.Errorf("%w: the source is a dataset of rows, and a subset of its arrays would not match its manifest", gozarr.ErrUnsupported)
	case arrays == 0 && len(groups) > 0:
		return fmt.Errorf("%w: the source has no variables of its own; %s", gozarr.ErrInvalid, adviseGroups(groups))
	}
	return nil
}

func adviseGroups(groups []string) string {
	return fmt.Sprintf("for the variables of a subgroup, such as %q, copy from that group", groups[0])
}

// openDataset opens the root with the metadata that the copy has found. Consolidated metadata may
// be stale, but on some stores it is all there is.
func openDataset(ctx context.Context, src *blobstore.Store, arrays map[string]*plannedNode) (ds *cf.Dataset, err error) {
	differs := func(v *cf.Variable) bool {
		n := arrays[v.Name()]
		return n == nil || !sameMetadata(n.source.Array, v.Array().Metadata())
	}
	for _, opts := range [][]group.Option{nil, {group.WithoutConsolidated()}} {
		if ds, err = cf.Open(ctx, src, "", opts...); err != nil {
			continue
		}
		if variables := ds.Variables(); len(variables) == len(arrays) && !slices.ContainsFunc(variables, differs) {
			return ds, nil
		}
		err = fmt.Errorf("%w: the metadata of %s changed while it was read", gozarr.ErrConflict, src.URL())
	}
	return nil, err
}

// sameMetadata is sameDocuments without regard to spelling and order.
func sameMetadata(a, b *metadata.Array) bool {
	first, err := a.Documents()
	second, _ := b.Documents()
	return err == nil && slices.EqualFunc(first, second, func(a, b metadata.Document) bool {
		x, xErr := jsondoc.Parse(a.Data)
		y, yErr := jsondoc.Parse(b.Data)
		return xErr == nil && yErr == nil && jsondoc.Same(x, y)
	})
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
