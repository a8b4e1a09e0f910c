package convention

import (
	"strings"

	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// A Node is an array or a group, with its path.
type Node struct {
	Path string
	metadata.Node
}

// A Hierarchy lets a convention look at the nodes around the one that it is asked about. It has
// those that the operation covers, which may be a single array. It is immutable.
type Hierarchy struct {
	nodes    []Node
	byPath   map[string]Node
	children map[string][]Node
}

// NewHierarchy indexes some nodes, and keeps the slice.
func NewHierarchy(nodes []Node) *Hierarchy {
	h := &Hierarchy{nodes: nodes, byPath: make(map[string]Node, len(nodes)), children: map[string][]Node{}}
	for _, n := range nodes {
		h.byPath[n.Path] = n
		if n.Path != "" {
			h.children[parentOf(n.Path)] = append(h.children[parentOf(n.Path)], n)
		}
	}
	return h
}

// HierarchyOf indexes those of some members whose metadata could be read.
func HierarchyOf(members []tree.Member) *Hierarchy {
	var nodes []Node
	for _, m := range members {
		if m.Err == nil {
			nodes = append(nodes, Node{m.Path, m.Node})
		}
	}
	return NewHierarchy(nodes)
}

func parentOf(path string) string { return path[:max(0, strings.LastIndexByte(path, '/'))] }

// Nodes returns all the nodes, in the order given. The caller must not change the slice.
func (h *Hierarchy) Nodes() []Node { return h.nodes }

// At returns the node at a path, or the zero Node.
func (h *Hierarchy) At(path string) Node { return h.byPath[path] }

// Parent returns the group that holds a node, or the zero Node.
func (h *Hierarchy) Parent(n Node) Node {
	if n.Path == "" {
		return Node{}
	}
	return h.byPath[parentOf(n.Path)]
}

// Children returns the nodes directly in a group. The caller must not change the slice.
func (h *Hierarchy) Children(group Node) []Node { return h.children[group.Path] }
