package icechunk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/sched"
)

// logsAhead is how many transaction logs a rebase fetches beyond the one that it is checking.
const logsAhead = 8

// rebase moves the commit onto the branch's tip, unless it clashes with what led there.
//
// It needs both the transaction logs and the tip's snapshot. Only a log shows a write that left no
// trace, such as the fill value over nothing. Only the snapshot shows paths, and what was done by
// commits that have been expired with no record of their logs.
func (c *committer) rebase(ctx context.Context, repo *format.Repo, tipID format.ID) error {
	logs, err := logsBetween(repo, c.parent.snapshot.ID, tipID)
	if err != nil {
		return err
	}
	snapshot, err := c.r.readSnapshot(ctx, tipID)
	if err != nil {
		return err
	}
	tip := c.r.newIndex(snapshot, repoFile{c.r, repo})
	plan := slices.DeleteFunc(slices.Clone(c.plan), func(n *nodeChange) bool { return c.madeByBoth(n, snapshot) })
	for _, n := range plan {
		n.merged = nil
		if theirs := snapshot.Node(n.path); n.updated && n.array == nil && theirs != nil && !bytes.Equal(theirs.Document, n.old.Document) {
			n.merged = mergeGroups(n.old.Document, n.document, theirs.Document)
		}
	}
	found := &clashes{seen: map[string]bool{}}
	read := func(ctx context.Context, id format.ID, _ int) (*format.Transaction, error) {
		return c.r.readTransaction(ctx, id)
	}
	for log, err := range sched.Ahead(ctx, slices.Values(logs), logsAhead, read) {
		if err != nil {
			return err
		}
		found.inLog(plan, log)
	}
	for _, n := range plan {
		found.atPath(n, c.changes.Load(), c.parent.snapshot, snapshot)
		if err := found.inSnapshots(ctx, n, c.parent, tip); err != nil {
			return err
		}
	}
	if len(found.named) == 0 {
		found.inConsolidated(c.changes.Load(), snapshot)
	}
	if err := found.err(tipID); err != nil {
		return err
	}
	c.plan, c.parent, c.draft = withoutRepeatedDeletions(plan, snapshot), tip, nil
	return nil
}

// logsBetween returns the ids of the transaction logs that lead from a snapshot to the branch's tip, oldest first.
func logsBetween(repo *format.Repo, parent, tip format.ID) (logs []format.ID, _ error) {
	for id, steps := tip, 0; id != parent; steps++ {
		info := repo.Snapshot(id)
		if info == nil || steps > len(repo.Snapshots) {
			return nil, fmt.Errorf("%w: the branch is now at snapshot %v, which does not descend from %v: it was reset, or that snapshot was amended or expired", gozarr.ErrConflict, tip, parent)
		}
		logs = append(logs, id)
		for _, pruned := range slices.Backward(info.PrunedLogs) {
			logs = append(logs, pruned)
		}
		id = info.Parent
	}
	slices.Reverse(logs)
	return logs, nil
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

// sameDocument compares two documents, without some of their members. Nil stands for no node.
func sameDocument(a, b []byte, without ...string) bool {
	if same := bytes.Equal(a, b); same || a == nil || b == nil {
		return same
	}
	parse := func(document []byte) jsondoc.Value {
		value, _ := jsondoc.Parse(document)
		members, _ := value.Object()
		// Writers differ on whether they spell out that a group has neither of these.
		for _, name := range []string{"attributes", consolidatedField} {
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
