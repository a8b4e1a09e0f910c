package icechunk

import (
	"context"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// repoFile is the history of spec 2: one reading of the repo file.
type repoFile struct {
	r    *Repository
	repo *format.Repo
}

func (h repoFile) ofKind(kind string) []format.Ref {
	if kind == tagKind {
		return h.repo.Tags
	}
	return h.repo.Branches
}

func (h repoFile) lookUp(_ context.Context, kind, name string) (format.ID, error) {
	if kind == tagKind && slices.Contains(h.repo.DeletedTags, name) {
		return format.ID{}, errDeletedTag
	}
	refs := h.ofKind(kind)
	if i := refNamed(refs, name); i >= 0 {
		return refs[i].Snapshot, nil
	}
	return format.ID{}, gozarr.ErrNotFound
}

func (h repoFile) refs(_ context.Context, kind string) (refs []Ref, _ error) {
	for _, ref := range h.ofKind(kind) {
		refs = append(refs, Ref{Name: ref.Name, Snapshot: SnapshotID(ref.Snapshot)})
	}
	return refs, nil
}

func (h repoFile) commit(_ context.Context, id format.ID, _ Version) (Commit, error) {
	info := h.repo.Snapshot(id)
	if info == nil {
		return Commit{}, h.r.errNoSnapshot(id)
	}
	return h.r.describe(info, format.RepoKey, format.LatestSpec)
}

// snapshot refuses one that the repo file does not list, even if its file is there: its commit
// failed, or it was expired and its chunks may be gone.
func (h repoFile) snapshot(ctx context.Context, id format.ID, _ Version) (*format.Snapshot, error) {
	if h.repo.Snapshot(id) == nil {
		return nil, h.r.errNoSnapshot(id)
	}
	return h.r.readSnapshot(ctx, id)
}

func (h repoFile) containers(context.Context) (map[string]string, error) {
	prefixes, err := format.DecodeContainers(h.repo.Config, format.LatestSpec)
	if err != nil {
		return nil, h.r.fileError(format.RepoKey, err)
	}
	return prefixes, nil
}
