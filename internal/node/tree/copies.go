package tree

import (
	"iter"
	"strings"

	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// Copies answers questions about nodes from one group's consolidated metadata. Its methods
// take paths in the store. It is immutable.
type Copies struct {
	root   string
	copies *metadata.Consolidated
	paths  []string // relative to root and sorted, with the implicit ones
	// after gives the place in paths that follows each, where a group's members start.
	after map[string]int
	// implicit are the groups that hold listed nodes but are not listed themselves.
	implicit map[string]bool
	empty    *metadata.Group
}

// CopiesIn indexes the consolidated metadata of the group at a path, which must have some.
func CopiesIn(path string, g *metadata.Group) *Copies {
	c := &Copies{root: path, copies: g.Consolidated(), after: map[string]int{"": 0}, implicit: map[string]bool{}}
	c.empty, _ = metadata.NewGroup(g.Format(), metadata.Attributes{}) // The format is a valid one.
	add := func(relative string) {
		c.paths = append(c.paths, relative)
		c.after[relative] = len(c.paths)
	}
	for _, relative := range c.copies.Paths() {
		for _, parent := range node.Ancestors(relative) {
			if _, listed := c.after[parent]; !listed {
				c.implicit[parent] = true
				add(parent)
			}
		}
		add(relative)
	}
	return c
}

// Root returns the path of the group that holds the copies.
func (c *Copies) Root() string { return c.root }

// Member parses the copy of a node beneath the root. If there is none, its Err is
// [gozarr.ErrNotFound].
func (c *Copies) Member(path string) Member {
	relative := node.Relative(c.root, path)
	if c.implicit[relative] {
		return Member{Path: path, Node: metadata.Node{Group: c.empty}, Implicit: true}
	}
	n, err := c.copies.Node(relative)
	return Member{Path: path, Node: n, Err: err}
}

// Members yields the nodes in a group, or if deep all beneath it, in the order of [Scan].
func (c *Copies) Members(dir string, deep bool) iter.Seq[Member] {
	dir = node.Relative(c.root, dir)
	return func(yield func(Member) bool) {
		for _, relative := range c.paths[c.after[dir]:] {
			beneath, ok := strings.CutPrefix(relative, node.Key(dir, ""))
			if !ok {
				return
			}
			if (deep || !strings.Contains(beneath, "/")) && !yield(c.Member(node.Key(c.root, relative))) {
				return
			}
		}
	}
}
