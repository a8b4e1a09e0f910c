package group

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node"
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
		visit := func(m Member) bool {
			if err := ctx.Err(); err != nil {
				yield(Member{}, g.fail("list", err))
				return false
			}
			return yield(m, nil)
		}
		if index := g.state.Load().index; index.usable() {
			index.members(g.path, deep, visit)
			return
		}
		found, err := scan(ctx, g.store, g.path, deep)
		if errors.Is(err, gozarr.ErrUnsupported) {
			err = fmt.Errorf("this store can be browsed only through consolidated metadata: %w", err)
		}
		if err != nil {
			yield(Member{}, g.fail("list", err))
			return
		}
		for _, f := range found {
			if !visit(Member{Path: node.Relative(g.path, f.path), Node: f.node, Err: f.err}) {
				return
			}
		}
	}
}
