package group

import (
	"errors"
	"strings"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// An index answers reads from one group's consolidated metadata. The handles that
// were opened through that group share it. Its methods take paths in the store, and
// treat a nil index as one that knows nothing.
type index struct {
	root   string
	copies *metadata.Consolidated
	paths  []string // relative to root and sorted, with the implied ones
	// after gives the place in paths that follows each, where a group's members start.
	after map[string]int
	// implied are the groups that hold listed nodes but are not listed themselves.
	implied map[string]bool
	empty   *metadata.Group
	// retired is set by a write through any of the handles, which must then see it.
	retired atomic.Bool
}

func (g *Group) indexOf(meta *metadata.Group) *index {
	if meta.Consolidated() == nil || g.config.withoutConsolidated {
		return nil
	}
	x := &index{root: g.path, copies: meta.Consolidated(), after: map[string]int{"": 0}, implied: map[string]bool{}}
	x.empty, _ = metadata.NewGroup(meta.Format(), metadata.Attributes{}) // The format is a valid one.
	add := func(path string) {
		x.paths = append(x.paths, path)
		x.after[path] = len(x.paths)
	}
	for _, path := range x.copies.Paths() {
		for _, parent := range node.Ancestors(path) {
			if _, listed := x.after[parent]; !listed {
				x.implied[parent] = true
				add(parent)
			}
		}
		add(path)
	}
	return x
}

func (x *index) usable() bool { return x != nil && !x.retired.Load() }

func (x *index) retire() {
	if x != nil {
		x.retired.Store(true)
	}
}

// lookup reports false for a node that must be looked for in the store.
func (x *index) lookup(path string) (n metadata.Node, ok bool, err error) {
	if !x.usable() {
		return n, false, nil
	}
	n, err = x.node(node.Relative(x.root, path))
	return n, !errors.Is(err, gozarr.ErrNotFound), err
}

func (x *index) node(relative string) (metadata.Node, error) {
	if x.implied[relative] {
		return metadata.Node{Group: x.empty}, nil
	}
	return x.copies.Node(relative)
}

// members yields the nodes in a group, or if deep all those beneath it.
func (x *index) members(dir string, deep bool, yield func(Member) bool) {
	dir = node.Relative(x.root, dir)
	prefix := node.Key(dir, "")
	for _, path := range x.paths[x.after[dir]:] {
		relative, ok := strings.CutPrefix(path, prefix)
		if !ok {
			return
		}
		if deep || !strings.Contains(relative, "/") {
			n, err := x.node(path)
			if !yield(Member{Path: relative, Node: n, Err: err}) {
				return
			}
		}
	}
}
