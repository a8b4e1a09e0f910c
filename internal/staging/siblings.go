package staging

import (
	"context"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// mostSiblings keeps the check of one array cheap. A larger group is checked when it is
// consolidated or verified.
const mostSiblings = 256

// problemsAdded warns of the conventions' rules that a group breaks once it holds an array, and
// not without it. A member that cannot be read is passed over, and so is a group that cannot list.
func (parent ancestor) problemsAdded(ctx context.Context, m *metadata.Array) (warnings []gozarr.Warning) {
	folder, err := node.ListFolder(ctx, parent.store, "")
	if err != nil || len(folder.Children) > mostSiblings {
		return nil
	}
	names := slices.DeleteFunc(folder.Children, func(name string) bool { return name == parent.down })
	siblings := make([]convention.Node, len(names))
	_ = node.Each(ctx, parent.store, len(names), func(ctx context.Context, i int) error {
		n, _ := node.Load(ctx, parent.store, names[i])
		siblings[i] = convention.Node{Path: names[i], Node: n}
		return nil
	})
	group := convention.Node{Node: metadata.Node{Group: parent.group}}
	check := func(members []convention.Node) []convention.Problem {
		problems, _ := convention.Known.Check(ctx, convention.NewHierarchy(append(members, group)), group)
		return problems
	}
	before := check(siblings)
	for _, p := range check(append(siblings, convention.Node{Path: parent.down, Node: metadata.Node{Array: m}})) {
		if !slices.Contains(before, p) {
			p.Message = parent.store.URL() + ": " + p.Message
			warnings = append(warnings, p.Warning())
		}
	}
	return warnings
}
