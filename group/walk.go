package group

import (
	"context"
	"iter"
	"slices"

	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// A Member is a node beneath a group.
type Member struct {
	// Path is relative to the group.
	Path string
	Node metadata.Node
	// Err says why this node's metadata cannot be read. Node is then empty, and the
	// walk goes on without looking inside it.
	Err error
}

// Members yields the nodes directly in the group, sorted by name. Files and folders
// that hold no node are passed over. An error ends the sequence.
func (g *Group) Members(ctx context.Context) iter.Seq2[Member, error] { return g.members(ctx, false) }

// Walk is like [Group.Members] for every node beneath the group, each group ahead
// of what it holds. It never lists an array's chunks, and on a remote store it reads
// the nodes of one depth together.
func (g *Group) Walk(ctx context.Context) iter.Seq2[Member, error] { return g.members(ctx, true) }

func (g *Group) members(ctx context.Context, deep bool) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		found, err := g.find(ctx, deep)
		if err != nil {
			yield(Member{}, g.fail("list", err))
			return
		}
		for m := range found {
			if err := ctx.Err(); err != nil {
				yield(Member{}, g.fail("list", err))
				return
			}
			if !yield(Member{Path: node.Relative(g.path, m.Path), Node: m.Node, Err: m.Err}, nil) {
				return
			}
		}
	}
}

// find takes the members from the consolidated metadata at hand if it can, and otherwise from
// the store. If that cannot list, it looks for consolidated metadata further afield.
func (g *Group) find(ctx context.Context, deep bool) (iter.Seq[tree.Member], error) {
	s := g.state.Load()
	if s.index.usable() {
		return s.index.Members(g.path, deep), nil
	}
	found, err := tree.Browse(ctx, g.store, g.path, deep)
	if node.CannotList(g.store, err) && s.index == nil && !g.config.withoutConsolidated && !g.changed.Load() {
		described, err := node.FindCopies(ctx, g.store, g.path, s.meta, err)
		if err != nil {
			return nil, err
		}
		index := g.indexOf(described)
		g.state.CompareAndSwap(s, &state{meta: s.meta, index: index})
		if g.changed.Load() { // while the copies were on their way
			index.retire()
		}
		return index.Members(g.path, deep), nil
	}
	return slices.Values(found), err
}
