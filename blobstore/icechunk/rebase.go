package icechunk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/sched"
)

const (
	// logsAhead is how many transaction logs a rebase fetches beyond the one that it is checking.
	logsAhead = 8
	// clashesNamed is how many clashes an error lists.
	clashesNamed = 10
)

// rebase moves the commit onto the branch's tip, unless it clashes with what led there.
//
// The transaction logs say which documents and chunks were written. They name nodes only by id, so
// clashes between paths are found in the tip's snapshot.
func (c *committer) rebase(ctx context.Context, repo *format.Repo, tip format.ID) error {
	logs, complete, err := c.logsUpTo(repo, tip)
	if err != nil {
		return err
	}
	found := &clashes{seen: map[string]bool{}}
	read := func(ctx context.Context, id format.ID, _ int) (*format.Transaction, error) {
		return c.r.readTransaction(ctx, id)
	}
	for log, err := range sched.Ahead(ctx, slices.Values(logs), logsAhead, read) {
		if err != nil {
			return err
		}
		found.inLog(c.plan, log)
	}
	snapshot, err := c.r.readSnapshot(ctx, tip)
	if err != nil {
		return err
	}
	plan := slices.DeleteFunc(slices.Clone(c.plan), func(n *nodeChange) bool { return c.madeByBoth(n, snapshot) })
	for _, n := range plan {
		found.atPath(n, c.changes.Load(), c.parent.snapshot, snapshot)
		found.unlogged(n, c.parent.snapshot, snapshot, complete)
	}
	if err := found.err(tip); err != nil {
		return err
	}
	c.plan, c.parent, c.draft = withoutRepeatedDeletions(plan, snapshot), c.r.newIndex(snapshot, repoFile{c.r, repo}), nil
	return nil
}

// logsUpTo returns the ids of the transaction logs from the parent to the tip, oldest first. They
// may be incomplete if commits were expired by a release of Icechunk that keeps no record of theirs.
func (c *committer) logsUpTo(repo *format.Repo, tip format.ID) (logs []format.ID, complete bool, _ error) {
	parent := c.parent.snapshot.ID
	for id, steps := tip, 0; id != parent; steps++ {
		info := repo.Snapshot(id)
		if info == nil || steps > len(repo.Snapshots) {
			return nil, false, fmt.Errorf("%w: the branch is now at snapshot %v, which does not descend from %v: it was reset, or that snapshot was amended or expired", gozarr.ErrConflict, tip, parent)
		}
		logs = append(logs, id)
		for _, pruned := range slices.Backward(info.PrunedLogs) {
			logs, complete = append(logs, pruned), true
		}
		id = info.Parent
	}
	slices.Reverse(logs)
	expired := slices.ContainsFunc(repo.Updates, func(u format.Update) bool { return u.Kind == format.ExpirationRan && u.UpdatedAt > c.opened })
	return logs, complete || !expired, nil
}

func (r *Repository) readTransaction(ctx context.Context, id format.ID) (*format.Transaction, error) {
	log, err := readFile(ctx, r, format.TransactionKey(id), maxStoredFile, func(file []byte) (*format.Transaction, error) {
		return format.DecodeTransaction(file, id)
	})
	if errors.Is(err, gozarr.ErrNotFound) {
		return nil, fmt.Errorf("%w: the branch has moved, and the transaction log of snapshot %v is gone, so a clash cannot be ruled out", gozarr.ErrConflict, id)
	}
	return log, err
}

// madeByBoth reports whether a change makes a group to hold new nodes, and the tip has got the same
// group. Writers of different arrays make the groups above them without a thought, so that is no clash.
func (c *committer) madeByBoth(n *nodeChange, tip *format.Snapshot) bool {
	theirs := tip.Node(n.path)
	if !n.created || n.old != nil || n.array != nil || theirs == nil || !sameDocument(theirs.Document, n.document) {
		return false
	}
	return slices.ContainsFunc(c.plan, func(other *nodeChange) bool { return other != n && other.created && within(other.path, n.path) })
}

// sameDocument compares two documents, without some of their members.
func sameDocument(a, b []byte, without ...string) bool {
	parse := func(document []byte) jsondoc.Value {
		value, _ := jsondoc.Parse(document)
		members, _ := value.Object()
		// Writers differ on whether they spell out that a group has neither of these.
		for _, name := range []string{"attributes", "consolidated_metadata"} {
			if members.Get(name).IsEmpty() {
				members = members.Without(name)
			}
		}
		return members.Without(without...).Value()
	}
	return jsondoc.Same(parse(a), parse(b))
}

// withoutRepeatedDeletions leaves out the deletions of nodes that the tip no longer has.
func withoutRepeatedDeletions(plan []*nodeChange, tip *format.Snapshot) (rest []*nodeChange) {
	for _, n := range plan {
		n.deleted = n.deleted && tip.Node(n.path) != nil
		if n.created || n.deleted || n.kept() {
			rest = append(rest, n)
		}
	}
	return rest
}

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
		f.withWrites(n, updated[n.old.ID], len(chunks) > 0)
		if !n.kept() {
			continue
		}
		for _, index := range chunks {
			if _, ours := n.chunks[packIndex(index)]; ours {
				f.add("both wrote the chunk %.200q", keyOf(n.path, index))
			}
		}
	}
}

// withWrites checks a change to an old node whose document or chunks another commit wrote.
func (f *clashes) withWrites(n *nodeChange, document, chunks bool) {
	switch {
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

// unlogged checks a change to an old node by the snapshots alone. They do not say which chunks
// differ, so that is left to the logs if those are complete.
func (f *clashes) unlogged(n *nodeChange, parent, tip *format.Snapshot, complete bool) {
	before, after := parent.Node(n.path), tip.Node(n.path)
	if n.old == nil || before == nil || after == nil || before.ID != after.ID {
		return
	}
	chunks := !complete && before.Array != nil && after.Array != nil && !sameManifests(before.Array.Manifests, after.Array.Manifests)
	f.withWrites(n, !bytes.Equal(before.Document, after.Document), chunks)
	if chunks && len(n.indices) > 0 {
		f.add("both wrote chunks of %.200q, and expired commits may not say which", n.path)
	}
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
