package group

import (
	"sync/atomic"

	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// An index answers reads from one group's consolidated metadata. The handles that
// were opened through that group share it. A nil index is one that knows nothing.
type index struct {
	*tree.Copies
	// retired is set by a write through any of the handles, which must then see it.
	retired atomic.Bool
}

func (g *Group) indexOf(meta *metadata.Group) *index {
	if meta.Consolidated() == nil || g.config.withoutConsolidated || node.IgnoresCopies(g.store, meta) {
		return nil
	}
	return &index{Copies: tree.CopiesIn(g.path, meta)}
}

func (x *index) usable() bool { return x != nil && !x.retired.Load() }

func (x *index) retire() {
	if x != nil {
		x.retired.Store(true)
	}
}

// lookup reports false for a node that must be looked for in the store: one that has no copy,
// or a damaged copy, since its own documents may still be sound.
func (x *index) lookup(path string) (metadata.Node, bool) {
	if !x.usable() {
		return metadata.Node{}, false
	}
	m := x.Member(path)
	return m.Node, m.Err == nil
}
