package icechunk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// A Ref is a branch or a tag, and the snapshot that it names.
type Ref struct {
	Name     string
	Snapshot SnapshotID
}

// A Commit describes a snapshot.
type Commit struct {
	ID SnapshotID
	// Parent is zero for a repository's first snapshot. Where snapshots have been expired,
	// it is the nearest ancestor that is left.
	Parent   SnapshotID
	Time     time.Time
	Message  string
	Metadata map[string]json.RawMessage
}

// A history has a repository's branches, tags, ancestry and configuration, which each spec
// version keeps in its own way.
type history interface {
	// lookUp gives an error that wraps [gozarr.ErrNotFound] if there is no such branch or tag.
	lookUp(ctx context.Context, kind, name string) (format.ID, error)
	// refs lists the branches or the tags, in any order.
	refs(ctx context.Context, kind string) ([]Ref, error)
	// commit and snapshot take the Version that led to the id. If that is the id itself, then the
	// lack of the snapshot is the caller's mistake and no damage.
	commit(ctx context.Context, id format.ID, from Version) (Commit, error)
	snapshot(ctx context.Context, id format.ID, from Version) (*format.Snapshot, error)
	// containers returns the URL prefix for each name that "vcc://" may be followed by.
	containers(ctx context.Context) (map[string]string, error)
}

func (r *Repository) history(ctx context.Context) (history, error) {
	if r.spec == 1 {
		return refFiles{r}, nil
	}
	repo, err := r.readRepo(ctx)
	if err != nil {
		return nil, err
	}
	return repoFile{r, repo}, nil
}

// Branches lists the branches by name. For spec 1 that needs a store that can list.
func (r *Repository) Branches(ctx context.Context) ([]Ref, error) { return r.listRefs(ctx, branchKind) }

// Tags lists the tags by name, without the deleted ones. For spec 1 that needs a store that can list.
func (r *Repository) Tags(ctx context.Context) ([]Ref, error) { return r.listRefs(ctx, tagKind) }

func (r *Repository) listRefs(ctx context.Context, kind string) ([]Ref, error) {
	h, err := r.history(ctx)
	if err != nil {
		return nil, err
	}
	return sortedRefs(ctx, h, kind)
}

func sortedRefs(ctx context.Context, h history, kind string) ([]Ref, error) {
	refs, err := h.refs(ctx, kind)
	slices.SortFunc(refs, func(a, b Ref) int { return strings.Compare(a.Name, b.Name) })
	return refs, err
}

// Resolve returns the snapshot that a version picks now. If there is none, the error wraps
// [gozarr.ErrNotFound].
func (r *Repository) Resolve(ctx context.Context, v Version) (SnapshotID, error) {
	h, err := r.history(ctx)
	if err != nil {
		return SnapshotID{}, err
	}
	id, err := r.resolve(ctx, h, v)
	if err == nil && v.exact {
		_, err = h.commit(ctx, id, v)
	}
	if err != nil {
		return SnapshotID{}, err
	}
	return SnapshotID(id), nil
}

// resolve does not check that a snapshot that is given by its id exists.
func (r *Repository) resolve(ctx context.Context, h history, v Version) (format.ID, error) {
	if v.exact {
		return format.ID(v.snapshot), nil
	}
	kind, name := v.ref()
	id, err := h.lookUp(ctx, kind, name)
	if !errors.Is(err, gozarr.ErrNotFound) {
		return id, err
	}
	if err := r.checkExists(ctx, h); err != nil {
		return id, err
	}
	deleted := ""
	if errors.Is(err, errDeletedTag) {
		deleted = ", which was deleted"
	}
	return id, fmt.Errorf("%w: the Icechunk repository %s has no %s %.200q%s%s", gozarr.ErrNotFound, r.store.URL(), kind, name, deleted, knownRefs(ctx, h, kind))
}

var errDeletedTag = fmt.Errorf("%w: the tag was deleted", gozarr.ErrNotFound)

// checkExists tells an absent repository from an absent version. An address is opened without
// that check, to save a request. Every repository has a main branch.
func (r *Repository) checkExists(ctx context.Context, h history) error {
	if r.spec != 1 {
		return nil
	}
	_, err := h.lookUp(ctx, branchKind, "main")
	if errors.Is(err, gozarr.ErrNotFound) {
		return r.errAbsent()
	}
	return err
}

// knownRefs returns the clause of an error that names the branches or the tags, if they can be listed.
func knownRefs(ctx context.Context, h history, kind string) string {
	const most = 20
	refs, err := sortedRefs(ctx, h, kind)
	if err != nil {
		return ""
	}
	if len(refs) == 0 {
		return "; it has none"
	}
	var names []string
	for _, ref := range refs[:min(len(refs), most)] {
		names = append(names, fmt.Sprintf("%.100q", ref.Name))
	}
	text := "; it has " + strings.Join(names, ", ")
	if len(refs) > most {
		text += fmt.Sprintf(" and %d more", len(refs)-most)
	}
	return text
}

func (r *Repository) errNoSnapshot(id format.ID) error {
	return fmt.Errorf("%w: the Icechunk repository %s has no snapshot %v; it may have been expired", gozarr.ErrNotFound, r.store.URL(), id)
}

// Log yields a version's commit and then its ancestors, back to the repository's first.
// An error ends the sequence. In spec 1 each commit costs a request.
func (r *Repository) Log(ctx context.Context, v Version) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		h, err := r.history(ctx)
		var id format.ID
		if err == nil {
			id, err = r.resolve(ctx, h, v)
		}
		for seen := map[format.ID]bool{}; err == nil; {
			seen[id] = true
			var c Commit
			if c, err = h.commit(ctx, id, v); err != nil {
				break
			}
			if !yield(c, nil) || c.Parent == (SnapshotID{}) {
				return
			}
			if id = format.ID(c.Parent); seen[id] {
				err = fmt.Errorf("%w: in the Icechunk repository %s, snapshot %v is its own ancestor", gozarr.ErrCorrupt, r.store.URL(), id)
			}
		}
		yield(Commit{}, err)
	}
}

// describe converts what a file of some spec version says of a snapshot.
func (r *Repository) describe(info *format.SnapshotInfo, key string, spec uint8) (Commit, error) {
	c := Commit{
		ID:      SnapshotID(info.ID),
		Parent:  SnapshotID(info.Parent),
		Time:    time.UnixMicro(int64(min(info.FlushedAt, math.MaxInt64))).UTC(),
		Message: info.Message,
	}
	for _, item := range info.Metadata {
		value, err := item.JSON(spec)
		if err != nil {
			return Commit{}, r.fileError(key, fmt.Errorf("the metadata %.200q of snapshot %v: %w", item.Name, info.ID, err))
		}
		if c.Metadata == nil {
			c.Metadata = map[string]json.RawMessage{}
		}
		c.Metadata[item.Name] = value
	}
	return c, nil
}
