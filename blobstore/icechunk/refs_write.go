package icechunk

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

const maxNameBytes = 1024

// The ids of the feature flags that concern this package. A feature is on unless it is disabled.
const (
	createTagFlag = 4
	deleteTagFlag = 5
)

// CreateBranch starts a branch at a version. If the name is a branch's already, the error wraps
// [gozarr.ErrExists].
func (r *Repository) CreateBranch(ctx context.Context, name string, at Version) error {
	return r.changeRefs(ctx, func(repo *format.Repo) (format.Update, error) {
		return format.Update{Kind: format.BranchCreated, Name: name}, r.addRef(ctx, repo, &repo.Branches, branchKind, name, at)
	})
}

// ResetBranch moves a branch to any version. The commits that it leaves can still be read by their
// ids, until Icechunk's garbage collection removes them.
func (r *Repository) ResetBranch(ctx context.Context, name string, to Version) error {
	return r.changeRefs(ctx, func(repo *format.Repo) (entry format.Update, err error) {
		entry = format.Update{Kind: format.BranchReset, Name: name}
		if entry.Previous, err = r.resolveIn(ctx, repo, Branch(name)); err != nil {
			return entry, err
		}
		repo.Branches[refNamed(repo.Branches, name)].Snapshot, err = r.resolveIn(ctx, repo, to)
		return entry, err
	})
}

// DeleteBranch removes a branch other than "main". Its name can be used again.
func (r *Repository) DeleteBranch(ctx context.Context, name string) error {
	return r.changeRefs(ctx, func(repo *format.Repo) (entry format.Update, err error) {
		if name == "main" {
			return entry, fmt.Errorf(`%w: every Icechunk repository has a branch "main", so it cannot be deleted`, gozarr.ErrInvalid)
		}
		entry = format.Update{Kind: format.BranchDeleted, Name: name}
		entry.Previous, err = r.resolveIn(ctx, repo, Branch(name))
		repo.Branches = withoutRef(repo.Branches, name)
		return entry, err
	})
}

// CreateTag names a version for good. If the name is a tag's, or was that of a deleted one, the
// error wraps [gozarr.ErrExists].
func (r *Repository) CreateTag(ctx context.Context, name string, at Version) error {
	return r.changeRefs(ctx, func(repo *format.Repo) (entry format.Update, err error) {
		if err := r.checkFlag(repo, createTagFlag, "create_tag"); err != nil {
			return entry, err
		}
		if slices.Contains(repo.DeletedTags, name) {
			return entry, fmt.Errorf("%w: the Icechunk repository %s had a tag %.200q, and the name of a deleted tag cannot be used again", gozarr.ErrExists, r.store.URL(), name)
		}
		return format.Update{Kind: format.TagCreated, Name: name}, r.addRef(ctx, repo, &repo.Tags, tagKind, name, at)
	})
}

// DeleteTag removes a tag. Its name can never be used again, so that it never means other data.
func (r *Repository) DeleteTag(ctx context.Context, name string) error {
	return r.changeRefs(ctx, func(repo *format.Repo) (entry format.Update, err error) {
		if err := r.checkFlag(repo, deleteTagFlag, "delete_tag"); err != nil {
			return entry, err
		}
		entry = format.Update{Kind: format.TagDeleted, Name: name}
		entry.Previous, err = r.resolveIn(ctx, repo, Tag(name))
		repo.Tags, repo.DeletedTags = withoutRef(repo.Tags, name), append(repo.DeletedTags, name)
		return entry, err
	})
}

func (r *Repository) changeRefs(ctx context.Context, change repoChange) error {
	if err := r.checkSpec(); err != nil {
		return err
	}
	return (&update{r: r}).run(ctx, change)
}

func (r *Repository) checkFlag(repo *format.Repo, flag uint16, name string) error {
	if slices.Contains(repo.DisabledFlags, flag) {
		return fmt.Errorf("%w: the Icechunk repository %s has its feature %s turned off", gozarr.ErrReadOnly, r.store.URL(), name)
	}
	return nil
}

func (r *Repository) addRef(ctx context.Context, repo *format.Repo, refs *[]format.Ref, kind, name string, at Version) error {
	switch i := refNamed(*refs, name); {
	case name == "" || !utf8.ValidString(name):
		return fmt.Errorf("%w: the name of a %s must be text in UTF-8, and not empty: %.200q", gozarr.ErrInvalid, kind, name)
	case len(name) > maxNameBytes:
		return fmt.Errorf("%w: the name of a %s may have %d bytes, and this one has %d", gozarr.ErrTooLarge, kind, maxNameBytes, len(name))
	case i >= 0:
		return fmt.Errorf("%w: the Icechunk repository %s has a %s %.200q, at snapshot %v", gozarr.ErrExists, r.store.URL(), kind, name, (*refs)[i].Snapshot)
	}
	id, err := r.resolveIn(ctx, repo, at)
	*refs = append(*refs, format.Ref{Name: name, Snapshot: id})
	return err
}

// resolveIn returns the snapshot that a version picks in one reading of the repo file.
func (r *Repository) resolveIn(ctx context.Context, repo *format.Repo, v Version) (format.ID, error) {
	id, err := r.resolve(ctx, repoFile{r, repo}, v)
	if err == nil && repo.Snapshot(id) == nil {
		err = r.errNoSnapshot(id)
	}
	return id, err
}

// refNamed returns the position of a branch or a tag, or -1.
func refNamed(refs []format.Ref, name string) int {
	return slices.IndexFunc(refs, func(ref format.Ref) bool { return ref.Name == name })
}

func withoutRef(refs []format.Ref, name string) []format.Ref {
	return slices.DeleteFunc(refs, func(ref format.Ref) bool { return ref.Name == name })
}
