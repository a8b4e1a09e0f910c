package icechunk

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// A draft is a snapshot whose files are stored, and that the repo file may not list.
type draft struct {
	snapshot *format.Snapshot
	history  history
}

// files returns the keys of the metadata files that the snapshot needs.
func (d *draft) files() map[string]bool {
	keys := map[string]bool{format.SnapshotKey(d.snapshot.ID): true, format.TransactionKey(d.snapshot.ID): true}
	for _, m := range d.snapshot.Manifests {
		keys[format.ManifestKey(m.ID)] = true
	}
	return keys
}

// writeDraft stores the manifests, the snapshot and the transaction log of the plan on top of the parent.
func (c *committer) writeDraft(ctx context.Context, repo *format.Repo) (*draft, error) {
	parent := c.parent.snapshot
	nodes := c.changedNodes()
	if err := c.writeManifests(ctx, nodes); err != nil {
		return nil, err
	}
	s := &format.Snapshot{
		Spec:      format.LatestSpec,
		ID:        format.NewID(),
		FlushedAt: format.Timestamp(parent.FlushedAt),
		Message:   c.message,
		Metadata:  c.metadata,
		Extra:     parent.Extra,
		Raw:       parent.Raw,
	}
	for _, old := range parent.Nodes {
		if _, changed := nodes[old.Path]; !changed {
			s.Nodes = append(s.Nodes, old)
		}
	}
	for _, node := range nodes {
		if node != nil {
			s.Nodes = append(s.Nodes, *node)
		}
	}
	slices.SortFunc(s.Nodes, func(a, b format.Node) int { return strings.Compare(a.Path, b.Path) })
	if err := c.listManifests(s); err != nil {
		return nil, err
	}
	writes, writeCtx := errgroup.WithContext(ctx)
	writes.Go(func() error {
		file, err := format.EncodeSnapshot(s, parent)
		return c.files.putEncoded(writeCtx, format.SnapshotKey(s.ID), file, err)
	})
	writes.Go(func() error {
		file, err := format.EncodeTransaction(transactionOf(s.ID, c.plan))
		return c.files.putEncoded(writeCtx, format.TransactionKey(s.ID), file, err)
	})
	if err := writes.Wait(); err != nil {
		return nil, err
	}
	return &draft{snapshot: s, history: repoFile{c.r, repo}}, c.files.sync(ctx)
}

// changedNodes returns the node at each path of the plan, or nil if there is none. A kept array
// still has the manifests that it has in the parent.
func (c *committer) changedNodes() map[string]*format.Node {
	nodes := map[string]*format.Node{}
	for _, n := range c.plan {
		if n.document == nil {
			nodes[n.path] = nil
			continue
		}
		node := format.Node{ID: n.id, Path: n.path}
		if n.kept() {
			node = *c.parent.snapshot.Node(n.path)
		}
		node.Document = n.document
		if n.merged != nil {
			node.Document = n.merged
		}
		if n.array != nil {
			node.Array = mergeArray(n.array, node.Array)
		}
		nodes[n.path] = &node
	}
	return nodes
}

// mergeArray returns an array's new description, with what the old one has beside that.
func mergeArray(described, old *format.Array) *format.Array {
	a := &format.Array{Shape: slices.Clone(described.Shape), DimensionNames: slices.Clone(described.DimensionNames)}
	if old == nil {
		return a
	}
	a.Manifests = old.Manifests
	for d := range min(len(a.Shape), len(old.Shape)) {
		a.Shape[d].Raw = old.Shape[d].Raw
	}
	for d := range min(len(a.DimensionNames), len(old.DimensionNames)) {
		if name := old.DimensionNames[d]; name.Name == a.DimensionNames[d].Name && name.Named == a.DimensionNames[d].Named {
			a.DimensionNames[d] = name
		}
	}
	return a
}

// listManifests gives a snapshot the list of the files that its arrays refer to.
func (c *committer) listManifests(s *format.Snapshot) error {
	written, used := map[format.ID]format.ManifestInfo{}, map[format.ID]format.ManifestInfo{}
	for _, array := range c.manifests {
		for _, info := range array.files {
			written[info.ID] = info
		}
	}
	for _, node := range s.Nodes {
		if node.Array == nil {
			continue
		}
		for _, m := range node.Array.Manifests {
			info, found := written[m.ID]
			if !found {
				info, found = c.parent.snapshot.Manifest(m.ID)
			}
			if !found {
				return c.r.fileError(format.SnapshotKey(c.parent.snapshot.ID), fmt.Errorf("%w: it does not list manifest %v, which the array %.200q uses", gozarr.ErrCorrupt, m.ID, node.Path))
			}
			used[m.ID] = info
		}
	}
	s.Manifests = slices.SortedFunc(maps.Values(used), func(a, b format.ManifestInfo) int { return a.ID.Compare(b.ID) })
	return nil
}
