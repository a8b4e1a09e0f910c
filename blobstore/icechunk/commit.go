package icechunk

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// maxNoteBytes limits a commit's message, and its metadata as JSON. Both lie in the repo file,
// which every reader fetches.
const maxNoteBytes = 1 << 20

// ErrNoChanges reports a commit of a session that has changed nothing. It wraps [gozarr.ErrInvalid].
var ErrNoChanges = fmt.Errorf("%w: the session has no changes to commit", gozarr.ErrInvalid)

// A CommitOption configures a commit.
type CommitOption func(*commitOptions)

type commitOptions struct {
	metadata   map[string]any
	allowEmpty bool
}

// WithMetadata records values with a commit, as [encoding/json] encodes them. [Repository.Log] gives
// them back.
func WithMetadata(metadata map[string]any) CommitOption {
	return func(o *commitOptions) { o.metadata = metadata }
}

// WithAllowEmpty makes a commit even if nothing has changed, in place of [ErrNoChanges].
func WithAllowEmpty() CommitOption { return func(o *commitOptions) { o.allowEmpty = true } }

// Commit makes the session's changes the branch's next snapshot, all at once. It waits for writes
// that are under way. Afterwards the session's store reads the new snapshot, and takes no writes.
//
// If the branch has moved on, the changes are applied on top of it, unless they clash with what was
// committed meanwhile. Then the error wraps [gozarr.ErrConflict] and names what clashed: discard the
// session, and do the work again in a new one.
//
// After an error the branch is as it was, and the session can be changed and committed again. The
// exception is [gozarr.ErrOutcomeUnknown], when the store could not say whether it took the commit.
// Then call Commit again: it returns the snapshot if there is one, and never makes a second.
func (s *Session) Commit(ctx context.Context, message string, opts ...CommitOption) (SnapshotID, error) {
	s.gate.Lock()
	defer s.gate.Unlock()
	if err := s.commit(ctx, message, opts); err != nil {
		return SnapshotID{}, fmt.Errorf("commit to the branch %.200q of %s: %w", s.branch, s.r.store.URL(), err)
	}
	return s.Snapshot(), nil
}

func (s *Session) commit(ctx context.Context, message string, opts []CommitOption) error {
	switch {
	case s.closed == errInDoubt && s.update.applied != nil: // Only the disk's confirmation was missing.
		s.closed = errCommitted
		return nil
	case s.closed != nil && s.closed != errInDoubt:
		return s.closed
	}
	c, err := s.newCommitter(message, opts)
	if err != nil && s.closed == errInDoubt {
		return errUnknown(err)
	} else if err != nil {
		return err
	}
	// The files are first written outside the update, which on local disk holds up other writers.
	if s.closed == nil {
		err = c.prepare(ctx)
	}
	if err == nil {
		err = s.update.run(ctx, func(repo *format.Repo) (format.Update, error) { return c.apply(ctx, repo) })
	}
	s.conclude(ctx, err)
	return err
}

// conclude puts the session into the state that the outcome of a commit calls for, and deletes the
// files that turned out not to be needed.
func (s *Session) conclude(ctx context.Context, err error) {
	if len(s.update.pending) > 0 {
		s.closed = errInDoubt
		return
	}
	s.closed = nil
	unused := s.files.forCommits
	if applied := s.update.applied; applied != nil {
		d := s.drafts[applied.New]
		old := s.changes.Swap(newChanges(s.r.newIndex(d.snapshot, d.history)))
		used := d.files()
		unused = append(slices.DeleteFunc(unused, func(key string) bool { return used[key] }), old.files(false)...)
		s.closed = errCommitted
		if err != nil {
			s.closed = errInDoubt
		}
	}
	s.r.deleteFiles(ctx, unused)
	s.files.forCommits = nil
	clear(s.drafts)
}

// A committer is one call of Commit.
type committer struct {
	*Session
	message  string
	metadata []format.MetadataItem
	plan     []*nodeChange
	// parent is the latest snapshot that the plan is known not to clash with.
	parent *snapshotIndex
	// draft is the plan applied to parent, or nil.
	draft *draft
	// manifests has what was written for each array, in case a rebase leaves that valid.
	manifests map[*nodeChange]*arrayManifests
}

func (s *Session) newCommitter(message string, opts []CommitOption) (c *committer, err error) {
	var o commitOptions
	for _, opt := range opts {
		opt(&o)
	}
	switch {
	case len(message) > maxNoteBytes:
		return nil, fmt.Errorf("%w: the message has %d bytes, and the limit is %d", gozarr.ErrTooLarge, len(message), maxNoteBytes)
	case !utf8.ValidString(message):
		return nil, fmt.Errorf("%w: the message is not text in UTF-8", gozarr.ErrInvalid)
	}
	changes := s.changes.Load()
	c = &committer{Session: s, message: message, parent: changes.base, manifests: map[*nodeChange]*arrayManifests{}}
	if c.metadata, err = encodeMetadata(o.metadata); err != nil {
		return nil, err
	}
	if c.plan, err = changes.plan(); err != nil {
		return nil, err
	}
	if len(c.plan) == 0 && !o.allowEmpty && s.closed == nil {
		return nil, ErrNoChanges
	}
	return c, nil
}

func (c *committer) prepare(ctx context.Context) error {
	repo, err := readFile(ctx, c.r, format.RepoKey, maxStoredFile, format.DecodeRepo)
	if err == nil {
		_, err = c.r.writeSettings(repo)
	}
	if err == nil {
		_, err = c.apply(ctx, repo)
	}
	return err
}

// apply is the commit's change to the repo file. It first writes a snapshot on top of the branch's,
// unless it has one.
func (c *committer) apply(ctx context.Context, repo *format.Repo) (entry format.Update, err error) {
	branch := refNamed(repo.Branches, c.branch)
	if branch < 0 {
		return entry, fmt.Errorf("%w: the branch has been deleted", gozarr.ErrConflict)
	}
	if tip := repo.Branches[branch].Snapshot; tip != c.parent.snapshot.ID {
		if err := c.rebase(ctx, repo, tip); err != nil {
			return entry, err
		}
	}
	if c.draft == nil {
		if c.draft, err = c.writeDraft(ctx, repo); err != nil {
			return entry, err
		}
	}
	snapshot := c.draft.snapshot
	c.drafts[snapshot.ID] = c.draft
	repo.AddSnapshot(infoOf(snapshot, c.parent.snapshot.ID))
	repo.Branches[branch].Snapshot = snapshot.ID
	return format.Update{Kind: format.NewCommit, Name: c.branch, New: snapshot.ID}, nil
}

func encodeMetadata(metadata map[string]any) (items []format.MetadataItem, _ error) {
	text, err := json.Marshal(metadata)
	if len(text) > maxNoteBytes {
		return nil, fmt.Errorf("%w: the metadata has %d bytes as JSON, and the limit is %d", gozarr.ErrTooLarge, len(text), maxNoteBytes)
	}
	var plain map[string]any
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		err = decoder.Decode(&plain)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: the metadata: %w", gozarr.ErrInvalid, err)
	}
	for _, name := range slices.Sorted(maps.Keys(plain)) {
		value, err := flat.EncodeFlex(plain[name])
		if err != nil {
			return nil, fmt.Errorf("the metadata %.200q: %w", name, err)
		}
		items = append(items, format.MetadataItem{Name: name, Value: value})
	}
	return items, nil
}
