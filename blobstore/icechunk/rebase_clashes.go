package icechunk

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// clashesNamed is how many clashes an error lists.
const clashesNamed = 10

// clashes collects the reasons why a commit cannot be rebased.
type clashes struct {
	seen  map[string]bool
	named []string
	more  bool
}

func (f *clashes) add(format string, args ...any) {
	if f.more {
		return
	}
	switch text := fmt.Sprintf(format, args...); {
	case f.seen[text]:
	case len(f.named) == clashesNamed:
		f.more = true
	default:
		f.seen[text], f.named = true, append(f.named, text)
	}
}

func (f *clashes) err(tip format.ID) error {
	if len(f.named) == 0 {
		return nil
	}
	text := strings.Join(f.named, "; ")
	if f.more {
		text += "; and more"
	}
	return fmt.Errorf("%w with what was committed meanwhile, up to snapshot %v: %s", gozarr.ErrConflict, tip, text)
}

// inLog checks the changes to old nodes against another commit.
func (f *clashes) inLog(plan []*nodeChange, log *format.Transaction) {
	if len(plan) > 0 {
		for _, path := range log.Moves {
			f.add("%.200q was moved", path)
		}
	}
	updated := map[format.NodeID]bool{}
	for _, id := range slices.Concat(log.UpdatedArrays, log.UpdatedGroups) {
		updated[id] = true
	}
	for _, n := range plan {
		if n.old == nil {
			continue
		}
		chunks := log.Chunks[n.old.ID]
		f.withWrites(n, updated[n.old.ID], chunks.Len() > 0)
		if !n.kept() {
			continue
		}
		for _, index := range chunks.All() {
			if _, ours := n.chunks[packIndex(index)]; ours {
				f.bothWrote(n, index)
			}
		}
	}
}

// withWrites checks a change to an old node whose document or chunks another commit wrote.
func (f *clashes) withWrites(n *nodeChange, document, chunks bool) {
	switch {
	case n.merged != nil:
	case n.removed && (document || chunks):
		f.add("%.200q was changed, and this session deletes it", n.path)
	case document && n.updated:
		f.add("both changed the metadata of %.200q", n.path)
	case document:
		f.add("the metadata of %.200q was changed, and this session writes its chunks", n.path)
	case chunks && n.updated && (n.shrunk || !sameDocument(n.document, n.old.Document, "attributes", "shape", "dimension_names")):
		f.add("chunks of %.200q were written, and this session shrinks it or changes how it is stored", n.path)
	}
}

// inSnapshots checks a change to an old node by what differs between the parent and the tip.
func (f *clashes) inSnapshots(ctx context.Context, n *nodeChange, parent, tip *snapshotIndex) error {
	before, after := parent.snapshot.Node(n.path), tip.snapshot.Node(n.path)
	if n.old == nil || before == nil || after == nil || before.ID != after.ID {
		return nil
	}
	chunks := before.Array != nil && after.Array != nil && !sameManifests(before.Array.Manifests, after.Array.Manifests)
	f.withWrites(n, !bytes.Equal(before.Document, after.Document), chunks)
	if !chunks || len(f.named) > 0 {
		return nil
	}
	old, current := parent.array(before), tip.array(after)
	for _, index := range n.indices.All() {
		if same, err := sameChunk(ctx, old, current, index); err != nil {
			return err
		} else if !same {
			f.bothWrote(n, index)
		}
	}
	return nil
}

// sameChunk reports whether two versions of an array have the same reference to a chunk, or none.
// It reads no manifest that they share.
func sameChunk(ctx context.Context, a, b *storedArray, index []uint32) (bool, error) {
	if !a.contains(index) {
		return true, nil
	}
	at := boxAt(index, a.counts)
	inA, inB := a.extents.meeting(at), b.extents.meeting(at)
	if slices.EqualFunc(inA, inB, func(i, j int) bool { return a.node.Array.Manifests[i].ID == b.node.Array.Manifests[j].ID }) {
		return true, nil
	}
	x, _, err := a.findIn(ctx, inA, index)
	if err != nil {
		return false, err
	}
	y, _, err := b.findIn(ctx, inB, index)
	return x.Kind == y.Kind && bytes.Equal(x.Data, y.Data) && x.File == y.File && x.Location == y.Location &&
		x.Offset == y.Offset && x.Length == y.Length && x.ETag == y.ETag && x.Modified == y.Modified, err
}

func (f *clashes) bothWrote(n *nodeChange, index []uint32) {
	f.add("both wrote the chunk %.200q", keyOf(n.path, index))
}

// atPath checks that a change finds the hierarchy around it as it needs it.
func (f *clashes) atPath(n *nodeChange, ours *changes, parent, tip *format.Snapshot) {
	theirs := tip.Node(n.path)
	switch {
	case theirs == nil && n.kept():
		f.add("%.200q was deleted, and this session changes it", n.path)
	case theirs != nil && n.old == nil:
		f.add("both created %.200q", n.path)
	case theirs != nil && (theirs.ID != n.old.ID || (theirs.Array == nil) != (n.old.Array == nil)):
		f.add("%.200q was replaced, and this session changes it", n.path)
	}
	if n.deleted || n.created && n.array != nil {
		for _, below := range nodesAt(tip, n.path) {
			if old := parent.Node(below.Path); below != theirs && (old == nil || old.ID != below.ID) {
				f.add("%.200q was created beneath %.200q, which this session deletes or makes an array", below.Path, n.path)
			}
		}
	}
	if !n.created {
		return
	}
	for path := range ancestors(n.path) {
		if e := ours.edits[path]; e != nil && e.old != nil && e.removed {
			continue // The session replaces that node, which is a change of its own.
		}
		switch before, after := parent.Node(path), tip.Node(path); {
		case after != nil && after.Array != nil:
			f.add("%.200q was made an array, and this session creates %.200q", path, n.path)
		case before != nil && (after == nil || after.ID != before.ID):
			f.add("%.200q was deleted, and this session creates %.200q", path, n.path)
		}
	}
}
