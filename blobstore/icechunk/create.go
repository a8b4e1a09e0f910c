package icechunk

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// Create makes a repository of spec 2 at the root of an empty store, with a branch "main" that has
// no nodes. The store must have compare-and-swap, and stay open while the repository is in use.
// If it holds anything, the error wraps [gozarr.ErrExists]. Of racing creators one wins.
func Create(ctx context.Context, store *blobstore.Store, opts ...Option) (*Repository, error) {
	store = store.Base()
	r := newRepository(store, opts...)
	if err := r.checkVacant(ctx); err != nil {
		return nil, err
	}
	first, err := r.writeFirstSnapshot(ctx)
	if err != nil {
		return nil, notApplied(err)
	}
	now := format.Timestamp(first.FlushedAt)
	file, err := format.EncodeRepo(&format.Repo{
		Spec:      format.LatestSpec,
		Branches:  []format.Ref{{Name: "main", Snapshot: first.ID}},
		Snapshots: []format.SnapshotInfo{infoOf(first, format.ID{})},
		Status:    format.Status{SetAt: now},
		Updates:   []format.Update{{Kind: format.RepoInitialized, UpdatedAt: now}},
	})
	if err != nil {
		return nil, err
	}
	err = store.Create(ctx, format.RepoKey, file)
	if errors.Is(err, gozarr.ErrExists) {
		return nil, r.errPresent()
	}
	if err != nil {
		// The reply may have been lost. The file has the time to the microsecond.
		if stored, _ := store.Get(ctx, format.RepoKey, maxStoredFile); store.Durable() || !bytes.Equal(stored, file) {
			return nil, err
		}
	}
	return r, nil
}

func (r *Repository) errPresent() error {
	return fmt.Errorf("%w: %s is an Icechunk repository", gozarr.ErrExists, r.store.URL())
}

// checkVacant refuses a store that holds more than what an unfinished creation leaves.
func (r *Repository) checkVacant(ctx context.Context) error {
	// An update that changes nothing finds out whether the store could make one.
	err := r.store.Update(ctx, format.RepoKey, maxStoredFile, func(_ []byte, exists bool) (blobstore.Change, error) {
		if exists {
			return blobstore.Change{}, r.errPresent()
		}
		return blobstore.Change{Skip: true}, nil
	})
	if err != nil {
		return err
	}
	for entry, err := range r.store.List(ctx, "") {
		switch {
		case err != nil:
			return err
		case entry.Key == format.RepoKey:
			return r.errPresent()
		case entry.Key != format.SnapshotKey(format.FirstSnapshot) && entry.Key != format.TransactionKey(format.FirstSnapshot):
			return fmt.Errorf("%w: %s holds %.200q, and a new Icechunk repository needs an empty place", gozarr.ErrExists, r.store.URL(), entry.Key)
		}
	}
	return nil
}

// writeFirstSnapshot returns the snapshot as it is stored, which may be by another creator.
func (r *Repository) writeFirstSnapshot(ctx context.Context) (*format.Snapshot, error) {
	first := &format.Snapshot{ID: format.FirstSnapshot, FlushedAt: format.Timestamp(0), Message: "Repository initialized"}
	var err error
	if first.Metadata, err = encodeMetadata(map[string]any{"__icechunk": map[string]bool{"is_root": true}}); err != nil {
		return nil, err
	}
	log, err := format.EncodeTransaction(&format.Transaction{ID: first.ID})
	if err != nil {
		return nil, err
	}
	file, err := format.EncodeSnapshot(first, nil)
	if err != nil {
		return nil, err
	}
	if err := r.store.Put(ctx, format.TransactionKey(first.ID), log); err != nil {
		return nil, err
	}
	if err := r.store.Create(ctx, format.SnapshotKey(first.ID), file); !errors.Is(err, gozarr.ErrExists) {
		return first, err
	}
	if first, err = r.readSnapshot(ctx, first.ID); err == nil && first.Spec != format.LatestSpec {
		err = fmt.Errorf("%w: %s holds the start of an Icechunk repository of spec 1", gozarr.ErrExists, r.store.URL())
	}
	return first, err
}

// infoOf returns a snapshot's entry in the repo file.
func infoOf(s *format.Snapshot, parent format.ID) format.SnapshotInfo {
	return format.SnapshotInfo{ID: s.ID, Parent: parent, FlushedAt: s.FlushedAt, Message: s.Message, Metadata: s.Metadata}
}
