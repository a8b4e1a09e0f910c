package rechunk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// A scope is what a subset is taken from: the arrays of one group, and those that it inherits from the
// groups above, as in netCDF-4 and in xarray's DataTree.
type scope struct {
	home      string   // the path of that group
	variables []string // the names that were asked for
	subgroups []string // the names of the groups in home

	groups []*plannedNode          // from the root down to home
	arrays map[string]*plannedNode // by name; some may be unreadable
}

// newScope takes all of a source's nodes, and the paths of some variables or none.
func newScope(nodes []*plannedNode, variables []string) (*scope, error) {
	if nodes[0].source.Array != nil {
		return nil, fmt.Errorf("%w: the source is an array, which has no variables or coordinates; copy from its group, and name it in %s",
			gozarr.ErrInvalid, wording.CopyVariables)
	}
	sc := &scope{arrays: map[string]*plannedNode{}}
	for i, variable := range variables {
		home, name := splitPath(strings.Trim(variable, "/"))
		if i > 0 && home != sc.home {
			return nil, fmt.Errorf("%w: a subset is of one group, and %q and %q lie in two", gozarr.ErrInvalid, variables[0], variable)
		}
		sc.home, sc.variables = home, append(sc.variables, name)
	}
	var above []*plannedNode
	for _, n := range nodes {
		parent, name := splitPath(n.Path)
		switch isGroup := n.source.Group != nil; {
		case isGroup && isWithin(sc.home, n.Path):
			if n.Dataset {
				return nil, fmt.Errorf("%w: the source is a dataset of rows, and a subset of its arrays would not match its manifest", gozarr.ErrUnsupported)
			}
			sc.groups = append(sc.groups, n)
		case !isGroup && parent == sc.home:
			sc.arrays[name] = n
		case !isGroup && isWithin(sc.home, parent):
			above = append(above, n)
		case isWithin(parent, sc.home):
			subgroup, _, _ := strings.Cut(node.Relative(sc.home, n.Path), "/")
			sc.subgroups = append(sc.subgroups, subgroup)
		}
	}
	slices.Sort(sc.subgroups)
	sc.subgroups = slices.Compact(sc.subgroups)
	switch {
	case len(sc.arrays) == 0 && len(sc.subgroups) > 0:
		return nil, fmt.Errorf("%w: the group has no variables of its own; %s", gozarr.ErrInvalid, sc.adviseSubgroups())
	case len(sc.arrays) == 0 && sc.home != "":
		return nil, fmt.Errorf("%w: the source has no group %q with variables", gozarr.ErrNotFound, sc.home)
	}
	sc.inherit(above)
	return sc, nil
}

func splitPath(p string) (parent, name string) {
	parent, name = path.Split(p)
	return strings.TrimSuffix(parent, "/"), name
}

// isWithin reports whether a path is that of a group, or lies beneath it.
func isWithin(p, group string) bool { return group == "" || strings.HasPrefix(p+"/", group+"/") }

// inherit adds arrays of the groups above, unless a nearer array has the same name or gives one of their
// dimensions another length.
func (sc *scope) inherit(above []*plannedNode) {
	lengths := map[string]int{}
	fits := func(m *metadata.Array) bool {
		for axis, name := range m.DimensionNames() {
			if length, known := lengths[name]; known && length != m.Shape()[axis] {
				return false
			}
		}
		return true
	}
	for _, n := range sc.arrays {
		if m := n.source.Array; m != nil {
			for axis, name := range m.DimensionNames() {
				lengths[name] = m.Shape()[axis]
			}
		}
	}
	slices.SortStableFunc(above, func(a, b *plannedNode) int { return strings.Count(b.Path, "/") - strings.Count(a.Path, "/") })
	for _, n := range above {
		if name := path.Base(n.Path); sc.arrays[name] == nil && (n.unreadable != nil || fits(n.source.Array)) {
			sc.arrays[name] = n
		}
	}
}

func (sc *scope) adviseSubgroups() string {
	return fmt.Sprintf("name a subgroup's variables by their paths in %s, as in %q", wording.CopyVariables, node.Key(sc.home, sc.subgroups[0]+"/NAME"))
}

// open makes a dataset of the metadata that the copy has found, since consolidated metadata may be stale.
func (sc *scope) open(src *blobstore.Store) (*cf.Dataset, error) {
	var arrays []*array.Array
	for _, name := range slices.Sorted(maps.Keys(sc.arrays)) {
		n := sc.arrays[name]
		if n.unreadable == nil {
			a, err := array.FromMetadata(src, n.Path, n.source.Array)
			if n.unreadable = err; err == nil {
				arrays = append(arrays, a)
			}
		}
		if n.unreadable != nil && (len(sc.variables) == 0 || slices.Contains(sc.variables, name)) {
			return nil, n.wrap(n.unreadable)
		}
	}
	var attributes metadata.Attributes
	if g := sc.groups[len(sc.groups)-1]; g.Path == sc.home {
		attributes = g.source.Attributes()
	}
	return cf.FromArrays(attributes, arrays...), nil
}

// checkReadable refuses a subset that would lack a coordinate, or another array that it needs.
func (sc *scope) checkReadable(part *cf.Dataset) error {
	for _, v := range part.Variables() {
		for _, name := range append(referencesOf(v.Array().Attributes()), v.Dimensions()...) {
			if n := sc.arrays[name]; n != nil && n.unreadable != nil {
				return n.wrap(n.unreadable)
			}
		}
	}
	return nil
}

// checkAbove looks in the groups above the source for the coordinates that a subset lacks. It refuses to
// select by one, and warns of any other. Folders that cannot be read end the search.
func (sc *scope) checkAbove(ctx context.Context, src *blobstore.Store, part *cf.Dataset, selectors []cf.Selector) error {
	lacking := slices.DeleteFunc(part.Dimensions(), func(d cf.Dimension) bool { return sc.arrays[d.Name] != nil })
	if len(lacking) == 0 {
		return nil
	}
	folders, release := node.WithinHierarchy(ctx, src)
	defer release()
	for _, folder := range folders {
		above, down := folder.Store, path.Join(folder.Down, sc.home, "NAME")
		g, err := group.Open(ctx, above, "")
		if err != nil {
			break
		}
		for _, d := range lacking {
			selected := slices.ContainsFunc(selectors, func(s cf.Selector) bool { return s.Name() == d.Name })
			a, err := g.Array(ctx, d.Name)
			if selected && err != nil && !errors.Is(err, gozarr.ErrNotFound) {
				return fmt.Errorf("look for the coordinate %q above the source: %w", d.Name, err)
			}
			if err != nil || !slices.Equal(a.Shape(), []int{d.Len}) || !slices.Equal(a.Metadata().DimensionNames(), []string{d.Name}) {
				continue
			}
			if selected {
				return fmt.Errorf("%w: the coordinate %q lies above the source, in %s; copy from there, and name the variables by their paths in %s, as in %q",
					gozarr.ErrInvalid, d.Name, above.URL(), wording.CopyVariables, down)
			}
			sc.groups[0].warnf(gozarr.WarnLeftOut, "left out: the coordinate %q, which lies above the source; to keep it, copy from there, and name the variables as in %q", d.Name, down)
		}
	}
	return ctx.Err()
}
