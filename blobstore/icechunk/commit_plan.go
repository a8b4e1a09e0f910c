package icechunk

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// A nodeChange is what a commit does at one path.
type nodeChange struct {
	*edit
	id format.NodeID // of the node that is there afterwards
	// A node that was deleted and made again is both deleted and created.
	created, deleted, updated bool
	indices                   format.Indices // of the chunks that were written or deleted, sorted
	// merged, if set, is stored in place of the session's document. It has other commits' changes too.
	merged []byte
}

// plan returns the changes in the order of their paths, or the first that Icechunk does not take.
// Nothing may write to the session meanwhile.
func (c *changes) plan() ([]*nodeChange, error) {
	if len(c.scratch) > 0 {
		key := slices.Min(slices.Collect(maps.Keys(c.scratch)))
		return nil, fmt.Errorf("%w: the session holds %.200q, which belongs to a copy, an append or a deletion that has not finished", gozarr.ErrInvalid, key)
	}
	var plan []*nodeChange
	for _, path := range slices.Sorted(maps.Keys(c.edits)) {
		e := c.edits[path]
		n := &nodeChange{edit: e, created: e.document != nil && !e.kept(), deleted: e.old != nil && e.removed}
		if e.kept() {
			n.id, n.updated = e.old.ID, e.shrunk || !bytes.Equal(e.document, e.old.Document)
		} else {
			n.id = format.NewNodeID()
		}
		if err := n.listChunks(); err != nil {
			return nil, err
		}
		if n.created {
			if err := c.checkPlace(e); err != nil {
				return nil, err
			}
		}
		if n.created || n.deleted || n.updated || n.indices.Len() > 0 {
			plan = append(plan, n)
		}
	}
	return plan, nil
}

func (n *nodeChange) listChunks() error {
	n.indices.Grow(len(n.chunks), len(n.layout.counts))
	sorted := slices.AppendSeq(make([]packedIndex, 0, len(n.chunks)), maps.Keys(n.chunks))
	slices.Sort(sorted)
	for _, packed := range sorted {
		index := packed.unpack()
		switch {
		case n.chunks[packed].length == 0:
			if !n.kept() {
				continue
			}
		case n.array == nil:
			return fmt.Errorf("%w: the session holds the chunk %.200q, but no array %.200q", gozarr.ErrInvalid, keyOf(n.path, index), n.path)
		case !n.layout.contains(index):
			return fmt.Errorf("%w: the chunk %.200q lies outside its array's grid of %v chunks", gozarr.ErrInvalid, keyOf(n.path, index), n.layout.counts)
		case !n.layout.native():
			return fmt.Errorf("%.200q: %w", keyOf(n.path, index), errKeyEncoding)
		}
		n.indices.Add(index)
	}
	return nil
}

// checkPlace refuses a new node beneath an array, and a new array above nodes.
func (c *changes) checkPlace(e *edit) error {
	refuse := func(node, array string) error {
		return fmt.Errorf("%w: the node %.200q lies beneath the array %.200q", gozarr.ErrInvalid, node, array)
	}
	for path := range ancestors(e.path) {
		above, old := c.edits[path], c.base.snapshot.Node(path)
		if above != nil && above.array != nil || above == nil && old != nil && old.Array != nil {
			return refuse(e.path, path)
		}
	}
	if e.array == nil {
		return nil
	}
	for _, old := range nodesAt(c.base.snapshot, e.path) {
		if below := c.edits[old.Path]; below == nil || below.kept() {
			return refuse(old.Path, e.path)
		}
	}
	return nil
}

// ancestors yields the paths above a node's, the nearest first.
func ancestors(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for above := range splits(path[1:]) {
			if above == path || !yield(above) {
				return
			}
		}
	}
}

// transactionOf returns the log of a plan.
func transactionOf(id format.ID, plan []*nodeChange) *format.Transaction {
	t := &format.Transaction{ID: id, Chunks: map[format.NodeID]format.Indices{}}
	note := func(node format.NodeID, array *format.Array, arrays, groups *[]format.NodeID) {
		if array != nil {
			*arrays = append(*arrays, node)
		} else {
			*groups = append(*groups, node)
		}
	}
	for _, n := range plan {
		if n.deleted {
			note(n.old.ID, n.old.Array, &t.DeletedArrays, &t.DeletedGroups)
		}
		if n.created {
			note(n.id, n.array, &t.NewArrays, &t.NewGroups)
		}
		if n.updated {
			note(n.id, n.array, &t.UpdatedArrays, &t.UpdatedGroups)
		}
		if n.indices.Len() > 0 {
			t.Chunks[n.id] = n.indices
		}
	}
	return t
}
