// Package icechunk reads and writes Icechunk repositories: Zarr v3 hierarchies with commits,
// branches and tags, kept in any other store. Importing it lets [blobstore.Open] take their
// addresses, such as
//
//	s3://bucket/repo|icechunk://branch.main/t2m
//
// Spec versions 1 and 2 are read. A virtual chunk that lies outside the repository is followed only
// if the store beneath was opened with [blobstore.WithAllowedRefs].
package icechunk

import (
	"context"
	"errors"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/node/address"
)

// maxStoredFile limits the repo file and a snapshot, as they are stored. A snapshot of a hundred
// thousand nodes takes about 10 MiB.
const maxStoredFile = 256 << 20

// A Repository is an Icechunk repository in a store. Each call looks at the branches and tags
// afresh, so it sees what others have committed. It is safe for concurrent use.
type Repository struct {
	store     *blobstore.Store
	spec      int
	manifests *manifestCache
}

// An Option configures a repository as it is opened.
type Option func(*Repository)

// WithManifestCache sets how many bytes of manifests the repository's stores keep between them.
// The default is 128 MiB. No manifest counts for more than a fifth of it, so that very large ones
// are kept too, five at most.
func WithManifestCache(bytes int) Option {
	return func(r *Repository) { r.manifests = newManifestCache(max(bytes, 1<<10)) }
}

// newRepository returns a repository of the latest spec, without looking at the store.
func newRepository(store *blobstore.Store, opts ...Option) *Repository {
	r := &Repository{store: store, spec: format.LatestSpec, manifests: newManifestCache(defaultManifestCache)}
	for _, opt := range opts {
		opt(r)
	}
	return r
}

// Open opens the repository at the root of a store, which must stay open while the repository is
// in use. If there is none, the error wraps [gozarr.ErrNotFound].
func Open(ctx context.Context, store *blobstore.Store, opts ...Option) (*Repository, error) {
	r := newRepository(store.Base(), opts...) // Opening an array in store would hide the files.
	h, err := r.detect(ctx)
	if err == nil {
		err = r.checkExists(ctx, h)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// detect learns the spec version of a new Repository. It takes one with no repo file for spec 1.
// A migrated repository may keep the files of spec 1, which are then out of date.
func (r *Repository) detect(ctx context.Context) (history, error) {
	h, err := r.history(ctx)
	if errors.Is(err, gozarr.ErrNotFound) {
		r.spec = 1
		return r.history(ctx)
	}
	return h, err
}

func (r *Repository) errAbsent() error {
	return fmt.Errorf(`%w: there is no Icechunk repository at %s: it has neither "repo" nor "refs/branch.main/ref.json"`, gozarr.ErrNotFound, r.store.URL())
}

// Spec returns the repository's spec version, 1 or 2.
func (r *Repository) Spec() int { return r.spec }

// Store returns a read-only store of one version. It stays at that snapshot when the branch moves
// on. Closing it leaves the store beneath open.
func (r *Repository) Store(ctx context.Context, v Version) (*blobstore.Store, error) {
	h, err := r.history(ctx)
	if err != nil {
		return nil, err
	}
	return r.storeAt(ctx, h, v)
}

func (r *Repository) storeAt(ctx context.Context, h history, v Version) (*blobstore.Store, error) {
	id, err := r.resolve(ctx, h, v)
	if err != nil {
		return nil, err
	}
	snapshot, err := h.snapshot(ctx, id, v)
	if err != nil {
		return nil, err
	}
	return blobstore.NewIndexed(r.store, r.newIndex(snapshot, h), blobstore.IndexOptions{
		Adapter:       address.IcechunkAdapter(v.String()),
		PinnedAdapter: address.IcechunkAdapter(snapshot.ID.String()),
		ReadOnly:      r.whyReadOnly(v),
	}), nil
}

func (r *Repository) whyReadOnly(v Version) error {
	_, isBranch := v.Branch()
	switch {
	case r.spec == 1:
		return fmt.Errorf("a repository of Icechunk spec 1 is %w; Icechunk's own tools can migrate it", gozarr.ErrReadOnly)
	case !isBranch:
		return fmt.Errorf("a tag or a snapshot is %w; only a branch takes commits", gozarr.ErrReadOnly)
	}
	return fmt.Errorf("a branch is %w outside a session", gozarr.ErrReadOnly)
}

// readFile reads and decodes a metadata file. It takes one request, so that the way to a chunk
// takes few however large the files are.
func readFile[T any](ctx context.Context, r *Repository, key string, limit int64, decode func([]byte) (T, error)) (decoded T, err error) {
	file, err := r.store.Get(wire.Undivided(ctx), key, limit)
	if err != nil {
		return decoded, err
	}
	if decoded, err = decode(file); err != nil {
		err = r.fileError(key, err)
	}
	return decoded, err
}

func (r *Repository) fileError(key string, err error) error {
	return fmt.Errorf("%q in the Icechunk repository %s: %w", key, r.store.URL(), err)
}

// required makes damage of the absence of a file that the repository refers to.
func (r *Repository) required(key string, err error) error {
	if errors.Is(err, gozarr.ErrNotFound) {
		return r.fileError(key, fmt.Errorf("%w: the file is missing", gozarr.ErrCorrupt))
	}
	return err
}

// readRepo reads the repo file of spec 2, and refuses a repository that is offline.
func (r *Repository) readRepo(ctx context.Context) (*format.Repo, error) {
	repo, err := readFile(ctx, r, format.RepoKey, maxStoredFile, format.DecodeRepo)
	if err != nil {
		return nil, err
	}
	if status := repo.Status; status.Availability >= format.Offline {
		return nil, fmt.Errorf("%w: the Icechunk repository %s has been taken offline%s", gozarr.ErrUnsupported, r.store.URL(), status.Why())
	}
	return repo, nil
}

// readSnapshot reads a snapshot that the repository refers to.
func (r *Repository) readSnapshot(ctx context.Context, id format.ID) (*format.Snapshot, error) {
	snapshot, err := r.findSnapshot(ctx, id)
	return snapshot, r.required(format.SnapshotKey(id), err)
}

// findSnapshot reads a snapshot that may not exist.
func (r *Repository) findSnapshot(ctx context.Context, id format.ID) (*format.Snapshot, error) {
	return readFile(ctx, r, format.SnapshotKey(id), maxStoredFile, func(file []byte) (*format.Snapshot, error) {
		return format.DecodeSnapshot(file, id)
	})
}
