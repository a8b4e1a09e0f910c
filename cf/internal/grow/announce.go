package grow

import (
	"context"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// Announce adds a new group and its arrays to the consolidated metadata of the groups above it, and
// reports whether any has some. It leaves their other entries alone, which an append may be changing.
func Announce(ctx context.Context, st *blobstore.Store, path string, arrays map[string]*metadata.Array) (listed bool, _ error) {
	t, err := Open(ctx, st, path)
	if err != nil {
		return false, err
	}
	defer t.Close()
	for i, h := range t.holders {
		if _, isRows := h.group.Attributes().Raw(node.DatasetAttribute); isRows || h.group.Consolidated() == nil {
			continue
		}
		nodes := map[string]metadata.Node{}
		for name, m := range arrays {
			nodes[node.Key(h.relative, name)] = metadata.Node{Array: m}
		}
		for _, between := range t.holders[:i] {
			relative, _ := node.Clean(h.relative[:len(h.relative)-len(between.relative)])
			nodes[relative] = metadata.Node{Group: between.group}
		}
		err := node.UpdateCopies(ctx, h.folder, "", t.format, func(old *metadata.Consolidated) (*metadata.Consolidated, error) {
			if old == nil {
				return nil, nil
			}
			listed = true
			return old.Without(h.relative).With(nodes) // The group may have replaced another.
		})
		if err != nil {
			return false, err
		}
	}
	return listed, nil
}
