package icechunk

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/node/address"
)

var (
	errCommitted = fmt.Errorf("the session has been committed, and is %w", gozarr.ErrReadOnly)
	errDiscarded = fmt.Errorf("the session has been discarded, and is %w", gozarr.ErrReadOnly)
	errInDoubt   = fmt.Errorf("the session is %w until another call of Commit has found out whether it was committed", gozarr.ErrReadOnly)
)

// A Session is a change to a branch that others do not see until it is committed. It is safe for
// concurrent use. End it with [Session.Commit] or [Session.Discard].
type Session struct {
	r        *Repository
	branch   string
	settings format.Settings
	store    *blobstore.Store
	changes  atomic.Pointer[changes]

	// gate is shared by writes, and held alone by Commit and Discard. It guards the fields below.
	gate   sync.RWMutex
	closed error // why the session takes no writes
	files  *newFiles
	update update
	drafts map[format.ID]*draft
}

// Session starts a change to a branch, from the snapshot that it is at now. It refuses a repository
// of spec 1 or with a read-only status ([gozarr.ErrReadOnly]), and a store that has no
// compare-and-swap ([gozarr.ErrUnsupported]).
func (r *Repository) Session(ctx context.Context, branch string) (*Session, error) {
	if err := r.checkSpec(); err != nil {
		return nil, err
	}
	// Reading the file by an update that changes nothing finds out whether the store could commit.
	var repo *format.Repo
	err := r.store.Update(ctx, format.RepoKey, maxStoredFile, func(file []byte, exists bool) (_ blobstore.Change, err error) {
		repo, err = r.decodeRepo(file, exists)
		return blobstore.Change{Skip: true}, err
	})
	if err != nil {
		return nil, err
	}
	s := &Session{r: r, branch: branch, files: newFilesIn(r.store), update: update{r: r}, drafts: map[format.ID]*draft{}}
	if s.settings, err = r.writeSettings(repo); err != nil {
		return nil, err
	}
	id, err := r.resolveIn(ctx, repo, Branch(branch))
	if err != nil {
		return nil, err
	}
	snapshot, err := r.readSnapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	s.changes.Store(newChanges(r.newIndex(snapshot, repoFile{r, repo})))
	s.store = blobstore.NewIndexed(r.store, sessionIndex{s}, blobstore.IndexOptions{Adapter: address.IcechunkAdapter(Branch(branch).String())})
	return s, nil
}

// Store returns the session as a store: the snapshot that it began at, with its own writes. Closing
// that store neither commits nor discards.
//
// It takes what Icechunk does: each node's zarr.json, and chunks with keys such as "c/0/1". Chunks
// may come before their array. Deleting an array's zarr.json deletes its chunks, and shrinking the
// array deletes those that are cut off. Names that start with "__gozarr_" may hold anything, and
// must be gone by the commit.
func (s *Session) Store() *blobstore.Store { return s.store }

// Snapshot returns the snapshot that the session began at or, once it is committed, the one that it made.
func (s *Session) Snapshot() SnapshotID { return SnapshotID(s.changes.Load().base.snapshot.ID) }

// Discard ends the session without a commit, and deletes the chunks that it stored. Its store then
// reads the snapshot that it began at, and takes no writes. After a commit Discard does nothing,
// so it can be deferred. Chunks that cannot be deleted within 30 seconds are left as garbage.
//
// If the outcome of a commit is still unknown, nothing is deleted, and the error wraps
// [gozarr.ErrOutcomeUnknown].
func (s *Session) Discard() error {
	s.gate.Lock()
	defer s.gate.Unlock()
	switch s.closed {
	case errInDoubt:
		return fmt.Errorf("%w: the session may have been committed", gozarr.ErrOutcomeUnknown)
	case nil:
		s.closed = errDiscarded
		old := s.changes.Swap(newChanges(s.changes.Load().base))
		s.r.deleteFiles(context.Background(), old.files(true))
	}
	return nil
}
