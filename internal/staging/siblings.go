package staging

import (
	"context"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// mostSiblings keeps the check of one array cheap. A larger group is checked when it is
// consolidated or verified.
const mostSiblings = 256

// problemsAdded warns of the conventions' rules that the parent group breaks once it holds an array,
// and not without it. A member that cannot be read is passed over, and so is a group that cannot list.
func (l lineage) problemsAdded(ctx context.Context, m *metadata.Array) (warnings []gozarr.Warning) {
	parent := l.all[0]
	folder, err := node.ListFolder(ctx, parent.store, "")
	if err != nil || len(folder.Children) > mostSiblings {
		return nil
	}
	// The groups further up count, since one of them may name the arrays as the levels of a pyramid.
	groups, path := l.groups()
	names := slices.DeleteFunc(folder.Children, func(name string) bool { return name == parent.down })
	siblings := make([]convention.Node, len(names))
	_ = node.Each(ctx, parent.store, len(names), func(ctx context.Context, i int) error {
		n, _ := node.Load(ctx, parent.store, names[i])
		siblings[i] = convention.Node{Path: node.Key(groups[0].Path, names[i]), Node: n}
		return nil
	})
	check := func(added ...convention.Node) []convention.Problem {
		problems, _ := convention.Known.Check(ctx, convention.NewHierarchy(slices.Concat(groups, siblings, added)), groups[0])
		return problems
	}
	before := check()
	for _, p := range check(convention.Node{Path: path, Node: metadata.Node{Array: m}}) {
		if !slices.Contains(before, p) {
			p.Path, p.Message = "", parent.store.URL()+": "+p.Message
			warnings = append(warnings, p.Warning())
		}
	}
	return warnings
}

// groups returns the folders, the nearest first, and the path of the node beneath them. All paths
// start from the furthest folder.
func (l lineage) groups() (groups []convention.Node, path string) {
	path = l.all[len(l.all)-1].down
	for _, a := range l.all {
		own := strings.TrimSuffix(strings.TrimSuffix(path, a.down), "/")
		groups = append(groups, convention.Node{Path: own, Node: metadata.Node{Group: a.group}})
	}
	return groups, path
}
